//! What Rust shares with `kernels/sharpen/`.

use crate::convolution::abi::Unsharp;
use crate::device::abi::Plane;
use crate::device::declare::{BY_CHANNELS, kernels, shared_structs};

shared_structs! {
    struct UnsharpArgs {
        source: Plane,
        blurred: Plane,
        target: Plane,
        unsharp: Unsharp,
    }
}

kernels! {
    "sharpen/unsharp" => {
        UNSHARP("unsharp_c#", UnsharpArgs, BY_CHANNELS);
    }
}
