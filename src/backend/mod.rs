//! The seam between what an operation means and where it runs: one small trait a family of
//! operations, and the two back ends that implement them in twin files.

pub mod codecs;

use crate::codec::card::{Coded, Encoding};
use crate::codec::failure::{Attempt, Declined};
use crate::convolution::abi::Unsharp;
use crate::convolution::stages::Stages;
use crate::device::coding::Coding;
use crate::device::edge::Border;
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Channels, Image, Shape};
use crate::ops::blur::abi::Highlights;
use crate::ops::blur::field::Field;
use crate::ops::blur::pattern::Pattern;
use crate::ops::blur::volume::Slab;
use crate::ops::mask::plan::MaskPlan;
use crate::ops::particles::abi::ParticleParameters;
use crate::ops::reduce::abi::Contrast;
use crate::ops::reduce::parameters::Reduce;
use crate::ops::reduce::sums::Sums;
use crate::ops::voxelize::grid::Grid;
use crate::region::patch::{Patch, Spread};

/// Declares `Backend` as the sum of these traits, so that a device that lacks one does not compile.
macro_rules! backend {
    ($($family:ident),*) => {
        /// A device that runs every operation.
        pub trait Backend: $($family+)* {}
        impl<Device: $($family+)*> Backend for Device {}
    };
}
backend!(
    Codecs, Blurring, NonFinite, Masking, Covering, Blending, Volumes, Dissolving, Voxelizing, Summing,
    Sharpness, Gathering, Ladders, Sharpening
);

/// Images on a device. Work on them is queued, and only a method that returns a result waits for it.
pub trait Buffers: 'static {
    type Buffer: 'static;

    fn shape(buffer: &Self::Buffer) -> Shape;
    fn upload(&self, image: &Image) -> Result<Self::Buffer>;
    fn download(&self, buffer: &Self::Buffer) -> Result<Image>;
    fn copy_rows(&self, source: &Self::Buffer, first: usize, count: usize) -> Result<Self::Buffer>;
    fn zeroed(&self, shape: Shape) -> Result<Self::Buffer>;
    fn crop(&self, source: &Self::Buffer, window: Window) -> Result<Self::Buffer>;
    /// Copies the source into a larger image of the same pixel type, with its top left at this pixel.
    fn paste(&self, source: &Self::Buffer, target: &mut Self::Buffer, corner: [usize; 2]) -> Result<()>;
    /// Waits for the work that was queued.
    fn finish(&self) -> Result<()>;
}

/// Decodes and encodes on the device itself. The CPU has nothing to add to the codecs in `codec/`.
pub trait Codecs: Buffers {
    const HAS_CODECS: bool = false;

    /// Returns the picture as it is displayed, once it is known to be sound.
    fn decode(&self, _coded: &Coded) -> Result<Attempt<Self::Buffer>> {
        Ok(Err(Declined("this device has no decoder")))
    }

    fn encode(&self, _source: &Self::Buffer, _encoding: &Encoding) -> Result<Attempt<Vec<u8>>> {
        Ok(Err(Declined("this device has no encoder")))
    }
}

pub trait Blurring: Buffers {
    /// Runs the stages of a blur or a resize on a source whose samples are all finite.
    fn blur(&self, source: &Self::Buffer, stages: &Stages) -> Result<Self::Buffer>;

    /// Replaces an image by its blur, in its own memory if that is faster on this device.
    fn blur_in_place(&self, image: &mut Self::Buffer, stages: &Stages) -> Result<()> {
        self.blur(image, stages).map(|blurred| *image = blurred)
    }

    /// Blurs floats that nobody has checked. It returns `None` if one may be NaN or infinite, or if this device
    /// gains nothing by checking as it goes.
    fn blur_if_finite(&self, _source: &Self::Buffer, _stages: &Stages) -> Result<Option<Self::Buffer>> {
        Ok(None)
    }
}

/// How a blur that works pixel by pixel reads a plane.
pub struct Sampling<'a, Buffer> {
    pub coding: Coding,
    pub border: Border,
    /// The radii, if each pixel has its own, and where the plane's top left lies among them.
    pub field: Option<&'a Field<Buffer>>,
    pub corner: [usize; 2],
}

/// Blurs with a disc or a line.
pub trait Gathering: Buffers {
    /// Sums the pattern's taps, or with a field a disc of each pixel's own radius.
    fn gather(
        &self,
        source: &Self::Buffer,
        pattern: &Pattern,
        highlights: Highlights,
        how: &Sampling<Self::Buffer>,
    ) -> Result<Self::Buffer>;
}

/// A blur of a part of an image at one σ, with where that part's top left lies.
pub struct Rung<Buffer> {
    pub blurred: Buffer,
    pub corner: [usize; 2],
}

/// The pixels of a window whose σ is above the first bound, and unless this `is_last` at most the second.
#[derive(Clone, Copy)]
pub struct Stratum {
    pub window: Window,
    pub sigmas: [f32; 2],
    pub is_last: bool,
}

/// Blurs with a Gaussian whose σ differs from pixel to pixel. Each method makes one stratum of the target.
pub trait Ladders: Buffers {
    /// Sums a Gaussian of σ 1 or less directly.
    fn blur_finest(
        &self,
        source: &Self::Buffer,
        target: &mut Self::Buffer,
        stratum: Stratum,
        how: &Sampling<Self::Buffer>,
    ) -> Result<()>;
    /// Interpolates between the blurs at the stratum's bounds.
    fn mix_rungs(
        &self,
        rungs: [&Rung<Self::Buffer>; 2],
        target: &mut Self::Buffer,
        stratum: Stratum,
        how: &Sampling<Self::Buffer>,
    ) -> Result<()>;
}

