//! Rates the sharpest part of a picture, at a fixed scale.

use crate::color::rgb::luma;
use crate::image::Image;
use crate::image::sample::{Sample, with_sample};

/// A larger picture is first shrunk to this longer side, so that its size does not matter.
pub const LONGER_SIDE: usize = 1024;
/// The side of the squares that are rated, and the distance at which their coarse detail is measured.
const TILE: usize = 64;
const SPAN: usize = 4;
/// The rating is the mean of so many of the best squares, so that one speck does not decide it.
const BEST_TILES: usize = 3;
/// Detail below this share of the whole picture's deviation counts as noise.
const NOISE: f32 = 0.4;

/// Returns the focus of a picture that has been shrunk already, within its coverage if it has one.
pub fn rate(image: &Image, coverage: Option<&Image>) -> Option<f64> {
    let width = image.width();
    let lumas = lumas(image, coverage);
    let mut count = 0.0_f64;
    let mut sum = 0.0;
    let mut squares = 0.0;
    for &luma in lumas.iter().filter(|luma| luma.is_finite()) {
        count += 1.0;
        sum += f64::from(luma);
        squares += f64::from(luma).powi(2);
    }
    let noise = NOISE * NOISE * (squares / count - (sum / count).powi(2)).max(0.0) as f32;
    let starts = |len: usize| {
        let inner = len.saturating_sub(2 * SPAN);
        (0..inner.div_ceil(TILE)).map(move |index| SPAN + (index * TILE).min(inner.saturating_sub(TILE)))
    };
    let tile = |[left, top]: [usize; 2]| {
        let size = [TILE.min(width - 2 * SPAN), TILE.min(image.height() - 2 * SPAN)];
        // The mean square of the second difference between pixels that lie so far apart in the array.
        let curvature = |apart: usize| {
            let mut sums = [0.0_f32; TILE];
            for start in (top..top + size[1]).map(|y| y * width + left) {
                let [before, own, after] =
                    [start - apart, start, start + apart].map(|first| &lumas[first..][..size[0]]);
                for (((sum, before), own), after) in sums.iter_mut().zip(before).zip(own).zip(after) {
                    *sum += (before + after - 2.0 * own).powi(2);
                }
            }
            sums.iter().sum::<f32>() / (size[0] * size[1]) as f32
        };
        // A shaken picture stays sharp across its motion, so the softest direction counts.
        let ratios = [1, width, width - 1, width + 1]
            .map(|apart| curvature(apart) / (curvature(SPAN * apart) + noise).max(f32::MIN_POSITIVE));
        ratios.iter().all(|ratio| ratio.is_finite()).then(|| ratios.into_iter().fold(1.0, f32::min).sqrt())
    };
    let mut ratings: Vec<f32> = starts(image.height())
        .flat_map(|top| starts(width).map(move |left| [left, top]))
        .filter_map(tile)
        .collect();
    ratings.sort_by(|a, b| b.total_cmp(a));
    ratings.truncate(BEST_TILES);
    if ratings.is_empty() {
        return None;
    }
    let mean = f64::from(ratings.iter().sum::<f32>()) / ratings.len() as f64;
    // The devices may round a shrunk pixel differently, but they agree to three decimals.
    Some((mean * 1e3).round() / 1e3)
}

/// Returns each pixel's luma, or NaN where it is mostly transparent or not covered.
fn lumas(image: &Image, coverage: Option<&Image>) -> Vec<f32> {
    let shape = image.shape();
    let mut lumas = Vec::with_capacity(image.shape().pixels());
    let mut values = vec![0.0; shape.row_samples()];
    let full = shape.depth.full_scale();
    for y in 0..shape.height {
        with_sample!(shape.depth, T => T::widen(image.row(y), &mut values));
        lumas.extend(values.chunks_exact(shape.channels.count()).map(|pixel| match *pixel {
            [_, alpha] | [_, _, _, alpha] if alpha < full / 2.0 => f32::NAN,
            [red, green, blue, ..] => luma([red, green, blue]) / full,
            _ => pixel[0] / full,
        }));
    }
    if let Some(coverage) = coverage {
        for (luma, &covered) in lumas.iter_mut().zip(coverage.data::<u16>()) {
            if covered <= u16::MAX / 2 {
                *luma = f32::NAN;
            }
        }
    }
    lumas
}
