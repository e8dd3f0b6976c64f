//! A Gaussian with a σ for each pixel; the twin of `kernels/blur/ladder.cu`.

use std::ops::Range;

use rayon::prelude::*;

use crate::device::cpu::pixel;
use crate::device::cpu::rows::source_row;
use crate::error::Result;
use crate::image::Image;
use crate::image::sample::with_sample;
use crate::image::view::ImageView;
use crate::ops::blur::abi::FINE_BLUR_REACH;
use crate::ops::blur::sampling::{Band, Level, Sampling};
use crate::simd::Isa;

const TAPS: usize = 2 * FINE_BLUR_REACH + 1;

pub fn blur_finest(
    isa: Isa,
    source: ImageView,
    target: &mut Image,
    band: Band,
    how: &Sampling,
) -> Result<()> {
    let count = source.channels().count();
    let reach = FINE_BLUR_REACH as isize;
    each_run(isa, target, band, how, |y, columns, sigmas, sums| {
        let extended = columns.start as isize - reach..columns.end as isize + reach;
        let rows: [Vec<f32>; TAPS] = std::array::from_fn(|tap| {
            let row = how
                .border
                .resolve((y + tap) as isize - reach, source.height())
                .expect("an image's edge rule gives a row");
            decoded(isa, source, row, extended.clone(), how)
        });
        for (x, (sums, sigma)) in sums.chunks_mut(count).zip(sigmas).enumerate() {
            // The weight at distance d is this to the power of d².
            let first = (-0.5 / (sigma * sigma)).exp();
            let weights: [f32; TAPS] =
                std::array::from_fn(|tap| first.powi(tap.abs_diff(FINE_BLUR_REACH).pow(2) as i32));
            let weights = weights.map(|weight| weight / weights.iter().sum::<f32>());
            for (channel, sum) in sums.iter_mut().enumerate() {
                let along = |row: &Vec<f32>| {
                    (0..TAPS).map(|tap| weights[tap] * row[(x + tap) * count + channel]).sum::<f32>()
                };
                *sum = rows.iter().zip(weights).map(|(row, weight)| weight * along(row)).sum();
            }
        }
    })
}

pub fn mix_levels(
    isa: Isa,
    levels: [&Level; 2],
    target: &mut Image,
    band: Band,
    how: &Sampling,
) -> Result<()> {
    let count = target.channels().count();
    let [least, most] = band.sigmas;
    each_run(isa, target, band, how, |y, columns, sigmas, sums| {
        let [lower, upper] = levels.map(|Level { blurred, corner: [left, top] }| {
            let own_columns = (columns.start - left) as isize..(columns.end - left) as isize;
            decoded(isa, blurred.cpu_view(), y - top, own_columns, how)
        });
        let pixels = sums.chunks_mut(count).zip(lower.chunks(count).zip(upper.chunks(count)));
        for ((sums, (lower, upper)), sigma) in pixels.zip(sigmas) {
            let share = ((sigma - least) / (most - least)).min(1.0);
            sums.iter_mut()
                .zip(lower.iter().zip(upper))
                .for_each(|(sum, (a, b))| *sum = (1.0 - share) * a + share * b);
        }
    })
}

/// Returns these columns of a row as the numbers that are averaged, extended by the edge rule.
pub fn decoded(isa: Isa, image: ImageView, y: usize, columns: Range<isize>, how: &Sampling) -> Vec<f32> {
    let count = image.channels().count();
    let mut values = vec![0.0; columns.len() * count];
    with_sample!(image.depth(), T => {
        pixel::decode(isa, source_row::<T>(image, how.border, y, columns, &mut Vec::new()), count, how.coding, &mut values);
    });
    values
}

/// Has `make` fill the values of each run of a row's pixels that lie in the band, given the row, the
/// columns and their σ.
fn each_run(
    isa: Isa,
    target: &mut Image,
    Band { window, sigmas: [least, most], is_last }: Band,
    how: &Sampling,
    make: impl Fn(usize, Range<usize>, &[f32], &mut [f32]) + Sync,
) -> Result<()> {
    let shape = target.shape();
    let count = target.channels().count();
    let field = how.field.expect("a ladder has a field");
    let is_own = |sigma: &f32| *sigma > least && (*sigma <= most || is_last);
    with_sample!(shape.depth, T => {
        let rows = target.data_mut::<T>()?.par_chunks_mut(shape.row_samples()).enumerate();
        rows.take(window.end[1]).skip(window.start[1]).for_each(|(y, row)| {
            let sigma_at = |x: usize| field.radius_at([how.corner[0] + x, how.corner[1] + y]);
            let sigmas: Vec<f32> = (window.start[0]..window.end[0]).map(sigma_at).collect();
            let mut left = window.start[0];
            for run in sigmas.chunk_by(|a, b| is_own(a) == is_own(b)) {
                if is_own(&run[0]) {
                    let mut values = vec![0.0; run.len() * count];
                    make(y, left..left + run.len(), run, &mut values);
                    pixel::encode::<T>(isa, &mut values, count, how.coding, &mut row[left * count..][..run.len() * count]);
                }
                left += run.len();
            }
        });
    });
    Ok(())
}
