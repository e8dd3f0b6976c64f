//! The options of `reduce`.

use std::cmp::Ordering;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gpublur::Reduce;

use super::common_options::Common;
use super::region_options::RegionOptions;
use super::run_options::RunOptions;
use super::statistic::Statistic;
use super::usage::{of_option, usage};
use super::values;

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
        let statistic = name.parse()?;
        // A sum or a class may be larger than any length.
        let limit = match limit.trim().parse::<f64>() {
            Ok(number) if number.is_finite() => number,
            _ => values::number(limit)?,
        };
        Ok(Self { statistic, accepted, limit })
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
    /// Print only these: min, max, sum, mean, stddev, median, p99.5, sharpness, focus, width, height, pixels, class, area
    ///
    /// They are bare numbers, for $(...). With --csv or --json they come with each image's path.
    #[arg(long, conflicts_with = "list", value_delimiter = ',')]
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
    #[arg(long, value_name = "KEY", conflicts_with = "total")]
    pub sort: Option<Statistic>,
    /// Pool all the images, and print one result
    #[arg(long)]
    pub total: bool,
    /// Print an entry for each class or object of --mask, or else of the image itself
    #[arg(long, conflicts_with = "plot")]
    pub per_class: bool,
    /// Print the groups of pictures that are the same or nearly so, the largest first
    ///
    /// With --list, it prints all but the first of each group, which are the ones to remove.
    #[arg(long, conflicts_with_all = ["csv", "op", "sort", "total", "per_class", "histogram", "plot"])]
    pub duplicates: bool,
    /// Scale integer samples to run from 0 to 1
    #[arg(long)]
    pub normalize: bool,
    /// Add 256 counts a channel to the JSON, or bar charts to the table
    #[arg(long, conflicts_with_all = ["csv", "op", "list"])]
    pub histogram: bool,
    /// The sample values that a histogram spans
    #[arg(long, value_name = "LO,HI", value_parser = values::numbers, allow_hyphen_values = true, hide_short_help = true)]
    range: Option<[f64; 2]>,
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
    /// Returns the statistics that are printed, tested or sorted by, by name.
    fn named(&self) -> impl Iterator<Item = Statistic> {
        self.op.iter().copied().chain(self.sort).chain(self.conditions.iter().map(|test| test.statistic))
    }

    /// Returns the columns that `--op` chooses for CSV or JSON. Only its class tells one entry from the next.
    pub fn columns(&self) -> Vec<Statistic> {
        let mut columns = self.op.clone();
        if self.per_class && !columns.is_empty() && !columns.contains(&Statistic::Class) {
            columns.insert(0, Statistic::Class);
        }
        columns
    }

    /// Whether the classes are the image's own values.
    pub fn reads_own_classes(&self) -> bool {
        self.per_class && self.region.mask.is_none()
    }

    fn check(&self) -> Result<()> {
        let is_rating = |statistic| matches!(statistic, Statistic::Sharpness | Statistic::Focus);
        let problem = if self.total && self.op.iter().copied().any(is_rating) {
            "--total: sharpness and focus rate one image, and cannot be pooled"
        } else if self.total && self.op.iter().any(|statistic| matches!(statistic, Statistic::Percentile(_)))
        {
            "--total: exact percentiles cannot be pooled; --histogram can"
        } else if self.per_class && self.named().any(is_rating) {
            "--per-class: sharpness and focus rate an image, and not a class"
        } else if !self.per_class && self.named().any(|statistic| statistic == Statistic::Class) {
            "only --per-class gives an entry a class"
        } else if self.range.is_some() && !self.histogram && self.plot.is_none() {
            "--range is the span of --histogram or --plot"
        } else if self.per_class && self.region.mask.is_some() && self.region.invert {
            "--per-class cannot invert its labels; `--class 0` measures what lies outside them"
        } else {
            return Ok(());
        };
        Err(usage(problem))
    }

    pub fn operation(&self, run: &RunOptions) -> Result<Reduce> {
        self.check()?;
        let prints_all = self.op.is_empty() && !self.list && !self.total && !self.duplicates;
        let needs = |statistic| prints_all || self.named().any(|named| named == statistic);
        let mut reduce = Reduce::new()
            .skip_transparent(self.opaque)
            .histogram(self.histogram || self.plot.is_some())
            .sharpness(needs(Statistic::Sharpness))
            .focus(needs(Statistic::Focus))
            .fingerprint(self.duplicates)
            .per_class(self.per_class);
        if let Some([low, high]) = self.range {
            reduce = reduce.histogram_across(low, high).map_err(of_option("--range"))?;
        }
        for statistic in self.named() {
            if let Statistic::Percentile(percent) = statistic {
                reduce = reduce.percentile(percent)?;
            }
        }
        let mut shapes = self.region.clone();
        if let Some(labels) = shapes.mask.take_if(|_| self.per_class) {
            reduce = reduce.per_label_of_files(&labels, shapes.copies_unlabelled(), run.files.max_pixels)?;
            for class in shapes.mask_classes() {
                let not_whole =
                    |_| usage(format!("--class: a mask's class is a whole number, not '{class}'"));
                reduce = reduce.class(class.trim().parse().map_err(not_whole)?);
            }
        }
        if let Some(region) = shapes.region(run)? {
            reduce = reduce.region(region);
        }
        Ok(reduce)
    }
}
