//! What Rust shares with `kernels/shadow/`.

use crate::device::abi::TypedPlane;
use crate::device::declare::{ONE, kernels, shared_structs};

shared_structs! {
    /// The first kernel fills the target from the picture's alpha, and the second puts the picture over its shadow.
    struct ShadowArgs {
        picture: TypedPlane,
        /// It is grey, and has the target's size.
        shadow: TypedPlane,
        target: TypedPlane,
        /// Where the picture's top left lies in the target.
        corner: [i32; 2],
        /// With white as 1, and then its opacity.
        colour: [f32; 4],
    }
}

kernels! {
    "shadow/shadow" => {
        SHADOW_CAST("shadow_cast", ShadowArgs, ONE);
        SHADOW_UNDER("shadow_under", ShadowArgs, ONE);
    }
}
