//! The constants, argument structs and kernels of the filters: blur, resize and sharpen.

use super::declare::*;
use super::operations::{BLOCK_THREADS, BY_CHANNELS, Coding, Plane};

shared_constants! {
    /// A tile is four samples a thread wide, halo included.
    TILE_SAMPLES = 4 * BLOCK_THREADS;
    /// Outputs a thread sums at once along either axis; also the tile's height.
    TILE_RUN = 8;
    /// Beyond this the halo would take more than half of an RGBA tile.
    TILE_MAX_RADIUS = 64;
    TILE_MAX_TAPS = 2 * TILE_MAX_RADIUS + 1;

    /// The side of one tensor-core product.
    MMA_SIDE = 16;
    MMA_MAX_RADIUS = 24;
    /// Weights by offset, zero-padded so that a fragment can index past the radius.
    MMA_TABLE = 128;
    /// Powers of two that lift bytes, read as f16 subnormals (2⁻²⁴), back to their own scale.
    MMA_ROW_SCALE = 1 << 14;
    MMA_COLUMN_SCALE = 1 << 10;

    /// Cells that one pixel's B-spline touches along an axis: a cubic.
    SPLINE_ORDER = 4;
    SPLINE_MAX_FACTOR = 8;
    SPLINE_MAX_TAPS = SPLINE_ORDER * SPLINE_MAX_FACTOR;
    /// Along x, a thread of the shrink makes the cells of this many pixels. Longer runs read fewer pixels twice.
    SHRINK_RUN = 16;
    /// The widest blur of cells that the tensor cores' enlargement takes on, and the cells that a pixel then reads.
    ENLARGE_MMA_RADIUS = 12;
    ENLARGE_MMA_TAPS = SPLINE_ORDER + 2 * ENLARGE_MMA_RADIUS;
    ENLARGE_MMA_TABLE = SPLINE_MAX_FACTOR * ENLARGE_MMA_TAPS;

    /// The rows of a resized image that a block makes, and so a thread sums at once.
    RESIZE_ROWS = 4;
    /// The rows for which a thread gathers, and those that one tap has weights for.
    GATHER_RUN = 8;
    GATHER_TAP_ROWS = 3;
    /// A Gaussian of σ 1 or less is summed directly, out to this many pixels.
    FINE_BLUR_REACH = 3;

    /// Frames that a thread sums at once along z, and inputs that it loads at once.
    VOLUME_RUN = 8;
    VOLUME_IN_FLIGHT = 4;
}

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

    struct UnsharpArgs {
        source: Plane,
        blurred: Plane,
        target: Plane,
        unsharp: Unsharp,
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

    /// A radius for each pixel: `scale` times the distance of g from `focus`. g comes from the map if there
    /// is one, and otherwise rises from 0 at `start` by `slope` a pixel.
    struct RadiusField {
        map: Plane,
        start: [f32; 2],
        slope: [f32; 2],
        focus: f32,
        scale: f32,
        /// Where the plane that is worked on lies in the image.
        corner: [i32; 2],
    }

    /// Colour is multiplied by up to `gain` as its luma rises from `least` to `white`.
    struct Highlights {
        gain: f32,
        least: f32,
        white: f32,
        has_alpha: i32,
    }

    /// An offset in pixels within an extended band, and the weights of that pixel and those below it.
    struct GatherTap {
        offset: i32,
        weights: [f32; GATHER_TAP_ROWS],
    }

    struct GatherArgs {
        source: Plane,
        /// The band of rows that is made, and the f32 pixels that it is made from, which go `reach` beyond it.
        target: Plane,
        extended: Plane,
        taps: u64,
        field: RadiusField,
        highlights: Highlights,
        coding: Coding,
        tap_count: i32,
        top: i32,
        reach: i32,
        edge: i32,
        /// If set, a pixel of the extended band holds the sum of those above it.
        sums_columns: i32,
    }

    /// Makes the pixels of a window whose σ is above `sigmas[0]`, and unless `is_last` at most `sigmas[1]`.
    struct LadderArgs {
        target: Plane,
        /// The blurs at those two σ, with where each lies in the target. The finest kernel reads the image as the first.
        lower: Plane,
        upper: Plane,
        field: RadiusField,
        coding: Coding,
        lower_corner: [i32; 2],
        upper_corner: [i32; 2],
        window_corner: [i32; 2],
        window_size: [i32; 2],
        sigmas: [f32; 2],
        is_last: i32,
        edge: i32,
    }

    struct MmaArgs {
        source: Plane,
        target: Plane,
        edge: i32,
        strips: i32,
        segment_rows: i32,
        /// Only the sharpening kernels read it.
        unsharp: Unsharp,
        /// f16 bits, centred on `MMA_TABLE / 2`.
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

    struct FiniteArgs {
        image: Plane,
        values: Plane,
        weights: Plane,
    }

    /// An input frame, and its weight in each output of a run.
    struct VolumeTap {
        weights: [f32; VOLUME_RUN],
        address: u64,
        /// Keeps the next one's weights aligned.
        padding: u64,
    }

    struct VolumeArgs {
        /// The frames' shape; their addresses are in the table.
        frame: Plane,
        values: Plane,
        /// At address 0 if every sample is finite.
        weights: Plane,
        table: u64,
        coding: Coding,
        edge: i32,
        /// Pixels before each frame in the mosaic, and from one frame to the next.
        margin: i32,
        pitch: i32,
        frames: i32,
        taps: i32,
        /// Sum 1 for each finite sample, not its value.
        counts_samples: i32,
    }
}

/// Pairs each number of channels with each of the values.
const fn by_channels_and<const N: usize, const PAIRS: usize>(values: [usize; N]) -> [[usize; 2]; PAIRS] {
    assert!(PAIRS == 4 * N);
    let (mut pairs, mut index) = ([[0; 2]; PAIRS], 0);
    while index < PAIRS {
        pairs[index] = [1 + index / N, values[index % N]];
        index += 1;
    }
    pairs
}

kernels! {
    KernelFile::new("blur/mma", BYTES).since(80) => {
        BLUR_MMA("blur_mma_c#_k#", MmaArgs, &by_channels_and::<3, 12>([2, 3, 4]));
        SHARPEN_MMA("sharpen_mma_c#_k#", MmaArgs, &by_channels_and::<2, 8>([2, 3]));
    }
    KernelFile::new("blur/deep_mma", &["u16", "f16", "f32"]).since(80) => {
        BLUR_DEEP("blur_deep_c#_r#", TileArgs, &by_channels_and::<3, 12>([8, 16, 24]));
    }
    KernelFile::new("blur/tile", ALL_SAMPLES) => {
        BLUR_TILE("blur_tile_c#", TileArgs, BY_CHANNELS);
    }
    KernelFile::new("blur/shrink", ALL_SAMPLES) => {
        BLUR_SHRINK("blur_shrink_c#_f#", ResampleArgs, &by_channels_and::<3, 12>([2, 4, 8]));
    }
    KernelFile::new("blur/shrink_mma", BYTES).since(80) => {
        SHRINK_MMA("shrink_mma_c#_f#", ResampleArgs, &by_channels_and::<2, 8>([4, 8]));
    }
    KernelFile::new("blur/box", &["u8", "u16", "f16"]) => {
        BOX_COLUMNS("box_columns_c#", BoxArgs, BY_CHANNELS);
        BOX_ROWS("box_rows_c#", BoxArgs, BY_CHANNELS);
    }
    KernelFile::new("blur/enlarge", ALL_SAMPLES) => {
        BLUR_ENLARGE("blur_enlarge_c#_f#", ResampleArgs, &by_channels_and::<3, 12>([2, 4, 8]));
    }
    KernelFile::new("blur/enlarge_mma", BYTES).since(80) => {
        ENLARGE_MMA("enlarge_mma_c#_f#", EnlargeMmaArgs, &by_channels_and::<2, 8>([4, 8]));
    }
    KernelFile::new("blur/passes", ALL_SAMPLES) => {
        BLUR_COLUMNS("blur_columns_c#", PassArgs, BY_CHANNELS);
        BLUR_ROWS("blur_rows_c#", PassArgs, BY_CHANNELS);
    }
    KernelFile::new("blur/finite", &["f16", "f32"]) => {
        FINITE_SPLIT("finite_split_c#", FiniteArgs, BY_CHANNELS);
        FINITE_MERGE("finite_merge_c#", FiniteArgs, BY_CHANNELS);
    }
    KernelFile::new("blur/volume", ALL_SAMPLES) => {
        VOLUME_BLEND("volume_blend_c#", VolumeArgs, BY_CHANNELS);
        VOLUME_EXTEND("volume_extend_c#", VolumeArgs, BY_CHANNELS);
        VOLUME_CUT("volume_cut_c#", VolumeArgs, BY_CHANNELS);
    }
    KernelFile::new("blur/gather", ALL_SAMPLES) => {
        GATHER_EXTEND("gather_extend_c#", GatherArgs, BY_CHANNELS);
        GATHER_TAPS("gather_taps_c#", GatherArgs, BY_CHANNELS);
        GATHER_DISCS("gather_discs_c#", GatherArgs, BY_CHANNELS);
    }
    KernelFile::new("blur/ladder", ALL_SAMPLES) => {
        LADDER_FINEST("ladder_finest_c#", LadderArgs, BY_CHANNELS);
        LADDER_MIX("ladder_mix_c#", LadderArgs, BY_CHANNELS);
    }
    KernelFile::new("blur/resize_mma", BYTES).since(80) => {
        RESIZE_MMA("resize_mma_c#", ResizeArgs, BY_CHANNELS);
    }
    KernelFile::new("blur/resize", ALL_SAMPLES) => {
        RESIZE("resize_c#", ResizeArgs, BY_CHANNELS);
    }
    KernelFile::new("sharpen", ALL_SAMPLES) => {
        UNSHARP("unsharp_c#", UnsharpArgs, BY_CHANNELS);
    }
}
