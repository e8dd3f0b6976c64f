//! The constants, argument structs and kernels of the card's codecs.

use super::declare::*;
use super::operations::Plane;

shared_constants! {
    /// The kernels index a picture's bytes in 31 bits, and PNG's decoder takes five more for each.
    MAX_CARD_BYTES = 400 << 20;
    /// The zero bytes after a coded stream, which let its readers look ahead without a check.
    CODED_SLACK = 64;
    /// An encoder's result starts with its length, or with 0 if it had no room. Its bytes start here.
    CODED_START = 16;

    /// The bits of a zlib stream that one block of threads inflates.
    INFLATE_WINDOW_BITS = 1 << 17;
    /// The bytes of inflated data that a thread resolves.
    RESOLVE_RUN = 4;
    /// The rows that one warp unfilters.
    UNFILTER_BAND = 32;

    /// The filtered bytes that one block of threads deflates.
    DEFLATE_TILE_BYTES = 64 * 256;
    /// The tiles that share a Huffman code.
    DEFLATE_STRIP_TILES = 16;
    /// The room for a tile in the result: ten bits a byte, and a block's header.
    DEFLATE_TILE_ROOM = DEFLATE_TILE_BYTES / 8 * 10 + 512;
    /// The literal and length symbols.
    DEFLATE_SYMBOLS = 286;
    DEFLATE_HEADER_WORDS = 80;

    /// A JPEG Huffman table is indexed by this many bits of a 16-bit window. The windows from
    /// `HUFFMAN_LONG_CODES` up have an entry each after those, since the long codes lie there.
    HUFFMAN_SHORT_BITS = 10;
    HUFFMAN_LONG_CODES = (1 << 16) - 2048;
    HUFFMAN_ENTRIES = (1 << HUFFMAN_SHORT_BITS) + (1 << 16) - HUFFMAN_LONG_CODES;
    HUFFMAN_TABLES = 4;
    /// An entry holds the bits of the code and its value together, then those of the value alone, and
    /// then the coefficients that the symbol moves on by, which from 64 up ends the block.
    HUFFMAN_SIZE_SHIFT = 5;
    HUFFMAN_ADVANCE_SHIFT = 9;
    HUFFMAN_NO_SUCH_CODE = 127;
    /// The pieces of a scan that one block of threads settles. Its other threads take a run-up.
    SCAN_WINDOW_PIECES = 224;
    /// The side of the tile through which pixels are turned upright, which is a warp wide.
    PLANES_TILE = 32;

    /// The room for one restart interval of the JPEG encoder.
    JPEG_SEGMENT_ROOM = 36 << 10;
    /// The encoder's codes for one component: 11 sizes for each of 16 runs, and then 12 DC sizes.
    JPEG_AC_CODES = 16 * 11;
    JPEG_CODES = JPEG_AC_CODES + 12;
    JPEG_ALL_CODES = 2 * JPEG_CODES;
}

shared_structs! {
    /// A place in a deflate stream. `block` is the bit at which the current dynamic block's header
    /// starts, or one of the few states that `png_inflate.cu` names.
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

    /// The card's findings about a PNG. It starts as zeros.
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

    /// The card's findings about a scan. It starts as zeros.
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

    /// The arguments of the inverse DCT, and of making pixels from its planes.
    struct JpegPixelArgs {
        coefficients: u64,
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
        /// Each component's quantisation table, in rows.
        quantisation: [u16; 192],
    }

    struct JpegEncodeArgs {
        source: Plane,
        /// `JPEG_SEGMENT_ROOM` bytes for each restart interval, and the length of each.
        segments: u64,
        lengths: u64,
        result: u64,
        layout: McuLayout,
        /// The quantisation tables of luma and of chroma, in rows.
        quantisation: [u8; 128],
        /// The Huffman codes of luma and of chroma, each with its length in the top half.
        codes: [u32; JPEG_ALL_CODES],
    }
}

kernels! {
    KernelFile::new("codec/png_inflate", BYTES) => {
        INFLATE_SIFT("inflate_sift", PngDecodeArgs, ONE);
        INFLATE_MEASURE("inflate_measure", PngDecodeArgs, ONE);
        INFLATE_EXPAND("inflate_expand", PngDecodeArgs, ONE);
    }
    KernelFile::new("codec/png_rows", BYTES) => {
        PNG_RESOLVE("png_resolve", PngDecodeArgs, ONE);
        PNG_UNFILTER("png_unfilter_b#", PngDecodeArgs, &[[1], [2], [3], [4], [6], [8]]);
    }
    KernelFile::new("codec/png_deflate", BYTES) => {
        DEFLATE_COUNT("deflate_count", PngEncodeArgs, ONE);
        DEFLATE_CODES("deflate_codes", PngEncodeArgs, ONE);
        DEFLATE_PACK("deflate_pack", PngEncodeArgs, ONE);
    }
    KernelFile::new("codec/jpeg_scan", BYTES) => {
        JPEG_SETTLE("jpeg_settle", ScanArgs, ONE);
        JPEG_COEFFICIENTS("jpeg_coefficients", ScanArgs, ONE);
    }
    KernelFile::new("codec/jpeg_pixels", BYTES) => {
        JPEG_IDCT("jpeg_idct", JpegPixelArgs, ONE);
        JPEG_PLANES("jpeg_planes_c#", JpegPixelArgs, &[[1], [3]]);
    }
    KernelFile::new("codec/jpeg_encode", BYTES) => {
        JPEG_SEGMENTS("jpeg_segments", JpegEncodeArgs, ONE);
        JPEG_JOIN("jpeg_join", JpegEncodeArgs, ONE);
    }
}
