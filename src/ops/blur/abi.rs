//! What Rust shares with `kernels/blur/`.

use crate::device::abi::{Coding, Plane};
use crate::device::declare::{BY_CHANNELS, kernels, shared_structs};

/// The rows for which a thread gathers, and those that one tap has weights for.
pub const GATHER_RUN: usize = 8;
pub const GATHER_TAP_ROWS: usize = 3;
/// The columns and the rows that a warp makes on the tensor cores.
pub const PATTERN_WIDTH: usize = 128;
pub const PATTERN_RUN: usize = 8;
/// It reads up to so many rows beyond those that it needs.
pub const PATTERN_MOST_AHEAD: usize = 8;
/// A Gaussian of σ 1 or less is summed directly, out to this many pixels.
pub const FINE_BLUR_REACH: usize = 3;

/// Frames that a thread sums at once along z, and inputs that it loads at once.
pub const VOLUME_RUN: usize = 8;
pub const VOLUME_IN_FLIGHT: usize = 4;

/// The guided filter's terms. Each reads the values, and then the planes that it names.
pub const GUIDED_CENTRED: usize = 0;
pub const GUIDED_SQUARE: usize = 1;
/// These two read the means of those.
pub const GUIDED_GAIN: usize = 2;
pub const GUIDED_OFFSET: usize = 3;
/// It reads the means of the gains, of the offsets and of the centred values.
pub const GUIDED_RESULT: usize = 4;

shared_structs! {
    struct Guiding {
        term: i32,
        centre: f32,
        epsilon: f32,
    }

    struct GuidedArgs {
        sources: [Plane; 4],
        target: Plane,
        guiding: Guiding,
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

    /// The rows of a pattern that have weights for one slab of 16 inputs.
    struct PatternSlab {
        first_row: i32,
        rows: i32,
    }

    struct PatternArgs {
        source: Plane,
        /// The band of rows that is made, and the f16 samples that it is made from, which go `reach` beyond it.
        target: Plane,
        extended: Plane,
        /// They are f16, and `scale` makes them sum to 1.
        weights: Plane,
        slabs: u64,
        highlights: Highlights,
        coding: Coding,
        scale: f32,
        slab_count: i32,
        top: i32,
        reach: i32,
        edge: i32,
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

kernels! {
    "blur/guided" => {
        GUIDED("guided", GuidedArgs, &[[]]);
    }
    "blur/volume" => {
        VOLUME_BLEND("volume_blend_c#", VolumeArgs, BY_CHANNELS);
        VOLUME_EXTEND("volume_extend_c#", VolumeArgs, BY_CHANNELS);
        VOLUME_CUT("volume_cut_c#", VolumeArgs, BY_CHANNELS);
    }
    "blur/gather" => {
        GATHER_EXTEND("gather_extend_c#", GatherArgs, BY_CHANNELS);
        GATHER_TAPS("gather_taps_c#", GatherArgs, BY_CHANNELS);
        GATHER_DISCS("gather_discs_c#", GatherArgs, BY_CHANNELS);
    }
    "blur/pattern_mma" => {
        PATTERN_EXTEND("pattern_extend_c#", PatternArgs, BY_CHANNELS);
        PATTERN_SUM("pattern_sum_c#", PatternArgs, BY_CHANNELS);
    }
    "blur/ladder" => {
        LADDER_FINEST("ladder_finest_c#", LadderArgs, BY_CHANNELS);
        LADDER_MIX("ladder_mix_c#", LadderArgs, BY_CHANNELS);
    }
}
