//! Shrinks opaque bytes, for a resize or a wide blur. The columns are summed straight from the source, since
//! rows of floats would be four times its size and would not stay in the first-level cache.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::tile::{Tile, Tiling};
use crate::convolution::stages::Pass;
use crate::device::cpu::pixel;
use crate::device::cpu::rows::prefetch;
use crate::image::Depth;
use crate::image::sample::Sample;
use crate::image::view::ImageView;
use crate::simd::Isa;

/// Output rows that are made together, so that they share their loads.
const ROWS: usize = 4;
/// The vectors of each row that are summed at once. Only AVX-512 has registers for more than two.
const MOST_VECTORS: usize = 4;
const WIDEST_RUN: usize = 16 * MOST_VECTORS;
/// Longer sums must be taken in pieces, as the general path does.
const MAX_TAPS: usize = 128;

/// A row of the source, and its weight in each output row.
type Tap<'a> = (&'a [u8], [f32; ROWS]);
/// One sample's sum in each output row. A pixel's columns lie together, so the pass along x takes whole vectors.
type Column = [f32; ROWS];

/// Returns false, having done nothing, unless the pass is such a shrink and the processor has vectors.
pub fn try_run<T: Sample>(isa: Isa, source: ImageView, pass: Pass, target: &mut [T]) -> bool {
    let suits = source.depth() == Depth::U8
        && !matches!(isa.0, Arch::Scalar)
        && !pass.read_as.linear
        && [pass.x, pass.y].iter().all(|filter| filter.step > 1 && filter.taps <= MAX_TAPS)
        && (!pass.read_as.alpha || pixel::is_opaque(isa, source));
    if !suits {
        return false;
    }
    Tiling::new(pass).wide().for_each(target, |Tile { columns, top, mut rows }| {
        let bottom = top + rows.len();
        let write = &mut |y: usize, values: &mut [f32]| {
            pixel::encode(isa, values, source.channels().count(), pass.write_as, rows[y - top])
        };
        isa.0.dispatch(Shrink { source, pass, columns, rows: top..bottom, write });
    });
    true
}

struct Shrink<'a> {
    source: ImageView<'a>,
    pass: Pass<'a>,
    columns: Range<usize>,
    rows: Range<usize>,
    write: &'a mut dyn FnMut(usize, &mut [f32]),
}

impl WithSimd for Shrink<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { source, pass, columns, rows, write } = self;
        let channels = source.channels().count();
        let inputs = pass.x.reach(columns.clone());
        let width = source.width() as isize;
        let inside = inputs.start.clamp(0, width)..inputs.end.clamp(0, width);
        let samples = inside.start as usize * channels..inside.end as usize * channels;
        let place = |x: isize| (x - inputs.start) as usize * channels;
        let pixels: Vec<_> = columns.map(|x| (place(pass.x.first_input(x)), pass.x.weights_for(x))).collect();
        // A pixel is read and written as four samples, whatever its channels, so there is room for one more.
        let mut sums = vec![[0.0; ROWS]; inputs.len() * channels + 4];
        let mut results = [(); ROWS].map(|()| vec![0.0; pixels.len() * channels + 4]);
        let scale: [f32; 4] =
            std::array::from_fn(|c| if pass.read_as.alpha && c < channels - 1 { 255.0 } else { 1.0 });
        let mut taps = Vec::new();
        for top in rows.clone().step_by(ROWS) {
            let group = top..rows.end.min(top + ROWS);
            find_taps(source, pass, group.clone(), &mut taps);
            if !inside.is_empty() {
                sum_columns(simd, &taps, samples.clone(), &mut sums[place(inside.start)..]);
            }
            for x in (inputs.start..inputs.end.min(0)).chain(inputs.start.max(width)..inputs.end) {
                if let Some(own) = pass.x.border.resolve(x, source.width()) {
                    sum_columns(simd, &taps, own * channels..(own + 1) * channels, &mut sums[place(x)..]);
                }
            }
            // The next group's rows are on their way during the pass along x.
            let mut coming =
                (pass.y.reach(group.clone()).end.max(0) as usize..source.height()).take(ROWS * pass.y.step);
            let spacing = (pixels.len() / (ROWS * pass.y.step)).max(1);
            for (part, pixels) in pixels.chunks(spacing).enumerate() {
                if let Some(y) = coming.next() {
                    prefetch(&source.row::<u8>(y)[samples.clone()]);
                }
                for (x, &(start, weights)) in (part * spacing..).zip(pixels) {
                    let pixel = match channels {
                        1 => sum_pixel::<S, 1>(simd, &sums[start..], weights),
                        2 => sum_pixel::<S, 2>(simd, &sums[start..], weights),
                        3 => sum_pixel::<S, 3>(simd, &sums[start..], weights),
                        _ => sum_pixel::<S, 4>(simd, &sums[start..], weights),
                    };
                    for (row, result) in results.iter_mut().enumerate() {
                        let values: [f32; 4] = std::array::from_fn(|c| pixel[c][row] * scale[c]);
                        result[x * channels..][..4].copy_from_slice(&values);
                    }
                }
            }
            group.zip(&mut results).for_each(|(y, result)| write(y, result));
        }
    }
}

