//! What Rust shares with `kernels/codec/png/`.

use crate::device::abi::Plane;
use crate::device::declare::{BY_CHANNELS, ONE, kernels, shared_structs};

/// The bits of a zlib stream that one block of threads inflates.
pub const INFLATE_WINDOW_BITS: usize = 1 << 17;
/// The bytes of inflated data that a thread resolves.
pub const RESOLVE_RUN: usize = 4;
/// The rows that one warp unfilters.
pub const UNFILTER_BAND: usize = 32;

/// The filtered bytes that one block of threads deflates.
pub const DEFLATE_TILE_BYTES: usize = 64 * 256;
/// The tiles that share a Huffman code.
pub const DEFLATE_STRIP_TILES: usize = 16;
/// The room for a tile in the result: ten bits a byte, and a block's header.
pub const DEFLATE_TILE_ROOM: usize = DEFLATE_TILE_BYTES / 8 * 10 + 512;
/// The literal and length symbols.
pub const DEFLATE_SYMBOLS: usize = 286;
pub const DEFLATE_HEADER_WORDS: usize = 80;

shared_structs! {
    /// A place in a deflate stream. `block` is the bit at which the current dynamic block's header
    /// starts, or one of the few states that `inflate.cu` names.
    struct InflateState {
        bit: u32,
        block: u32,
    }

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
        stream: u64,
        status: u64,
        windows: u64,
        /// A word for each inflated byte: the byte itself, or the place of an earlier one that it repeats.
        links: u64,
        /// A byte for each row.
        filters: u64,
        /// The last row of each band, as 64-bit words that start as zeros.
        band_edges: u64,
        target: Plane,
        row_bytes: u32,
        /// The bits before the stream's checksum.
        stream_bits: u32,
        is_16_bit: u32,
    }

    struct PaletteArgs {
        indices: Plane,
        target: Plane,
        /// A word for each of 256 indices.
        pixels: u64,
        bits: u32,
    }

    /// What one tile of filtered bytes holds.
    struct DeflateTile {
        counts: [u16; DEFLATE_SYMBOLS],
        /// Its share of the two sums of Adler-32.
        byte_sum: u32,
        weighted_sum: u32,
        /// Where its symbols start in its strip.
        first_bit: u32,
    }

    /// One dynamic block.
    struct DeflateStrip {
        /// Each symbol's code, with its length in the top half.
        codes: [u32; DEFLATE_SYMBOLS],
        header: [u32; DEFLATE_HEADER_WORDS],
        header_bits: u32,
        bits: u32,
    }

    struct PngEncodeArgs {
        source: Plane,
        /// Whole tiles of it.
        filtered: u64,
        tiles: u64,
        strips: u64,
        result: u64,
        tile_count: u32,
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
    "codec/png/deflate" => {
        DEFLATE_COUNT("deflate_count", PngEncodeArgs, ONE);
        DEFLATE_CODES("deflate_codes", PngEncodeArgs, ONE);
        DEFLATE_PACK("deflate_pack", PngEncodeArgs, ONE);
    }
}
