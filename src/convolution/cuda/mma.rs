//! Launches `kernels/convolution/mma.cu`.

use half::f16;

use super::segments::Segments;
use crate::convolution::abi::{
    BLUR_MMA, MMA_COLUMN_SCALE, MMA_MAX_RADIUS, MMA_ROW_SCALE, MMA_SIDE, MMA_TABLE, MmaArgs, SHARPEN_MMA,
    Unsharp,
};
use crate::convolution::stages::Pass;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::Stream;
use crate::device::cuda::buffer::GpuView;
use crate::device::cuda::stream::WARP_THREADS;
use crate::error::Result;
use crate::image::Depth;

/// Returns false, having done nothing, unless the GPU has the tensor cores and the pass is a
/// small convolution of bytes. Linear light needs more digits than f16 has.
pub fn try_run(stream: &Stream, pass: &Pass, source: GpuView, target: GpuView) -> Result<bool> {
    try_launch(stream, pass, source, target, None)
}

/// Does what [`try_run`] does, but with `unsharp` it stores the sharpened source in place of the blur.
pub fn try_launch(
    stream: &Stream,
    pass: &Pass,
    source: GpuView,
    target: GpuView,
    unsharp: Option<Unsharp>,
) -> Result<bool> {
    let Some((radius, edge)) = pass.convolution().filter(|&(radius, _)| radius <= MMA_MAX_RADIUS) else {
        return Ok(false);
    };
    if source.shape.depth != Depth::U8 || pass.read_as.linear || !stream.gpu.modules.has(BLUR_MMA.file, "u8")
    {
        return Ok(false);
    }
    let channels = source.shape.channels.count();
    let band = 1 + radius.max(1).div_ceil(MMA_SIDE / 2);
    let kernel = if unsharp.is_some() { SHARPEN_MMA } else { BLUR_MMA };
    if !kernel.variants.contains(&[channels, band]) {
        return Ok(false);
    }
    let kernel = stream.kernel(&kernel, Depth::U8, [channels, band])?;
    if !kernel.fits() {
        return Ok(false);
    }

    // The strips must be as wide as those of the kernel's `Geometry`.
    let groups = if band == 4 && channels < 3 { 2 / channels } else { 4 / channels };
    let strips = target.shape.width.div_ceil(BLOCK_THREADS / WARP_THREADS * groups * MMA_SIDE);
    let steps = target.shape.height.div_ceil(MMA_SIDE);
    let segments = Segments::new(kernel.own_wave(), strips, steps, band - 1);
    let args = MmaArgs {
        source: source.plane(),
        target: target.plane(),
        edge: edge as i32,
        strips: strips as i32,
        segment_rows: (segments.steps * MMA_SIDE) as i32,
        unsharp: unsharp.unwrap_or(Unsharp { amount: 0.0, threshold: 0.0 }),
        weights_x: half_table(&pass.x.weights, MMA_ROW_SCALE),
        weights_y: half_table(&pass.y.weights, MMA_COLUMN_SCALE),
    };
    // SAFETY: source and target are bytes of one shape, the strips are as wide as the kernel's, and
    // it keeps every access inside the planes.
    unsafe { kernel.launch(segments.blocks, &args) }?;
    Ok(true)
}

/// Rounds symmetric weights to f16 so that they still sum to `scale`: from the centre outwards,
/// each passes its error on to the next, whose digits are finer.
fn half_table(weights: &[f32], scale: usize) -> [u16; MMA_TABLE] {
    let mut table = [0; MMA_TABLE];
    let mut owed = 0.0;
    for (offset, &weight) in weights[weights.len() / 2..].iter().enumerate() {
        let copies = if offset == 0 { 1.0 } else { 2.0 };
        let wanted = weight * scale as f32 + owed / copies;
        let rounded = f16::from_f32(wanted.max(0.0));
        owed = (wanted - rounded.to_f32()) * copies;
        table[offset] = rounded.to_bits();
    }
    table
}
