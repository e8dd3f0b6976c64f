//! The numbers that `reduce` prints for one image, or for many pooled.

use gpublur::{ChannelStatistics, Depth, Statistics};
use serde_json::{Value, json};

use crate::arguments::statistic::Statistic;

pub struct Figures {
    pub statistics: Statistics,
    /// The size and the depth are `None` if pooled images differ in them.
    pub size: Option<[usize; 2]>,
    pub depth: Option<Depth>,
    /// The number of images, if they are pooled.
    pub images: Option<u64>,
    /// The value of white.
    pub full_scale: f64,
}

impl Figures {
    pub fn new(mut statistics: Statistics, normalize: bool) -> Self {
        let mut full_scale = match statistics.depth {
            Depth::U8 => 255.0,
            Depth::U16 => 65535.0,
            _ => 1.0,
        };
        if normalize {
            for ChannelStatistics { min, max, sum, mean, stddev, exact_sum, percentiles, .. } in
                &mut statistics.channels
            {
                for value in [min, max, sum, mean, stddev].into_iter().flatten() {
                    *value /= full_scale;
                }
                for value in percentiles.iter_mut().filter_map(|percentile| percentile.value.as_mut()) {
                    *value /= full_scale;
                }
                *exact_sum = None;
            }
            full_scale = 1.0;
        }
        Self {
            size: Some([statistics.width, statistics.height]),
            depth: Some(statistics.depth),
            images: None,
            full_scale,
            statistics,
        }
    }

    /// Returns the pixels of its class, or with none those that were counted.
    pub fn area(&self) -> u64 {
        self.statistics.class.map_or(self.statistics.count, |class| class.area)
    }

    /// Integers stay integers, and a float sample gets the digits that it has.
    pub fn number(&self, channel: &ChannelStatistics, statistic: Statistic) -> Value {
        let sample = |value: f64| {
            if channel.exact_sum.is_some() {
                json!(value as u64)
            } else if self.statistics.integers.is_some() && value.abs() < i64::MAX as f64 {
                json!(value as i64)
            } else if f64::from(value as f32) == value {
                json!((value as f32).to_string().parse().unwrap_or(value))
            } else {
                json!(value)
            }
        };
        match statistic {
            Statistic::Min => json!(channel.min.map(sample)),
            Statistic::Max => json!(channel.max.map(sample)),
            Statistic::Sum if self.statistics.integers.is_some() => json!(channel.sum.map(sample)),
            Statistic::Sum => channel
                .exact_sum
                .and_then(|sum| u64::try_from(sum).ok())
                .map_or(json!(channel.sum), |sum| json!(sum)),
            Statistic::Mean => json!(channel.mean),
            Statistic::Stddev => json!(channel.stddev),
            Statistic::Percentile(percent) => {
                json!(channel.percentiles.iter().find(|own| own.percent == percent).and_then(|own| own.value))
            }
            Statistic::Class => json!(self.statistics.class.map(|class| class.value)),
            Statistic::Area => json!(self.area()),
            Statistic::Width => json!(self.size.map(|[width, _]| width)),
            Statistic::Height => json!(self.size.map(|[_, height]| height)),
            Statistic::Pixels => json!(self.size.map(|[width, height]| width * height)),
            Statistic::Sharpness => json!(self.statistics.sharpness),
            Statistic::Focus => json!(self.statistics.focus),
        }
    }

    /// Returns the statistic's mean over the colour channels.
    pub fn average(&self, statistic: Statistic) -> Option<f64> {
        let count = if statistic.is_of_image() { 1 } else { usize::MAX };
        let colours = self.statistics.channels.iter().filter(|channel| channel.name != "a").take(count);
        let values: Vec<f64> =
            colours.filter_map(|channel| self.number(channel, statistic).as_f64()).collect();
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    }
}
