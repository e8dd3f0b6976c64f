//! A mesh on a grid of voxels. Corners are snapped to whole numbers, so that every test of a ray
//! against an edge is exact.

use super::abi::VOXEL_BIN;
use crate::image::{Channels, Depth, Shape};

/// The slices that are made at once take up to this much memory.
const SLAB_BYTES: usize = 256 << 20;

pub type Corners = [[i32; 3]; 3];

/// What makes a voxel 255.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// The triangles below it, counted by the way that they face, do not cancel. Shells may overlap.
    Winding,
    /// There is an odd number of them, for a mesh whose triangles face any way.
    Parity,
    /// A triangle touches it.
    Touched,
}

impl Rule {
    /// Returns the bits of a column's count of crossings that mean inside if any is set.
    pub fn counted_bits(self) -> u8 {
        if self == Self::Parity { 1 } else { u8::MAX }
    }
}

pub struct Grid {
    pub size: [usize; 3],
    /// Steps to a voxel; a power of two.
    pub unit: i32,
    pub triangles: Vec<Corners>,
    pub rule: Rule,
}

impl Grid {
    pub fn slice(&self) -> Shape {
        Shape { width: self.size[0], height: self.size[1], channels: Channels::Grey, depth: Depth::U8 }
    }

    /// How many slices to make at once, from this one.
    pub fn slab_depth(&self, first: usize) -> usize {
        let padded_slice = self.size[0].next_multiple_of(VOXEL_BIN) * self.size[1];
        (SLAB_BYTES / padded_slice).max(1).min(self.size[2] - first)
    }
}
