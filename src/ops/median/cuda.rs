//! Launches `kernels/median/`.

use super::abi::{MEDIAN_PACKED, MEDIAN_ROWS, MEDIAN_SLIDING, MEDIAN_SORTED, MedianArgs, PackedMedianArgs};
use super::window::RankWindow;
use crate::channel::values_shape;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::stream::WARP_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::edge::Border;
use crate::error::Result;
use crate::image::Depth;

/// Whether the packed kernel takes this window of integers.
pub fn can_pack(window: RankWindow) -> bool {
    MEDIAN_PACKED.variants.contains(&[window.radius]) && window.whole_rank() == window.side().pow(2) / 2
}

pub fn packed(stream: &Stream, source: &GpuBuffer, window: RankWindow) -> Result<GpuBuffer> {
    let shape = source.shape;
    let target = GpuBuffer::new(stream, shape)?;
    let args = PackedMedianArgs {
        source: source.plane(),
        target: target.plane(),
        channels: shape.channels.count() as i32,
        edge: Border::from(window.edge) as i32,
    };
    let blocks = (shape.row_samples() * shape.height.div_ceil(MEDIAN_ROWS)).div_ceil(BLOCK_THREADS);
    // SAFETY: both planes have one shape and the kernel's sample type, and the edge rule keeps its reads inside.
    unsafe { stream.kernel(&MEDIAN_PACKED, shape.depth, [window.radius])?.launch(blocks, &args) }?;
    Ok(target)
}

/// Filters a plane of values that were samples of this depth, and that has a margin of the radius.
pub fn filter(stream: &Stream, values: &GpuBuffer, depth: Depth, window: RankWindow) -> Result<GpuBuffer> {
    let [width, height] = [values.shape.width, values.shape.height].map(|side| side - 2 * window.radius);
    let target = GpuBuffer::new(stream, values_shape([width, height]))?;
    // A run starts with a whole window, which costs as much as half a side of steps.
    let run = (3 * window.side()).max(32);
    let args = MedianArgs {
        source: values.plane(),
        target: target.plane(),
        percent: window.percent,
        radius: window.radius as i32,
        whole_rank: window.whole_rank() as i32,
        run: run as i32,
    };
    let (kernel, threads) = if MEDIAN_SORTED.variants.contains(&[window.radius]) {
        (stream.kernel(&MEDIAN_SORTED, Depth::U8, [window.radius])?, width * height)
    } else {
        let digits = if depth.is_float() { 4 } else { depth.bytes() };
        (stream.kernel(&MEDIAN_SLIDING, Depth::U8, [digits])?, width * height.div_ceil(run) * WARP_THREADS)
    };
    // SAFETY: the window of every pixel of the target lies inside the values.
    unsafe { kernel.launch(threads.div_ceil(BLOCK_THREADS), &args) }?;
    Ok(target)
}
