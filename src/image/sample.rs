//! The sample types, for code that is generic over them.

use bytemuck::Pod;
use half::f16;

use super::shape::Depth;

/// A sample type, with conversions of whole rows that compile to vector code.
pub(crate) trait Sample: Pod + Send + Sync {
    const DEPTH: Depth;
    /// An alpha up to this is stored as zero.
    const VANISHING: f32;
    fn widen(samples: &[Self], values: &mut [f32]);
    /// Rounds to nearest. Integers saturate, and NaN becomes 0.
    fn narrow(values: &[f32], samples: &mut [Self]);
}

macro_rules! integer_sample {
    ($type:ty, $depth:ident) => {
        impl Sample for $type {
            const DEPTH: Depth = Depth::$depth;
            const VANISHING: f32 = 0.5;

            #[inline(always)]
            fn widen(samples: &[Self], values: &mut [f32]) {
                for (value, &sample) in values.iter_mut().zip(samples) {
                    *value = sample.into();
                }
            }

            #[inline(always)]
            fn narrow(values: &[f32], samples: &mut [Self]) {
                let top = f32::from(Self::MAX);
                for (sample, &value) in samples.iter_mut().zip(values) {
                    let value = if value > 0.0 { value } else { 0.0 };
                    // From 2²³ up, a float's low bits are its integer value; `as` does not vectorise.
                    *sample = (if value < top { value } else { top } + 8_388_608.0).to_bits() as Self;
                }
            }
        }
    };
}
integer_sample!(u8, U8);
integer_sample!(u16, U16);

impl Sample for f16 {
    const DEPTH: Depth = Depth::F16;
    const VANISHING: f32 = 1.0 / (1 << 25) as f32;

    fn widen(samples: &[Self], values: &mut [f32]) {
        half::slice::HalfFloatSliceExt::convert_to_f32_slice(samples, &mut values[..samples.len()]);
    }

    fn narrow(values: &[f32], samples: &mut [Self]) {
        half::slice::HalfFloatSliceExt::convert_from_f32_slice(samples, &values[..samples.len()]);
    }
}

impl Sample for f32 {
    const DEPTH: Depth = Depth::F32;
    const VANISHING: f32 = 1e-30;

    fn widen(samples: &[Self], values: &mut [f32]) {
        values[..samples.len()].copy_from_slice(samples);
    }

    fn narrow(values: &[f32], samples: &mut [Self]) {
        samples.copy_from_slice(&values[..samples.len()]);
    }
}

/// Evaluates `$body` with `$type` naming the sample type of `$depth`.
macro_rules! with_sample {
    ($depth:expr, $type:ident => $body:expr) => {
        match $depth {
            $crate::image::Depth::U8 => {
                type $type = u8;
                $body
            }
            $crate::image::Depth::U16 => {
                type $type = u16;
                $body
            }
            $crate::image::Depth::F16 => {
                type $type = half::f16;
                $body
            }
            $crate::image::Depth::F32 => {
                type $type = f32;
                $body
            }
        }
    };
}
pub(crate) use with_sample;

/// Does what [`Sample::narrow`] does, for code that would gain nothing from a copy for each type.
pub fn narrow_into(depth: Depth, values: &[f32], bytes: &mut [u8]) {
    with_sample!(depth, T => T::narrow(values, bytemuck::cast_slice_mut(bytes)));
}
