//! Leaves NaN and infinite samples out of a blur; the twin of `kernels/missing/finite.cu`.

use rayon::prelude::*;

use crate::backend::NonFinite;
use crate::device::cpu::processor::Cpu;
use crate::error::Result;
use crate::image::sample::{Sample, with_sample};
use crate::image::{Depth, Image, Shape};
use crate::simd::{Isa, vectorized};

/// With less than this share of the weight left, the result is NaN.
pub const LEAST_WEIGHT: f32 = 0.01;
/// Whole pixels, whatever the channels.
const RUN: usize = 12 * 256;

impl NonFinite for Cpu {
    fn count_non_finite(&self, source: &Image) -> Result<u64> {
        Ok(with_sample!(source.depth(), T => count::<T>(self.isa, source)))
    }

    fn split_finite(&self, source: &Image) -> Result<[Image; 2]> {
        with_sample!(source.depth(), T => split::<T>(source))
    }

    fn merge_finite(&self, planes: &[Image; 2], shape: Shape) -> Result<Image> {
        with_sample!(shape.depth, T => merge::<T>(planes, shape))
    }
}

fn widened<T: Sample>(samples: &[T]) -> [f32; RUN] {
    let mut values = [0.0; RUN];
    T::widen(samples, &mut values);
    values
}

/// The place of the alpha that weights sample `index`, if one does.
fn alpha_of(index: usize, shape: Shape) -> Option<usize> {
    Some(index | (shape.channels.count() - 1)).filter(|&alpha| shape.channels.has_alpha() && alpha != index)
}

fn count<T: Sample>(isa: Isa, source: &Image) -> u64 {
    let in_run = |run: &[T]| {
        let values = widened(run);
        vectorized!(isa, values.iter().map(|value| u32::from(!value.is_finite())).sum::<u32>())
    };
    source.view().par_chunks(RUN).map(|run| u64::from(in_run(run))).sum()
}

fn split<T: Sample>(source: &Image) -> Result<[Image; 2]> {
    let shape = source.shape();
    let plane = |pick: fn(f32, f32) -> f32| {
        Image::filled(Shape { depth: Depth::F32, ..shape }, |plane: &mut [f32]| {
            plane.par_chunks_mut(RUN).zip(source.view::<T>().par_chunks(RUN)).for_each(
                |(results, samples)| {
                    let values = widened(samples);
                    for (index, result) in results.iter_mut().enumerate() {
                        let weight = alpha_of(index, shape).map_or(1.0, |alpha| values[alpha]);
                        if values[index].is_finite() && weight.is_finite() {
                            *result = pick(values[index], weight);
                        }
                    }
                },
            );
            Ok(())
        })
    };
    Ok([plane(|value, weight| value * weight)?, plane(|_, weight| weight)?])
}

fn merge<T: Sample>([values, weights]: &[Image; 2], shape: Shape) -> Result<Image> {
    Image::filled(shape, |target: &mut [T]| {
        let planes = values.view::<f32>().par_chunks(RUN).zip(weights.view::<f32>().par_chunks(RUN));
        target.par_chunks_mut(RUN).zip(planes).for_each(|(samples, (values, weights))| {
            let quotient = |index: usize, whole: f32| {
                if weights[index].abs() < LEAST_WEIGHT * whole {
                    f32::NAN
                } else {
                    values[index] / weights[index]
                }
            };
            let result =
                |index| match alpha_of(index, shape).map(|place| (quotient(place, 1.0), values[place])) {
                    None => quotient(index, 1.0),
                    Some((alpha, _)) if alpha.is_nan() => alpha,
                    Some((alpha, _)) if alpha.abs() <= T::VANISHING => 0.0,
                    Some((_, whole)) => quotient(index, whole.abs()),
                };
            T::narrow(&(0..samples.len()).map(result).collect::<Vec<_>>(), samples);
        });
        Ok(())
    })
}
