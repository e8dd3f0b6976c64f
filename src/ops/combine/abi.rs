//! What Rust shares with `kernels/combine/`.

use crate::device::abi::TypedPlane;
use crate::device::declare::{ONE, kernels, shared_structs};

shared_structs! {
    struct Combining {
        divides: i32,
        /// The sample that a ratio of 1 becomes.
        white: f32,
        /// This sample stays as it is, and no other becomes it. It is NaN if there is none.
        no_data: f32,
    }

    struct CombineArgs {
        original: TypedPlane,
        filtered: TypedPlane,
        target: TypedPlane,
        combining: Combining,
    }
}

kernels! {
    "combine/combine" => {
        COMBINE("combine", CombineArgs, ONE);
    }
}
