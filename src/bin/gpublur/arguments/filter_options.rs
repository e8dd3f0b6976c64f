//! The options of `median`, `morph` and `threshold`.

use anyhow::Result;
use clap::Args;
use gpublur::{Length, Median, Morph, Threshold};

use super::common_options::Common;
use super::region_options::RegionOptions;
use super::run_options::RunOptions;
use super::usage::{of_option, usage};
use super::values::{self, CombineName, EdgeName, MorphOpName, MorphShapeName};

fn whole_radius(text: &str) -> Result<usize, String> {
    text.trim().parse().map_err(|_| "it must be a whole number of pixels, from 0 up".into())
}

/// What `median` and `morph` share.
#[derive(Args)]
struct WindowOptions {
    /// Subtract the result from the input, or divide the input by it
    #[arg(long, value_name = "HOW", ignore_case = true)]
    combine: Option<CombineName>,
    /// What lies beyond the border
    #[arg(long, default_value = "clamp", ignore_case = true, hide_short_help = true)]
    edge: EdgeName,
    #[arg(long, hide = true, value_parser = values::number)]
    radius_z: Option<f64>,
    #[command(flatten)]
    region: RegionOptions,
}

impl WindowOptions {
    fn check(&self, command: &str) -> Result<()> {
        if self.radius_z.is_some_and(|radius| radius != 0.0) {
            return Err(usage(format!(
                "--radius-z: {command} works on each frame by itself; only blur works across them"
            )));
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct MedianOptions {
    /// The window is a square of 2R+1 pixels a side; R is 250 at most
    #[arg(short, long, value_name = "R", value_parser = whole_radius, allow_hyphen_values = true)]
    radius: usize,
    /// Pick another rank: 0 is the least, and 100 the greatest
    #[arg(long, value_name = "P", default_value = "50", value_parser = values::number, allow_hyphen_values = true)]
    percentile: f64,
    #[command(flatten)]
    window: WindowOptions,
    #[command(flatten)]
    pub common: Common,
}

impl MedianOptions {
    pub fn operation(&self, run: &RunOptions) -> Result<Median> {
        self.window.check("median")?;
        let mut median =
            Median::new(self.radius).map_err(of_option("--radius"))?.edge(self.window.edge.into());
        median = median.percentile(self.percentile).map_err(of_option("--percentile"))?;
        if let Some(combine) = self.window.combine {
            median = median.combine(combine.into());
        }
        if let Some(region) = self.window.region.region(run)? {
            median = median.region(region);
        }
        Ok(median)
    }
}

#[derive(Args)]
pub struct MorphOptions {
    /// The operation
    #[arg(long, ignore_case = true)]
    op: MorphOpName,
    /// The shape's radius in pixels, 1000 at most
    #[arg(short, long, value_name = "R", value_parser = whole_radius, allow_hyphen_values = true)]
    radius: usize,
    /// The neighbourhood's shape
    #[arg(long, default_value = "disc", ignore_case = true)]
    shape: MorphShapeName,
    #[command(flatten)]
    window: WindowOptions,
    #[command(flatten)]
    pub common: Common,
}

impl MorphOptions {
    pub fn operation(&self, run: &RunOptions) -> Result<Morph> {
        self.window.check("morph")?;
        let mut morph = Morph::new(self.op.into(), self.radius).map_err(of_option("--radius"))?;
        morph = morph.shape(self.shape.into()).edge(self.window.edge.into());
        if let Some(combine) = self.window.combine {
            morph = morph.combine(combine.into());
        }
        if let Some(region) = self.window.region.region(run)? {
            morph = morph.region(region);
        }
        Ok(morph)
    }
}

fn level(text: &str) -> Result<Threshold, String> {
    if text.eq_ignore_ascii_case("otsu") {
        return Ok(Threshold::otsu());
    }
    let level: Length = text.parse().map_err(|_| "expected a sample value, a percentage or otsu")?;
    Threshold::new(level).map_err(|error| error.to_string())
}

#[derive(Args)]
pub struct ThresholdOptions {
    /// Take what is above this: a sample value, a percentage, or otsu to find it
    #[arg(long, value_name = "V", value_parser = level, allow_hyphen_values = true)]
    level: Threshold,
    /// Fill the spaces that do not reach the border
    #[arg(long)]
    fill_holes: bool,
    /// Drop the objects that have fewer pixels
    #[arg(long, value_name = "N")]
    min_area: Option<u32>,
    /// Number the objects from 1, in 16 bits or more
    #[arg(long)]
    objects: bool,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl ThresholdOptions {
    pub fn operation(&self, run: &RunOptions) -> Result<Threshold> {
        let mut threshold = self.level.clone().invert(self.region.invert).fill_holes(self.fill_holes);
        threshold = threshold.min_area(self.min_area.unwrap_or(0)).objects(self.objects);
        // Here `--invert` is about the level.
        let mut shapes = self.region.clone();
        shapes.invert = false;
        if let Some(region) = shapes.region(run)? {
            threshold = threshold.region(region);
        }
        Ok(threshold)
    }
}
