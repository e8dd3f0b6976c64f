//! What Rust shares with `kernels/crop/`.

use crate::device::abi::TypedPlane;
use crate::device::declare::{ONE, kernels, shared_structs};

shared_structs! {
    struct TrimArgs {
        image: TypedPlane,
        /// Four words that start as zeros. They get the content's reach from the right and from the bottom, and then
        /// from the left and from the top.
        reaches: u64,
        /// As a share of the range.
        tolerance: f32,
    }
}

kernels! {
    "crop/trim" => {
        TRIM("trim", TrimArgs, ONE);
    }
}
