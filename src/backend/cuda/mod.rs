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
mod particles;
mod reduce;
mod region;
mod sharpness;
mod transfer;
mod volume;
mod voxelize;

use cudarc::driver::CudaSlice;

pub use buffer::Buffer;
pub use device::{Gpu, Unavailable, has_driver};
pub use inspect::{Card, KernelResources, cards};
pub use lane::Lane;
pub use particles::download_particles;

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

impl Backend for Lane {
    type Buffer = Buffer;
    type Particles = CudaSlice<Particle>;
    type Triangles = CudaSlice<i32>;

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

    fn blend(&self, frames: &[&Buffer], slab: &Slab, counts_samples: bool) -> Result<Buffer> {
        volume::blend(self, frames, slab, counts_samples)
    }

    fn cut(&self, values: &Buffer, weights: Option<&Buffer>, slab: &Slab) -> Result<Vec<Buffer>> {
        volume::cut(self, values, weights, slab)
    }

    fn seed(&self, weather: Weather, coverage: &Buffer) -> Result<Swarm<Self::Particles>> {
        particles::seed(self, weather, coverage)
    }

    fn step(&self, swarm: &mut Swarm<Self::Particles>) -> Result<()> {
        particles::step(self, swarm)
    }

    fn draw(&self, swarm: &Swarm<Self::Particles>, source: &Buffer) -> Result<Buffer> {
        particles::draw(self, swarm, source)
    }

    fn upload_triangles(&self, grid: &Grid) -> Result<Self::Triangles> {
        Ok(self.stream.clone_htod(grid.triangles.as_flattened().as_flattened())?)
    }

    fn voxelize(
        &self,
        grid: &Grid,
        triangles: &Self::Triangles,
        first: usize,
        counts: &mut Buffer,
    ) -> Result<Buffer> {
        voxelize::slab(self, grid, triangles, first, counts)
    }

    fn rows(&self, source: &Buffer, first: usize, count: usize) -> Result<Buffer> {
        source.copy_rows(self, first, count)
    }

    fn sums(&self, source: &Buffer, part: Option<&Covered<Buffer>>, reduce: &Reduce) -> Result<Sums> {
        reduce::sums(self, source, part, reduce)
    }

    fn contrast(&self, source: &Buffer, part: Option<&Covered<Buffer>>, reduce: &Reduce) -> Result<Contrast> {
        sharpness::contrast(self, source, part, reduce)
    }
}
