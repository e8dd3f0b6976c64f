//! What Rust shares with `kernels/missing/`.

use crate::device::abi::Plane;
use crate::device::declare::{BY_CHANNELS, ONE, kernels, shared_structs};

/// The rows from which a thread counts.
pub const COUNT_ROWS: usize = 4;

shared_structs! {
    struct FiniteArgs {
        image: Plane,
        values: Plane,
        weights: Plane,
    }

    struct CountArgs {
        samples: Plane,
        /// The address of a zeroed 64-bit count.
        count: u64,
    }
}

kernels! {
    "missing/finite" => {
        FINITE_SPLIT("finite_split_c#", FiniteArgs, BY_CHANNELS);
        FINITE_MERGE("finite_merge_c#", FiniteArgs, BY_CHANNELS);
        COUNT_NON_FINITE("count_non_finite", CountArgs, ONE);
    }
}
