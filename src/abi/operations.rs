//! The constants, argument structs and kernels of the operations.

use super::declare::*;

shared_constants! {
    BLOCK_THREADS = 256;
    /// Rows on the card start at multiples of this many bytes, so a 16-byte access never leaves one.
    ROW_ALIGNMENT = 16;

    EDGE_CLAMP = 0;
    EDGE_MIRROR = 1;
    EDGE_WRAP = 2;
    EDGE_ZERO = 3;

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
    /// The pixels in which the cells start that a thread makes along x. Longer runs read fewer pixels twice.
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

    /// Pixels a thread of the mask kernel takes from each of its rows.
    MASK_RUN = 4;
    MASK_ROWS = 4;

    OUTLINE_BOX = 0;
    OUTLINE_ELLIPSE = 1;
    OUTLINE_POLYGON = 2;
    /// The least 16-bit coverage at which a pixel is measured.
    HALF_COVERED = 1 << 15;

    /// Frames that a thread sums at once along z, and inputs that it loads at once.
    VOLUME_RUN = 8;
    VOLUME_IN_FLIGHT = 4;

    /// The whole numbers for white, and for the weight of an opaque particle.
    DUST_LEVELS = 1020;
    DUST_WEIGHT = 255;

    /// The side of a bin in voxels, and the shape of the block that takes it. Most triangles of a
    /// fine mesh lie over a few columns only.
    VOXEL_BIN = 16;
    VOXEL_SIDE = 2;
    VOXEL_LAYERS = BLOCK_THREADS / (VOXEL_SIDE * VOXEL_SIDE);

    HISTOGRAM_BINS = 256;
    /// Keeps a thread's 32-bit sums from overflowing.
    REDUCE_MAX_PIXELS_A_THREAD = 1 << 15;
    /// The distances in pixels at which sharpness measures fine and coarse contrast.
    SHARPNESS_STEP = 2;
    SHARPNESS_SPAN = 16;
    SHARPNESS_TILE = 64;
}

