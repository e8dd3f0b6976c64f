//! What the blurs that work pixel by pixel are told.

use super::field::Field;
use crate::device::Buffer;
use crate::device::coding::Coding;
use crate::device::edge::Border;
use crate::image::window::Window;

/// How a blur that works pixel by pixel reads a plane.
pub struct Sampling<'a> {
    pub coding: Coding,
    pub border: Border,
    /// The radii, if each pixel has its own, and where the plane's top left lies among them.
    pub field: Option<&'a Field>,
    pub corner: [usize; 2],
}

/// A blur of a part of an image at one σ, with where that part's top left lies.
pub struct Level {
    pub blurred: Buffer,
    pub corner: [usize; 2],
}

/// The pixels of a window whose σ is above the first bound, and unless this `is_last` at most the second.
#[derive(Clone, Copy)]
pub struct Band {
    pub window: Window,
    pub sigmas: [f32; 2],
    pub is_last: bool,
}
