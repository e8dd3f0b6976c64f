//! Launches `kernels/reduce.cu`.

use cudarc::driver::{CudaSlice, DeviceRepr};

use super::buffer::Buffer;
use super::lane::Lane;
use super::modules::Kernel;
use crate::abi::{
    BLOCK_THREADS, HISTOGRAM_BINS, MergeArgs, Moments, Plane, REDUCE_MAX_PIXELS_A_THREAD, ReduceArgs,
};
use crate::backend::Covered;
use crate::error::Result;
use crate::ops::reduce::{Reduce, Sums};

/// Sums that are still on the card.
pub struct PendingSums {
    channels: CudaSlice<Moments>,
    histogram: Option<CudaSlice<u64>>,
}

impl Lane {
    /// Queues the kernels and does not wait, so that they can be timed apart from the read.
    pub fn queue_sums(
        &self,
        source: &Buffer,
        part: Option<&Covered<Buffer>>,
        reduce: &Reduce,
    ) -> Result<PendingSums> {
        let (shape, channels) = (source.shape, source.shape.channels.count());
        let variant = match part {
            Some(_) => "_region",
            None if reduce.histogram => "_histogram",
            None => "",
        };
        let name = format!("reduce{variant}_c{channels}");
        let kernel = self.kernel("reduce", shape.depth, &name)?;
        let blocks = blocks(self, &kernel, source);
        let partials = self.allocate::<Moments>(channels * blocks)?;
        let histogram =
            reduce.histogram.then(|| self.stream.alloc_zeros(channels * HISTOGRAM_BINS)).transpose()?;
        let args = ReduceArgs {
            histogram: self.address_or_null(histogram.as_ref()),
            ..arguments(source, part, reduce, self.address(&partials))
        };
        // SAFETY: there is a partial for each block and channel, and bins if this kernel fills them.
        unsafe { self.launch(&kernel, blocks, &args) }?;
        let second_stage = self.kernel("reduce", shape.depth, "reduce_merge")?;
        // SAFETY: that kernel merges `Moments`.
        Ok(PendingSums { channels: unsafe { merge(self, &second_stage, &partials, channels) }?, histogram })
    }
}

pub fn arguments(
    source: &Buffer,
    part: Option<&Covered<Buffer>>,
    reduce: &Reduce,
    partials: u64,
) -> ReduceArgs {
    let whole = source.view().plane();
    let [source, coverage] =
        part.map_or([whole, Plane { address: 0, ..whole }], |part| source.covered_planes(part));
    ReduceArgs { source, coverage, partials, histogram: 0, skip_transparent: reduce.skip_transparent.into() }
}

pub fn sums(lane: &Lane, source: &Buffer, part: Option<&Covered<Buffer>>, reduce: &Reduce) -> Result<Sums> {
    let pending = lane.queue_sums(source, part, reduce)?;
    let histogram = pending.histogram.map(|bins| lane.stream.clone_dtoh(&bins)).transpose()?;
    Ok(Sums {
        channels: lane.stream.clone_dtoh(&pending.channels)?,
        histogram: histogram.unwrap_or_default(),
    })
}

pub fn count_non_finite(lane: &Lane, source: &Buffer) -> Result<u64> {
    let kernel = lane.kernel("reduce", source.shape.depth, "count_non_finite")?;
    let count = lane.stream.alloc_zeros::<u64>(1)?;
    let samples = Plane { width: source.shape.row_samples() as i32, ..source.view().plane() };
    let args =
        ReduceArgs { source: samples, ..arguments(source, None, &Reduce::new(), lane.address(&count)) };
    // SAFETY: the kernel reads the plane as one channel, and adds to the one count.
    unsafe { lane.launch(&kernel, blocks(lane, &kernel, source), &args) }?;
    Ok(lane.stream.clone_dtoh(&count)?[0])
}

/// One wave, which depends only on the card, so float sums repeat; more if sums could overflow.
fn blocks(lane: &Lane, kernel: &Kernel, source: &Buffer) -> usize {
    // A thread's share is whole runs of up to 16 pixels, and a row's last run may be short.
    let padded_pixels = source.shape.width.next_multiple_of(16) * source.shape.height;
    let needed = padded_pixels.div_ceil(BLOCK_THREADS * REDUCE_MAX_PIXELS_A_THREAD);
    lane.wave(kernel).min(source.view().quad_blocks()).max(needed)
}

/// The second stage: one result for each of `runs` equal runs of partial results.
///
/// # Safety
/// The kernel must be one that merges `T`.
pub unsafe fn merge<T: DeviceRepr>(
    lane: &Lane,
    kernel: &Kernel,
    partials: &CudaSlice<T>,
    runs: usize,
) -> Result<CudaSlice<T>> {
    let results = lane.allocate(runs)?;
    let count = (partials.len() / runs) as i32;
    let args = MergeArgs { partials: lane.address(partials), result: lane.address(&results), count };
    // SAFETY: each block reads its run of `partials` and writes its one result.
    unsafe { lane.launch(kernel, runs, &args) }?;
    Ok(results)
}
