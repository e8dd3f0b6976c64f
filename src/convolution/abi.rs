//! What Rust shares with `kernels/convolution/`.

use crate::device::abi::{BLOCK_THREADS, Coding, Plane};
use crate::device::declare::{BY_CHANNELS, by_channels_and, kernels, shared_structs};

/// A tile is four samples a thread wide, halo included.
pub const TILE_SAMPLES: usize = 4 * BLOCK_THREADS;
/// Outputs a thread sums at once along either axis; also the tile's height.
pub const TILE_RUN: usize = 8;
/// Beyond this the halo would take more than half of an RGBA tile.
pub const TILE_MAX_RADIUS: usize = 64;
pub const TILE_MAX_TAPS: usize = 2 * TILE_MAX_RADIUS + 1;

/// The side of one tensor-core product.
pub const MMA_SIDE: usize = 16;
pub const MMA_MAX_RADIUS: usize = 24;
/// Weights by distance from the centre, and then a zero that stands for all beyond the radius.
pub const MMA_TABLE: usize = MMA_MAX_RADIUS + 2;
/// Powers of two that lift bytes, read as f16 subnormals (2⁻²⁴), back to their own scale.
pub const MMA_ROW_SCALE: usize = 1 << 14;
pub const MMA_COLUMN_SCALE: usize = 1 << 10;

/// Cells that one pixel's B-spline touches along an axis: a cubic.
pub const SPLINE_ORDER: usize = 4;
pub const SPLINE_MAX_FACTOR: usize = 8;
pub const SPLINE_MAX_TAPS: usize = SPLINE_ORDER * SPLINE_MAX_FACTOR;
/// Along x, a thread of the shrink makes the cells of this many pixels. Longer runs read fewer pixels twice.
pub const SHRINK_RUN: usize = 16;
/// The widest blur of cells that the tensor cores' enlargement takes on, and the cells that a pixel then reads.
pub const ENLARGE_MMA_RADIUS: usize = 12;
pub const ENLARGE_MMA_TAPS: usize = SPLINE_ORDER + 2 * ENLARGE_MMA_RADIUS;
pub const ENLARGE_MMA_TABLE: usize = SPLINE_MAX_FACTOR * ENLARGE_MMA_TAPS;

/// The pixels of a row that a thread of the one-pass box takes.
pub const BYTE_BOX_RUN: usize = 8;

/// The rows of a resized image that a block makes, and so a thread sums at once.
pub const RESIZE_ROWS: usize = 4;

