//! What Rust shares with `kernels/overlay/`.

use crate::device::abi::Plane;
use crate::device::declare::{by_channels_and, kernels, shared_structs};

pub const MODE_OVER: usize = 0;
pub const MODE_UNDER: usize = 1;
pub const MODE_MULTIPLY: usize = 2;
pub const MODE_SCREEN: usize = 3;
pub const MODE_DIFFERENCE: usize = 4;

shared_structs! {
    struct OverlayArgs {
        /// The whole rows that the layer lies on.
        image: Plane,
        /// Its part that lies on the image. It has the image's colours, and its rows are not aligned.
        layer: Plane,
        left: i32,
        mode: i32,
        opacity: f32,
    }
}

kernels! {
    "overlay/overlay" => {
        OVERLAY("overlay_c#_a#", OverlayArgs, &by_channels_and::<2, 8>([0, 1]));
    }
}
