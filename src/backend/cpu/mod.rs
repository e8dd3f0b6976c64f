//! The CPU back end: SIMD chosen at run time, on every core.

mod blur;
#[cfg(target_arch = "x86_64")]
mod blur_bytes;
mod blur_finite;
mod coverage;
mod mask;
mod particles;
mod pixel;
mod reduce;
mod region;
mod sharpness;
mod tile;
mod volume;
mod voxelize;
mod weighted_sum;

use super::{Backend, Covered, Paint, Swarm};
use crate::abi::{Contrast, Particle, Weather};
use crate::error::Result;
use crate::image::{Channels, Image, Shape};
use crate::ops::blur_plan::{Coding, Plan};
use crate::ops::mask::MaskPlan;
use crate::ops::patch::{Patch, Spread};
use crate::ops::reduce::{Reduce, Sums};
use crate::ops::volume::Slab;
use crate::ops::voxelize::Grid;
use crate::sample::with_sample;
use crate::simd::Isa;

#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub isa: Isa,
}

impl std::fmt::Display for Cpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let threads = rayon::current_num_threads();
        write!(f, "{}, {threads} thread{}", self.isa.name(), if threads == 1 { "" } else { "s" })
    }
}

impl Backend for Cpu {
    type Buffer = Image;
    type Particles = Vec<Particle>;
    /// The grid has them already.
    type Triangles = ();

    fn shape(buffer: &Image) -> Shape {
        buffer.shape()
    }

    fn upload(&self, image: &Image) -> Result<Image> {
        Ok(image.clone())
    }

    fn download(&self, buffer: &Image) -> Result<Image> {
        Ok(buffer.clone())
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn blur(&self, source: &Image, plan: &Plan) -> Result<Image> {
        blur::blur(self.isa, source, plan)
    }

    fn count_non_finite(&self, source: &Image) -> Result<u64> {
        Ok(with_sample!(source.depth(), T => blur_finite::count::<T>(self.isa, source)))
    }

    fn split_finite(&self, source: &Image) -> Result<[Image; 2]> {
        with_sample!(source.depth(), T => blur_finite::split::<T>(source))
    }

    fn merge_finite(&self, planes: &[Image; 2], shape: Shape) -> Result<Image> {
        with_sample!(shape.depth, T => blur_finite::merge::<T>(planes, shape))
    }

    fn mask(&self, source: Option<&Image>, plan: &MaskPlan) -> Result<Image> {
        with_sample!(plan.target.depth, T => mask::mask::<T>(self.isa, source, plan))
    }

    fn cover(&self, patch: &Patch, mask: Option<Image>) -> Result<Image> {
        coverage::cover(patch, mask)
    }

    fn spread(&self, coverage: &mut Image, spread: Spread) -> Result<()> {
        coverage::spread(coverage, spread)
    }

    fn split(
        &self,
        image: &Image,
        part: &Covered<Image>,
        coding: Coding,
        weights: Channels,
    ) -> Result<[Image; 2]> {
        with_sample!(image.depth(), T => region::split::<T>(self.isa, image, part, coding, weights))
    }

    fn mix(
        &self,
        image: &mut Image,
        part: &Covered<Image>,
        coding: Coding,
        paint: Paint<Image>,
    ) -> Result<()> {
        with_sample!(image.depth(), T => region::mix::<T>(self.isa, image, part, coding, paint))
    }

    fn blend(&self, frames: &[&Image], slab: &Slab, counts_samples: bool) -> Result<Image> {
        with_sample!(slab.frame.depth, T => volume::blend::<T>(self.isa, frames, slab, counts_samples))
    }

    fn cut(&self, values: &Image, weights: Option<&Image>, slab: &Slab) -> Result<Vec<Image>> {
        with_sample!(slab.frame.depth, T => volume::cut::<T>(self.isa, values, weights, slab))
    }

    fn seed(&self, weather: Weather, coverage: &Image) -> Result<Swarm<Self::Particles>> {
        particles::seed(weather, coverage)
    }

    fn step(&self, swarm: &mut Swarm<Self::Particles>) -> Result<()> {
        particles::step(self.isa, swarm);
        Ok(())
    }

    fn draw(&self, swarm: &Swarm<Self::Particles>, source: &Image) -> Result<Image> {
        with_sample!(source.depth(), T => particles::draw::<T>(swarm, source))
    }

    fn upload_triangles(&self, _: &Grid) -> Result<()> {
        Ok(())
    }

    fn voxelize(&self, grid: &Grid, (): &(), first: usize, counts: &mut Image) -> Result<Image> {
        voxelize::slab(grid, first, counts)
    }

    fn rows(&self, source: &Image, first: usize, count: usize) -> Result<Image> {
        source.rows(first, count)
    }

    fn sums(&self, source: &Image, part: Option<&Covered<Image>>, reduce: &Reduce) -> Result<Sums> {
        Ok(reduce::sums(self.isa, source, part, reduce))
    }

    fn contrast(&self, source: &Image, part: Option<&Covered<Image>>, reduce: &Reduce) -> Result<Contrast> {
        Ok(with_sample!(source.depth(), T => sharpness::contrast::<T>(self.isa, source, part, reduce)))
    }
}
