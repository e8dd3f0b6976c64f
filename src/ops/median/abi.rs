//! What Rust shares with `kernels/median/`.

use crate::device::abi::Plane;
use crate::device::declare::{kernels, shared_structs};

/// The rows that a thread of the packed kernel makes, two to a register.
pub const MEDIAN_ROWS: usize = 8;

shared_structs! {
    struct PackedMedianArgs {
        source: Plane,
        target: Plane,
        channels: i32,
        edge: i32,
    }

    /// Both planes hold values, and the source has a margin of the radius.
    struct MedianArgs {
        source: Plane,
        target: Plane,
        percent: f64,
        radius: i32,
        /// The rank among a whole window's values.
        whole_rank: i32,
        /// The rows that a warp slides down.
        run: i32,
    }
}

kernels! {
    "median/packed" => {
        MEDIAN_PACKED("median_packed_r#", PackedMedianArgs, &[[1], [2]]);
    }
    "median/median" => {
        MEDIAN_SORTED("median_sorted_r#", MedianArgs, &[[1], [2]]);
        MEDIAN_SLIDING("median_sliding_d#", MedianArgs, &[[1], [2], [4]]);
    }
}
