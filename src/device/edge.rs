//! What a filter reads beyond an image's border.

use serde::{Deserialize, Serialize};

use super::abi::{EDGE_CLAMP, EDGE_MIRROR, EDGE_WRAP, EDGE_ZERO};

/// What a blur sees beyond the image's border. Each rule holds at any distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Edge {
    /// The outermost pixel, repeated: `a a | a b c`.
    #[default]
    Clamp,
    /// The image, reflected: `b a | a b c`.
    Mirror,
    /// The image, tiled: `b c | a b c`.
    Wrap,
}

/// What a filter reads beyond the ends of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    Clamp = EDGE_CLAMP as isize,
    Mirror = EDGE_MIRROR as isize,
    Wrap = EDGE_WRAP as isize,
    Zero = EDGE_ZERO as isize,
}

impl From<Edge> for Border {
    fn from(edge: Edge) -> Self {
        match edge {
            Edge::Clamp => Self::Clamp,
            Edge::Mirror => Self::Mirror,
            Edge::Wrap => Self::Wrap,
        }
    }
}

impl Border {
    /// The distance at which the extended input repeats, if it does.
    pub fn period(self, len: usize) -> Option<usize> {
        match self {
            Self::Mirror => Some(2 * len),
            Self::Wrap => Some(len),
            Self::Clamp | Self::Zero => None,
        }
    }

    /// The index inside `0..len` that stands for `index`, or `None` for zero.
    pub fn resolve(self, index: isize, len: usize) -> Option<usize> {
        let nearest = index.clamp(0, len as isize - 1);
        if index == nearest || self == Self::Clamp {
            return Some(nearest as usize);
        }
        let period = self.period(len)?;
        let index = index.rem_euclid(period as isize) as usize;
        Some(index.min(2 * len - 1 - index))
    }
}
