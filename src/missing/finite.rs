//! NaN and infinite samples. An average leaves them out by filtering values and weights apart, and dividing.

use super::{cpu, cuda};
use crate::convolution;
use crate::convolution::filter::Filter;
use crate::convolution::stages::Stages;
use crate::device::coding::Coding;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Shape;

/// Whether all the samples of a plane are finite.
#[derive(Clone, Copy)]
pub enum Finite<'a> {
    Known(bool),
    /// The function checks a plane, which for floats takes a pass over it.
    Scan(&'a dyn Fn(&Buffer) -> Result<bool>),
}

impl Finite<'_> {
    pub fn check(self, plane: &Buffer) -> Result<bool> {
        match self {
            Self::Known(is_finite) => Ok(is_finite),
            Self::Scan(scan) => scan(plane),
        }
    }
}

pub fn count_non_finite(backend: &Backend, source: &Buffer) -> Result<u64> {
    if !source.shape().depth.is_float() {
        return Ok(0);
    }
    match backend {
        Backend::Cpu(isa) => Ok(cpu::finite::count(*isa, &source.cpu().packed()?)),
        Backend::Cuda(stream) => cuda::finite::count(stream, source.gpu()),
    }
}

/// Returns two f32 planes: each sample times its weight, and that weight, which is 0 unless it is finite.
pub fn split_finite(backend: &Backend, source: &Buffer) -> Result<[Buffer; 2]> {
    Ok(match backend {
        Backend::Cpu(_) => cpu::finite::split(&source.cpu().packed()?)?.map(Buffer::from),
        Backend::Cuda(stream) => cuda::finite::split(stream, source.gpu())?.map(Buffer::from),
    })
}

/// Divides such planes, once they are filtered, into an image of this shape.
pub fn merge_finite(backend: &Backend, values: &Buffer, weights: &Buffer, shape: Shape) -> Result<Buffer> {
    match backend {
        Backend::Cpu(_) => {
            cpu::finite::merge(&[values.cpu().packed()?, weights.cpu().packed()?], shape).map(Buffer::from)
        }
        Backend::Cuda(stream) => {
            cuda::finite::merge(stream, [values.gpu(), weights.gpu()], shape).map(Buffer::from)
        }
    }
}

/// Blurs floats that nobody has checked. It returns `None` if one may be NaN or infinite, or if this device gains
/// nothing by checking as it goes.
pub fn convolve_if_finite(backend: &Backend, source: &Buffer, stages: &Stages) -> Result<Option<Buffer>> {
    match backend {
        Backend::Cpu(_) => Ok(None),
        Backend::Cuda(stream) => {
            Ok(cuda::finite::convolve_if_finite(stream, source.gpu(), stages)?.map(Buffer::from))
        }
    }
}

/// Runs a pair of resizing filters, and leaves out what is not finite.
pub fn resample(
    backend: &Backend,
    source: &Buffer,
    filters: [Filter; 2],
    linear: bool,
    is_finite: bool,
) -> Result<Buffer> {
    let shape = Shape { width: filters[0].outputs, height: filters[1].outputs, ..source.shape() };
    if is_finite {
        return convolution::run(backend, source, &Stages::resize(filters, Coding::new(shape, linear)));
    }
    let stages = Stages::resize(filters, Coding::default());
    let [values, weights] =
        split_finite(backend, source)?.map(|plane| convolution::run(backend, &plane, &stages));
    merge_finite(backend, &values?, &weights?, shape)
}
