//! Launches `kernels/mask/mask.cu`.

use super::abi::{MASK, MASK_ROWS, MASK_RUN, MaskArgs};
use super::plan::MaskPlan;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::buffer::plane_or_none;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::window::Window;

pub fn mask(
    stream: &Stream,
    source: Option<&GpuBuffer>,
    plan: &MaskPlan,
    coverage: Option<&GpuBuffer>,
) -> Result<GpuBuffer> {
    let shape = plan.target;
    assert!(coverage.is_none_or(|own| own.shape == Window::whole(shape).coverage_shape()));
    let inputs = source.map_or(0, |source| source.shape.channels.count());
    let kernel = stream.kernel(&MASK, shape.depth, [inputs, shape.channels.count()])?;
    let target = GpuBuffer::new(stream, shape)?;
    let args = MaskArgs {
        source: source.unwrap_or(&target).plane(),
        target: target.plane(),
        coverage: plane_or_none(coverage),
        falloff: plan.falloff,
        left: plan.left as i32,
        top: plan.top as i32,
        background: plan.background,
    };
    let threads = shape.width.div_ceil(MASK_RUN) * shape.height.div_ceil(MASK_ROWS);
    // SAFETY: the plan's crop lies inside the source, and the kernel is the one for both pixel types.
    unsafe { kernel.launch(threads.div_ceil(BLOCK_THREADS), &args) }?;
    Ok(target)
}
