//! What Rust shares with `kernels/median/`.

use crate::channel::abi::PairArgs;
use crate::device::abi::Plane;
use crate::device::declare::{ONE, kernels, shared_structs};

/// The rows of a tile that is held as planes of bits.
pub const MEDIAN_BIT_ROWS: usize = 64;

shared_structs! {
    /// Both planes hold values, and the source has a margin of the radius.
    struct MedianArgs {
        source: Plane,
        target: Plane,
        percent: f64,
        radius: i32,
        /// The rank among a whole window's values.
        whole_rank: i32,
        /// The rows that a warp or a block makes.
        run: i32,
        /// The bits of a key, which are 32 for floats.
        bits: i32,
    }
}

kernels! {
    "median/packed" => {
        MEDIAN_PACKED("median_packed_r#", PairArgs, &[[1], [2], [3]]);
    }
    "median/median" => {
        MEDIAN_SORTED("median_sorted_r#", MedianArgs, &[[1], [2]]);
        MEDIAN_BITS("median_bits_s#", MedianArgs, &[[7], [15], [23], [31]]);
    }
    "median/sliding" => {
        MEDIAN_SLIDING("median_sliding_d#", MedianArgs, &[[2], [4]]);
        MEDIAN_STRIPS("median_strips", MedianArgs, ONE);
    }
}
