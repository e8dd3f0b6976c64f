//! Launches `kernels/voxelize/voxelize.cu`.

use super::abi::{
    Bin, VOXEL_BIN, VOXEL_COUNT_OR_LIST, VOXEL_CROSS, VOXEL_FILL, VOXEL_LAYERS, VOXEL_PLACE, VOXEL_SIDE,
    VOXEL_TOUCH, VoxelArgs,
};
use super::grid::{Grid, Rule};
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::{Depth, Shape};

pub fn upload_triangles(stream: &Stream, grid: &Grid) -> Result<DeviceSlice<i32>> {
    stream.upload_table(grid.triangles.as_flattened().as_flattened())
}

pub fn slab(
    stream: &Stream,
    grid: &Grid,
    triangles: &DeviceSlice<i32>,
    first: usize,
    counts: &GpuBuffer,
) -> Result<GpuBuffer> {
    assert_eq!((counts.shape, triangles.len()), (grid.slice(), 9 * grid.triangles.len()));
    let size = [grid.size[0], grid.size[1], grid.slab_depth(first)];
    let slab = GpuBuffer::zeroed(stream, Shape { height: size[1] * size[2], ..grid.slice() })?;
    let bin_count: usize = size.iter().map(|side| side.div_ceil(VOXEL_BIN)).product();
    let bins = stream.zeroed::<u8>(bin_count * size_of::<Bin>())?;
    let total = stream.zeroed::<u64>(1)?;
    let mut args = VoxelArgs {
        triangles: triangles.address(),
        bins: bins.address(),
        total: total.address(),
        lists: 0,
        slab: slab.plane(),
        counts: counts.plane(),
        count: grid.triangles.len() as u32,
        size: size.map(|side| side as i32),
        first_slice: first as i32,
        unit_bits: grid.unit.ilog2() as i32,
        surface: (grid.rule == Rule::Touched).into(),
        counted_bits: u32::from_ne_bytes([grid.rule.counted_bits(); 4]),
    };
    let kernel = |kernel| stream.kernel(kernel, Depth::U8, []);
    let triangle_blocks = grid.triangles.len().div_ceil(BLOCK_THREADS);
    // SAFETY: the kernels clip every triangle to the slab, whose bins these are.
    unsafe {
        kernel(&VOXEL_COUNT_OR_LIST)?.launch(triangle_blocks, &args)?;
        kernel(&VOXEL_PLACE)?.launch(bin_count.div_ceil(BLOCK_THREADS), &args)?;
    }
    let lists = stream.allocate::<u32>(stream.download_table(&total)?[0].max(1) as usize)?;
    args.lists = lists.address();
    let mark = kernel(if grid.rule == Rule::Touched { &VOXEL_TOUCH } else { &VOXEL_CROSS })?;
    // SAFETY: as above; the lists have room for what the same kernel has just counted, and the
    // counts are one slice.
    unsafe {
        kernel(&VOXEL_COUNT_OR_LIST)?.launch(triangle_blocks, &args)?;
        mark.launch_shaped(bin_count, [VOXEL_SIDE, VOXEL_SIDE, VOXEL_LAYERS], &args)?;
        if grid.rule != Rule::Touched {
            kernel(&VOXEL_FILL)?.launch(counts.view().quad_blocks(), &args)?;
        }
    }
    Ok(slab)
}
