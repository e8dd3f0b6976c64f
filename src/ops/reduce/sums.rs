//! The sums that a device makes, and the statistics that follow from them.

use super::abi::{Contrast, HISTOGRAM_BINS, Moments};
use super::parameters::Reduce;
use crate::image::{Depth, Shape};
use crate::name;
use crate::outcome::statistics::{ChannelStatistics, Statistics};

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
    pub(crate) fn new(reduce: &Reduce, shape: Shape, sums: &Sums) -> Self {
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
            integers: None,
            count: sums.channels[0].pixels,
            sharpness: None,
            focus: None,
            fingerprint: None,
            class: None,
            channels: channels.collect(),
        }
    }

    /// Appends the one channel of a further band's statistics.
    pub(crate) fn add_band(&mut self, mut band: Self) {
        let name = name::intern(&format!("band{}", self.channels.len() + 1));
        self.channels.push(ChannelStatistics { name, ..band.channels.remove(0) });
    }

    /// Returns these statistics of floats as those of the samples of `depth`, which were `factor` times as large.
    pub(crate) fn of_samples(mut self, depth: Depth, factor: f64) -> Self {
        for channel in &mut self.channels {
            let ChannelStatistics { min, max, sum, mean, stddev, .. } = channel;
            for value in [min, max, sum, mean, stddev].into_iter().flatten() {
                *value *= factor;
            }
            channel.exact_sum =
                if depth.is_float() { None } else { channel.sum.map(|sum| sum.round() as u128) };
        }
        Self { depth, ..self }
    }

    /// Takes the pixels in which every colour and band may be no-data out of the count.
    pub(crate) fn leave_out_no_data(&mut self) {
        let colours = self.channels.iter().filter(|channel| channel.name != "a");
        let holes = colours.map(|channel| channel.non_finite).min().unwrap_or(0);
        self.count -= holes;
        for channel in &mut self.channels {
            channel.non_finite = channel.non_finite.saturating_sub(holes);
        }
    }
}

impl ChannelStatistics {
    /// Replaces these statistics by those of the integers in `distinct`, which the samples are indices into.
    pub(crate) fn take_values(&mut self, samples: &[f32], distinct: &[i128]) {
        let values =
            || samples.iter().filter(|sample| !sample.is_nan()).map(|&sample| distinct[sample as usize]);
        let Some(least) = values().min() else { return };
        let count = values().count() as f64;
        let sum = values().sum::<i128>() as f64;
        let above_least = values().map(|value| value - least).sum::<i128>() as f64 / count;
        let squares: f64 = values().map(|value| ((value - least) as f64 - above_least).powi(2)).sum();
        self.min = Some(least as f64);
        self.max = values().max().map(|value| value as f64);
        self.sum = Some(sum);
        self.mean = Some(sum / count);
        self.stddev = Some((squares / count).sqrt());
    }

    fn new(name: &'static str, moments: &Moments, depth: Depth, histogram: Option<Vec<u64>>) -> Self {
        let count = moments.pixels - moments.non_finite;
        let n = count as f64;
        let (sum, variance) = if depth.is_float() {
            (moments.real_sum, moments.real_squares / n - (moments.real_sum / n).powi(2))
        } else {
            // The spread is found in integers, so that nothing cancels. 128 bits hold it for up to 2⁴⁸ pixels.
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
            histogram_range: None,
            percentiles: Vec::new(),
        }
    }
}

/// Returns a ratio of contrasts, in which exposure cancels. The covariance keeps it falling under heavy blur,
/// where rounding to whole levels is all the fine and much of the coarse contrast that is left.
pub fn sharpness(sums: Contrast) -> f64 {
    let covariance = sums.product - sums.luma * sums.neighbour / sums.count;
    let whole = sums.coarse.max(0.0) + covariance.max(0.0);
    let ratio = if sums.fine > 0.0 { (sums.fine / whole).sqrt().min(1.0) } else { 0.0 };
    // The devices sum in different orders, but they agree to four decimals.
    (ratio * 1e4).round() / 1e4
}

impl Contrast {
    pub fn add(self, other: Self) -> Self {
        Self {
            fine: self.fine + other.fine,
            coarse: self.coarse + other.coarse,
            count: self.count + other.count,
            luma: self.luma + other.luma,
            neighbour: self.neighbour + other.neighbour,
            product: self.product + other.product,
        }
    }
}
