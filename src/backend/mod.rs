//! The seam between what an operation means and where it runs.

pub mod cpu;
pub mod cuda;
pub mod frames;
mod regions;
pub mod steps;

use crate::abi::{Contrast, Weather};
use crate::error::Result;
use crate::image::{Channels, Image, Shape};
use crate::ops::blur_plan::{Coding, Plan};
use crate::ops::mask::MaskPlan;
use crate::ops::patch::{Patch, Spread, Window};
use crate::ops::reduce::{Reduce, Sums};
use crate::ops::volume::Slab;
use crate::ops::voxelize::Grid;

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

/// Particles in two buffers: a step reads one and writes the other.
pub struct Swarm<Particles> {
    pub weather: Weather,
    pub current: Particles,
    pub next: Particles,
}

impl<Particles> Swarm<Particles> {
    pub fn advance(&mut self, backend: &impl Backend<Particles = Particles>) -> Result<()> {
        backend.step(self)?;
        std::mem::swap(&mut self.current, &mut self.next);
        Ok(())
    }
}

/// A device. Its buffers stay on it; only `upload` and `download` move pixels.
pub trait Backend {
    type Buffer: 'static;
    type Particles: 'static;
    type Triangles: 'static;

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

    /// The slab's mosaic, from its input frames; or of 1 for each finite sample.
    fn blend(&self, frames: &[&Self::Buffer], slab: &Slab, counts_samples: bool) -> Result<Self::Buffer>;
    /// The slab's frames, from such mosaics once they are blurred.
    fn cut(
        &self,
        values: &Self::Buffer,
        weights: Option<&Self::Buffer>,
        slab: &Slab,
    ) -> Result<Vec<Self::Buffer>>;

    fn seed(&self, weather: Weather, coverage: &Self::Buffer) -> Result<Swarm<Self::Particles>>;
    fn step(&self, swarm: &mut Swarm<Self::Particles>) -> Result<()>;
    fn draw(&self, swarm: &Swarm<Self::Particles>, source: &Self::Buffer) -> Result<Self::Buffer>;

    fn upload_triangles(&self, grid: &Grid) -> Result<Self::Triangles>;
    /// The slices from `first` on, one below another. `counts` carries each column from slab to slab.
    fn voxelize(
        &self,
        grid: &Grid,
        triangles: &Self::Triangles,
        first: usize,
        counts: &mut Self::Buffer,
    ) -> Result<Self::Buffer>;
    fn rows(&self, source: &Self::Buffer, first: usize, count: usize) -> Result<Self::Buffer>;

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
