//! Rectangles of whole pixels.

use crate::image::mapping::Mapping;
use crate::image::orientation::Orientation;
use crate::image::video::SQUARE;
use crate::image::{Channels, Depth, Shape};

/// A rectangle of whole pixels; each array is x, then y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: [usize; 2],
    pub end: [usize; 2],
}

impl Window {
    pub fn whole(image: Shape) -> Self {
        Self { start: [0, 0], end: [image.width, image.height] }
    }

    pub fn size(self) -> [usize; 2] {
        [0, 1].map(|axis| self.end[axis] - self.start[axis])
    }

    /// Returns the shape of an image of this size and that pixel type.
    pub fn shape(self, channels: Channels, depth: Depth) -> Shape {
        Shape { width: self.size()[0], height: self.size()[1], channels, depth }
    }

    pub fn coverage_shape(self) -> Shape {
        self.shape(Channels::Grey, Depth::U16)
    }

    /// Grows it by the margin on every side, but not beyond the image.
    pub fn grown(self, margin: [usize; 2], image: Self) -> Self {
        Self {
            start: [0, 1].map(|axis| self.start[axis].saturating_sub(margin[axis])),
            end: [0, 1].map(|axis| self.end[axis].saturating_add(margin[axis]).min(image.end[axis])),
        }
    }

    pub fn joined(self, other: Self) -> Self {
        Self {
            start: [0, 1].map(|axis| self.start[axis].min(other.start[axis])),
            end: [0, 1].map(|axis| self.end[axis].max(other.end[axis])),
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        (0..2).all(|axis| self.start[axis] < other.end[axis] && other.start[axis] < self.end[axis])
    }
}

/// A frame at some step, and where it lies in the source that it came from.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub shape: Shape,
    pub source: Shape,
    /// Where the source's points are now.
    pub mapping: Mapping,
    /// The frame's number in its source, unless that is a still.
    pub frame: Option<usize>,
    /// How the source was turned from the pixels that its file stores.
    pub orientation: Orientation,
    /// Whether a second copy of the source lies behind it.
    pub has_backdrop: bool,
    /// A pixel's width over its height as a player shows it, as a fraction.
    pub pixel_aspect: [u32; 2],
}

impl Placement {
    pub fn of_source(shape: Shape) -> Self {
        Self {
            shape,
            source: shape,
            mapping: Mapping::SAME,
            frame: None,
            orientation: Orientation::UPRIGHT,
            has_backdrop: false,
            pixel_aspect: SQUARE,
        }
    }

    /// Returns the placement after the frame's points have moved this way.
    pub fn moved(self, mapping: Mapping) -> Self {
        Self { mapping: self.mapping.then(mapping), ..self }
    }
}
