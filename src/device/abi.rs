//! What Rust shares with all the kernels.

use super::declare::{BY_CHANNELS, ONE, kernels, shared_structs};
use crate::image::Depth;

pub const BLOCK_THREADS: usize = 256;
/// Rows on the GPU start at multiples of this many bytes, so a 16-byte access never leaves one.
pub const ROW_ALIGNMENT: usize = 16;

/// The room for a launch's list of items, which is the most that every driver takes as parameters.
pub const LIST_BYTES: usize = 4096;

pub const EDGE_CLAMP: usize = 0;
pub const EDGE_MIRROR: usize = 1;
pub const EDGE_WRAP: usize = 2;
pub const EDGE_ZERO: usize = 3;

/// These are in the order of `Depth`'s variants.
pub const DEPTH_U8: usize = 0;
pub const DEPTH_U16: usize = 1;
pub const DEPTH_F16: usize = 2;
const _: () = assert!(
    Depth::U8 as usize == DEPTH_U8 && Depth::U16 as usize == DEPTH_U16 && Depth::F16 as usize == DEPTH_F16
);

shared_structs! {
    /// An image in device memory.
    struct Plane {
        address: u64,
        pitch: u32,
        width: i32,
        height: i32,
    }

    /// An image with its pixel type, for the kernels that take any.
    struct TypedPlane {
        plane: Plane,
        channels: i32,
        depth: i32,
    }

    /// The widths are in bytes. A source with an address of 0 gives zeros.
    struct CopyArgs {
        source: Plane,
        target: Plane,
    }

    /// An image, and the same in an array with any strides.
    struct StridedArgs {
        image: Plane,
        address: u64,
        /// The bytes from one row, one pixel and one channel to the next, in two's complement.
        strides: [u64; 3],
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
    "device/strided" => {
        GATHER("gather_c#", StridedArgs, BY_CHANNELS);
        SCATTER("scatter_c#", StridedArgs, BY_CHANNELS);
    }
}
