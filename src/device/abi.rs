//! What Rust shares with all the kernels.

use super::declare::{ONE, kernels, shared_structs};

pub const BLOCK_THREADS: usize = 256;
/// Rows on the GPU start at multiples of this many bytes, so a 16-byte access never leaves one.
pub const ROW_ALIGNMENT: usize = 16;

/// The room for a launch's list of items, which is the most that every driver takes as parameters.
pub const LIST_BYTES: usize = 4096;

pub const EDGE_CLAMP: usize = 0;
pub const EDGE_MIRROR: usize = 1;
pub const EDGE_WRAP: usize = 2;
pub const EDGE_ZERO: usize = 3;

shared_structs! {
    /// An image in device memory.
    struct Plane {
        address: u64,
        pitch: u32,
        width: i32,
        height: i32,
    }

    /// The widths are in bytes. A source with an address of 0 gives zeros.
    struct CopyArgs {
        source: Plane,
        target: Plane,
    }

    /// How stored samples become the numbers that are averaged.
    struct Coding {
        /// The last channel is alpha and weights the others.
        alpha: i32,
        /// Colour goes through the sRGB curve.
        linear: i32,
    }
}

kernels! {
    "device/copy" => {
        COPY_ROWS("copy_rows", CopyArgs, ONE);
    }
}
