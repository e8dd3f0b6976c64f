//! What Rust shares with `kernels/convert/`.

use crate::device::abi::TypedPlane;
use crate::device::declare::{ONE, kernels, shared_structs};

shared_structs! {
    /// What is done to a pixel on its way to another type, in the order of the fields.
    struct Recoding {
        /// The samples are measurements, so each is only multiplied by the gain. The channels stay.
        is_by_sample: i32,
        gain: f32,
        /// Unless the new value is NaN, those that are NaN or no-data become it, and no other does.
        no_data: f32,
        new_no_data: f32,
        flattens: i32,
        /// The colour that it is flattened onto, with white as 1.
        ground: [f32; 3],
        /// It goes from linear light onto the sRGB curve.
        leaves_light: i32,
        to_grey: i32,
    }

    struct ConvertArgs {
        source: TypedPlane,
        target: TypedPlane,
        recoding: Recoding,
    }
}

kernels! {
    "convert/convert" => {
        CONVERT("convert", ConvertArgs, ONE);
    }
}
