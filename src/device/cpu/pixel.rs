//! From stored samples to the numbers that are averaged, and back, a row at a time.

use rayon::prelude::*;

use crate::color::srgb;
use crate::device::coding::Coding;
use crate::image::Depth;
use crate::image::sample::Sample;
use crate::image::view::ImageView;
use crate::simd::{Isa, vectorized};

/// Fills `values` with colour, in linear light if asked, times alpha.
pub fn decode<T: Sample>(isa: Isa, samples: &[T], channels: usize, coding: Coding, values: &mut [f32]) {
    let values = &mut values[..samples.len()];
    vectorized!(isa, T::widen(samples, values));
    if coding.linear {
        apply_curve(values, channels, T::DEPTH, srgb::fast_to_linear());
    }
    if coding.alpha {
        vectorized!(isa, scale_colour(values, channels, |alpha| alpha, |alpha| alpha));
    }
}

/// The inverse of `decode`; it works in `values`.
pub fn encode<T: Sample>(isa: Isa, values: &mut [f32], channels: usize, coding: Coding, samples: &mut [T]) {
    let values = &mut values[..samples.len()];
    if coding.alpha {
        let visible = |alpha: f32, value: f32| {
            // A resize can take an integer alpha below zero.
            let opacity = if T::DEPTH.is_float() { alpha.abs() } else { alpha };
            if opacity > T::VANISHING { value } else { 0.0 }
        };
        vectorized!(isa, scale_colour(values, channels, |a| visible(a, 1.0 / a), |a| visible(a, a)));
    }
    if coding.linear {
        apply_curve(values, channels, T::DEPTH, srgb::fast_from_linear());
    }
    if T::DEPTH.is_float() {
        limit(isa, values, T::DEPTH.largest());
    }
    vectorized!(isa, T::narrow(values, samples));
}

/// Clamps the values to ±`largest`. Rounding can carry a sum of the largest floats to infinity, and a zero weight
/// would make that NaN.
pub fn limit(isa: Isa, values: &mut [f32], largest: f32) {
    vectorized!(isa, {
        for value in values {
            let at_least = if *value > -largest { *value } else { -largest };
            *value = if at_least < largest { at_least } else { largest };
        }
    });
}

/// Whether every alpha of an image of bytes is 255. That is so in most files, whose colour then needs no weighting.
pub fn is_opaque(isa: Isa, image: ImageView) -> bool {
    let alphas = if image.channels().has_colour() { [0, 0, 0, 255] } else { [0, 255, 0, 255] };
    let alphas = u32::from_ne_bytes(alphas);
    let least_rows = (1 << 18) / image.shape().row_bytes();
    (0..image.height()).into_par_iter().with_min_len(least_rows).all(|y| {
        let (words, last_pixel) = image.row::<u8>(y).as_chunks();
        let common = vectorized!(isa, words.iter().fold(alphas, |all, &word| all & u32::from_ne_bytes(word)));
        common == alphas && last_pixel.last().is_none_or(|&alpha| alpha == 255)
    })
}

fn apply_curve(values: &mut [f32], channels: usize, depth: Depth, curve: impl Fn(f32) -> f32) {
    let colours = if channels > 2 { 3 } else { 1 };
    let full = depth.full_scale();
    for value in values.chunks_exact_mut(channels).flat_map(|pixel| &mut pixel[..colours]) {
        *value = curve(*value / full) * full;
    }
}

#[inline(always)]
fn scale_colour(
    values: &mut [f32],
    channels: usize,
    factor: impl Fn(f32) -> f32,
    alpha: impl Fn(f32) -> f32,
) {
    if channels == 2 {
        for [y, a] in values.as_chunks_mut().0 {
            *y *= factor(*a);
            *a = alpha(*a);
        }
    } else {
        for [r, g, b, a] in values.as_chunks_mut().0 {
            let factor = factor(*a);
            *r *= factor;
            *g *= factor;
            *b *= factor;
            *a = alpha(*a);
        }
    }
}
