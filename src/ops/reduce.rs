//! Measuring an image.

use std::sync::Mutex;

use super::operation::{Effect, Operation};
use crate::abi::operations::{Contrast, HISTOGRAM_BINS, Moments};
use crate::error::Result;
use crate::image::{Depth, Shape};
use crate::region::parameters::Region;
use crate::region::patch::Grouping;
use crate::region::placement::Placement;

/// A measurement of the image, which it leaves as it is. It always finds each channel's minimum,
/// maximum, sum, mean and deviation; the rest costs time and has to be asked for.
///
/// ```
/// use gpublur::{Channels, Device, Engine, Image, Reduce, Samples};
///
/// let image = Image::new(4, 1, Channels::Grey, Samples::U8(vec![10, 10, 30, 50]))?;
/// let found = Engine::new(Device::Auto).reduce(&image, &Reduce::new().histogram(true))?;
/// let grey = &found.channels[0];
/// assert_eq!((grey.min, grey.mean, grey.max), (Some(10.0), Some(25.0), Some(50.0)));
/// assert_eq!(grey.histogram.as_ref().unwrap()[10], 2);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reduce {
    pub(crate) histogram: bool,
    pub(crate) sharpness: bool,
    pub(crate) focus: bool,
    pub(crate) skip_transparent: bool,
    pub(crate) region: Option<Region>,
    /// The index among the pipeline's `Reduce` steps.
    pub(crate) number: usize,
}

impl Reduce {
    /// The basic statistics, over every pixel.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also counts each channel into 256 bins.
    #[must_use]
    pub fn histogram(self, histogram: bool) -> Self {
        Self { histogram, ..self }
    }

    /// Also rates how sharp the image is.
    #[must_use]
    pub fn sharpness(self, sharpness: bool) -> Self {
        Self { sharpness, ..self }
    }

    /// Also rates how sharp the image's sharpest part is.
    #[must_use]
    pub fn focus(self, focus: bool) -> Self {
        Self { focus, ..self }
    }

    /// Skips pixels whose alpha is 0.
    #[must_use]
    pub fn skip_transparent(self, skip_transparent: bool) -> Self {
        Self { skip_transparent, ..self }
    }

    /// Counts only the pixels that the region covers at least half of.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }
}

impl Operation for Reduce {
    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let patches =
            self.region.as_ref().map(|region| region.patches(input, false, Grouping::All)).transpose()?;
        Ok(Effect::none(input, frames).with_patches(patches.unwrap_or_default(), 0))
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().collect()
    }

    fn takes_planes(&self) -> bool {
        true
    }
}

/// What a [`Reduce`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// Which frame of an animation or a stack this is, from 0.
    pub frame: Option<usize>,
    /// Which of the pipeline's [`Reduce`] steps found it, from 0.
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
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChannelStatistics {
    /// `r`, `g`, `b`, `y` or `a`. A map's further bands go by their numbers from 1, as in `band4`.
    pub name: &'static str,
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

/// What a device hands back from its pass over the samples.
#[derive(Clone, Debug)]
pub(crate) struct Sums {
    pub channels: Vec<Moments>,
    /// `HISTOGRAM_BINS` counts a channel, or none.
    pub histogram: Vec<u64>,
}

pub(crate) const NO_MOMENTS: Moments = Moments {
    pixels: 0,
    non_finite: 0,
    sum: 0,
    squares_low: 0,
    squares_high: 0,
    real_sum: 0.0,
    real_squares: 0.0,
    min: f32::INFINITY,
    max: f32::NEG_INFINITY,
};

impl Sums {
    pub fn of_nothing(shape: Shape, reduce: &Reduce) -> Self {
        let channels = shape.channels.count();
        let bins = if reduce.histogram { channels * HISTOGRAM_BINS } else { 0 };
        Self { channels: vec![NO_MOMENTS; channels], histogram: vec![0; bins] }
    }
}

impl Statistics {
    pub(crate) fn new(reduce: &Reduce, shape: Shape, sums: &Sums, contrast: Option<Contrast>) -> Self {
        let mut histograms = sums.histogram.chunks(HISTOGRAM_BINS);
        let channels = shape.channels.names().iter().zip(&sums.channels).map(|(name, moments)| {
            ChannelStatistics::new(name, moments, shape.depth, histograms.next().map(<[u64]>::to_vec))
        });
        Self {
            frame: None,
            step: reduce.number,
            width: shape.width,
            height: shape.height,
            depth: shape.depth,
            count: sums.channels[0].pixels,
            sharpness: contrast.filter(|contrast| contrast.count > 0.0).map(sharpness),
            focus: None,
            channels: channels.collect(),
        }
    }
}

/// Returns the name of the band with this number, which counts from 1.
fn band_name(number: usize) -> &'static str {
    // A channel's name lives for good, so each is made once. A TIFF has 65,535 bands at most.
    static NAMES: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());
    let mut names = NAMES.lock().unwrap();
    let known = names.len();
    names.extend((known..=number).map(|number| &*format!("band{number}").leak()));
    names[number]
}

