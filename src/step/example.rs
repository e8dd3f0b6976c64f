//! An operation's examples, which `verify`, `bench` and the tests all take.

use super::bench::{Bench, Measurement};
use crate::convolution::kernel::Kernel;
use crate::device::edge::Edge;
use crate::error::Result;

/// The settings of an example. Each takes those that it has a use for.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// A radius in pixels.
    pub radius: f64,
    /// A blur's shape.
    pub kernel: Kernel,
    /// What lies beyond the border.
    pub edge: Edge,
}

impl Variant {
    /// The one variant of an example that has no settings.
    const ONLY: &[Self] = &[Self::of_radius(0.0)];

    pub(crate) const fn of_radius(radius: f64) -> Self {
        Self { radius, kernel: Kernel::Gaussian, edge: Edge::Clamp }
    }
}

pub type Timer<Op> = fn(&Op, &Bench) -> Result<Measurement>;

pub struct OwnExample<Op> {
    /// Its first word is what `bench` knows it by.
    pub name: &'static str,
    pub make: fn(Variant) -> Result<Op>,
    pub takes_radius: bool,
    /// The variants whose results on a still must be the same on both devices.
    pub checked: &'static [Variant],
    /// It times something other than the operation on a still.
    pub timer: Option<Timer<Op>>,
}

impl<Op> OwnExample<Op> {
    pub const fn new(name: &'static str, make: fn(Variant) -> Result<Op>) -> Self {
        Self { name, make, takes_radius: false, checked: Variant::ONLY, timer: None }
    }

    pub const fn with_radius(
        name: &'static str,
        checked: &'static [Variant],
        make: fn(Variant) -> Result<Op>,
    ) -> Self {
        Self { name, make, takes_radius: true, checked, timer: None }
    }

    /// Makes an example that works on many frames, and so is only timed.
    pub const fn of_frames(name: &'static str, timer: Timer<Op>, make: fn(Variant) -> Result<Op>) -> Self {
        Self { name, make, takes_radius: false, checked: &[], timer: Some(timer) }
    }
}
