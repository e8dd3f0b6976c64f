//! The choice of weighting by alpha and of linear light, which both devices follow.

use super::abi;
use crate::image::Shape;

/// How stored samples become the numbers that are averaged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coding {
    pub alpha: bool,
    pub linear: bool,
}

impl Coding {
    pub fn new(shape: Shape, linear: bool) -> Self {
        Self { alpha: shape.channels.has_alpha(), linear: linear && !shape.depth.is_float() }
    }
}

impl From<Coding> for abi::Coding {
    fn from(coding: Coding) -> Self {
        Self { alpha: coding.alpha.into(), linear: coding.linear.into() }
    }
}