#[cfg(target_os = "linux")]
pub(crate) fn channel_named(name: &str) -> Option<&'static str> {
    let band = name.strip_prefix("band").and_then(|number| number.parse::<u16>().ok());
    ["r", "g", "b", "y", "a"]
        .into_iter()
        .find(|own| *own == name)
        .or(band.map(|number| band_name(number.into())))
}

impl Statistics {
    /// Appends the one channel of a further band's statistics.
    pub(crate) fn add_band(&mut self, mut band: Self) {
        let name = band_name(self.channels.len() + 1);
        self.channels.push(ChannelStatistics { name, ..band.channels.remove(0) });
    }

    /// Returns these statistics of floats as those of the samples of `depth`, which were `factor` times as large.
    pub(crate) fn of_samples(mut self, depth: Depth, factor: f64) -> Self {
        for channel in &mut self.channels {
            let ChannelStatistics { min, max, sum, mean, stddev, .. } = channel;
            [min, max, sum, mean, stddev].into_iter().flatten().for_each(|value| *value *= factor);
            channel.exact_sum = channel.sum.filter(|_| !depth.is_float()).map(|sum| sum.round() as u128);
        }
        Self { depth, ..self }
    }
}

impl ChannelStatistics {
    fn new(name: &'static str, moments: &Moments, depth: Depth, histogram: Option<Vec<u64>>) -> Self {
        let count = moments.pixels - moments.non_finite;
        let n = count as f64;
        let (sum, variance) = if depth.is_float() {
            (moments.real_sum, moments.real_squares / n - (moments.real_sum / n).powi(2))
        } else {
            // In integers, so that nothing cancels; 128 bits hold this for up to 2⁴⁸ pixels.
            let squares = u128::from(moments.squares_low) + (u128::from(moments.squares_high) << 32);
            let spread = u128::from(count) * squares - u128::from(moments.sum).pow(2);
            (moments.sum as f64, spread as f64 / (n * n))
        };
        let flat = moments.min == moments.max;
        let counted = |value: f64| (count > 0).then_some(value);
        Self {
            name,
            min: counted(moments.min.into()),
            max: counted(moments.max.into()),
            sum: counted(sum),
            exact_sum: (count > 0 && !depth.is_float()).then_some(moments.sum.into()),
            mean: counted(if flat { moments.min.into() } else { sum / n }),
            stddev: counted(if flat { 0.0 } else { variance.max(0.0).sqrt() }),
            non_finite: moments.non_finite,
            histogram,
        }
    }
}

/// A ratio of contrasts, so exposure cancels. The covariance keeps it falling under heavy blur,
/// where rounding to whole levels is all the fine and much of the coarse contrast that is left.
fn sharpness(sums: Contrast) -> f64 {
    let covariance = sums.product - sums.luma * sums.neighbour / sums.count;
    let whole = sums.coarse.max(0.0) + covariance.max(0.0);
    let ratio = if sums.fine > 0.0 { (sums.fine / whole).sqrt().min(1.0) } else { 0.0 };
    // The devices sum in different orders; this many digits they share.
    (ratio * 1e4).round() / 1e4
}
