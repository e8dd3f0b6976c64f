//! The options of `mask`.

use anyhow::Result;
use clap::Args;
use gpublur::{Length, Mask};

use super::common_options::Common;
use super::region_options::{RegionOptions, SHAPE_OPTIONS};
use super::run_options::RunOptions;
use super::usage::{of_option, usage};
use super::values;

const FEATHER_HELP: &str = "\
The width of the fade

A region's edge fades outwards, and is hard by default. The circle of --center fades inside its rim, by default \
all the way to its centre. 0 is a hard, anti-aliased edge.";

#[derive(Args)]
#[command(mut_arg("feather", |option| option.help("The width of the fade; 0 is a hard edge").long_help(FEATHER_HELP)))]
pub struct MaskOptions {
    /// The centre of a fading circle, in pixels or in % of the size
    #[arg(short, long, alias = "centre", value_name = "X,Y", value_parser = values::point, allow_hyphen_values = true, requires = "radius")]
    center: Option<[Length; 2]>,
    /// Its radius, in pixels or in % of the shorter side
    #[arg(short, long, value_name = "R", value_parser = values::distance, allow_hyphen_values = true, requires = "center")]
    radius: Option<Length>,
    /// Trim the result to what is kept
    #[arg(long)]
    crop: bool,
    /// Give --center and --radius in world coordinates, in which the image is this wide and high
    #[arg(long, value_name = "SX,SY", value_parser = values::numbers, allow_hyphen_values = true, requires = "center", hide_short_help = true)]
    scale: Option<[f64; 2]>,
    /// The world position of the image's middle [default: 0,0]
    #[arg(long, value_name = "OX,OY", value_parser = values::numbers, allow_hyphen_values = true, requires = "scale", hide_short_help = true)]
    origin: Option<[f64; 2]>,
    /// With no input: the size to draw
    ///
    /// Without this, the picture is made just large enough to hold the circle and to have --center in its
    /// middle: --center 256,256 gives 512x512.
    #[arg(long, value_name = "WxH", value_parser = values::size, allow_hyphen_values = true)]
    pub size: Option<[usize; 2]>,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl MaskOptions {
    pub fn operation(&self, run: &RunOptions) -> Result<Mask> {
        let mut mask = if let (Some([x, y]), Some(radius)) = (self.center, self.radius) {
            self.fading(Mask::circle(x, y, radius)?)?
        } else if let Some(region) = self.region.region_or_rounded_image(run)? {
            Mask::region(region)
        } else {
            return Err(usage(format!(
                "mask needs --center and --radius, or --corners, or a region: {SHAPE_OPTIONS}"
            )));
        };
        if let Some(value) = self.common.background_value() {
            mask = mask.background_value(value)?;
        }
        // A grey level is left to be the sample value that it also is.
        if let Some(background) = self.common.background()
            && !self.common.has_grey_level()
        {
            mask = mask.background(background);
        }
        Ok(mask.crop(self.crop))
    }

    fn fading(&self, circle: Mask) -> Result<Mask> {
        if self.region.has_more_than_an_edge() {
            return Err(usage(
                "--center and --radius do not mix with a region; add that circle as --circle X,Y,R",
            ));
        }
        let mut mask = circle.invert(self.region.invert);
        if let Some(feather) = self.region.feather {
            mask = mask.feather(feather)?;
        }
        match self.scale {
            Some(scale) => mask.world(scale, self.origin.unwrap_or_default()).map_err(of_option("--scale")),
            None => Ok(mask),
        }
    }

    pub fn canvas(&self) -> Result<[usize; 2]> {
        match (self.size, self.center, self.radius) {
            (Some(size), ..) => Ok(size),
            (None, Some([Length::Pixels(x), Length::Pixels(y)]), Some(radius))
                if x > 0.0 && y > 0.0 && self.scale.is_none() =>
            {
                let side = |centre: f64| match radius {
                    Length::Pixels(radius) => centre + centre.max(radius),
                    _ => 2.0 * centre,
                };
                Ok([x, y].map(|centre| side(centre).ceil() as usize))
            }
            _ => Err(usage("give --size WxH; without it, a drawn mask needs a --center in pixels, above 0")),
        }
    }
}
