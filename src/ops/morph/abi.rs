//! What Rust shares with `kernels/morph/`.

use crate::channel::abi::PairArgs;
use crate::device::abi::Plane;
use crate::device::declare::{ONE, kernels, shared_structs};

/// A block makes a tile this many pixels wide and high, so that its taps share the first cache.
pub const MORPH_TILE: usize = 32;
/// The largest radius whose tile of pairs fits shared memory.
pub const MORPH_PACKED_RADIUS: usize = 31;

shared_structs! {
    struct PackedMorphArgs {
        image: PairArgs,
        radius: i32,
        takes_least: i32,
        /// How far the shape reaches to each side, in each row from its middle one on.
        half_widths: [u8; 32],
    }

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
    "morph/packed" => {
        MORPH_PACKED("morph_packed", PackedMorphArgs, ONE);
    }
    "morph/morph" => {
        MORPH("morph", MorphArgs, ONE);
    }
}
