//! What Rust shares with `kernels/reduce/`.

use crate::device::abi::Plane;
use crate::device::declare::{BY_CHANNELS, ONE, kernels, shared_structs};

pub const HISTOGRAM_BINS: usize = 256;
/// Keeps a thread's 32-bit sums from overflowing.
pub const REDUCE_MAX_PIXELS_A_THREAD: usize = 1 << 15;
/// The distances in pixels at which sharpness measures fine and coarse contrast.
pub const SHARPNESS_STEP: usize = 2;
pub const SHARPNESS_SPAN: usize = 16;
pub const SHARPNESS_TILE: usize = 64;

shared_structs! {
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

kernels! {
    "reduce/sums" => {
        REDUCE("reduce_c#", ReduceArgs, BY_CHANNELS);
        REDUCE_HISTOGRAM("reduce_histogram_c#", ReduceArgs, BY_CHANNELS);
        REDUCE_REGION("reduce_region_c#", ReduceArgs, BY_CHANNELS);
        REDUCE_MERGE("reduce_merge", MergeArgs, ONE);
    }
    "reduce/sharpness" => {
        SHARPNESS("sharpness_c#", ReduceArgs, BY_CHANNELS);
        SHARPNESS_MERGE("sharpness_merge", MergeArgs, ONE);
    }
}
