//! What a measurement found.

use serde::{Deserialize, Serialize};

use crate::image::Depth;
use crate::name::{self, Name};

/// What a [`Reduce`](crate::Reduce) found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// Which frame of an animation or a stack this is, from 0.
    pub frame: Option<usize>,
    /// Which of the pipeline's [`Reduce`](crate::Reduce) steps found it, from 0.
    pub step: usize,
    /// The image's width in pixels.
    pub width: usize,
    /// The image's height in pixels.
    pub height: usize,
    /// The type of the samples, in whose own scale the channels are reported.
    pub depth: Depth,
    /// The number of pixels that were counted.
    pub count: u64,
    /// Fine contrast as a share of all contrast: 0 for a flat image, and lower as blur grows.
    /// `None` unless it was asked for, or if no 17×17 patch was counted.
    pub sharpness: Option<f64>,
    /// The sharpness of the sharpest part, from 0 to 1, with the image at 1024 pixels. Unlike `sharpness`,
    /// it is high for a sharp subject on a soft ground. `None` unless it was asked for and some part was counted.
    pub focus: Option<f64>,
    /// One entry a channel.
    pub channels: Vec<ChannelStatistics>,
}

/// One channel's statistics, over its finite samples. Each is `None` if there were none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChannelStatistics {
    /// `r`, `g`, `b`, `y` or `a`. A map's further bands go by their numbers from 1, as in `band4`.
    #[serde(deserialize_with = "name::deserialize")]
    pub name: Name,
    /// The smallest sample.
    pub min: Option<f64>,
    /// The largest sample.
    pub max: Option<f64>,
    /// The sum of the samples.
    pub sum: Option<f64>,
    /// For integer samples, the sum with no rounding at any size.
    pub exact_sum: Option<u128>,
    /// The mean.
    pub mean: Option<f64>,
    /// The population's standard deviation.
    pub stddev: Option<f64>,
    /// How many samples were NaN or infinite.
    pub non_finite: u64,
    /// If asked for, 256 counts over the integers' range, or over 0 to 1 with the rest in the end bins.
    pub histogram: Option<Vec<u64>>,
}
