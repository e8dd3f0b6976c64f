//! Launches `kernels/adjust/adjust.cu`.

use super::abi::{ADJUST, ADJUST_ROWS, AdjustArgs, Tones};
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::{Channels, Shape};

pub fn adjust(stream: &Stream, source: &GpuBuffer, channels: Channels, tones: Tones) -> Result<GpuBuffer> {
    let shape = source.shape;
    let target = GpuBuffer::new(stream, Shape { channels, ..shape })?;
    let run = match shape.pixel_bytes() {
        1 => 16,
        2 | 3 => 8,
        _ => 4,
    };
    let blocks = (shape.width.div_ceil(run) * shape.height.div_ceil(ADJUST_ROWS)).div_ceil(BLOCK_THREADS);
    let kernel = stream.kernel(&ADJUST, shape.depth, [shape.channels.count(), channels.count()])?;
    // SAFETY: the planes have one size and the kernel's channels, and it keeps within their padded rows.
    unsafe { kernel.launch(blocks, &AdjustArgs { source: source.plane(), target: target.plane(), tones }) }?;
    Ok(target)
}