fn find_taps<'a>(source: ImageView<'a>, pass: Pass, rows: Range<usize>, taps: &mut Vec<Tap<'a>>) {
    taps.clear();
    for input in pass.y.reach(rows.clone()) {
        let Some(y) = pass.y.border.resolve(input, source.height()) else { continue };
        let mut weights = [0.0; ROWS];
        for (weight, row) in weights.iter_mut().zip(rows.clone()) {
            let tap = usize::try_from(input - pass.y.first_input(row));
            *weight = tap.ok().and_then(|tap| pass.y.weights_for(row).get(tap).copied()).unwrap_or(0.0);
        }
        taps.push((source.row(y), weights));
    }
}

/// Sums these samples of the taps' rows into the first of `columns`.
#[inline(always)]
fn sum_columns<S: Simd>(simd: S, taps: &[Tap], samples: Range<usize>, columns: &mut [Column]) {
    let lanes = size_of::<S::f32s>() / 4;
    let run = lanes * if lanes == 16 { MOST_VECTORS } else { 2 };
    if samples.len() < run {
        for (column, sample) in columns.iter_mut().zip(samples) {
            let add = |sums: Column, (bytes, weights): &Tap| {
                std::array::from_fn(|row| sums[row] + weights[row] * f32::from(bytes[sample]))
            };
            *column = taps.iter().fold([0.0; ROWS], add);
        }
        return;
    }
    // The last run overlaps the one before it.
    for first in samples.clone().step_by(run).map(|first| first.min(samples.end - run)) {
        let mut sums = [[simd.splat_f32s(0.0); MOST_VECTORS]; ROWS];
        for (bytes, weights) in taps {
            let mut values = [0.0; WIDEST_RUN];
            values.iter_mut().zip(&bytes[first..first + run]).for_each(|(value, &byte)| *value = byte.into());
            for (sums, &weight) in sums.iter_mut().zip(weights) {
                // A third of the weights lie beyond their row's filter.
                if weight.to_bits() == 0 {
                    continue;
                }
                for (sum, &values) in sums.iter_mut().zip(S::as_simd_f32s(&values[..run]).0) {
                    *sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), values, *sum);
                }
            }
        }
        let sums: &[f32] = bytemuck::cast_slice(sums.as_flattened());
        for (index, column) in columns[first - samples.start..][..run].iter_mut().enumerate() {
            *column = std::array::from_fn(|row| sums[row * lanes * MOST_VECTORS + index]);
        }
    }
}

/// Returns the columns of the output pixel whose inputs are the first of these.
#[inline(always)]
fn sum_pixel<S: Simd, const CHANNELS: usize>(
    simd: S,
    mut columns: &[Column],
    weights: &[f32],
) -> [Column; 4] {
    // Several totals hide the latency of a multiply-add.
    const TOTALS: usize = 4;
    let mut totals = [[0.0; 4 * ROWS]; TOTALS];
    let (groups, rest) = weights.as_chunks::<TOTALS>();
    for weights in groups {
        let run = &columns[..(TOTALS - 1) * CHANNELS + 4];
        for (tap, (total, &weight)) in totals.iter_mut().zip(weights).enumerate() {
            add_weighted(simd, &run[tap * CHANNELS..][..4], weight, total);
        }
        columns = &columns[TOTALS * CHANNELS..];
    }
    for (tap, &weight) in rest.iter().enumerate() {
        add_weighted(simd, &columns[tap * CHANNELS..][..4], weight, &mut totals[0]);
    }
    let [a, b, c, d] = totals;
    bytemuck::cast::<[f32; 4 * ROWS], _>(std::array::from_fn(|lane| {
        (a[lane] + b[lane]) + (c[lane] + d[lane])
    }))
}

#[inline(always)]
fn add_weighted<S: Simd>(simd: S, pixel: &[Column], weight: f32, total: &mut [f32]) {
    for (total, &input) in
        S::as_mut_simd_f32s(total).0.iter_mut().zip(S::as_simd_f32s(pixel.as_flattened()).0)
    {
        *total = simd.mul_add_e_f32s(simd.splat_f32s(weight), input, *total);
    }
}
