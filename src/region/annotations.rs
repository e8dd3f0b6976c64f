//! Shapes and masks as a user or a label file gave them, before the image's size is known.

use serde::{Deserialize, Serialize};

use super::glide::Glides;
use super::length::Length;
use crate::image::Image;

/// A shape as it was given, before the image's size is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Figure {
    /// Left, top, width and height.
    Box([Length; 4]),
    /// The ellipse that fills such a box.
    Ellipse([Length; 4]),
    Circle([Length; 3]),
    Polygon(Vec<[Length; 2]>),
}

impl Figure {
    pub fn numbers(&self) -> &[Length] {
        match self {
            Self::Box(numbers) | Self::Ellipse(numbers) => numbers,
            Self::Circle(numbers) => numbers,
            Self::Polygon(corners) => corners.as_flattened(),
        }
    }

    /// Returns the box with this left, top, right and bottom.
    pub fn of_sides([left, top, right, bottom]: [f64; 4], is_normalised: bool) -> Self {
        let length = |number| Length::of_label(number, is_normalised);
        Self::Box([left, top, right - left, bottom - top].map(length))
    }

    /// Returns a box in pixels grown to enclose every way to read its numbers. Other shapes have only one.
    pub fn under_every_reading(&self, counting: Counting) -> Self {
        let Self::Box([Length::Pixels(x), Length::Pixels(y), Length::Pixels(width), Length::Pixels(height)]) =
            *self
        else {
            return self.clone();
        };
        let [before, after] = match counting {
            Counting::Exact => return self.clone(),
            Counting::CornerFromZeroOrOne => [1.0, 0.0],
            Counting::PixelsFromZeroOrOne => [1.0, 1.0],
        };
        Self::of_sides([x - before, y - before, x + width + after, y + height + after], false)
    }

    /// Whether it is in pixels, every number is from 0 to 1, and they are not all whole.
    pub fn looks_normalised(&self) -> bool {
        let numbers = self.numbers();
        numbers.iter().all(|number| matches!(number, Length::Pixels(0.0..=1.0)))
            && numbers.iter().any(|number| number.resolve(0.0).fract() != 0.0)
    }
}

/// Which pixels of a photo with an EXIF orientation its labels were made on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Coordinates {
    /// Nobody has said, so they are taken to be the displayed ones.
    Unstated,
    /// The pixels as they are displayed.
    Displayed,
    /// The pixels as the file stores them.
    Stored,
}

/// How the tools that write a label format count pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Counting {
    /// They agree.
    #[default]
    Exact,
    /// A box has a corner and a size. MOT counts from 1, and most trackers from 0.
    CornerFromZeroOrOne,
    /// A box names its first and last pixels. Pascal VOC counts from 1, and labelImg from 0.
    PixelsFromZeroOrOne,
}

/// Shapes, or a mask, that came from one place.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Annotations {
    /// Each has the place in a label file that it came from, if any.
    pub figures: Vec<(Figure, Option<String>)>,
    /// The boxes for the frames of a sequence that lie between its labels.
    pub glides: Glides,
    pub counting: Counting,
    #[serde(with = "crate::image::serial")]
    pub mask: Option<Image>,
    /// The size that the image must have, and what says so.
    pub size: Option<([usize; 2], String)>,
    /// Labels and mask files describe the input, and follow its pixels through every step. Other
    /// annotations are in the coordinates of their own step.
    pub belong_to_input: bool,
    /// This is set for labels, and for no other annotations.
    pub coordinates: Option<Coordinates>,
    /// The one frame that they are on.
    pub frame: Option<usize>,
    /// The number of masks in the stack that this one is from.
    pub stack_length: Option<usize>,
    /// Whether they were found by the input's name. On a still, their frame then says only where it came from.
    pub names_file: bool,
    /// The empty file that they stand for, if it was named by itself. That suits one picture, and no sequence.
    pub empty_file: Option<String>,
}

impl Annotations {
    pub fn of_mask(mask: Image, name: String) -> Self {
        Self { size: Some(([mask.width(), mask.height()], name)), mask: Some(mask), ..Self::default() }
    }
}
