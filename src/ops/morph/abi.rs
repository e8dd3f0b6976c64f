//! What Rust shares with `kernels/morph/`.

use crate::device::abi::Plane;
use crate::device::declare::{ONE, kernels, shared_structs};

/// A block makes a tile this many pixels wide and high, so that its taps share the first cache.
pub const MORPH_TILE: usize = 32;

shared_structs! {
    /// Each value of the target becomes the extreme of the source's at some offsets from it.
    struct MorphArgs {
        source: Plane,
        target: Plane,
        /// The offsets along x and y, as pairs of 32-bit integers.
        taps: u64,
        count: i32,
        takes_least: i32,
        /// Whether the target's own value counts too.
        accumulates: i32,
    }
}

kernels! {
    "morph/morph" => {
        MORPH("morph", MorphArgs, ONE);
    }
}
