//! Leaves NaN and infinite samples out of a blur; the twin of `kernels/missing/finite.cu`.

use rayon::prelude::*;

use crate::error::Result;
use crate::image::sample::{Sample, narrow_into, with_sample};
use crate::image::{Depth, Image, Shape};
use crate::simd::{Isa, vectorized};

/// With less than this share of the weight left, the result is NaN.
pub const LEAST_WEIGHT: f32 = 0.01;
/// The samples that are worked at once. A multiple of 12 is whole pixels, whatever the channels.
const RUN: usize = 12 * 256;

fn widened(depth: Depth, bytes: &[u8]) -> [f32; RUN] {
    let mut values = [0.0; RUN];
    with_sample!(depth, T => T::widen(bytemuck::cast_slice(bytes), &mut values));
    values
}

fn runs(image: &Image) -> rayon::slice::Chunks<'_, u8> {
    image.data().par_chunks(RUN * image.depth().bytes())
}

/// Returns the index of the alpha that weights sample `index`, if one does.
fn alpha_of(index: usize, shape: Shape) -> Option<usize> {
    // A pixel with alpha has 2 or 4 samples, so setting the low bits gives its last.
    let alpha = index | (shape.channels.count() - 1);
    (shape.channels.has_alpha() && alpha != index).then_some(alpha)
}

pub fn count(isa: Isa, source: &Image) -> u64 {
    let in_run = |run: &[u8]| {
        let values = widened(source.depth(), run);
        vectorized!(isa, values.iter().map(|value| u32::from(!value.is_finite())).sum::<u32>())
    };
    runs(source).map(|run| u64::from(in_run(run))).sum()
}

pub fn split(source: &Image) -> Result<[Image; 2]> {
    let shape = source.shape();
    let mut values = Image::zeroed(Shape { depth: Depth::F32, ..shape })?;
    let mut weights = Image::zeroed(values.shape())?;
    let results =
        values.data_mut::<f32>()?.par_chunks_mut(RUN).zip(weights.data_mut::<f32>()?.par_chunks_mut(RUN));
    results.zip(runs(source)).for_each(|((values, weights), run)| {
        let samples = widened(shape.depth, run);
        for index in 0..values.len() {
            let weight = alpha_of(index, shape).map_or(1.0, |alpha| samples[alpha]);
            if samples[index].is_finite() && weight.is_finite() {
                values[index] = samples[index] * weight;
                weights[index] = weight;
            }
        }
    });
    Ok([values, weights])
}

pub fn merge([values, weights]: &[Image; 2], shape: Shape) -> Result<Image> {
    let vanishing = with_sample!(shape.depth, T => T::VANISHING);
    Image::filled(shape, |target: &mut [u8]| {
        let planes = values.data::<f32>().par_chunks(RUN).zip(weights.data::<f32>().par_chunks(RUN));
        let targets = target.par_chunks_mut(RUN * shape.depth.bytes());
        targets.zip(planes).for_each(|(bytes, (values, weights))| {
            let quotient = |index: usize, whole: f32| {
                if weights[index].abs() < LEAST_WEIGHT * whole {
                    f32::NAN
                } else {
                    values[index] / weights[index]
                }
            };
            let result = |index| {
                let Some(place) = alpha_of(index, shape) else { return quotient(index, 1.0) };
                let alpha = quotient(place, 1.0);
                if alpha.is_nan() {
                    alpha
                } else if alpha.abs() <= vanishing {
                    0.0
                } else {
                    quotient(index, values[place].abs())
                }
            };
            let results: Vec<f32> = (0..values.len()).map(result).collect();
            narrow_into(shape.depth, &results, bytes);
        });
        Ok(())
    })
}
