//! The unsharp mask's last step; the twin of `kernels/sharpen/unsharp.cu`.

use rayon::prelude::*;

use crate::convolution::abi::Unsharp;
use crate::error::Result;
use crate::image::Image;
use crate::image::sample::{Sample, with_sample};
use crate::simd::{Isa, vectorized};

/// The samples that are worked at once: whole pixels, and few enough for the first-level cache.
const RUN: usize = 1536;

pub fn unsharp(
    isa: Isa,
    source: &Image,
    blurred: &Image,
    Unsharp { amount, threshold }: Unsharp,
) -> Result<Image> {
    let shape = source.shape();
    let largest = source.depth().largest();
    let is_alpha =
        |index: usize| shape.channels.has_alpha() && (index + 1).is_multiple_of(shape.channels.count());
    let thresholds: [f32; RUN] =
        std::array::from_fn(|index| if is_alpha(index) { f32::INFINITY } else { threshold });
    with_sample!(shape.depth, T => Image::filled(shape, |target: &mut [T]| {
        let inputs = source.data::<T>().par_chunks(RUN).zip(blurred.data::<T>().par_chunks(RUN));
        let runs = target.par_chunks_mut(RUN).zip(inputs).with_min_len(64);
        runs.for_each_init(|| [[0.0; RUN]; 2], |[values, blurs], (target, (source, blurred))| vectorized!(isa, {
            T::widen(source, values);
            T::widen(blurred, blurs);
            for ((value, blur), threshold) in values.iter_mut().zip(&*blurs).zip(&thresholds) {
                let difference = (*value - blur).abs();
                let moved = *value + amount * (*value - blur);
                let limited = if moved > largest { largest } else if moved < -largest { -largest } else { moved };
                *value = if difference >= *threshold && difference < f32::INFINITY { limited } else { *value };
            }
            T::narrow(values, target);
        }));
        Ok(())
    }))
}