pub trait Sharpening: Blurring {
    /// Moves each colour sample of the source away from the blurred one.
    fn unsharp(
        &self,
        source: &Self::Buffer,
        blurred: &Self::Buffer,
        unsharp: Unsharp,
    ) -> Result<Self::Buffer>;

    /// Blurs a source whose samples are all finite, and does the same. A device may do both at once.
    fn sharpen(&self, source: &Self::Buffer, stages: &Stages, unsharp: Unsharp) -> Result<Self::Buffer> {
        self.unsharp(source, &self.blur(source, stages)?, unsharp)
    }
}

/// Leaves NaN and infinite samples out of a blur.
pub trait NonFinite: Buffers {
    fn count_non_finite(&self, source: &Self::Buffer) -> Result<u64>;
    /// Returns two f32 planes: each sample times its weight, and that weight, which is 0 unless it is finite.
    fn split_finite(&self, source: &Self::Buffer) -> Result<[Self::Buffer; 2]>;
    /// Divides such planes, once they are blurred, into an image of this shape.
    fn merge_finite(&self, planes: &[Self::Buffer; 2], shape: Shape) -> Result<Self::Buffer>;
}

pub trait Masking: Buffers {
    /// Cuts the source to the mask, or with no source draws the mask itself. A region's coverage of the
    /// result stands in for the circle.
    fn mask(
        &self,
        source: Option<&Self::Buffer>,
        plan: &MaskPlan,
        coverage: Option<&Self::Buffer>,
    ) -> Result<Self::Buffer>;
}

/// A window of an image, and how much of each of its pixels a region covers, as 16-bit grey.
pub struct Covered<Buffer> {
    pub window: Window,
    pub coverage: Buffer,
}

/// Turns a region into coverage.
pub trait Covering: Buffers {
    /// Draws the patch's outlines over its mask, and inverts and hardens that as it asks.
    fn cover(&self, patch: &Patch, mask: Option<Self::Buffer>) -> Result<Self::Buffer>;
    /// Pads or feathers the coverage.
    fn spread(&self, coverage: &mut Self::Buffer, spread: Spread) -> Result<()>;
}

/// What goes into a region, as colour times alpha.
pub enum Paint<'a, Buffer> {
    /// A colour, and how much of it is laid on.
    Colour([f32; 4], f32),
    /// The quotient of the planes from [`Blending::split`], once they are filtered.
    Quotient(&'a [Buffer; 2]),
}

/// Changes an image where a region covers it.
pub trait Blending: Buffers {
    /// Returns two f32 planes of the window: its values times their coverage, and that coverage.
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
        paint: &Paint<Self::Buffer>,
    ) -> Result<()>;

    /// Splits, runs the stages on both planes, and mixes. Returns false, having done nothing, unless the
    /// device has a shorter way to do that.
    fn try_smooth(
        &self,
        _image: &mut Self::Buffer,
        _part: &Covered<Self::Buffer>,
        _coding: Coding,
        _stages: &Stages,
    ) -> Result<bool> {
        Ok(false)
    }
}

/// Blurs across frames.
pub trait Volumes: Buffers {
    /// Sums the slab's input frames into its mosaic. With `counts_samples`, each finite sample counts as 1.
    fn blend(&self, frames: &[&Self::Buffer], slab: &Slab, counts_samples: bool) -> Result<Self::Buffer>;
    /// Cuts the slab's frames out of such mosaics, once they are blurred.
    fn cut(
        &self,
        values: &Self::Buffer,
        weights: Option<&Self::Buffer>,
        slab: &Slab,
    ) -> Result<Vec<Self::Buffer>>;
}

/// Particles in two arrays: a step reads `current` and writes `next`, and then they change places.
pub struct ParticleBuffers<Particles> {
    pub parameters: ParticleParameters,
    pub current: Particles,
    pub next: Particles,
}

pub trait Dissolving: Buffers {
    type Particles: 'static;

    /// Makes a particle for each pixel of the coverage.
    fn seed(
        &self,
        parameters: ParticleParameters,
        coverage: &Self::Buffer,
    ) -> Result<ParticleBuffers<Self::Particles>>;
    /// Moves the particles on by one frame.
    fn advance(&self, buffers: &mut ParticleBuffers<Self::Particles>) -> Result<()>;
    /// Draws the particles over what is left of the source.
    fn draw(&self, buffers: &ParticleBuffers<Self::Particles>, source: &Self::Buffer)
    -> Result<Self::Buffer>;
}

pub trait Voxelizing: Buffers {
    type Triangles: 'static;

    fn upload_triangles(&self, grid: &Grid) -> Result<Self::Triangles>;
    /// Returns the slices from `first` on, one below another. `counts` carries each column from slab to slab.
    fn voxelize(
        &self,
        grid: &Grid,
        triangles: &Self::Triangles,
        first: usize,
        counts: &mut Self::Buffer,
    ) -> Result<Self::Buffer>;
}

pub trait Summing: Buffers {
    /// Sums the samples of the part, or with no part of the whole image.
    fn sums(
        &self,
        source: &Self::Buffer,
        part: Option<&Covered<Self::Buffer>>,
        reduce: &Reduce,
    ) -> Result<Sums>;
}

pub trait Sharpness: Buffers {
    /// Sums the contrasts that sharpness is made of, over the part or the whole image.
    fn contrast(
        &self,
        source: &Self::Buffer,
        part: Option<&Covered<Self::Buffer>>,
        reduce: &Reduce,
    ) -> Result<Contrast>;
}
