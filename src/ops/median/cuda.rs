//! Launches `kernels/median/`.

use super::abi::{
    MEDIAN_BIT_ROWS, MEDIAN_BITS, MEDIAN_PACKED, MEDIAN_SLIDING, MEDIAN_SORTED, MEDIAN_STRIPS, MedianArgs,
};
use super::window::RankWindow;
use crate::channel::abi::PairArgs;
use crate::channel::values_shape;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::stream::WARP_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::Depth;

/// Whether the packed kernel takes this window of integers.
pub fn can_pack(window: RankWindow) -> bool {
    MEDIAN_PACKED.variants.contains(&[window.radius]) && window.is_median()
}

pub fn packed(stream: &Stream, source: &GpuBuffer, window: RankWindow) -> Result<GpuBuffer> {
    let shape = source.shape;
    let target = GpuBuffer::new(stream, shape)?;
    let args = PairArgs::new(source, &target, window.edge);
    // SAFETY: both planes have one shape and the kernel's sample type, and the edge rule keeps its reads inside.
    unsafe { stream.kernel(&MEDIAN_PACKED, shape.depth, [window.radius])?.launch(args.blocks(), &args) }?;
    Ok(target)
}

/// Filters a plane of values that were samples of this depth, and that has a margin of the radius.
pub fn filter(stream: &Stream, values: &GpuBuffer, depth: Depth, window: RankWindow) -> Result<GpuBuffer> {
    let [width, height] = [values.shape.width, values.shape.height].map(|side| side - 2 * window.radius);
    let target = GpuBuffer::new(stream, values_shape([width, height]))?;
    let side = window.side();
    let bits = if depth.is_float() { 32 } else { 8 * depth.bytes() };
    let strips = |run: usize| width.div_ceil(WARP_THREADS) * height.div_ceil(run);
    // A sliding run starts with a whole window, so it must be long to pay for that.
    let (kernel, run, blocks);
    if MEDIAN_SORTED.variants.contains(&[window.radius]) {
        kernel = stream.kernel(&MEDIAN_SORTED, Depth::U8, [window.radius])?;
        run = 1;
        blocks = target.view().pixel_blocks();
    } else if let Some(&variant) = MEDIAN_BITS.variants.iter().find(|[most]| side <= *most) {
        kernel = stream.kernel(&MEDIAN_BITS, Depth::U8, variant)?;
        run = MEDIAN_BIT_ROWS;
        blocks = strips(run);
    } else if depth == Depth::U8 {
        kernel = stream.kernel(&MEDIAN_STRIPS, Depth::U8, [])?;
        run = side + 160;
        blocks = strips(run);
    } else {
        kernel = stream.kernel(&MEDIAN_SLIDING, Depth::U8, [bits / 8])?;
        run = 3 * side;
        blocks = (width * height.div_ceil(run) * WARP_THREADS).div_ceil(BLOCK_THREADS);
    }
    let args = MedianArgs {
        source: values.plane(),
        target: target.plane(),
        percent: window.percent,
        radius: window.radius as i32,
        whole_rank: window.whole_rank() as i32,
        run: run as i32,
        bits: bits as i32,
    };
    // SAFETY: the window of every pixel of the target lies inside the values, and is not too large for the kernel.
    unsafe { kernel.launch(blocks, &args) }?;
    Ok(target)
}
