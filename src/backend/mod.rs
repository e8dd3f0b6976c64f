//! The seam between what an operation means and where it runs.

pub mod cpu;
pub mod cuda;
pub mod steps;

use crate::abi::Contrast;
use crate::error::Result;
use crate::image::{Image, Shape};
use crate::ops::blur_plan::Plan;
use crate::ops::mask::MaskPlan;
use crate::ops::reduce::{Reduce, Sums};

/// A device. Its buffers stay on it; only `upload` and `download` move pixels.
pub trait Backend {
    type Buffer;

    fn shape(buffer: &Self::Buffer) -> Shape;
    fn upload(&self, image: &Image) -> Result<Self::Buffer>;
    fn download(&self, buffer: &Self::Buffer) -> Result<Image>;
    /// Waits for the work that was queued.
    fn finish(&self) -> Result<()>;

    /// Every sample must be finite.
    fn blur(&self, source: &Self::Buffer, plan: &Plan) -> Result<Self::Buffer>;
    fn count_non_finite(&self, source: &Self::Buffer) -> Result<u64>;
    /// Two f32 planes: each sample times its weight, and that weight, which is 0 unless it is finite.
    fn split_finite(&self, source: &Self::Buffer) -> Result<[Self::Buffer; 2]>;
    /// Divides such planes, once blurred, into an image of this shape.
    fn merge_finite(&self, planes: &[Self::Buffer; 2], shape: Shape) -> Result<Self::Buffer>;

    /// With no source, draws the mask.
    fn mask(&self, source: Option<&Self::Buffer>, plan: &MaskPlan) -> Result<Self::Buffer>;

    fn sums(&self, source: &Self::Buffer, reduce: &Reduce) -> Result<Sums>;
    fn contrast(&self, source: &Self::Buffer, reduce: &Reduce) -> Result<Contrast>;
}
