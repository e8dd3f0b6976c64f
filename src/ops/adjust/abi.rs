//! What Rust shares with `kernels/adjust/`.

use crate::device::abi::Plane;
use crate::device::declare::{kernels, shared_structs};

/// The rows that a thread takes, so that enough of its loads are in flight.
pub const ADJUST_ROWS: usize = 2;

shared_structs! {
    /// What becomes of a colour sample, in the order of the fields. After each, integers stop at black and white.
    struct Tones {
        /// These two take it from its own scale, through the levels, to one in which white is 1.
        black: f32,
        gain: f32,
        brightness: f32,
        contrast: f32,
        saturation: f32,
        /// Whether the colours become their luminance.
        to_grey: i32,
        /// The sample that 1 becomes.
        white: f32,
        clamps: i32,
        /// This sample stays as it is, and no other becomes it. It is NaN if there is none.
        no_data: f32,
    }

    struct AdjustArgs {
        source: Plane,
        target: Plane,
        tones: Tones,
    }
}

kernels! {
    "adjust/adjust" => {
        ADJUST("adjust_c#_to_c#", AdjustArgs, &[[1, 1], [2, 2], [3, 3], [4, 4], [3, 1], [4, 2]]);
    }
}
