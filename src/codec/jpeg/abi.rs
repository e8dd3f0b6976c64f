//! What Rust shares with `kernels/codec/jpeg/`.

use crate::device::abi::Plane;
use crate::device::declare::{ONE, kernels, shared_structs};

/// A JPEG Huffman table is indexed by this many bits of a 16-bit window. The windows from
/// `HUFFMAN_LONG_CODES` up have an entry each after those, since the long codes lie there.
pub const HUFFMAN_SHORT_BITS: usize = 10;
pub const HUFFMAN_LONG_CODES: usize = (1 << 16) - 2048;
pub const HUFFMAN_ENTRIES: usize = (1 << HUFFMAN_SHORT_BITS) + (1 << 16) - HUFFMAN_LONG_CODES;
pub const HUFFMAN_TABLES: usize = 4;
/// An entry holds the bits of the code and its value together, then those of the value alone, and
/// then the coefficients that the symbol moves on by, which from 64 up ends the block.
pub const HUFFMAN_SIZE_SHIFT: usize = 5;
pub const HUFFMAN_ADVANCE_SHIFT: usize = 9;
pub const HUFFMAN_NO_SUCH_CODE: usize = 127;
/// The pieces of a scan that one block of threads synchronises. Its other threads decode the pieces before those.
pub const SCAN_WINDOW_PIECES: usize = 224;
/// A block's start in a progressive scan is its first bit plus 1, with a flag if an earlier symbol has ended it.
pub const NO_BLOCK_START: usize = 0;
pub const BLOCK_ENDED_BIT: usize = 31;
/// The side of the tile through which pixels are turned upright, which is a warp wide.
pub const PLANES_TILE: usize = 32;

/// The room for one restart interval of the JPEG encoder.
pub const JPEG_SEGMENT_ROOM: usize = 36 << 10;
/// The encoder's codes for one component: 11 sizes for each of 16 runs, and then 12 DC sizes.
pub const JPEG_AC_CODES: usize = 16 * 11;
pub const JPEG_CODES: usize = JPEG_AC_CODES + 12;
pub const JPEG_ALL_CODES: usize = 2 * JPEG_CODES;

shared_structs! {
    /// How a JPEG's blocks are arranged. An MCU has luma blocks, and then one each of blue and red if it has colour.
    struct McuLayout {
        luma_across: u32,
        luma_down: u32,
        blocks: u32,
        /// The MCUs in a row, and in all.
        across: u32,
        count: u32,
    }

    /// The coded data between two restart markers. One more after the last gives that one's end.
    struct ScanInterval {
        first_bit: u32,
        first_piece: u32,
    }

    /// A place in a JPEG scan.
    struct ScanState {
        bit: u32,
        /// The index among all the MCU's coefficients.
        coefficient: u32,
    }

    /// What a run of symbols adds up to, modulo 2³².
    struct ScanSums {
        blocks: u32,
        dc: [u32; 3],
    }

    /// A piece of a scan, which one thread decodes.
    struct ScanPiece {
        entry: ScanState,
        /// The sums of the pieces before it in its window.
        before: ScanSums,
    }

    struct ScanWindow {
        exit: ScanState,
        /// The sums of its pieces, and later of all the windows before it.
        sums: ScanSums,
    }

    /// The GPU's findings about a scan. It starts as zeros.
    struct ScanStatus {
        finished_windows: u32,
        is_damaged: u32,
        padding: [u32; 2],
    }

    struct ScanArgs {
        coded: u64,
        status: u64,
        tables: u64,
        intervals: u64,
        pieces: u64,
        windows: u64,
        /// Zeroed blocks of 64, in the order of the scan and each in rows.
        coefficients: u64,
        layout: McuLayout,
        interval_count: u32,
        interval_blocks: u32,
        piece_count: u32,
        piece_bits: u32,
        /// The index of each component's DC table and of its AC table, in four bits each.
        table_indices: u32,
    }

    /// A progressive scan of one component's AC coefficients.
    struct BandScan {
        /// The offset of its Huffman table from the blocks' starts. Its data follows that table.
        table: u64,
        /// The first and last place in the zigzag that it brings.
        first: u32,
        last: u32,
        lowest_bit: u32,
        is_refinement: u32,
    }

    struct ProgressiveArgs {
        /// For each round, the start of each block.
        starts: u64,
        dcs: u64,
        /// For each round, the scan of each of three components.
        scans: u64,
        coefficients: u64,
        layout: McuLayout,
        rounds: u32,
    }

    /// The arguments of the inverse DCT, and of making pixels from its planes.
    struct JpegPixelArgs {
        coefficients: u64,
        /// Three quantisation tables of 16-bit steps, each in rows.
        quantisation: u64,
        /// Each has memory for whole MCUs, and the size of the samples that are part of the image.
        luma: Plane,
        blue: Plane,
        red: Plane,
        target: Plane,
        layout: McuLayout,
        /// The EXIF orientation.
        transpose: i32,
        flip_x: i32,
        flip_y: i32,
    }

    struct JpegEncodeArgs {
        source: Plane,
        /// `JPEG_SEGMENT_ROOM` bytes for each restart interval, and the length of each.
        segments: u64,
        lengths: u64,
        result: u64,
        tables: u64,
        layout: McuLayout,
    }

    struct JpegEncodeTables {
        /// The quantisation tables of luma and of chroma, in rows.
        quantisation: [u8; 128],
        /// The Huffman codes of luma and of chroma, each with its length in the top half.
        codes: [u32; JPEG_ALL_CODES],
    }
}

kernels! {
    "codec/jpeg/scan" => {
        JPEG_SETTLE("jpeg_settle", ScanArgs, ONE);
        JPEG_COEFFICIENTS("jpeg_coefficients", ScanArgs, ONE);
    }
    "codec/jpeg/progressive" => {
        JPEG_PROGRESSIVE("jpeg_progressive", ProgressiveArgs, ONE);
    }
    "codec/jpeg/pixels" => {
        JPEG_IDCT("jpeg_idct", JpegPixelArgs, ONE);
        JPEG_PLANES("jpeg_planes_c#", JpegPixelArgs, &[[1], [3]]);
    }
    "codec/jpeg/encode" => {
        JPEG_SEGMENTS("jpeg_segments", JpegEncodeArgs, ONE);
        JPEG_JOIN("jpeg_join", JpegEncodeArgs, ONE);
    }
}
