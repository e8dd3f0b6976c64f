//! Rectangles of whole pixels.

use super::shape::{Channels, Depth, Shape};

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

    /// Returns the window of these whole rows of an image.
    pub fn of_rows(image: Shape, first: usize, count: usize) -> Self {
        Self { start: [0, first], end: [image.width, first + count] }
    }

    /// Returns it as it lies in a larger image, in which its own image's top left is at this pixel.
    pub fn shifted(self, corner: [usize; 2]) -> Self {
        Self {
            start: [0, 1].map(|axis| self.start[axis] + corner[axis]),
            end: [0, 1].map(|axis| self.end[axis] + corner[axis]),
        }
    }

    pub fn joined(self, other: Self) -> Self {
        Self {
            start: [0, 1].map(|axis| self.start[axis].min(other.start[axis])),
            end: [0, 1].map(|axis| self.end[axis].max(other.end[axis])),
        }
    }

    /// Returns it as it lies in a smaller image, whose top left is at this pixel.
    pub fn relative_to(self, corner: [usize; 2]) -> Self {
        Self {
            start: [0, 1].map(|axis| self.start[axis] - corner[axis]),
            end: [0, 1].map(|axis| self.end[axis] - corner[axis]),
        }
    }

    /// Returns the pixels that both have, if there are any.
    pub fn within(self, other: Self) -> Option<Self> {
        self.overlaps(other).then(|| Self {
            start: [0, 1].map(|axis| self.start[axis].max(other.start[axis])),
            end: [0, 1].map(|axis| self.end[axis].min(other.end[axis])),
        })
    }

    pub fn pixels(self) -> usize {
        self.size()[0] * self.size()[1]
    }

    /// Cuts it into parts of this size at most, row by row.
    pub fn parts(self, size: [usize; 2]) -> impl Iterator<Item = Self> {
        let starts = move |axis: usize| (self.start[axis]..self.end[axis]).step_by(size[axis]);
        let corners = starts(1).flat_map(move |top| starts(0).map(move |left| [left, top]));
        corners.map(move |start| Self {
            start,
            end: [0, 1].map(|axis| self.end[axis].min(start[axis] + size[axis])),
        })
    }

    pub fn overlaps(self, other: Self) -> bool {
        (0..2).all(|axis| self.start[axis] < other.end[axis] && other.start[axis] < self.end[axis])
    }
}
