//! Launches `kernels/reduce/sharpness.cu`.

use super::sums::{arguments, merge};
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::ops::reduce::abi::{Contrast, SHARPNESS, SHARPNESS_MERGE, SHARPNESS_TILE};
use crate::ops::reduce::parameters::Reduce;
use crate::region::covered::Covered;

pub fn contrast(
    stream: &Stream,
    source: &GpuBuffer,
    part: Option<&Covered>,
    reduce: &Reduce,
) -> Result<Contrast> {
    let shape = source.shape;
    let kernel = stream.kernel(&SHARPNESS, shape.depth, [shape.channels.count()])?;
    let size = part.map_or([shape.width, shape.height], |part| part.window.size());
    let tiles = size[0].div_ceil(SHARPNESS_TILE) * size[1].div_ceil(SHARPNESS_TILE);
    let blocks = tiles.min(kernel.wave());
    let partials = stream.allocate::<Contrast>(blocks)?;
    let args = arguments(source, part, reduce, partials.address());
    // SAFETY: there is a partial for each block, and the kernel reads only inside the source.
    unsafe { kernel.launch(blocks, &args) }?;
    let second_stage = stream.kernel(&SHARPNESS_MERGE, shape.depth, [])?;
    // SAFETY: that kernel merges `Contrast`.
    let total = unsafe { merge(stream, &second_stage, &partials, 1) }?;
    Ok(stream.download_table(&total)?[0])
}
