//! Launches `kernels/blur/gather.cu`, unless the tensor cores take the work.

use super::ladder::field_arguments;
use super::pattern_mma;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::stream::WARP_THREADS;
use crate::device::cuda::{GpuBuffer, Stream, buffer};
use crate::error::{Error, ErrorKind, Result};
use crate::image::{Channels, Depth, Shape};
use crate::message::{Setting, message};
use crate::ops::blur::abi::{
    GATHER_DISCS, GATHER_EXTEND, GATHER_RUN, GATHER_TAP_ROWS, GATHER_TAPS, GatherArgs, GatherTap, Highlights,
};
use crate::ops::blur::pattern::{Pattern, Tap};
use crate::ops::blur::sampling::Sampling;

/// The rows of a band, unless the pattern is taller. Running sums over more would lose digits.
const BAND_ROWS: usize = 256;

pub fn gather(
    stream: &Stream,
    source: &GpuBuffer,
    pattern: &Pattern,
    highlights: Highlights,
    how: &Sampling,
) -> Result<GpuBuffer> {
    if pattern_mma::takes(stream, source.shape, pattern) {
        return pattern_mma::run(stream, source, pattern, highlights, how);
    }
    let shape = source.shape;
    let reach = pattern.reach;
    let target = GpuBuffer::new(stream, source.shape)?;
    let band_rows = BAND_ROWS.max(2 * reach).min(shape.height);
    let count = [shape.channels.count()];
    // A pixel of four floats is one load, and one of three is not.
    let channels = if shape.channels == Channels::Rgb { Channels::Rgba } else { shape.channels };
    // A thread reads for its whole run and the whole of each tap, wherever the band ends.
    let extended_rows = |rows: usize| rows.next_multiple_of(GATHER_RUN) + 2 * reach + GATHER_TAP_ROWS;
    let extended = Shape {
        width: shape.width + 2 * reach,
        height: extended_rows(band_rows),
        channels,
        depth: Depth::F32,
    };
    if extended.pixels() > i32::MAX as usize {
        return Err(Error::new(
            ErrorKind::GpuMemory,
            message!["the image is too wide for this blur on the GPU; use ", Setting::Cpu],
        ));
    }
    let pitch = (buffer::pitch(extended) / extended.pixel_bytes()) as isize;
    let extended = GpuBuffer::new(stream, extended)?;
    let tap = |([x, y], weights): Tap| GatherTap { offset: (y * pitch + x) as i32, weights };
    let taps = stream.upload_table(&pattern.taps().into_iter().map(tap).collect::<Vec<_>>())?;
    let extend = stream.kernel(&GATHER_EXTEND, shape.depth, count)?;
    let sum =
        stream.kernel(if how.field.is_some() { &GATHER_DISCS } else { &GATHER_TAPS }, shape.depth, count)?;
    for top in (0..shape.height).step_by(band_rows) {
        let rows = band_rows.min(shape.height - top);
        let extended = extended.view().rows(0, extended_rows(rows));
        let args = GatherArgs {
            source: source.plane(),
            target: target.view().rows(top, rows).plane(),
            extended: extended.plane(),
            taps: taps.address(),
            field: field_arguments(how, shape),
            highlights,
            coding: how.coding.into(),
            tap_count: taps.len() as i32,
            top: top as i32,
            reach: reach as i32,
            edge: how.border as i32,
            sums_columns: pattern.sums_columns.into(),
        };
        let blocks_down = rows.div_ceil(BLOCK_THREADS / WARP_THREADS * GATHER_RUN);
        // SAFETY: the first kernel brings every pixel inside the source, and no tap reaches beyond what it has made.
        unsafe {
            extend.launch(extended.shape.width.div_ceil(WARP_THREADS), &args)?;
            sum.launch(shape.width.div_ceil(WARP_THREADS) * blocks_down, &args)?;
        }
    }
    Ok(target)
}
