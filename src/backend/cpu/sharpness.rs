//! The sums behind sharpness; the twin of `kernels/sharpness.cu`.

use rayon::prelude::*;

use super::simd::{Isa, vectorized};
use crate::abi::{Contrast, SHARPNESS_SPAN, SHARPNESS_STEP};
use crate::image::Image;
use crate::ops::reduce::Reduce;
use crate::sample::Sample;

const LANES: usize = 16;
const TILE_WIDTH: usize = 16 * LANES;
const TILE_HEIGHT: usize = 128;
const PITCH: usize = TILE_WIDTH + SHARPNESS_SPAN;

pub fn contrast<T: Sample>(isa: Isa, source: &Image, reduce: &Reduce) -> Contrast {
    let across = source.width().div_ceil(TILE_WIDTH);
    let tiles: Vec<[f64; 6]> = (0..across * source.height().div_ceil(TILE_HEIGHT))
        .into_par_iter()
        .map(|tile| {
            let (left, top) = (tile % across * TILE_WIDTH, tile / across * TILE_HEIGHT);
            vectorized!(isa, tile_sums(&luma::<T>(source, reduce, left, top)))
        })
        .collect();
    let [fine, coarse, count, luma, neighbour, product] =
        std::array::from_fn(|sum| tiles.iter().map(|tile| tile[sum]).sum());
    Contrast { fine, coarse, count, luma, neighbour, product }
}

/// A tile with its halo. NaN where a pixel does not count, which drops every product it is part of.
#[inline(always)]
fn luma<T: Sample>(source: &Image, reduce: &Reduce, left: usize, top: usize) -> Vec<f32> {
    let channels = source.channels().count();
    let width = PITCH.min(source.width() - left);
    let mut luma = vec![f32::NAN; PITCH * (TILE_HEIGHT + SHARPNESS_SPAN).min(source.height() - top)];
    let mut values = vec![0.0; width * channels];
    let of_colour = |r: f32, g: f32, b: f32| 0.299 * r + 0.587 * g + 0.114 * b;
    let seen = |luma: f32, alpha: f32| if reduce.opaque_only && alpha == 0.0 { f32::NAN } else { luma };
    for (y, row) in (top..).zip(luma.chunks_mut(PITCH)) {
        T::widen(&source.view()[(y * source.width() + left) * channels..][..values.len()], &mut values);
        let row = row.iter_mut();
        match channels {
            1 => row.zip(&values).for_each(|(luma, &y)| *luma = y),
            2 => row.zip(values.as_chunks().0).for_each(|(luma, &[y, a])| *luma = seen(y, a)),
            3 => row.zip(values.as_chunks().0).for_each(|(luma, &[r, g, b])| *luma = of_colour(r, g, b)),
            _ => row
                .zip(values.as_chunks().0)
                .for_each(|(luma, &[r, g, b, a])| *luma = seen(of_colour(r, g, b), a)),
        }
    }
    luma
}

#[inline(always)]
fn tile_sums(luma: &[f32]) -> [f64; 6] {
    let mut totals = [[0.0; LANES]; 6];
    for y in 0..(luma.len() / PITCH).saturating_sub(SHARPNESS_SPAN) {
        let mut sums = [[0.0_f32; LANES]; 6];
        for x in (0..TILE_WIDTH).step_by(LANES) {
            let patch = &luma[y * PITCH + x..][..SHARPNESS_SPAN * PITCH + SHARPNESS_SPAN + LANES];
            for lane in 0..LANES {
                let at = |dx: usize, dy: usize| patch[dy * PITCH + dx + lane];
                let contrast = |d| {
                    (at(d, 0) - at(0, 0)) * (at(d, 1) - at(0, 1))
                        + (at(0, d) - at(0, 0)) * (at(1, d) - at(1, 0))
                };
                let (near, far, product) =
                    (contrast(SHARPNESS_STEP), contrast(SHARPNESS_SPAN), at(0, 0) * at(1, 1));
                let counts = (near + far + product).is_finite();
                for (sum, term) in sums.iter_mut().zip([near, far, 1.0, at(0, 0), at(1, 1), product]) {
                    sum[lane] += if counts { term } else { 0.0 };
                }
            }
        }
        for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total += f64::from(sum);
        }
    }
    totals.map(|lanes| lanes.iter().sum())
}
