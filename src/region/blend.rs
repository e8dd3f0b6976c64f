//! Changes an image where a region covers it, on either device.

use super::covered::{Covered, Paint};
use super::{cpu, cuda};
use crate::convolution;
use crate::convolution::stages::Stages;
use crate::device::coding::Coding;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::sample::with_sample;
use crate::image::{Channels, Shape};

/// Blends the paint in by the coverage. Pixels with none are not touched.
pub fn mix(
    backend: &Backend,
    image: &mut Buffer,
    part: &Covered,
    coding: Coding,
    paint: Paint,
) -> Result<()> {
    match backend {
        Backend::Cpu(isa) => {
            let image = image.cpu_mut().packed_mut()?;
            with_sample!(image.depth(), T => cpu::blend::mix::<T>(*isa, image, part, coding, paint))
        }
        Backend::Cuda(stream) => cuda::blend::mix(stream, image.gpu_mut(stream)?, part, coding, paint),
    }
}

/// Returns two f32 planes of the window: its values times their coverage, and that coverage.
pub fn split(
    backend: &Backend,
    image: &Buffer,
    part: &Covered,
    coding: Coding,
    is_finite: bool,
) -> Result<[Buffer; 2]> {
    let Shape { channels, depth, .. } = image.shape();
    // One weight serves every channel, unless some of a pixel's samples are left out.
    let weights = if is_finite { Channels::Grey } else { channels };
    Ok(match backend {
        Backend::Cpu(isa) => {
            let planes = with_sample!(depth, T => cpu::blend::split::<T>(*isa, image.cpu_view(), part, coding, weights));
            planes?.map(Buffer::from)
        }
        Backend::Cuda(stream) => {
            cuda::blend::split(stream, image.gpu(), part, coding, weights)?.map(Buffer::from)
        }
    })
}

/// Blends in what these stages make of the covered pixels alone.
pub fn smooth(
    backend: &Backend,
    image: &mut Buffer,
    part: &Covered,
    coding: Coding,
    stages: &Stages,
) -> Result<()> {
    if let Backend::Cuda(stream) = backend
        && cuda::blend::try_smooth(stream, image.gpu_mut(stream)?, part, coding, stages)?
    {
        return Ok(());
    }
    let planes = split(backend, image, part, coding, !image.shape().depth.is_float())?;
    let [values, weights] = planes.map(|plane| convolution::run(backend, &plane, stages));
    mix(backend, image, part, coding, Paint::Quotient(&[values?, weights?]))
}
