//! The seam between what an operation means and where it runs.

pub mod cpu;
pub mod cuda;
mod regions;
pub mod steps;

use crate::abi::Contrast;
use crate::error::Result;
use crate::image::{Channels, Image, Shape};
use crate::ops::blur_plan::{Coding, Plan};
use crate::ops::mask::MaskPlan;
use crate::ops::patch::{Patch, Spread, Window};
use crate::ops::reduce::{Reduce, Sums};

/// A window of an image, and how much of each of its pixels a region covers, as 16-bit grey.
pub struct Covered<Buffer> {
    pub window: Window,
    pub coverage: Buffer,
}

/// What goes into a region, as colour times alpha.
pub enum Paint<'a, Buffer> {
    Colour([f32; 4]),
    /// Of the planes from [`Backend::split`], once they are filtered.
    Quotient(&'a [Buffer; 2]),
}

impl<Buffer> Clone for Paint<'_, Buffer> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Buffer> Copy for Paint<'_, Buffer> {}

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

    /// Draws the patch's outlines over its mask, and inverts and hardens that as it asks.
    fn cover(&self, patch: &Patch, mask: Option<Self::Buffer>) -> Result<Self::Buffer>;
    fn spread(&self, coverage: &mut Self::Buffer, spread: Spread) -> Result<()>;
    /// Two f32 planes of the window: its values times their coverage, and that coverage.
    fn split(
        &self,
        image: &Self::Buffer,
        part: &Covered<Self::Buffer>,
        coding: Coding,
        weights: Channels,
    ) -> Result<[Self::Buffer; 2]>;
    /// Blends the paint in by the coverage. Pixels with none are not touched.
    fn mix(
        &self,
        image: &mut Self::Buffer,
        part: &Covered<Self::Buffer>,
        coding: Coding,
        paint: Paint<Self::Buffer>,
    ) -> Result<()>;

    /// With no part, over the whole image.
    fn sums(
        &self,
        source: &Self::Buffer,
        part: Option<&Covered<Self::Buffer>>,
        reduce: &Reduce,
    ) -> Result<Sums>;
    fn contrast(
        &self,
        source: &Self::Buffer,
        part: Option<&Covered<Self::Buffer>>,
        reduce: &Reduce,
    ) -> Result<Contrast>;
}
