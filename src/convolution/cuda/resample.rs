//! Launches `kernels/convolution/shrink.cu`, `kernels/convolution/shrink_mma.cu` and `kernels/convolution/enlarge.cu`.

use crate::convolution::abi::{
    BLUR_ENLARGE, BLUR_SHRINK, ResampleArgs, SHRINK_MMA, SHRINK_RUN, SPLINE_MAX_TAPS, SPLINE_ORDER, TILE_RUN,
    TILE_SAMPLES,
};
use crate::convolution::stages::Pass;
use crate::device::abi::ROW_ALIGNMENT;
use crate::device::coding::Coding;
use crate::device::cuda::Stream;
use crate::device::cuda::buffer::GpuView;
use crate::device::edge::Border;
use crate::error::Result;
use crate::image::Depth;

/// The most rows that a block of the enlarging kernel makes.
const ENLARGE_ROWS: usize = 64;

fn arguments(
    pass: &Pass,
    source: GpuView,
    target: GpuView,
    coding: Coding,
    tiles_across: usize,
) -> ResampleArgs {
    let mut weights = [0.0; SPLINE_MAX_TAPS];
    weights[..pass.x.weights.len()].copy_from_slice(&pass.x.weights);
    ResampleArgs {
        source: source.plane(),
        target: target.plane(),
        alarm: 0,
        coding: coding.into(),
        edge: pass.x.border as i32,
        offset_x: pass.x.offset as i32,
        offset_y: pass.y.offset as i32,
        tile_width: 0,
        tile_rows: 0,
        tiles_across: tiles_across as i32,
        weights,
    }
}

/// Whether both axes shrink or enlarge by one factor, with a spline that fits the kernels' arguments.
fn is_fused(pass: &Pass) -> bool {
    let weights = pass.x.weights.len();
    let is_spline = weights == SPLINE_ORDER * pass.x.step * pass.x.split;
    let axes_agree = pass.x.step == pass.y.step && pass.x.split == pass.y.split;
    is_spline && weights <= SPLINE_MAX_TAPS && axes_agree
}

/// Returns false, having done nothing, unless the pass shrinks both axes alike.
pub fn try_shrink(
    stream: &Stream,
    pass: &Pass,
    source: GpuView,
    target: GpuView,
    alarm: u64,
) -> Result<bool> {
    let factor = pass.x.step;
    let channels = source.shape.channels.count();
    if factor == 1 || !is_fused(pass) {
        return Ok(false);
    }
    let reach = (SHRINK_RUN - factor + pass.x.taps).next_multiple_of(4);
    let widest = ((TILE_SAMPLES / channels - reach) / SHRINK_RUN + 1) * SHRINK_RUN / factor;
    let mma_width = mma_tile_width(stream, pass, source, widest);
    let kernel = if mma_width.is_some() { SHRINK_MMA } else { BLUR_SHRINK };
    let kernel = stream.kernel(&kernel, source.shape.depth, [channels, factor])?;
    let tile_width = mma_width.unwrap_or(widest);
    let height = target.shape.height;
    let across = target.shape.width.div_ceil(tile_width);
    let rows =
        if mma_width.is_some() { kernel.rows_for_one_wave(across, height).max(TILE_RUN) } else { TILE_RUN };
    let args = ResampleArgs {
        alarm,
        tile_width: tile_width as i32,
        tile_rows: rows as i32,
        ..arguments(pass, source, target, pass.read_as, across)
    };
    // SAFETY: the target is f32 cells of the source's channels, a tile's pixels fit `TILE_SAMPLES`,
    // and the kernel keeps every access inside the planes.
    unsafe { kernel.launch(across * height.div_ceil(rows), &args) }?;
    Ok(true)
}

/// Returns the cells across a tile of the tensor cores' shrink, if that kernel takes the pass.
fn mma_tile_width(stream: &Stream, pass: &Pass, source: GpuView, widest: usize) -> Option<usize> {
    let factor = pass.x.step;
    let channels = source.shape.channels.count();
    let suits = source.shape.depth == Depth::U8
        && !pass.read_as.linear
        && matches!(pass.x.border, Border::Clamp | Border::Zero)
        && SHRINK_MMA.variants.contains(&[channels, factor])
        && stream.gpu.modules.has(SHRINK_MMA.file, "u8");
    if !suits {
        return None;
    }
    // A tile starts on a whole vector and a whole run. The last cell lies outside the image, so it must not
    // be alone in a tile.
    let is_aligned = |pixels: usize| {
        pixels.is_multiple_of(SHRINK_RUN) && (pixels * channels).is_multiple_of(ROW_ALIGNMENT)
    };
    let fits = |width: &usize| is_aligned(width * factor) && pass.x.outputs % width != 1;
    (widest / 2..=widest).rev().find(fits)
}

/// Returns false, having done nothing, unless the pass enlarges both axes alike.
pub fn try_enlarge(stream: &Stream, pass: &Pass, source: GpuView, target: GpuView) -> Result<bool> {
    let factor = pass.x.split;
    let channels = source.shape.channels.count();
    if factor == 1 || !is_fused(pass) {
        return Ok(false);
    }
    let kernel = stream.kernel(&BLUR_ENLARGE, target.shape.depth, [channels, factor])?;
    let across = target.shape.row_samples().div_ceil(TILE_SAMPLES);
    // A thread makes its rows one after another, so a small image is cut finer, until it fills the GPU.
    let rows =
        kernel.rows_for_one_wave(across, target.shape.height).min(ENLARGE_ROWS).next_multiple_of(factor);
    let args =
        ResampleArgs { tile_rows: rows as i32, ..arguments(pass, source, target, pass.write_as, across) };
    // SAFETY: the source is the f32 cells that shrinking the target's shape gives, which include all
    // four of every pixel, and the kernel keeps its stores inside the target.
    unsafe { kernel.launch(across * target.shape.height.div_ceil(rows), &args) }?;
    Ok(true)
}
