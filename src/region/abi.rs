//! What Rust shares with `kernels/region/`.

use crate::device::abi::{Coding, Plane, TypedPlane};
use crate::device::declare::{ONE, kernels, shared_structs};

pub const OUTLINE_BOX: usize = 0;
pub const OUTLINE_ELLIPSE: usize = 1;
pub const OUTLINE_POLYGON: usize = 2;
/// The points at which a thin padded shape is tried within a pixel. Two Fibonacci numbers spread them evenly.
pub const RIM_SAMPLES: usize = 377;
pub const RIM_SAMPLE_STRIDE: usize = 233;
/// The least 16-bit coverage at which a pixel is measured.
pub const HALF_COVERED: usize = 1 << 15;

shared_structs! {
    /// The three planes are windows of one size.
    struct LimitArgs {
        image: TypedPlane,
        changed: TypedPlane,
        coverage: Plane,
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
        /// The first outline, which saves a lone one its copy to the GPU, and the others.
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
}

kernels! {
    "region/limit" => {
        REGION_LIMIT("region_limit", LimitArgs, ONE);
    }
    "region/coverage" => {
        COVER("cover", CoverArgs, ONE);
        SPREAD_COLUMNS("spread_columns", SpreadArgs, ONE);
        SPREAD_ROWS("spread_rows", SpreadArgs, ONE);
    }
    "region/blend" => {
        REGION_SPLIT("region_split", RegionArgs, ONE);
        REGION_MIX("region_mix", RegionArgs, ONE);
        REGION_MOSAIC("region_mosaic", RegionArgs, ONE);
    }
}
