//! What Rust shares with `kernels/codec/tiff/`.

use crate::device::abi::TypedPlane;
use crate::device::declare::{ONE, kernels, shared_structs};

/// How a sample in the file differs from the one that is held: not at all, or it is an integer and that is f32.
pub const STORED_AS_HELD: usize = 0;
pub const STORED_SIGNED: usize = 1;
pub const STORED_UNSIGNED: usize = 2;
pub const PREDICTS_INTEGERS: usize = 2;
pub const PREDICTS_FLOATS: usize = 3;

shared_structs! {
    /// How the samples lie in a strip or a tile.
    struct ChunkFormat {
        width: u32,
        height: u32,
        /// The samples of a pixel, and the bytes of each.
        samples: u32,
        sample_bytes: u32,
        predictor: u32,
        stored_as: u32,
        is_big_endian: u32,
    }

    struct TiffChunk {
        /// Its compressed bytes, which start on a word.
        coded: u64,
        /// Its rows, or 0 if a sparse file leaves it out.
        rows: u64,
        coded_bytes: u32,
        /// The bytes of the rows that lie in the page.
        needed_bytes: u32,
    }

    struct DecompressArgs {
        chunks: u64,
        /// Each chunk has `most_bytes` of them, which is a multiple of 16.
        links: u64,
        /// A word that is set if anything is amiss.
        is_declined: u64,
        most_bytes: u32,
    }

    struct RestoreArgs {
        chunks: u64,
        count: u32,
        format: ChunkFormat,
    }

    /// A plane of a window, and the chunks that the window touches.
    struct PlaceArgs {
        chunks: u64,
        is_declined: u64,
        target: TypedPlane,
        format: ChunkFormat,
        across: u32,
        /// The chunks of one sample, if each has its own. Otherwise it is 0.
        plane_chunks: u32,
        /// The number of the target's first sample among a pixel's.
        first_sample: u32,
        /// Where the window starts in the first chunk.
        left: u32,
        top: u32,
        /// The bits of a sample that is left out.
        blank: u32,
    }

    struct PredictArgs {
        source: TypedPlane,
        format: ChunkFormat,
        /// The chunks' rows, and the bytes from one chunk to the next.
        rows: u64,
        stride: u64,
        across: u32,
        /// The rows of all the chunks down the page.
        height: u32,
        first_sample: u32,
    }
}

kernels! {
    "codec/tiff/decompress" => {
        TIFF_INFLATE("tiff_inflate", DecompressArgs, ONE);
        TIFF_LZW("tiff_lzw", DecompressArgs, ONE);
    }
    "codec/tiff/samples" => {
        TIFF_RESTORE("tiff_restore", RestoreArgs, ONE);
        TIFF_PLACE("tiff_place", PlaceArgs, ONE);
        TIFF_PREDICT("tiff_predict", PredictArgs, ONE);
    }
}
