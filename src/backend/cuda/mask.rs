//! Launches `kernels/mask.cu`.

use super::buffer::Buffer;
use super::lane::Lane;
use crate::abi::{BLOCK_THREADS, MASK_ROWS, MASK_RUN, MaskArgs};
use crate::error::Result;
use crate::ops::mask::MaskPlan;

pub fn mask(lane: &Lane, source: Option<&Buffer>, plan: &MaskPlan) -> Result<Buffer> {
    let shape = plan.target;
    let inputs = source.map_or(0, |source| source.shape.channels.count());
    let kernel =
        lane.kernel("mask", shape.depth, &format!("mask_c{inputs}_to_c{}", shape.channels.count()))?;
    let target = Buffer::new(lane, shape)?;
    let args = MaskArgs {
        source: source.unwrap_or(&target).view().plane(),
        target: target.view().plane(),
        falloff: plan.falloff,
        left: plan.left as i32,
        top: plan.top as i32,
        background: plan.background,
    };
    let threads = shape.width.div_ceil(MASK_RUN) * shape.height.div_ceil(MASK_ROWS);
    // SAFETY: the plan's crop lies inside the source, and the kernel is the one for both pixel types.
    unsafe { lane.launch(&kernel, threads.div_ceil(BLOCK_THREADS), &args) }?;
    Ok(target)
}