shared_structs! {
    /// An image in device memory.
    struct Plane {
        address: u64,
        pitch: u32,
        width: i32,
        height: i32,
    }

    /// How stored samples become the numbers that are averaged.
    struct Coding {
        /// The last channel is alpha and weights the others.
        alpha: i32,
        /// Colour goes through the sRGB curve.
        linear: i32,
    }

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

    /// The mask at (x, y), in pixel indices, is `saturate((reach − |(x·step_x + start_x, y·step_y +
    /// start_y)|) · slope)`.
    struct Falloff {
        start_x: f64,
        start_y: f64,
        step_x: f64,
        step_y: f64,
        reach: f64,
        slope: f32,
        invert: i32,
    }

    struct MaskArgs {
        /// Unused when only the mask is drawn.
        source: Plane,
        target: Plane,
        /// A region's coverage of the target, which stands in for the falloff unless its address is 0.
        coverage: Plane,
        falloff: Falloff,
        /// Where the target's top left lies in the source.
        left: i32,
        top: i32,
        /// In the samples' own scale.
        background: [f32; 3],
    }

    /// A shape by its bounds in the image.
    struct OutlineArgs {
        left: f64,
        top: f64,
        right: f64,
        bottom: f64,
        pad: f64,
        kind: u32,
        first_side: u32,
        sides: u32,
    }

    struct CoverArgs {
        coverage: Plane,
        /// The first outline, which saves a lone one its copy to the card, and the others.
        first: OutlineArgs,
        outlines: u64,
        /// Two points each.
        sides: u64,
        count: i32,
        /// Where the window lies in the image.
        left: i32,
        top: i32,
        /// The coverage holds a mask already.
        has_mask: i32,
        invert: i32,
        is_hard: i32,
    }

    struct SpreadArgs {
        coverage: Plane,
        distances: Plane,
        least: u32,
        solid: f32,
        fade: f32,
    }

    /// Every plane covers the same window of the image.
    struct RegionArgs {
        image: Plane,
        coverage: Plane,
        values: Plane,
        weights: Plane,
        coding: Coding,
        channels: i32,
        /// 1 or `channels`; or 0, for `colour` to stand in for the quotient.
        weight_channels: i32,
        /// The floats from one pixel to the next in the values, and in the weights.
        strides: [i32; 2],
        /// The size of a mosaic's rectangles.
        cell: [i32; 2],
        colour: [f32; 4],
        /// How much of the paint is laid on where the coverage is whole.
        opacity: f32,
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

    /// One particle's state, in pixels and frames.
    struct Particle {
        x: f32,
        y: f32,
        vx: f32,
        vy: f32,
        /// The frames until it comes loose, and from then until it is gone.
        wait: i32,
        life: i32,
    }

    /// The forces and scales that move the particles, in pixels and frames.
    struct ParticleParameters {
        seed: u32,
        last_frame: i32,
        /// The window that has particles.
        left: i32,
        top: i32,
        width: i32,
        height: i32,
        gravity: f32,
        wind: f32,
        /// The scale of a particle's first speed.
        scatter: f32,
        /// Eddies to a pixel.
        grain: f32,
    }

    struct ParticleArgs {
        current: u64,
        next: u64,
        /// Four zeroed 32-bit sums for each pixel of the source.
        sums: u64,
        coverage: Plane,
        source: Plane,
        target: Plane,
        parameters: ParticleParameters,
        channels: i32,
    }

    /// Where a bin's list of triangles lies.
    struct Bin {
        start: u64,
        count: u32,
    }

    struct VoxelArgs {
        triangles: u64,
        bins: u64,
        /// The length of all the lists, and the lists; those are at address 0 until it is known.
        total: u64,
        lists: u64,
        /// The slices one below another.
        slab: Plane,
        /// Each column's crossings below the slab.
        counts: Plane,
        count: u32,
        size: [i32; 3],
        first_slice: i32,
        /// A voxel is 2 to this power of the corners' steps.
        unit_bits: i32,
        surface: i32,
        counted_bits: u32,
    }

    /// One channel's sums: integer samples fill the integer fields, floats the real ones.
    struct Moments {
        pixels: u64,
        non_finite: u64,
        sum: u64,
        /// The sum of squares is `squares_low + (squares_high << 32)`, so it cannot overflow.
        squares_low: u64,
        squares_high: u64,
        real_sum: f64,
        real_squares: f64,
        min: f32,
        max: f32,
    }

    /// The sums behind sharpness.
    struct Contrast {
        fine: f64,
        coarse: f64,
        /// For the covariance of luma with its diagonal neighbour's.
        count: f64,
        luma: f64,
        neighbour: f64,
        product: f64,
    }

    struct ReduceArgs {
        source: Plane,
        /// Of the source's size, or at address 0 for every pixel to count.
        coverage: Plane,
        /// One `Contrast` a block, or one `Moments` a block for each channel in turn.
        partials: u64,
        /// `HISTOGRAM_BINS` zeroed 64-bit counts a channel, where the kernel fills one.
        histogram: u64,
        skip_transparent: i32,
    }

    /// Block `i` merges the `i`th run of `count` partial results into result `i`.
    struct MergeArgs {
        partials: u64,
        result: u64,
        count: i32,
    }
}

const BY_CHANNELS: &[[usize; 1]] = &[[1], [2], [3], [4]];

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

/// The channels of a mask's input and output. With no input it draws the mask itself.
const MASK_CHANNELS: &[[usize; 2]] =
    &[[0, 1], [1, 1], [1, 2], [1, 3], [2, 1], [2, 2], [2, 3], [3, 3], [3, 4], [4, 3], [4, 4]];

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
    KernelFile::new("region/coverage", &["u16"]).unfused() => {
        COVER("cover", CoverArgs, ONE);
        SPREAD_COLUMNS("spread_columns", SpreadArgs, ONE);
        SPREAD_ROWS("spread_rows", SpreadArgs, ONE);
    }
    KernelFile::new("region/blend", ALL_SAMPLES) => {
        REGION_SPLIT("region_split", RegionArgs, ONE);
        REGION_MIX("region_mix", RegionArgs, ONE);
        REGION_MOSAIC("region_mosaic", RegionArgs, ONE);
    }
    KernelFile::new("measure/reduce", ALL_SAMPLES) => {
        REDUCE("reduce_c#", ReduceArgs, BY_CHANNELS);
        REDUCE_HISTOGRAM("reduce_histogram_c#", ReduceArgs, BY_CHANNELS);
        REDUCE_REGION("reduce_region_c#", ReduceArgs, BY_CHANNELS);
        REDUCE_MERGE("reduce_merge", MergeArgs, ONE);
        COUNT_NON_FINITE("count_non_finite", ReduceArgs, ONE);
    }
    KernelFile::new("measure/sharpness", ALL_SAMPLES) => {
        SHARPNESS("sharpness_c#", ReduceArgs, BY_CHANNELS);
        SHARPNESS_MERGE("sharpness_merge", MergeArgs, ONE);
    }
    KernelFile::new("mask", ALL_SAMPLES) => {
        MASK("mask_c#_to_c#", MaskArgs, MASK_CHANNELS);
    }
    KernelFile::new("particles", ALL_SAMPLES).unfused() => {
        PARTICLES_SEED("particles_seed", ParticleArgs, ONE);
        PARTICLES_STEP("particles_step", ParticleArgs, ONE);
        PARTICLES_SPLAT("particles_splat", ParticleArgs, ONE);
        PARTICLES_RESOLVE("particles_resolve", ParticleArgs, ONE);
    }
    KernelFile::new("voxelize", BYTES).unfused() => {
        VOXEL_COUNT_OR_LIST("voxel_bin", VoxelArgs, ONE);
        VOXEL_PLACE("voxel_place", VoxelArgs, ONE);
        VOXEL_CROSS("voxel_cross", VoxelArgs, ONE);
        VOXEL_TOUCH("voxel_touch", VoxelArgs, ONE);
        VOXEL_FILL("voxel_fill", VoxelArgs, ONE);
    }
}
