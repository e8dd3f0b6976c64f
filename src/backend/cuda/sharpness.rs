//! Launches `kernels/sharpness.cu`.

use super::buffer::Buffer;
use super::lane::Lane;
use super::reduce::{arguments, merge};
use crate::abi::{Contrast, SHARPNESS_TILE};
use crate::backend::Covered;
use crate::error::Result;
use crate::ops::reduce::Reduce;

pub fn contrast(
    lane: &Lane,
    source: &Buffer,
    part: Option<&Covered<Buffer>>,
    reduce: &Reduce,
) -> Result<Contrast> {
    let shape = source.shape;
    let kernel = lane.kernel("sharpness", shape.depth, &format!("sharpness_c{}", shape.channels.count()))?;
    let size = part.map_or([shape.width, shape.height], |part| part.window.size());
    let tiles = size[0].div_ceil(SHARPNESS_TILE) * size[1].div_ceil(SHARPNESS_TILE);
    let partials = lane.allocate::<Contrast>(tiles)?;
    let args = arguments(source, part, reduce, lane.address(&partials));
    // SAFETY: there is a partial for each tile, and the kernel reads only inside the source.
    unsafe { lane.launch(&kernel, tiles, &args) }?;
    let second_stage = lane.kernel("sharpness", shape.depth, "sharpness_merge")?;
    // SAFETY: that kernel merges `Contrast`.
    let total = unsafe { merge(lane, &second_stage, &partials, 1) }?;
    Ok(lane.stream.clone_dtoh(&total)?[0])
}
