//! The constants, argument structs and kernels of the operations, but for the filters.

use super::declare::*;

shared_constants! {
    BLOCK_THREADS = 256;
    /// Rows on the card start at multiples of this many bytes, so a 16-byte access never leaves one.
    ROW_ALIGNMENT = 16;

    EDGE_CLAMP = 0;
    EDGE_MIRROR = 1;
    EDGE_WRAP = 2;
    EDGE_ZERO = 3;

    /// Pixels a thread of the mask kernel takes from each of its rows.
    MASK_RUN = 4;
    MASK_ROWS = 4;

    OUTLINE_BOX = 0;
    OUTLINE_ELLIPSE = 1;
    OUTLINE_POLYGON = 2;
    /// The points at which a thin padded shape is tried within a pixel. Two Fibonacci numbers spread them evenly.
    RIM_SAMPLES = 377;
    RIM_SAMPLE_STRIDE = 233;
    /// The least 16-bit coverage at which a pixel is measured.
    HALF_COVERED = 1 << 15;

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

pub(super) const BY_CHANNELS: &[[usize; 1]] = &[[1], [2], [3], [4]];

/// The channels of a mask's input and output. With no input it draws the mask itself.
const MASK_CHANNELS: &[[usize; 2]] =
    &[[0, 1], [1, 1], [1, 2], [1, 3], [2, 1], [2, 2], [2, 3], [3, 3], [3, 4], [4, 3], [4, 4]];

kernels! {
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
