//! Launches `kernels/convolution/tile.cu`, or `kernels/convolution/deep_mma.cu` where that is faster.

use super::segments::Segments;
use crate::convolution::abi::{
    BLUR_DEEP, BLUR_TILE, MMA_SIDE, TILE_MAX_RADIUS, TILE_MAX_TAPS, TILE_RUN, TILE_SAMPLES, TileArgs,
};
use crate::convolution::filter::Filter;
use crate::convolution::stages::Pass;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::Stream;
use crate::device::cuda::buffer::GpuView;
use crate::device::cuda::stream::WARP_THREADS;
use crate::device::edge::Border;
use crate::error::Result;
use crate::image::Depth;

/// Returns false, having done nothing, unless the pass is a convolution that fits a tile.
pub fn try_run(stream: &Stream, pass: &Pass, source: GpuView, target: GpuView, alarm: u64) -> Result<bool> {
    let Some((radius, edge)) = pass.convolution().filter(|&(radius, _)| radius <= TILE_MAX_RADIUS) else {
        return Ok(false);
    };
    let channels = source.shape.channels.count();
    let (radius_x, weights_x) = padded(pass.x);
    let (radius_y, weights_y) = padded(pass.y);
    let tile_width = (TILE_SAMPLES / channels - 2 * radius_x) / TILE_RUN * TILE_RUN;
    let tiles_across = target.shape.width.div_ceil(tile_width);
    let args = TileArgs {
        source: source.plane(),
        target: target.plane(),
        alarm,
        coding: pass.read_as.into(),
        edge: edge as i32,
        radius_x: radius_x as i32,
        radius_y: radius_y as i32,
        tile_width: tile_width as i32,
        tiles_across: tiles_across as i32,
        segment_rows: 0,
        weights_x,
        weights_y,
    };
    let halo = BLUR_DEEP.variants.iter().map(|&[_, halo]| halo).filter(|&halo| halo >= radius).min();
    if source.shape.depth != Depth::U8
        && edge != Border::Zero
        && let Some(halo) = halo
        && stream.gpu.modules.has_fast_tf32()
        && stream.gpu.modules.has(BLUR_DEEP.file, "f32")
    {
        let kernel = stream.kernel(&BLUR_DEEP, source.shape.depth, [channels, halo])?;
        let strips = target.shape.width.div_ceil(BLOCK_THREADS / WARP_THREADS * MMA_SIDE);
        let steps = target.shape.height.div_ceil(TILE_RUN);
        let segments = Segments::new(kernel.own_wave(), strips, steps, 2 * halo / TILE_RUN);
        let args = TileArgs {
            tiles_across: strips as i32,
            segment_rows: (segments.steps * TILE_RUN) as i32,
            ..args
        };
        // SAFETY: source and target have the kernel's one shape, and it keeps every access inside them.
        unsafe { kernel.launch(segments.blocks, &args) }?;
        return Ok(true);
    }
    let kernel = stream.kernel(&BLUR_TILE, source.shape.depth, [channels])?;
    if !kernel.fits() {
        return Ok(false);
    }
    // SAFETY: a convolution's source and target have one shape, the kernel's; a tile and its halo fit
    // `TILE_SAMPLES`; and the kernel keeps every access inside the planes.
    unsafe { kernel.launch(tiles_across * target.shape.height.div_ceil(TILE_RUN), &args) }?;
    Ok(true)
}

/// Returns the radius and the weights, padded with zeros. The kernel takes its inputs in whole runs, half of one on
/// either side at the least.
fn padded(filter: &Filter) -> (usize, [f32; TILE_MAX_TAPS]) {
    let radius = (filter.taps / 2).max(1).next_multiple_of(TILE_RUN / 2);
    let mut weights = [0.0; TILE_MAX_TAPS];
    weights[radius - filter.taps / 2..][..filter.taps].copy_from_slice(&filter.weights);
    (radius, weights)
}
