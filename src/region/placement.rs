//! Where a frame lies in its source.

use crate::image::metadata::video::SQUARE;
use crate::image::orientation::Orientation;
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::image::{Depth, Shape};

/// A frame at some step, and where it lies in the source that it came from.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub shape: Shape,
    pub source: Shape,
    /// Where the source's points are now.
    pub transform: Transform,
    /// The frame's number in its source, unless that is a still.
    pub frame: Option<usize>,
    /// How the source was turned from the pixels that its file stores.
    pub orientation: Orientation,
    /// Whether a second copy of the source lies behind it.
    pub has_backdrop: bool,
    /// A pixel's width over its height as a player shows it, as a fraction.
    pub pixel_aspect: [u32; 2],
    /// The depth that the user knows it to have, and so gives sample values in. A last step may get a deeper one.
    pub stated_depth: Depth,
    pub meaning: Meaning,
    /// What this step has found in the frame's pixels, once it has looked.
    pub finding: Option<Finding>,
}

/// What a frame's samples are, as far as that bears on its pixel type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Light,
    /// They are a slice of a microscope's stack, whose readers know neither alpha nor no-data.
    Slice,
    /// They are a map's numbers, to which no alpha is added.
    Measurements,
    /// One of those numbers stands for no data.
    WithNoData,
}

/// What a step must know for its plan, and only the pixels can tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    /// The part that is to be kept.
    Part(Window),
    /// There are more objects than 16 bits can number.
    ManyObjects,
}

impl Placement {
    pub fn of_source(shape: Shape) -> Self {
        Self {
            shape,
            source: shape,
            transform: Transform::SAME,
            frame: None,
            orientation: Orientation::UPRIGHT,
            has_backdrop: false,
            pixel_aspect: SQUARE,
            stated_depth: shape.depth,
            meaning: Meaning::Light,
            finding: None,
        }
    }

    /// Returns the placement after the frame's points have moved this way.
    pub fn moved(self, transform: Transform) -> Self {
        Self { transform: self.transform.then(transform), ..self }
    }
}
