//! What Rust shares with `kernels/mask/`.

use crate::device::abi::{Plane, TypedPlane};
use crate::device::declare::{ONE, kernels, shared_structs};

/// Pixels a thread of the mask kernel takes from each of its rows.
pub const MASK_RUN: usize = 4;
pub const MASK_ROWS: usize = 4;

shared_structs! {
    struct Filling {
        values: [f32; 3],
        /// It is NaN if there is none.
        no_data: f32,
        /// Whether a pixel is kept or replaced whole, and never blended.
        is_hard: i32,
    }

    /// The three planes have one size.
    struct FillArgs {
        source: TypedPlane,
        coverage: Plane,
        target: TypedPlane,
        filling: Filling,
    }

    /// The mask at (x, y), in pixel indices, is `saturate((reach − |(x·step_x + start_x, y·step_y +
    /// start_y)|) · slope)`.
    struct Falloff {
        start_x: f64,
        start_y: f64,
        step_x: f64,
        step_y: f64,
        reach: f64,
        slope: f32,
        invert: i32,
    }

    struct MaskArgs {
        /// Unused when only the mask is drawn.
        source: Plane,
        target: Plane,
        /// A region's coverage of the target, which stands in for the falloff unless its address is 0.
        coverage: Plane,
        falloff: Falloff,
        /// Where the target's top left lies in the source.
        left: i32,
        top: i32,
        /// In the samples' own scale.
        background: [f32; 3],
    }
}

/// The channels of a mask's input and output. With no input it draws the mask itself.
const MASK_CHANNELS: &[[usize; 2]] =
    &[[0, 1], [1, 1], [1, 2], [1, 3], [2, 1], [2, 2], [2, 3], [3, 3], [3, 4], [4, 3], [4, 4]];

kernels! {
    "mask/fill" => {
        MASK_FILL("mask_fill", FillArgs, ONE);
    }
    "mask/mask" => {
        MASK("mask_c#_to_c#", MaskArgs, MASK_CHANNELS);
    }
}
