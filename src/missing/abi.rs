//! What Rust shares with `kernels/missing/`.

use crate::device::abi::Plane;
use crate::device::declare::{BY_CHANNELS, ONE, kernels, shared_structs};

/// The rows from which a thread counts.
pub const COUNT_ROWS: usize = 4;

shared_structs! {
    /// How a plane's samples stand for floats among which no-data is NaN.
    struct NoDataCoding {
        value: f32,
        /// The samples for each 1 of the floats.
        scale: f32,
        /// Whether the samples are whole numbers, even if they are held as floats.
        is_whole: i32,
        /// Whether the floats are linear light, and the samples sRGB.
        linear: i32,
    }

    struct NoDataArgs {
        /// The plane as it was before the step.
        before: Plane,
        floats: Plane,
        /// Only the kernel that closes the floats writes it.
        target: Plane,
        coding: NoDataCoding,
        /// The channels of the plane before, and of the floats and the target.
        channels_before: i32,
        channels: i32,
        /// The step moved a point p to p × `scale` + `shift`.
        scale: [f64; 2],
        shift: [f64; 2],
    }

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
    "missing/no_data" => {
        NO_DATA_OPEN("no_data_open", NoDataArgs, ONE);
        NO_DATA_CLOSE("no_data_close", NoDataArgs, ONE);
    }
    "missing/finite" => {
        FINITE_SPLIT("finite_split_c#", FiniteArgs, BY_CHANNELS);
        FINITE_MERGE("finite_merge_c#", FiniteArgs, BY_CHANNELS);
        COUNT_NON_FINITE("count_non_finite", CountArgs, ONE);
    }
}
