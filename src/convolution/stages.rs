//! A convolution or a resize, as passes of a filter along each axis.

use super::filter::Filter;
use crate::device::coding::Coding;
use crate::device::edge::Border;
use crate::image::{Depth, Shape};

/// The most memory that the rows between a wide box's two passes take on the GPU.
pub const BOX_BAND_BYTES: usize = 512 << 20;

#[derive(Clone, Debug)]
pub struct FilterPair {
    pub x: Filter,
    pub y: Filter,
}

/// The first stage reads the image and the last writes it. Between them are f32 planes.
#[derive(Clone, Debug)]
pub struct Stages {
    stages: Vec<FilterPair>,
    coding: Coding,
    /// The size of a mosaic's rectangles, if it is one.
    pub mosaic: Option<[usize; 2]>,
}

/// A stage with what it reads and writes.
#[derive(Clone, Copy, Debug)]
pub struct Pass<'a> {
    pub x: &'a Filter,
    pub y: &'a Filter,
    pub read_as: Coding,
    pub write_as: Coding,
    pub target: Shape,
}

impl Pass<'_> {
    /// The larger radius and the border rule, if both axes are plain convolutions. The two rules
    /// can differ only where one radius is 0, and that axis has no use for its own.
    pub fn convolution(&self) -> Option<(usize, Border)> {
        let x = self.x.radius()?;
        let y = self.y.radius()?;
        Some(if x > y { (x, self.x.border) } else { (y, self.y.border) })
    }
}

impl Stages {
    pub fn new(stages: Vec<FilterPair>, coding: Coding) -> Self {
        Self { stages, coding, mosaic: None }
    }

    /// Returns the stages that give f32 planes the mean of each rectangle of this size, counted from the top left.
    pub fn mosaic(shape: Shape, [across, down]: [usize; 2]) -> Self {
        let (x, back_x) = Filter::squares(shape.width, across);
        let (y, back_y) = Filter::squares(shape.height, down);
        Self {
            stages: vec![FilterPair { x, y }, FilterPair { x: back_x, y: back_y }],
            coding: Coding::default(),
            mosaic: Some([across, down]),
        }
    }

    /// Returns the one stage of a resize.
    pub fn resize([x, y]: [Filter; 2], coding: Coding) -> Self {
        Self::new(vec![FilterPair { x, y }], coding)
    }

    pub fn passes(&self, image: Shape) -> Vec<Pass<'_>> {
        let mut passes = Vec::new();
        for (index, FilterPair { x, y }) in self.stages.iter().enumerate() {
            let is_last = index + 1 == self.stages.len();
            let depth = if is_last { image.depth } else { Depth::F32 };
            passes.push(Pass {
                x,
                y,
                read_as: if index == 0 { self.coding } else { Coding::default() },
                write_as: if is_last { self.coding } else { Coding::default() },
                target: Shape { width: x.outputs, height: y.outputs, depth, ..image },
            });
        }
        passes
    }
}
