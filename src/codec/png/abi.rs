//! What Rust shares with `kernels/codec/png/`.

use crate::codec::zlib::abi::{DeflateArgs, InflateArgs, InflateState};
use crate::device::abi::Plane;
use crate::device::declare::{BY_CHANNELS, ONE, kernels, shared_structs};

/// The bits of a zlib stream that one block of threads inflates.
pub const INFLATE_WINDOW_BITS: usize = 1 << 17;
/// The runs of links that a thread resolves in turn, which share its part of the checksum.
pub const RESOLVE_TURNS: usize = 4;
/// The rows that one warp unfilters.
pub const UNFILTER_BAND: usize = 32;

shared_structs! {
    /// What is known of one window of a deflate stream.
    struct InflateWindow {
        /// The first and the last bit in it that look like a dynamic block's header, or 0.
        first_header: u32,
        last_header: u32,
        entry: InflateState,
        exit: InflateState,
        /// The bytes that it inflates to, and later the bytes that come before them.
        bytes: u32,
    }

    /// The GPU's findings about a PNG. It starts as zeros.
    struct PngStatus {
        /// The two sums of Adler-32, without their starting values and not reduced.
        byte_sum: u64,
        weighted_sum: u64,
        /// Set once the blocks chain from the first to the last, and give the right length.
        is_whole: u32,
        /// Set by a match that reaches before the start, or by a filter that does not exist.
        is_damaged: u32,
        finished_windows: u32,
        started_bands: u32,
    }

    struct PngDecodeArgs {
        zlib: InflateArgs,
        status: u64,
        windows: u64,
        /// A byte for each row.
        filters: u64,
        /// The last row of each band, as 64-bit words that start as zeros.
        band_edges: u64,
        target: Plane,
        row_bytes: u32,
        is_16_bit: u32,
    }

    struct PaletteArgs {
        indices: Plane,
        target: Plane,
        /// A word for each of 256 indices.
        pixels: u64,
        bits: u32,
    }

    struct PngEncodeArgs {
        source: Plane,
        zlib: DeflateArgs,
        row_bytes: u32,
        pixel_bytes: u32,
        is_16_bit: u32,
    }
}

kernels! {
    "codec/png/inflate" => {
        INFLATE_SIFT("inflate_sift", PngDecodeArgs, ONE);
        INFLATE_MEASURE("inflate_measure", PngDecodeArgs, ONE);
        INFLATE_EXPAND("inflate_expand", PngDecodeArgs, ONE);
    }
    "codec/png/rows" => {
        PNG_RESOLVE("png_resolve", PngDecodeArgs, ONE);
        PNG_UNFILTER("png_unfilter_b#", PngDecodeArgs, &[[1], [2], [3], [4], [6], [8]]);
        PNG_PALETTE("png_palette_c#", PaletteArgs, BY_CHANNELS);
    }
    "codec/png/filter" => {
        PNG_FILTER("png_filter", PngEncodeArgs, ONE);
    }
}
