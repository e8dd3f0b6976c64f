//! The CUDA back end, over the driver API. The driver is loaded at run time, so the same binary
//! starts without one.

mod blur;
mod blur_finite;
mod blur_mma;
mod blur_passes;
mod blur_resample;
mod blur_tile;
mod buffer;
mod coverage;
mod device;
mod inspect;
mod jpeg_decode;
mod jpeg_planes;
mod lane;
mod mask;
mod modules;
pub mod nvjpeg;
mod reduce;
mod region;
mod sharpness;
mod transfer;

pub use buffer::Buffer;
pub use device::{Gpu, Unavailable};
pub use inspect::{Card, KernelResources, cards};
pub use jpeg_planes::Planes;
pub use lane::Lane;

use super::{Backend, Covered, Paint};
use crate::abi::Contrast;
use crate::error::Result;
use crate::image::{Channels, Image, Shape};
use crate::ops::blur_plan::{Coding, Plan};
use crate::ops::mask::MaskPlan;
use crate::ops::patch::{Patch, Spread};
use crate::ops::reduce::{Reduce, Sums};

impl Backend for Lane {
    type Buffer = Buffer;

    fn shape(buffer: &Buffer) -> Shape {
        buffer.shape
    }

    fn upload(&self, image: &Image) -> Result<Buffer> {
        transfer::upload(self, image)
    }

    fn download(&self, buffer: &Buffer) -> Result<Image> {
        transfer::download(self, buffer)
    }

    fn finish(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn blur(&self, source: &Buffer, plan: &Plan) -> Result<Buffer> {
        blur::blur(self, source, plan)
    }

    fn count_non_finite(&self, source: &Buffer) -> Result<u64> {
        reduce::count_non_finite(self, source)
    }

    fn split_finite(&self, source: &Buffer) -> Result<[Buffer; 2]> {
        blur_finite::split(self, source)
    }

    fn merge_finite(&self, planes: &[Buffer; 2], shape: Shape) -> Result<Buffer> {
        blur_finite::merge(self, planes, shape)
    }

    fn mask(&self, source: Option<&Buffer>, plan: &MaskPlan) -> Result<Buffer> {
        mask::mask(self, source, plan)
    }

    fn cover(&self, patch: &Patch, mask: Option<Buffer>) -> Result<Buffer> {
        coverage::cover(self, patch, mask)
    }

    fn spread(&self, coverage: &mut Buffer, spread: Spread) -> Result<()> {
        coverage::spread(self, coverage, spread)
    }

    fn split(
        &self,
        image: &Buffer,
        part: &Covered<Buffer>,
        coding: Coding,
        weights: Channels,
    ) -> Result<[Buffer; 2]> {
        region::split(self, image, part, coding, weights)
    }

    fn mix(
        &self,
        image: &mut Buffer,
        part: &Covered<Buffer>,
        coding: Coding,
        paint: Paint<Buffer>,
    ) -> Result<()> {
        region::mix(self, image, part, coding, paint)
    }

    fn sums(&self, source: &Buffer, part: Option<&Covered<Buffer>>, reduce: &Reduce) -> Result<Sums> {
        reduce::sums(self, source, part, reduce)
    }

    fn contrast(&self, source: &Buffer, part: Option<&Covered<Buffer>>, reduce: &Reduce) -> Result<Contrast> {
        sharpness::contrast(self, source, part, reduce)
    }
}
