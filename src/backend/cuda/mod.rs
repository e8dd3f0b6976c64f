//! The CUDA back end, over the driver API. The driver is loaded at run time, so the same binary
//! starts without one.

mod blur;
mod blur_finite;
mod blur_mma;
mod blur_passes;
mod blur_resample;
mod blur_tile;
mod buffer;
mod device;
mod inspect;
mod jpeg_planes;
mod jpeg_scan;
mod lane;
mod mask;
mod modules;
pub mod nvjpeg;
mod reduce;
mod sharpness;
mod transfer;

pub use buffer::Buffer;
pub use device::{Gpu, Unavailable};
pub use inspect::{Card, KernelResources, cards};
pub use jpeg_planes::Planes;
pub use lane::Lane;

use super::Backend;
use crate::abi::Contrast;
use crate::error::Result;
use crate::image::{Image, Shape};
use crate::ops::blur_plan::Plan;
use crate::ops::mask::MaskPlan;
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

    fn sums(&self, source: &Buffer, reduce: &Reduce) -> Result<Sums> {
        reduce::sums(self, source, reduce)
    }

    fn contrast(&self, source: &Buffer, reduce: &Reduce) -> Result<Contrast> {
        sharpness::contrast(self, source, reduce)
    }
}
