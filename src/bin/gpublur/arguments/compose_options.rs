//! The options of the commands that cut and combine: `convert`, `crop`, `adjust`, `overlay` and `shadow`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use gpublur::{Adjust, Anchor, Color, Convert, Crop, Length, Overlay, Resize, Shadow};

use super::common_options::Common;
use super::region_options::{RegionOptions, SHAPE_OPTIONS, Unlabelled};
use super::run_options::RunOptions;
use super::usage::{of_option, usage};
use super::values::{self, BlendName, ChannelsName};

#[derive(Args)]
pub struct ConvertOptions {
    /// The result's channels [default: the input's]
    #[arg(long)]
    mode: Option<ChannelsName>,
    #[command(flatten)]
    pub common: Common,
}

impl ConvertOptions {
    pub fn operation(&self, _run: &RunOptions) -> Result<Convert> {
        let mut convert = Convert::new();
        if let Some(mode) = self.mode {
            convert = convert.channels(mode.into());
        }
        if let Some(background) = self.common.background() {
            convert = convert.background(background);
        }
        Ok(convert)
    }
}

#[derive(Args)]
pub struct CropOptions {
    /// Cut off a border that is transparent, or has the top left pixel's colour
    #[arg(long)]
    trim: bool,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl CropOptions {
    pub fn operation(&self, run: &RunOptions) -> Result<Crop> {
        match (self.region.region(run)?, self.trim) {
            (Some(region), false) => Ok(Crop::new(region)),
            (None, true) => Ok(Crop::trim()),
            (Some(_), true) => {
                Err(usage("--trim takes no region; crop to that first, and add `--then crop --trim`"))
            }
            (None, false) => Err(usage(format!("crop needs --trim, or a region: {SHAPE_OPTIONS}"))),
        }
    }
}

#[derive(Clone, Copy)]
enum Levels {
    Auto,
    Given([Length; 2]),
}

fn levels(text: &str) -> Result<Levels, String> {
    if text.eq_ignore_ascii_case("auto") {
        Ok(Levels::Auto)
    } else {
        values::lengths(text).map(Levels::Given)
    }
}

#[derive(Args)]
pub struct AdjustOptions {
    /// Stretch this range to run from black to white: sample values, percentages, or auto
    #[arg(long, value_name = "LO,HI", value_parser = levels, allow_hyphen_values = true)]
    levels: Option<Levels>,
    /// Multiply the colours; 1 or 100% changes nothing
    #[arg(long, value_name = "F", value_parser = values::factor, allow_hyphen_values = true)]
    brightness: Option<f64>,
    /// Multiply each colour's distance from middle grey
    #[arg(long, value_name = "F", value_parser = values::factor, allow_hyphen_values = true)]
    contrast: Option<f64>,
    /// Multiply each colour's distance from its own grey
    #[arg(long, value_name = "F", value_parser = values::factor, allow_hyphen_values = true)]
    saturation: Option<f64>,
    /// Make a grey image
    #[arg(long, aliases = ["gray", "greyscale", "grayscale"])]
    grey: bool,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl AdjustOptions {
    pub fn operation(&self, run: &RunOptions) -> Result<Adjust> {
        let has_factor = self.brightness.is_some() || self.contrast.is_some() || self.saturation.is_some();
        if self.levels.is_none() && !has_factor && !self.grey {
            return Err(usage("adjust needs --levels, --brightness, --contrast, --saturation or --grey"));
        }
        let mut adjust = match self.levels {
            None => Adjust::new(),
            Some(Levels::Auto) => Adjust::new().auto_levels(),
            Some(Levels::Given([black, white])) => {
                Adjust::new().levels(black, white).map_err(of_option("--levels"))?
            }
        };
        adjust = adjust.brightness(self.brightness.unwrap_or(1.0)).map_err(of_option("--brightness"))?;
        adjust = adjust.contrast(self.contrast.unwrap_or(1.0)).map_err(of_option("--contrast"))?;
        adjust = adjust.saturation(self.saturation.unwrap_or(1.0)).map_err(of_option("--saturation"))?;
        if let Some(region) = self.region.region(run)? {
            adjust = adjust.region(region);
        }
        Ok(adjust.grey(self.grey))
    }
}

#[derive(Args)]
pub struct OverlayOptions {
    /// The picture to lay on top: a file, a folder matched to the inputs by name, or @input for the input itself
    #[arg(long, value_name = "FILE")]
    image: PathBuf,
    /// Where it lies: top-left, top and so on to bottom-right, or X%,Y%
    #[arg(long, default_value = "center")]
    anchor: Anchor,
    /// Its distance from the sides, in pixels or in % of the shorter side
    #[arg(long, value_name = "N", default_value = "0", value_parser = values::distance, allow_hyphen_values = true)]
    margin: Length,
    /// Fit it inside WxH, Wx, xH, N for NxN, or a percentage of the input's size
    #[arg(long, value_name = "SIZE", value_parser = values::new_size, allow_hyphen_values = true)]
    size: Option<Resize>,
    /// How opaque it is, from 0 to 1
    #[arg(long, value_name = "F", default_value = "1", value_parser = values::factor, allow_hyphen_values = true)]
    opacity: f64,
    /// How its colours blend with the input's
    #[arg(long, default_value = "over", ignore_case = true)]
    mode: BlendName,
    /// What to do with an input that has no picture in the folder
    #[arg(
        long,
        default_value = "fail",
        alias = "unlabeled",
        value_name = "ACTION",
        ignore_case = true,
        hide_short_help = true
    )]
    unlabelled: Unlabelled,
    #[command(flatten)]
    pub common: Common,
}

impl OverlayOptions {
    pub fn operation(&self, run: &RunOptions) -> Result<Overlay> {
        let overlay = if self.image == Path::new("@input") {
            Overlay::of_input()
        } else {
            Overlay::of_files(&self.image, self.unlabelled == Unlabelled::Copy, run.files.max_pixels)?
        };
        let mut overlay = overlay.anchor(self.anchor).margin(self.margin)?.mode(self.mode.into());
        overlay = overlay.opacity(self.opacity).map_err(of_option("--opacity"))?;
        if let Some(size) = &self.size {
            overlay = overlay.size(size.clone());
        }
        Ok(overlay)
    }
}

#[derive(Args)]
pub struct ShadowOptions {
    /// The blur's standard deviation, in pixels or in % of the shorter side
    #[arg(short, long, visible_alias = "sigma", value_name = "R", value_parser = values::distance, allow_hyphen_values = true)]
    radius: Length,
    /// How far the shadow lies to the right and below
    #[arg(long, value_name = "X,Y", default_value = "0,0", value_parser = values::point, allow_hyphen_values = true)]
    offset: [Length; 2],
    /// Its colour, which may be see-through, as '#00000080' is
    #[arg(long, alias = "colour", value_name = "COLOR", default_value = "black", value_parser = Color::parse_with_opacity)]
    color: (Color, f64),
    #[command(flatten)]
    pub common: Common,
}

impl ShadowOptions {
    pub fn operation(&self, _run: &RunOptions) -> Result<Shadow> {
        let [x, y] = self.offset;
        let (color, opacity) = self.color;
        Ok(Shadow::new(self.radius)?.offset(x, y)?.color(color, opacity)?)
    }
}
