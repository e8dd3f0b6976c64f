//! What Rust shares with `kernels/threshold/`.

use crate::device::abi::{Plane, TypedPlane};
use crate::device::declare::{ONE, kernels, shared_structs};

shared_structs! {
    /// The mask is bytes, of the size of the values.
    struct ThresholdArgs {
        values: Plane,
        mask: Plane,
        level: f32,
        inverts: i32,
    }

    /// A union-find forest of a mask's objects, or of the spaces between them. Each array has 32-bit items.
    struct ForestArgs {
        mask: Plane,
        /// The index of each pixel's parent, which never comes after it.
        parents: u64,
        /// At a root's index: its object's area or its number, or how many of a space's pixels lie on the border.
        tallies: u64,
        /// The roots among each block's pixels, and later before them. One more item takes their total.
        roots: u64,
        labels: TypedPlane,
        /// Spaces are 4-connected, since objects are 8-connected.
        of_spaces: i32,
        /// A tree whose tally is less than this changes sides. With 0, nothing is tallied.
        least: u32,
    }
}

kernels! {
    "threshold/threshold" => {
        THRESHOLD("threshold", ThresholdArgs, ONE);
        FOREST_PLANT("forest_plant", ForestArgs, ONE);
        FOREST_JOIN("forest_join", ForestArgs, ONE);
        FOREST_FLATTEN("forest_flatten", ForestArgs, ONE);
        FOREST_PRUNE("forest_prune", ForestArgs, ONE);
        FOREST_SCAN("forest_scan", ForestArgs, ONE);
        FOREST_NUMBER("forest_number", ForestArgs, ONE);
        FOREST_LABEL("forest_label", ForestArgs, ONE);
    }
}
