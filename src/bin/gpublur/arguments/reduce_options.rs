//! The options of `reduce`.

use std::cmp::Ordering;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gpublur::Reduce;

use super::common_options::Common;
use super::region_options::RegionOptions;
use super::usage::usage;
use super::values;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Statistic {
    Min,
    Max,
    Sum,
    Mean,
    Stddev,
    Sharpness,
    Focus,
}

impl Statistic {
    /// Whether it has one value for the image, and not one for each channel.
    pub fn is_of_image(self) -> bool {
        matches!(self, Self::Sharpness | Self::Focus)
    }
}

/// A comparison such as `mean<40`.
#[derive(Clone)]
pub struct Condition {
    pub statistic: Statistic,
    accepted: &'static [Ordering],
    limit: f64,
}

impl Condition {
    fn parse(text: &str) -> Result<Self, String> {
        use Ordering::{Equal, Greater, Less};
        const SIGNS: [(&str, &[Ordering]); 7] = [
            ("<=", &[Less, Equal]),
            (">=", &[Greater, Equal]),
            ("!=", &[Less, Greater]),
            ("==", &[Equal]),
            ("<", &[Less]),
            (">", &[Greater]),
            ("=", &[Equal]),
        ];
        let split = |(sign, accepted): (&str, _)| Some((text.split_once(sign)?, accepted));
        let Some(((name, limit), accepted)) = SIGNS.into_iter().find_map(split) else {
            return Err("expected a comparison in quotes, as in 'mean<40'".into());
        };
        let names = || Statistic::value_variants().iter().map(values::name).collect::<Vec<_>>().join(", ");
        let statistic = Statistic::from_str(name.trim(), true)
            .map_err(|_| format!("'{}' is not one of {}", name.trim(), names()))?;
        Ok(Self { statistic, accepted, limit: values::number(limit)? })
    }

    pub fn holds_for(&self, value: f64) -> bool {
        value.partial_cmp(&self.limit).is_some_and(|order| self.accepted.contains(&order))
    }
}

#[derive(Args)]
pub struct ReduceOptions {
    /// Print a JSON line for each image
    #[arg(long, group = "style")]
    pub json: bool,
    /// Print CSV with a header, a row for each channel
    #[arg(long, group = "style")]
    pub csv: bool,
    /// Print only this, for $(...)
    #[arg(long, group = "style", value_delimiter = ',', ignore_case = true)]
    pub op: Vec<Statistic>,
    /// Print only the paths; with -0, for `xargs -0`
    #[arg(long, group = "style", conflicts_with = "total")]
    pub list: bool,
    /// Keep only the images that pass a test, such as 'mean<40'
    ///
    /// The test can use any name of --op, averaged over the colour channels, with <, <=, =, !=, >= or >. If
    /// the option is repeated, every test must pass.
    #[arg(long = "where", value_name = "TEST", value_parser = Condition::parse)]
    pub conditions: Vec<Condition>,
    /// Order the images by any name of --op, the lowest first
    #[arg(
        long,
        value_name = "KEY",
        ignore_case = true,
        hide_possible_values = true,
        conflicts_with = "total"
    )]
    pub sort: Option<Statistic>,
    /// Pool all the images, and print one result
    #[arg(long)]
    pub total: bool,
    /// Scale integer samples to run from 0 to 1
    #[arg(long)]
    pub normalize: bool,
    /// Add 256 counts a channel to the JSON, or bar charts to the table
    #[arg(long, conflicts_with_all = ["csv", "op", "list"])]
    pub histogram: bool,
    /// Draw the histogram of one image, or of --total, into this file
    #[arg(long, value_name = "FILE.png", hide_short_help = true)]
    pub plot: Option<PathBuf>,
    /// Skip pixels whose alpha is 0
    #[arg(long, hide_short_help = true)]
    opaque: bool,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl ReduceOptions {
    pub fn operation(&self, max_pixels: u64) -> Result<Reduce> {
        if self.total && self.op.iter().any(|statistic| statistic.is_of_image()) {
            return Err(usage("--total: sharpness and focus rate one image, and cannot be pooled"));
        }
        let prints_all = self.op.is_empty() && !self.list && !self.total;
        let needs = |statistic| {
            prints_all
                || self.op.contains(&statistic)
                || self.sort == Some(statistic)
                || self.conditions.iter().any(|condition| condition.statistic == statistic)
        };
        let mut reduce = Reduce::new()
            .skip_transparent(self.opaque)
            .histogram(self.histogram || self.plot.is_some())
            .sharpness(needs(Statistic::Sharpness))
            .focus(needs(Statistic::Focus));
        if let Some(region) = self.region.region(max_pixels)? {
            reduce = reduce.region(region);
        }
        Ok(reduce)
    }
}
