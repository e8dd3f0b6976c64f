//! Launches `kernels/reduce/sums.cu`.

use crate::device::abi::{BLOCK_THREADS, Plane};
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::stream::Launcher;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::declare::Plain;
use crate::error::Result;
use crate::ops::reduce::abi::{
    HISTOGRAM_BINS, MergeArgs, Moments, REDUCE, REDUCE_HISTOGRAM, REDUCE_MAX_PIXELS_A_THREAD, REDUCE_MERGE,
    REDUCE_REGION, ReduceArgs,
};
use crate::ops::reduce::parameters::Reduce;
use crate::ops::reduce::sums::Sums;
use crate::region::covered::Covered;

/// Sums that are still on the GPU.
pub struct PendingSums {
    channels: DeviceSlice<Moments>,
    histogram: Option<DeviceSlice<u64>>,
}

/// Queues the kernels and does not wait, so that they can be timed apart from the read.
pub fn queue_sums(
    stream: &Stream,
    source: &GpuBuffer,
    part: Option<&Covered>,
    reduce: &Reduce,
) -> Result<PendingSums> {
    let shape = source.shape;
    let channels = source.shape.channels.count();
    let kernel = match part {
        Some(_) => REDUCE_REGION,
        None if reduce.histogram => REDUCE_HISTOGRAM,
        None => REDUCE,
    };
    let kernel = stream.kernel(&kernel, shape.depth, [channels])?;
    let blocks = blocks(&kernel, source);
    let partials = stream.allocate::<Moments>(channels * blocks)?;
    let histogram = reduce.histogram.then(|| stream.zeroed(channels * HISTOGRAM_BINS)).transpose()?;
    let args = ReduceArgs {
        histogram: histogram.as_ref().map_or(0, DeviceSlice::address),
        ..arguments(source, part, reduce, partials.address())
    };
    // SAFETY: there is a partial for each block and channel, and bins if this kernel fills them.
    unsafe { kernel.launch(blocks, &args) }?;
    let second_stage = stream.kernel(&REDUCE_MERGE, shape.depth, [])?;
    // SAFETY: that kernel merges `Moments`.
    Ok(PendingSums { channels: unsafe { merge(stream, &second_stage, &partials, channels) }?, histogram })
}

pub fn arguments(source: &GpuBuffer, part: Option<&Covered>, reduce: &Reduce, partials: u64) -> ReduceArgs {
    let whole = source.plane();
    let [source, coverage] = part.map_or([whole, Plane { address: 0, ..whole }], |part| part.planes(source));
    ReduceArgs { source, coverage, partials, histogram: 0, skip_transparent: reduce.skip_transparent.into() }
}

pub fn sums(stream: &Stream, source: &GpuBuffer, part: Option<&Covered>, reduce: &Reduce) -> Result<Sums> {
    let pending = queue_sums(stream, source, part, reduce)?;
    let histogram = pending.histogram.map(|bins| stream.download_table(&bins)).transpose()?;
    Ok(Sums { channels: stream.download_table(&pending.channels)?, histogram: histogram.unwrap_or_default() })
}

/// Returns one wave of blocks, which depends only on the GPU, so that float sums repeat. It returns
/// more if the sums could overflow.
fn blocks(kernel: &Launcher<ReduceArgs>, source: &GpuBuffer) -> usize {
    // A thread's share is whole runs of up to 16 pixels, and a row's last run may be short.
    let padded_pixels = source.shape.width.next_multiple_of(16) * source.shape.height;
    let needed = padded_pixels.div_ceil(BLOCK_THREADS * REDUCE_MAX_PIXELS_A_THREAD);
    kernel.wave().min(source.view().quad_blocks()).max(needed)
}

/// The second stage: one result for each of `runs` equal runs of partial results.
///
/// # Safety
/// The kernel must be one that merges `T`.
pub unsafe fn merge<T: Plain>(
    stream: &Stream,
    kernel: &Launcher<MergeArgs>,
    partials: &DeviceSlice<T>,
    runs: usize,
) -> Result<DeviceSlice<T>> {
    let results = stream.allocate(runs)?;
    let count = (partials.len() / runs) as i32;
    let args = MergeArgs { partials: partials.address(), result: results.address(), count };
    // SAFETY: each block reads its run of `partials` and writes its one result.
    unsafe { kernel.launch(runs, &args) }?;
    Ok(results)
}
