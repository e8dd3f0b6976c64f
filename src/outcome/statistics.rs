//! What a measurement found.

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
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
    /// The file's own type, such as `i16`, if it has signed or wide integers. Their depth is f32.
    #[serde(deserialize_with = "name::deserialize_option")]
    pub integers: Option<Name>,
    /// The number of pixels that were counted, which leaves out no-data.
    pub count: u64,
    /// Fine contrast as a share of all contrast: 0 for a flat image, and lower as blur grows.
    /// `None` unless it was asked for, or if no 17×17 patch was counted.
    pub sharpness: Option<f64>,
    /// The sharpness of the sharpest part, from 0 to 1, with the image at 1024 pixels. Unlike `sharpness`,
    /// it is high for a sharp subject on a soft ground. `None` unless it was asked for and some part was counted.
    pub focus: Option<f64>,
    /// The perceptual hash, by which duplicates are found. `None` unless it was asked for, or if the picture is blank.
    pub fingerprint: Option<Fingerprint>,
    /// One entry a channel.
    pub channels: Vec<ChannelStatistics>,
    /// The class that was measured, if each has an entry of its own.
    pub class: Option<Class>,
}

/// A class of a segmentation, or one numbered object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Class {
    /// Its value among the labels.
    pub value: i64,
    /// The number of its pixels.
    pub area: u64,
    /// The mean of their column numbers and of their row numbers, from 0.
    pub center: [f64; 2],
    /// The left, top, width and height of the smallest box that holds them.
    pub bounds: [usize; 4],
}

/// One percentile of a channel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Percentile {
    /// Which it is, from 0 to 100.
    pub percent: f64,
    /// It is `None` if no sample was counted.
    pub value: Option<f64>,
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
    /// If asked for, 256 counts over `histogram_range`, the integers' range or 0 to 1. The end bins take the rest.
    pub histogram: Option<Vec<u64>>,
    /// The values that the histogram spans, if those were given or are a map's least and largest.
    pub histogram_range: Option<[f64; 2]>,
    /// Those that were asked for, in that order.
    pub percentiles: Vec<Percentile>,
}

impl Statistics {
    /// Takes in the pixels of another image, or of another part of this one, that has the same channels.
    pub fn pool(&mut self, other: Self) {
        for (own, channel) in self.channels.iter_mut().zip(other.channels) {
            merge(own, channel, [self.count, other.count]);
        }
        self.count += other.count;
        if let Some((own, other)) = self.class.as_mut().zip(other.class) {
            own.pool(other);
        }
    }
}

impl Class {
    fn pool(&mut self, other: Self) {
        let share = other.area as f64 / (self.area + other.area) as f64;
        self.area += other.area;
        for axis in 0..2 {
            self.center[axis] += share * (other.center[axis] - self.center[axis]);
            let end = |class: &Self| class.bounds[axis] + class.bounds[axis + 2];
            let end = end(self).max(end(&other));
            self.bounds[axis] = self.bounds[axis].min(other.bounds[axis]);
            self.bounds[axis + 2] = end - self.bounds[axis];
        }
    }
}

/// Combines two values if both exist, and otherwise returns the one that does.
fn combined<T>(own: Option<T>, other: Option<T>, combine: impl FnOnce(T, T) -> T) -> Option<T> {
    match (own, other) {
        (Some(own), Some(other)) => Some(combine(own, other)),
        (own, other) => own.or(other),
    }
}

/// Joins the deviations by Chan's formula, which takes no difference of large sums.
fn merge(own: &mut ChannelStatistics, other: ChannelStatistics, counts: [u64; 2]) {
    let own_count = (counts[0] - own.non_finite) as f64;
    let other_count = (counts[1] - other.non_finite) as f64;
    let count = own_count + other_count;
    let squares = |channel: &ChannelStatistics, count: f64| channel.stddev.unwrap_or(0.0).powi(2) * count;
    let apart = own.mean.zip(other.mean).map_or(0.0, |(own, other)| own - other);
    let spread = squares(own, own_count)
        + squares(&other, other_count)
        + apart * apart * own_count * other_count / count;
    own.min = combined(own.min, other.min, f64::min);
    own.max = combined(own.max, other.max, f64::max);
    own.exact_sum = combined(own.exact_sum, other.exact_sum, |own, other| own + other);
    own.sum = match own.exact_sum {
        Some(exact) => Some(exact as f64),
        None => combined(own.sum, other.sum, |own, other| own + other),
    };
    own.mean = own.sum.map(|sum| sum / count);
    own.stddev = own.sum.map(|_| (spread / count).sqrt());
    own.non_finite += other.non_finite;
    for (own, other) in own.histogram.iter_mut().flatten().zip(other.histogram.into_iter().flatten()) {
        *own += other;
    }
}
