//! Launches `kernels/voxelize.cu`.

use cudarc::driver::CudaSlice;

use super::buffer::Buffer;
use super::lane::Lane;
use crate::abi::{BLOCK_THREADS, Bin, VOXEL_BIN, VOXEL_LAYERS, VOXEL_SIDE, VoxelArgs};
use crate::error::Result;
use crate::image::{Depth, Shape};
use crate::ops::voxelize::{Grid, Rule};

pub fn slab(
    lane: &Lane,
    grid: &Grid,
    triangles: &CudaSlice<i32>,
    first: usize,
    counts: &mut Buffer,
) -> Result<Buffer> {
    assert_eq!((counts.shape, triangles.len()), (grid.slice(), 9 * grid.triangles.len()));
    let size = [grid.size[0], grid.size[1], grid.slab_depth(first)];
    let slab = Buffer::zeroed(lane, Shape { height: size[1] * size[2], ..grid.slice() })?;
    let bin_count: usize = size.iter().map(|side| side.div_ceil(VOXEL_BIN)).product();
    let bins = lane.stream.alloc_zeros::<u8>(bin_count * size_of::<Bin>())?;
    let total = lane.stream.alloc_zeros::<u64>(1)?;
    let mut args = VoxelArgs {
        triangles: lane.address(triangles),
        bins: lane.address(&bins),
        total: lane.address(&total),
        lists: 0,
        slab: slab.view().plane(),
        counts: counts.view().plane(),
        count: grid.triangles.len() as u32,
        size: size.map(|side| side as i32),
        first_slice: first as i32,
        unit_bits: grid.unit.ilog2() as i32,
        surface: (grid.rule == Rule::Touched).into(),
        counted_bits: u32::from_ne_bytes([grid.rule.counted_bits(); 4]),
    };
    let kernel = |name| lane.kernel("voxelize", Depth::U8, name);
    let triangle_blocks = grid.triangles.len().div_ceil(BLOCK_THREADS);
    // SAFETY: the kernels clip every triangle to the slab, whose bins these are.
    unsafe {
        lane.launch(&*kernel("voxel_bin")?, triangle_blocks, &args)?;
        lane.launch(&*kernel("voxel_place")?, bin_count.div_ceil(BLOCK_THREADS), &args)?;
    }
    let lists = lane.allocate::<u32>(lane.stream.clone_dtoh(&total)?[0].max(1) as usize)?;
    args.lists = lane.address(&lists);
    let mark = kernel(if grid.rule == Rule::Touched { "voxel_touch" } else { "voxel_cross" })?;
    // SAFETY: as above; the lists have room for what the same kernel has just counted, and the
    // counts are one slice.
    unsafe {
        lane.launch(&*kernel("voxel_bin")?, triangle_blocks, &args)?;
        lane.launch_shaped(&mark, bin_count, [VOXEL_SIDE, VOXEL_SIDE, VOXEL_LAYERS], &args)?;
        if grid.rule != Rule::Touched {
            lane.launch(&*kernel("voxel_fill")?, counts.view().quad_blocks(), &args)?;
        }
    }
    Ok(slab)
}
