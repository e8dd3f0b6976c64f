//! A map's no-data samples. For one step they become NaN among floats, which every average leaves out.

use super::abi::NoDataCoding;
use super::{cpu, cuda};
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Depth;
use crate::image::transform::Transform;

pub struct NoData {
    /// The plane as it was before the step.
    before: Buffer,
    coding: NoDataCoding,
}

impl NoData {
    /// With `linear`, integers are opened into linear light.
    pub fn new(before: Buffer, value: f64, holds_integers: bool, linear: bool) -> Self {
        let depth = before.shape().depth;
        let coding = NoDataCoding {
            value: value as f32,
            scale: Self::scale_of(depth),
            is_whole: (holds_integers || !depth.is_float()).into(),
            linear: (linear && !depth.is_float()).into(),
        };
        Self { before, coding }
    }

    /// Returns the samples of this depth for each 1 of the floats. With a power of two, no sample is rounded.
    pub fn scale_of(depth: Depth) -> f32 {
        if depth.is_float() { 1.0 } else { depth.full_scale() + 1.0 }
    }

    /// Returns the samples for each 1 of the floats.
    pub fn scale(&self) -> f32 {
        self.coding.scale
    }

    /// Returns the plane as floats, with NaN for its no-data.
    pub fn opened(&self, backend: &Backend) -> Result<Buffer> {
        match backend {
            Backend::Cpu(_) => cpu::no_data::open(self.before.cpu_view(), self.coding).map(Buffer::from),
            Backend::Cuda(stream) => {
                cuda::no_data::open(stream, self.before.gpu(), self.coding).map(Buffer::from)
            }
        }
    }

    /// Returns such floats in the plane's own type, with no-data wherever the step has moved it to.
    pub fn closed(&self, backend: &Backend, floats: &Buffer, moved: Transform) -> Result<Buffer> {
        let Self { before, coding } = self;
        // A centre that falls on the line between two pixels takes the later one, however it was rounded.
        let moved =
            Transform { shift: [0, 1].map(|axis| moved.shift[axis] - 1e-6 * moved.scale[axis]), ..moved };
        match backend {
            Backend::Cpu(_) => {
                cpu::no_data::close(before.cpu_view(), *coding, floats.cpu_view(), moved).map(Buffer::from)
            }
            Backend::Cuda(stream) => {
                cuda::no_data::close(stream, before.gpu(), *coding, floats.gpu(), moved).map(Buffer::from)
            }
        }
    }
}

/// Returns a no-data value as samples are compared with it. With none it returns NaN, which equals no sample.
pub fn sample_or_nan(no_data: Option<f64>) -> f32 {
    no_data.map_or(f32::NAN, |value| value as f32)
}

/// Returns a computed sample, or one just beside it if it would be taken for no-data.
#[inline(always)]
pub fn other_than(no_data: f32, value: f32, white: f32, is_float: bool) -> f32 {
    if is_float && value == no_data {
        value + no_data.abs().max(1.0 / 16.0) / 1024.0
    } else if !is_float && value.round_ties_even() == no_data {
        no_data + if no_data < white { 1.0 } else { -1.0 }
    } else {
        value
    }
}
