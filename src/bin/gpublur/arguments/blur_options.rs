//! The options of `blur`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use gpublur::{Blur, Color, Length};

use super::common_options::Common;
use super::region_options::RegionOptions;
use super::run_options::RunOptions;
use super::usage::{of_option, usage};
use super::values::{self, CombineName, EdgeName, KernelName};

#[derive(Args)]
pub struct BlurOptions {
    /// How far to blur, in pixels or in % of the shorter side
    ///
    /// For a Gaussian this is the standard deviation, as in CSS blur(). 2,5 is two radii, the horizontal and
    /// the vertical, and not 2.5.
    #[arg(short, long, visible_alias = "sigma", value_name = "R", value_parser = values::radii, allow_hyphen_values = true)]
    radius: [Length; 2],
    /// The blur's shape
    #[arg(long, default_value = "gaussian", ignore_case = true)]
    kernel: KernelName,
    /// The direction of a motion blur: 0 is level, and 45 runs up and to the right [default: 0]
    #[arg(long, value_name = "DEGREES", value_parser = values::number, allow_hyphen_values = true, hide_short_help = true)]
    angle: Option<f64>,
    /// Brighten near-white pixels N times, so that lights bloom in a disc or a motion blur
    #[arg(long, value_name = "N", value_parser = values::number, allow_hyphen_values = true, hide_short_help = true)]
    highlights: Option<f64>,
    /// The contrast below which the guided kernel smooths, as a share of the range [default: 0.1]
    #[arg(long, value_name = "T", value_parser = values::number, allow_hyphen_values = true, hide_short_help = true)]
    threshold: Option<f64>,
    /// Subtract the blur from the input, or divide the input by it
    #[arg(long, value_name = "HOW", ignore_case = true, hide_short_help = true)]
    combine: Option<CombineName>,
    /// Vary the blur, from none at the first point to the full radius at the second
    #[arg(long, value_name = "X,Y,X,Y", value_parser = values::lengths::<4>, allow_hyphen_values = true, conflicts_with = "map")]
    ramp: Option<[Length; 4]>,
    /// Vary the blur by a grey image, such as a depth map; black is sharp
    ///
    /// White gets the full radius. The map may have any size with the image's proportions. A folder of maps is
    /// matched to the inputs by name.
    #[arg(long, value_name = "PATH")]
    map: Option<PathBuf>,
    /// The level of the ramp or the map that stays sharp, from 0 to 1
    #[arg(long, value_name = "F", value_parser = values::number, allow_hyphen_values = true)]
    focus: Option<f64>,
    /// Lay a see-through colour, such as '#ffffff40', over the blur
    #[arg(long, value_name = "COLOR", value_parser = values::tint)]
    tint: Option<(Color, f64)>,
    /// Also blur across the frames of an animation or a stack, with this radius in frames
    #[arg(long, visible_alias = "sigma-z", value_name = "R", default_value = "0", value_parser = values::radius, allow_hyphen_values = true, hide_short_help = true)]
    radius_z: f64,
    /// What lies beyond the border
    #[arg(long, default_value = "clamp", ignore_case = true, hide_short_help = true)]
    edge: EdgeName,
    /// Mix bright and dark as a lens does, in linear light
    #[arg(long)]
    linear: bool,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl BlurOptions {
    pub fn blurs_faces(&self) -> bool {
        !self.region.invert && self.region.detect.iter().any(|model| model == Path::new("faces"))
    }

    pub fn operation(&self, run: &RunOptions) -> Result<Blur> {
        let blur = match self.radius {
            [Length::Pixels(x), Length::Pixels(y)] => Blur::new(self.kernel.into(), x, y),
            [Length::Percent(x), Length::Percent(y)] => Blur::percent(self.kernel.into(), x, y),
            _ => return Err(usage("--radius: give both radii in pixels, or both in %")),
        };
        let mut blur = blur.map_err(of_option("--radius"))?.edge(self.edge.into()).linear(self.linear);
        blur = blur.radius_z(self.radius_z).map_err(of_option("--radius-z"))?;
        if let Some(degrees) = self.angle {
            blur = blur.angle(degrees).map_err(of_option("--angle"))?;
        }
        if let Some(gain) = self.highlights {
            blur = blur.highlights(gain).map_err(of_option("--highlights"))?;
        }
        if let Some(share) = self.threshold {
            blur = blur.threshold(share).map_err(of_option("--threshold"))?;
        }
        if let Some(combine) = self.combine {
            blur = blur.combine(combine.into());
        }
        if let Some([x1, y1, x2, y2]) = self.ramp {
            blur = blur.ramp([x1, y1], [x2, y2]).map_err(of_option("--ramp"))?;
        }
        if let Some(path) = &self.map {
            blur = blur.map_files_within(path, self.region.copies_unlabelled(), run.files.max_pixels)?;
        }
        if let Some(level) = self.focus {
            blur = blur.focus(level).map_err(of_option("--focus"))?;
        }
        if let Some((color, opacity)) = self.tint {
            blur = blur.tint(color, opacity)?;
        }
        if let Some(region) = self.region.region(run)? {
            blur = blur.region(region);
        }
        Ok(blur)
    }
}