shared_structs! {
    struct TileArgs {
        source: Plane,
        target: Plane,
        /// The address of a word to set if a sum is not finite, or 0.
        alarm: u64,
        coding: Coding,
        edge: i32,
        /// Both are multiples of `TILE_RUN / 2`; the weights are zero-padded to match.
        radius_x: i32,
        radius_y: i32,
        tile_width: i32,
        tiles_across: i32,
        /// The rows that a block of the tensor cores' kernel makes.
        segment_rows: i32,
        weights_x: [f32; TILE_MAX_TAPS],
        weights_y: [f32; TILE_MAX_TAPS],
    }

    /// A sample becomes itself plus `amount` times its difference from the blur, if that is at least `threshold`.
    struct Unsharp {
        amount: f32,
        /// In the samples' own scale.
        threshold: f32,
    }

    struct ResizeArgs {
        source: Plane,
        target: Plane,
        /// Each output column's first input, and its weights, a row of the table for each tap.
        column_starts: u64,
        column_weights: u64,
        /// Each group of rows' first input, and for each of its inputs a weight in each row of the group.
        row_starts: u64,
        row_weights: u64,
        coding: Coding,
        column_taps: i32,
        /// A multiple of the rows that the kernel loads at once.
        row_taps: i32,
        tile_width: i32,
    }

    struct MmaArgs {
        source: Plane,
        target: Plane,
        edge: i32,
        strips: i32,
        segment_rows: i32,
        /// Only the sharpening kernels read it.
        unsharp: Unsharp,
        /// These are f16 bits.
        weights_x: [u16; MMA_TABLE],
        weights_y: [u16; MMA_TABLE],
    }

    /// The arguments of both shrinking and enlarging.
    struct ResampleArgs {
        source: Plane,
        target: Plane,
        /// The address of a word to set if a sum is not finite, or 0.
        alarm: u64,
        coding: Coding,
        edge: i32,
        /// The first input of output 0, along x and y.
        offset_x: i32,
        offset_y: i32,
        /// Cells that one block of the shrink kernel makes in a row.
        tile_width: i32,
        /// Rows that one block makes.
        tile_rows: i32,
        tiles_across: i32,
        weights: [f32; SPLINE_MAX_TAPS],
    }

    /// Output `i` is the sum over `k` of `weights[i % phases][k] * input[i * step / split + offset + k]`.
    struct PassArgs {
        source: Plane,
        target: Plane,
        weights: u64,
        coding: Coding,
        edge: i32,
        taps: i32,
        phases: i32,
        step: i32,
        split: i32,
        offset: i32,
        /// The output row that the target's row 0 stands for, in the pass along y.
        first_row: i32,
    }

    struct BoxArgs {
        source: Plane,
        target: Plane,
        coding: Coding,
        edge: i32,
        radius: i32,
        /// Along y: the image's row that the target's row 0 stands for, and the rows that a thread makes.
        first_row: i32,
        segment_rows: i32,
        /// One over the box's length along this pass.
        scale: f32,
        /// Whether the sums are integers, and the band between the passes has 16 bits and not f32.
        is_whole: i32,
    }

    struct ByteBoxArgs {
        source: Plane,
        target: Plane,
        edge: i32,
        radius_x: i32,
        radius_y: i32,
        strips: i32,
        strip_width: i32,
        segment_rows: i32,
        /// One over the box's area.
        scale: f32,
    }

    struct EnlargeMmaArgs {
        source: Plane,
        target: Plane,
        /// The rules for the cells, and the first cell that pixel 0 reads, along x and along y.
        edges: [i32; 2],
        offsets: [i32; 2],
        /// The cells that a pixel reads.
        taps: [i32; 2],
        strips: i32,
        segment_rows: i32,
        /// For each axis and then each phase, `ENLARGE_MMA_TAPS` f16 weights.
        weights: [u16; 2 * ENLARGE_MMA_TABLE],
    }
}

kernels! {
    "convolution/mma" => {
        BLUR_MMA("blur_mma_c#_k#", MmaArgs, &by_channels_and::<3, 12>([2, 3, 4]));
        SHARPEN_MMA("sharpen_mma_c#_k#", MmaArgs, &by_channels_and::<2, 8>([2, 3]));
    }
    "convolution/deep_mma" => {
        BLUR_DEEP("blur_deep_c#_r#", TileArgs, &by_channels_and::<4, 16>([8, 16, 20, 24]));
    }
    "convolution/tile" => {
        BLUR_TILE("blur_tile_c#", TileArgs, BY_CHANNELS);
    }
    "convolution/shrink" => {
        BLUR_SHRINK("blur_shrink_c#_f#", ResampleArgs, &by_channels_and::<3, 12>([2, 4, 8]));
    }
    "convolution/shrink_mma" => {
        SHRINK_MMA("shrink_mma_c#_f#", ResampleArgs, &by_channels_and::<2, 8>([4, 8]));
    }
    "convolution/box" => {
        BOX_COLUMNS("box_columns_c#", BoxArgs, BY_CHANNELS);
        BOX_ROWS("box_rows_c#", BoxArgs, BY_CHANNELS);
    }
    "convolution/byte_box" => {
        BYTE_BOX("byte_box_c#", ByteBoxArgs, &[[3], [4]]);
    }
    "convolution/enlarge" => {
        BLUR_ENLARGE("blur_enlarge_c#_f#", ResampleArgs, &by_channels_and::<3, 12>([2, 4, 8]));
    }
    "convolution/enlarge_mma" => {
        ENLARGE_MMA("enlarge_mma_c#_f#", EnlargeMmaArgs, &by_channels_and::<2, 8>([4, 8]));
    }
    "convolution/passes" => {
        BLUR_COLUMNS("blur_columns_c#", PassArgs, BY_CHANNELS);
        BLUR_ROWS("blur_rows_c#", PassArgs, BY_CHANNELS);
    }
    "convolution/resize_mma" => {
        RESIZE_MMA("resize_mma_c#", ResizeArgs, BY_CHANNELS);
    }
    "convolution/resize" => {
        RESIZE("resize_c#", ResizeArgs, BY_CHANNELS);
    }
}
