//! Launches `kernels/convolution/box.cu`, or `kernels/convolution/byte_box.cu` where that is faster.

use crate::convolution::abi::{BOX_COLUMNS, BOX_ROWS, BYTE_BOX, BYTE_BOX_RUN, BoxArgs, ByteBoxArgs};
use crate::convolution::kernel::MAX_RADIUS;
use crate::convolution::stages::{BOX_BAND_BYTES, Pass};
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::buffer::{self, GpuView};
use crate::device::cuda::stream::WARP_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::{Depth, Shape};

/// Below this radius the tile kernel's direct sums are faster.
const LEAST_RADIUS: usize = 13;
/// A box of this side, of colours times their alphas, still adds up within 32 bits.
const MOST_TAPS_IN_ONE_PASS: usize = 257;
// The widest box's numbers of 16 bits still add up within 32.
const _: () = assert!(2.0 * MAX_RADIUS + 1.0 <= 65536.0);

/// Returns false, having done nothing, unless the pass is a wide box. An f32 image can hold values so far
/// apart that a running sum would lose the small ones for good, so it is summed directly.
pub fn try_run(stream: &Stream, pass: &Pass, source: GpuView, target: GpuView) -> Result<bool> {
    let shape = source.shape;
    let is_flat = |weights: &[f32]| weights.iter().all(|&weight| weight == weights[0]);
    let is_wide = pass.convolution().is_some_and(|(radius, _)| radius >= LEAST_RADIUS);
    if !is_wide || shape.depth == Depth::F32 || !is_flat(&pass.x.weights) || !is_flat(&pass.y.weights) {
        return Ok(false);
    }
    let is_whole = shape.depth == Depth::U8 && !pass.read_as.linear;
    let has_kernel = BYTE_BOX.variants.contains(&[shape.channels.count()]);
    if is_whole
        && has_kernel
        && pass.x.taps.max(pass.y.taps) <= MOST_TAPS_IN_ONE_PASS
        && pass.x.border == pass.y.border
    {
        in_one_pass(stream, pass, source, target)?;
        return Ok(true);
    }
    let along_y = stream.kernel(&BOX_COLUMNS, shape.depth, [shape.channels.count()])?;
    let along_x = stream.kernel(&BOX_ROWS, shape.depth, [shape.channels.count()])?;
    let between = Shape { depth: if is_whole { Depth::U16 } else { Depth::F32 }, ..shape };
    let band_rows = (BOX_BAND_BYTES / buffer::pitch(between)).clamp(1, shape.height);
    let band = GpuBuffer::new(stream, Shape { height: band_rows, ..between })?;
    let quads = shape.row_samples().div_ceil(4);
    for top in (0..shape.height).step_by(band_rows) {
        let rows = band_rows.min(shape.height - top);
        let band = band.view().rows(0, rows).plane();
        // One wave of threads fills the GPU. More would only repeat the sums that start each segment.
        let segment_rows = rows.div_ceil((along_y.wave() * BLOCK_THREADS / quads).max(1));
        let args = BoxArgs {
            source: source.plane(),
            target: band,
            coding: pass.read_as.into(),
            edge: pass.y.border as i32,
            radius: (pass.y.taps / 2) as i32,
            first_row: top as i32,
            segment_rows: segment_rows as i32,
            scale: 1.0 / pass.y.taps as f32,
            is_whole: is_whole.into(),
        };
        // SAFETY: the band has the rows that `is_whole` names, as wide as the source, and the kernel brings
        // every row inside the source.
        unsafe { along_y.launch((quads * rows.div_ceil(segment_rows)).div_ceil(BLOCK_THREADS), &args) }?;
        let edge = pass.x.border as i32;
        let radius = (pass.x.taps / 2) as i32;
        let scale = 1.0 / pass.x.taps as f32;
        let args =
            BoxArgs { source: band, target: target.rows(top, rows).plane(), edge, radius, scale, ..args };
        // SAFETY: the band and the target have the same size, and the kernel brings every column inside it.
        unsafe { along_x.launch((rows * WARP_THREADS).div_ceil(BLOCK_THREADS), &args) }?;
    }
    Ok(true)
}

fn in_one_pass(stream: &Stream, pass: &Pass, source: GpuView, target: GpuView) -> Result<()> {
    let Shape { width, height, channels, .. } = source.shape;
    let kernel = stream.kernel(&BYTE_BOX, Depth::U8, [channels.count()])?;
    let halo = (pass.x.taps / 2 + 1).next_multiple_of(BYTE_BOX_RUN);
    let strips = width.div_ceil(BLOCK_THREADS * BYTE_BOX_RUN - 2 * halo);
    let segment_rows = height.div_ceil((kernel.own_wave() / strips).max(1));
    let args = ByteBoxArgs {
        source: source.plane(),
        target: target.plane(),
        edge: pass.x.border as i32,
        radius_x: (pass.x.taps / 2) as i32,
        radius_y: (pass.y.taps / 2) as i32,
        strips: strips as i32,
        strip_width: width.div_ceil(strips).next_multiple_of(BYTE_BOX_RUN) as i32,
        segment_rows: segment_rows as i32,
        scale: 1.0 / (pass.x.taps * pass.y.taps) as f32,
    };
    // SAFETY: both planes are bytes of one shape, a strip and its halo fit a block, and the kernel brings every
    // pixel inside the source.
    unsafe { kernel.launch(strips * height.div_ceil(segment_rows), &args) }
}
