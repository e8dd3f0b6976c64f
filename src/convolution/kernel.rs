//! The shapes that a blur's weights can have.

use serde::{Deserialize, Serialize};

pub const MAX_RADIUS: f64 = 10_000.0;

/// The shape of a blur's weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kernel {
    /// A Gaussian whose standard deviation is the radius.
    #[default]
    Gaussian,
    /// The mean of 2R + 1 pixels a side.
    Box,
    /// Row 2R of Pascal's triangle: radius 1 is 1-2-1.
    Binomial,
    /// A lens's round blur: a pixel at distance d weighs clamp(R − d + 0.5, 0, 1).
    Disc,
    /// The mean along a line from −R to R, at [`Blur::angle`](crate::Blur::angle).
    Motion,
    /// The guided filter, with boxes of radius R. It keeps edges that are stronger than [`Blur::threshold`](crate::Blur::threshold).
    Guided,
}

impl Kernel {
    /// Whether it does not separate into a filter along each axis.
    pub(crate) fn gathers(self) -> bool {
        matches!(self, Self::Disc | Self::Motion)
    }
}
