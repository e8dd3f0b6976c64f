//! What one of a frame's planes is, and so how a step's lengths and colours apply to it.

use crate::color::rgb::{Color, weighted};
use crate::color::typed;
use crate::image::metadata::Metadata;
use crate::image::{Depth, Shape};

#[derive(Clone, Copy)]
pub struct Role<'a> {
    pub metadata: &'a Metadata,
    /// It is 0 for the picture or a video's luma, and counts the bands or the chroma from 1.
    pub index: usize,
    /// The frame's number, unless it is a still.
    pub frame: Option<usize>,
}

impl Role<'_> {
    /// Returns the frame's pixels for each of this plane's, along x and y.
    pub fn subsampling(self) -> [usize; 2] {
        let is_chroma = matches!(self.index, 1 | 2);
        match self.metadata.planar_clip() {
            Some(clip) if is_chroma => clip.layout.subsampling.unwrap_or([1, 1]),
            _ => [1, 1],
        }
    }

    /// Returns the length of the range of its samples, which have this shape.
    pub fn range(self, plane: Shape) -> f32 {
        match (self.metadata.planar_clip(), self.metadata.raster.integers) {
            (Some(clip), _) => clip.layout.levels(self.index)[1],
            (_, Some(integers)) => (integers.range()[1] - integers.range()[0]) as f32,
            _ => plane.depth.full_scale(),
        }
    }

    /// Returns a colour's red, green and blue samples in the frame's own colour space.
    pub fn samples(self, colour: Color, depth: Depth) -> [f32; 3] {
        let raster = &self.metadata.raster;
        let samples = typed::samples(colour, &self.metadata.colour, raster.masked_depth().unwrap_or(depth));
        if raster.distinct.is_some() {
            samples.map(|own| raster.sample_for(own.round().into()) as f32)
        } else {
            samples
        }
    }

    /// Returns a colour as an opaque pixel of this plane, with its colour times its alpha.
    pub fn paint(self, colour: Color, plane: Shape) -> [f32; 4] {
        let samples = self.samples(colour, plane.depth);
        match self.metadata.planar_clip() {
            Some(clip) => {
                let [red, green, blue] = samples.map(|level| level / plane.depth.full_scale());
                [clip.layout.level_of(self.index, [red, green, blue, 1.0]); 4]
            }
            None => weighted(samples, plane),
        }
    }
}
