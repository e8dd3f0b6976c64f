//! A region as the devices take it.

use crate::device::Buffer;
use crate::device::abi::Plane;
use crate::device::cuda::GpuBuffer;
use crate::image::window::Window;

/// A window of an image, and how much of each of its pixels a region covers, as 16-bit grey.
pub struct Covered {
    pub window: Window,
    pub coverage: Buffer,
}

impl Covered {
    /// Returns its window of this image on the GPU, whose rows are not aligned, and its coverage.
    pub fn planes(&self, image: &GpuBuffer) -> [Plane; 2] {
        assert_eq!(self.coverage.shape(), self.window.coverage_shape());
        [image.view().window(self.window).plane(), self.coverage.gpu().plane()]
    }
}

/// What goes into a region, as colour times alpha.
#[derive(Clone, Copy)]
pub enum Paint<'a> {
    /// A colour, and how much of it is laid on.
    Colour([f32; 4], f32),
    /// The quotient of f32 planes of values and of weights.
    Quotient(&'a [Buffer; 2]),
}
