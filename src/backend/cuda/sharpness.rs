//! Launches `kernels/sharpness.cu`.

use super::buffer::Buffer;
use super::lane::Lane;
use super::reduce::merge;
use crate::abi::{Contrast, ReduceArgs, SHARPNESS_TILE};
use crate::error::Result;
use crate::ops::reduce::Reduce;

pub fn contrast(lane: &Lane, source: &Buffer, reduce: &Reduce) -> Result<Contrast> {
    let shape = source.shape;
    let kernel = lane.kernel("sharpness", shape.depth, &format!("sharpness_c{}", shape.channels.count()))?;
    let tiles = shape.width.div_ceil(SHARPNESS_TILE) * shape.height.div_ceil(SHARPNESS_TILE);
    let partials = lane.allocate::<Contrast>(tiles)?;
    let args = ReduceArgs {
        source: source.view().plane(),
        partials: lane.address(&partials),
        histogram: 0,
        opaque_only: reduce.opaque_only.into(),
    };
    // SAFETY: there is a partial for each tile, and the kernel reads only inside the source.
    unsafe { lane.launch(&kernel, tiles, &args) }?;
    let second_stage = lane.kernel("sharpness", shape.depth, "sharpness_merge")?;
    // SAFETY: that kernel merges `Contrast`.
    let total = unsafe { merge(lane, &second_stage, &partials, 1) }?;
    Ok(lane.stream.clone_dtoh(&total)?[0])
}
