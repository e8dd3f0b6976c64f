//! Conversions between pixel types, for the formats that need them.

use rayon::prelude::*;

use super::metadata::loss::Loss;
use super::pixels::Image;
use super::sample::{Sample, with_sample};
use super::shape::{Channels, Depth, Shape};
use crate::error::Result;

/// The number of pixels that are converted at once.
pub const RUN: usize = 4096;

/// Returns the samples as floats, with white as 1.
pub fn normalised<T: Sample>(samples: &[T]) -> Vec<f32> {
    let mut values = vec![0.0; samples.len()];
    T::widen(samples, &mut values);
    values.iter_mut().for_each(|value| *value /= T::DEPTH.full_scale());
    values
}

pub fn store_normalised<T: Sample>(mut values: Vec<f32>, samples: &mut [T]) {
    values.iter_mut().for_each(|value| *value *= T::DEPTH.full_scale());
    T::narrow(&values, samples);
}

/// Passes every pixel through `change` as RGBA, with white as 1. Grey is taken from red.
pub fn map_pixels(
    image: &Image,
    channels: Channels,
    depth: Depth,
    change: &(dyn Fn(&mut [f32; 4]) + Sync),
) -> Result<Image> {
    let from = image.shape();
    let shape = Shape { channels, depth, ..image.shape() };
    let read = |run: usize| {
        let bytes = image.data::<u8>().chunks(RUN * from.pixel_bytes()).nth(run).unwrap_or_default();
        let values = with_sample!(from.depth, T => normalised::<T>(bytemuck::cast_slice(bytes)));
        let mut converted = Vec::with_capacity(RUN * channels.count());
        for pixel in values.chunks_exact(from.channels.count()) {
            let mut rgba = match *pixel {
                [y] => [y, y, y, 1.0],
                [y, a] => [y, y, y, a],
                [r, g, b] => [r, g, b, 1.0],
                _ => [pixel[0], pixel[1], pixel[2], pixel[3]],
            };
            change(&mut rgba);
            let kept = if channels == Channels::GreyAlpha { [rgba[0], rgba[3], 0.0, 0.0] } else { rgba };
            converted.extend(kept.into_iter().take(channels.count()));
        }
        converted
    };
    with_sample!(depth, T => Image::filled(shape, |samples: &mut [T]| {
        let runs = samples.par_chunks_mut(RUN * channels.count()).enumerate();
        runs.for_each(|(run, samples)| store_normalised(read(run), samples));
        Ok(())
    }))
}

/// Whether `test` holds for any pixel, given with white as 1.
pub fn any_pixel(image: &Image, test: impl Fn(&[f32]) -> bool + Sync) -> bool {
    let count = image.channels().count();
    with_sample!(image.depth(), T => {
        image.data::<T>().par_chunks(RUN * count).any(|run| normalised(run).chunks_exact(count).any(&test))
    })
}

pub fn is_opaque(image: &Image) -> bool {
    !image.channels().has_alpha() || !any_pixel(image, |pixel| pixel[pixel.len() - 1] != 1.0)
}

/// Divides colour by alpha, for formats that store their product.
pub fn unpremultiplied(image: Image, losses: &mut Vec<Loss>) -> Result<Image> {
    if is_opaque(&image) {
        return Ok(image);
    }
    let glows = |pixel: &[f32]| {
        pixel.split_last().is_some_and(|(&alpha, colour)| alpha == 0.0 && colour.iter().any(|&c| c != 0.0))
    };
    if image.depth().is_float() && any_pixel(&image, glows) {
        losses.push(Loss::Glow);
    }
    let largest = image.depth().largest();
    map_pixels(&image, image.channels(), image.depth(), &|[colour @ .., alpha]| {
        for value in colour.iter_mut().filter(|value| value.is_finite() && alpha.is_finite()) {
            *value = if *alpha == 0.0 { 0.0 } else { (*value / *alpha).clamp(-largest, largest) };
        }
    })
}

pub fn premultiplied(image: &Image) -> Result<Image> {
    if is_opaque(image) {
        return Ok(image.clone());
    }
    map_pixels(image, image.channels(), image.depth(), &|[colour @ .., alpha]| {
        colour.iter_mut().filter(|_| alpha.is_finite()).for_each(|value| *value *= *alpha);
    })
}

/// Converts between big-endian 16-bit samples and the machine's.
pub fn swap_big_endian(bytes: &mut [u8]) {
    bytes.as_chunks_mut().0.iter_mut().for_each(|pair| *pair = u16::from_be_bytes(*pair).to_ne_bytes());
}
