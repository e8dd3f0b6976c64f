//! What Rust shares with `kernels/channel/`.

use crate::device::abi::{Plane, TypedPlane};
use crate::device::declare::{ONE, kernels, shared_structs};

/// In place of a channel's index, it stands for the luma of the colours.
pub const LUMA: usize = 4;

/// How a value picks its bin.
pub const BIN_WHOLE: usize = 0;
pub const BIN_SPAN: usize = 1;
pub const BIN_HIGH_BITS: usize = 2;
pub const BIN_LOW_BITS: usize = 3;

/// The width and height of the tile of `kernels/channel/pairs.cuh`.
pub const PAIR_TILE: usize = 64;

shared_structs! {
    /// Two images of integers that have one shape. A block makes a tile of one channel.
    struct PairArgs {
        source: Plane,
        target: Plane,
        channels: i32,
        edge: i32,
    }

    /// Which of an image's samples are read.
    struct Selection {
        channel: i32,
        /// It is NaN if there is none.
        no_data: f32,
        /// Whether a pixel whose alpha is 0 is left out.
        skips_hidden: i32,
    }

    /// The values are larger than the image by the margin on every side.
    struct OpenArgs {
        image: TypedPlane,
        /// Of the image's size, or at address 0 for every pixel to count.
        coverage: Plane,
        values: Plane,
        selection: Selection,
        margin: i32,
        edge: i32,
    }

    struct CloseArgs {
        source: TypedPlane,
        values: Plane,
        target: TypedPlane,
        selection: Selection,
    }

    struct Binning {
        rule: i32,
        bins: u32,
        /// For `BIN_LOW_BITS`, the high half of the keys that count.
        high_bits: u32,
        /// For `BIN_SPAN`, where the first bin starts and the last one ends.
        span: [f64; 2],
    }

    struct CountArgs {
        values: Plane,
        /// A zeroed 64-bit count for each bin.
        counts: u64,
        binning: Binning,
    }
}

kernels! {
    "channel/channel" => {
        CHANNEL_OPEN("channel_open", OpenArgs, ONE);
        CHANNEL_CLOSE("channel_close", CloseArgs, ONE);
        CHANNEL_COUNT("channel_count", CountArgs, ONE);
    }
}
