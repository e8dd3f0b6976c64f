//! What Rust shares with `kernels/codec/zlib/`.

use crate::device::declare::{ONE, kernels, shared_structs};

/// The bytes of inflated data that a thread resolves.
pub const RESOLVE_RUN: usize = 4;
/// The bytes that one block of threads deflates.
pub const DEFLATE_TILE_BYTES: usize = 64 * 256;
/// The tiles that share a Huffman code.
pub const DEFLATE_STRIP_TILES: usize = 16;
/// The room for a tile in the result: ten bits a byte, and a block's header.
pub const DEFLATE_TILE_ROOM: usize = DEFLATE_TILE_BYTES / 8 * 10 + 512;
/// The literal and length symbols, and then the distance symbols.
pub const DEFLATE_SYMBOLS: usize = 286 + 30;
pub const DEFLATE_HEADER_WORDS: usize = 80;

shared_structs! {
    /// A place in a deflate stream. `block` is the bit at which the current dynamic block's header
    /// starts, or one of the few states that `inflater.cuh` names.
    struct InflateState {
        bit: u32,
        block: u32,
    }

    struct InflateArgs {
        /// It starts on a word, and is followed by `CODED_SLACK` readable bytes.
        stream: u64,
        /// A word for each inflated byte: the byte itself, or the place of an earlier one that it repeats.
        links: u64,
        stream_bits: u32,
        /// The bytes that the links have room for.
        most_bytes: u32,
    }

    /// What one tile of bytes holds.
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

    /// Each array has a part for each stream in turn.
    struct DeflateArgs {
        /// Whole tiles of it.
        data: u64,
        /// A word for each pair of its bytes, if it is searched for matches.
        matches: u64,
        tiles: u64,
        strips: u64,
        result: u64,
        /// The tiles and the bytes of one stream.
        tile_count: u32,
        bytes: u32,
    }

    struct GatherArgs {
        results: u64,
        /// The bytes from one result to the next.
        room: u64,
        target: u64,
        lengths: u64,
    }
}

kernels! {
    "codec/zlib/deflate" => {
        DEFLATE_MATCH("deflate_match", DeflateArgs, ONE);
        DEFLATE_PACK_MATCHES("deflate_pack_matches", DeflateArgs, ONE);
        DEFLATE_COUNT("deflate_count", DeflateArgs, ONE);
        DEFLATE_CODES("deflate_codes", DeflateArgs, ONE);
        DEFLATE_PACK("deflate_pack", DeflateArgs, ONE);
        DEFLATE_GATHER("deflate_gather", GatherArgs, ONE);
    }
}
