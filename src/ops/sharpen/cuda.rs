//! Launches `kernels/sharpen/unsharp.cu`, or the blur that has it built in.

use super::abi::{UNSHARP, UnsharpArgs};
use crate::convolution::abi::Unsharp;
use crate::convolution::cuda::mma;
use crate::convolution::stages::Stages;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;

pub fn unsharp(
    stream: &Stream,
    source: &GpuBuffer,
    blurred: &GpuBuffer,
    unsharp: Unsharp,
) -> Result<GpuBuffer> {
    assert_eq!(source.shape, blurred.shape);
    let shape = source.shape;
    let target = GpuBuffer::new(stream, source.shape)?;
    let args =
        UnsharpArgs { source: source.plane(), blurred: blurred.plane(), target: target.plane(), unsharp };
    let kernel = stream.kernel(&UNSHARP, shape.depth, [shape.channels.count()])?;
    // SAFETY: the three planes have the same quads, and each thread touches one of each.
    unsafe { kernel.launch(target.view().quad_blocks(), &args) }?;
    Ok(target)
}

/// Blurs and sharpens in one kernel. Returns `None`, having done nothing, unless that kernel takes the stages.
pub fn try_fused(
    stream: &Stream,
    source: &GpuBuffer,
    stages: &Stages,
    unsharp: Unsharp,
) -> Result<Option<GpuBuffer>> {
    let [pass] = stages.passes(source.shape)[..] else { return Ok(None) };
    let target = GpuBuffer::new(stream, source.shape)?;
    Ok(mma::try_launch(stream, &pass, source.view(), target.view(), Some(unsharp))?.then_some(target))
}
