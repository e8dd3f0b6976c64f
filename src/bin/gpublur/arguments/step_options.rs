//! The commands that are steps, and the options of those that have few.

use anyhow::Result;
use clap::{Args, Subcommand};
use gpublur::{Color, Length, Particles, Redact, Sharpen, Step, Voxelize};

use super::blur_options::BlurOptions;
use super::common_options::Common;
use super::compose_options::{AdjustOptions, ConvertOptions, CropOptions, OverlayOptions, ShadowOptions};
use super::filter_options::{MedianOptions, MorphOptions, ThresholdOptions};
use super::help::with_examples;
use super::mask_options::MaskOptions;
use super::reduce_options::ReduceOptions;
use super::region_options::{RegionOptions, SHAPE_OPTIONS};
use super::resize_options::ResizeOptions;
use super::run_options::RunOptions;
use super::usage::{of_option, usage};
use super::values::{self, StyleName};

#[derive(Subcommand)]
pub enum StepCommand {
    /// Blur an image or a folder of them; the default command
    #[command(override_usage = "gpublur [blur] IN OUT --radius R [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur in.png out.png --radius 3
  gpublur photos/ blurred/ --radius 3 --quality 90
  gpublur in.jpg out.jpg --radius 12 --circle 50%,50%,30% --invert --feather 20"))]
    Blur(BlurOptions),
    /// Change an image's size
    #[command(override_usage = "gpublur resize IN OUT --size SIZE [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur resize photos/ small/ --size 640x
  gpublur resize in.jpg square.jpg --size 256 --fit cover
  gpublur resize coco/ coco-small/ --size 640 --no-enlarge --copy-other-files"))]
    Resize(ResizeOptions),
    /// Bring out fine detail, with an unsharp mask
    #[command(override_usage = "gpublur sharpen IN OUT [REGION] [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur sharpen in.jpg out.jpg
  gpublur resize in.jpg out.jpg --size 50% --then sharpen --amount 0.5"))]
    Sharpen(SharpenOptions),
    /// Remove noise and specks with the median, or pick another rank
    #[command(override_usage = "gpublur median IN OUT --radius R [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur median in.png out.png --radius 1
  gpublur median in.jpg flat.png --radius 20 --percentile 80 --combine divide"))]
    Median(MedianOptions),
    /// Erode, dilate, open or close
    #[command(override_usage = "gpublur morph IN OUT --op OP --radius R [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur morph in.png out.png --op close --radius 2
  gpublur morph in.png top-hat.png --op open --radius 25 --combine subtract"))]
    Morph(MorphOptions),
    /// Make a mask of what is above a level, and number its objects
    #[command(override_usage = "gpublur threshold IN OUT --level V|otsu [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur threshold in.png mask.png --level 50%
  gpublur threshold cells.png objects.png --level otsu --fill-holes --min-area 20 --objects
  gpublur reduce objects.png --op max --csv    # the number of objects"))]
    Threshold(ThresholdOptions),
    /// Cut an image to a shape, or with no input draw the mask itself
    #[command(
        override_usage = "gpublur mask [IN OUT] --center X,Y --radius R [OPTIONS]\n       gpublur mask [IN OUT] REGION [OPTIONS]"
    )]
    #[command(help_template = with_examples("  gpublur mask in.jpg avatar.png --circle 50%,50%,50% --crop
  gpublur mask in.jpg card.png --corners 24
  gpublur mask --center 256,256 --radius 200 -o falloff.png"))]
    Mask(MaskOptions),
    /// Cut out a box, a region's bounds, or what lies inside a border
    #[command(
        override_usage = "gpublur crop IN OUT --box X,Y,W,H [OPTIONS]\n       gpublur crop IN OUT --trim [OPTIONS]"
    )]
    #[command(help_template = with_examples("  gpublur crop in.jpg out.jpg --box 120,80,200,60
  gpublur crop photos/ trimmed/ --trim"))]
    Crop(CropOptions),
    /// Change levels, brightness, contrast or saturation, or make grey
    #[command(override_usage = "gpublur adjust IN OUT [REGION] [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur adjust in.jpg out.jpg --brightness 0.6 --saturation 1.2
  gpublur adjust in.jpg out.png --levels auto --grey"))]
    Adjust(AdjustOptions),
    /// Lay a picture over an image
    #[command(override_usage = "gpublur overlay IN OUT --image FILE [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur overlay photos/ marked/ --image logo.png --anchor bottom-right --margin 2% --size 15%
  gpublur in.jpg out.jpg --radius 30 --then overlay --image @input --size 60%"))]
    Overlay(OverlayOptions),
    /// Put a drop shadow under an image, on a larger canvas
    #[command(override_usage = "gpublur shadow IN OUT --radius R [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur shadow logo.png out.png --radius 8 --offset 0,4 --color '#00000080'
  gpublur mask in.jpg card.png --corners 16 --then shadow --radius 20 --offset 0,12"))]
    Shadow(ShadowOptions),
    /// Change only the format, the channels or the file's options
    #[command(override_usage = "gpublur convert IN OUT [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur convert in.jpg out.webp --quality 80
  gpublur convert photos/ deep/ --format tif --depth 16"))]
    Convert(ConvertOptions),
    /// Print statistics of images or their objects, or find duplicates
    #[command(visible_alias = "stats", override_usage = "gpublur reduce IN... [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur reduce in.png --histogram
  gpublur reduce photos/ --sort focus --csv
  gpublur reduce photos/ --total --normalize
  gpublur reduce cells.png --mask objects.png --per-class --csv --op class,area,mean"))]
    Reduce(ReduceOptions),
    /// Hide faces, shapes or labelled objects for good
    #[command(override_usage = "gpublur redact IN OUT REGION [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur redact photos/ safe/ --detect faces --style blur
  gpublur redact in.jpg out.jpg --box 120,80,200,60
  gpublur redact photos/ safe/ --boxes labels/ --pad 10% --style pixelate"))]
    Redact(RedactOptions),
    /// Dissolve an image, or a region of it, into dust
    #[command(override_usage = "gpublur particles IN OUT [REGION] [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur particles in.png dust.gif
  gpublur particles in.png frames/%04d.png --circle 50%,50%,30% --gravity 90% --wind 0"))]
    Particles(ParticlesOptions),
    /// Slice an STL or OBJ mesh into masks, from low z to high
    #[command(override_usage = "gpublur voxelize MESH OUT --resolution N [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur voxelize part.stl part.tif --resolution 64
  gpublur voxelize part.stl slices/%04d.png --resolution 64 --then blur --radius 1 --radius-z 1"))]
    Voxelize(VoxelizeOptions),
}

/// Lists the commands that become a [`Step`].
macro_rules! steps {
    ($($name:ident),*) => {

        impl StepCommand {
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            pub fn common(&self) -> &Common {
                match self {
                    $(Self::$name(options) => &options.common,)*
                    Self::Voxelize(options) => &options.common,
                }
            }

            /// Reads any labels and masks, within the run's pixel limit.
            pub fn step(&self, run: &RunOptions) -> Result<Step> {
                match self {
                    $(Self::$name(options) => Ok(options.operation(run)?.into()),)*
                    Self::Voxelize(_) => Err(usage("voxelize reads a mesh, so it must be the first step")),
                }
            }
        }
    };
}
steps!(
    Blur, Resize, Sharpen, Median, Morph, Threshold, Mask, Crop, Adjust, Overlay, Shadow, Convert, Redact,
    Particles, Reduce
);

#[derive(Args)]
pub struct SharpenOptions {
    /// The size of the detail to bring out, in pixels
    #[arg(short, long, visible_alias = "sigma", value_name = "R", default_value = "1", value_parser = values::radius, allow_hyphen_values = true)]
    radius: f64,
    /// How much of the detail to add; 1 doubles it
    #[arg(long, value_name = "A", default_value = "1", value_parser = values::number, allow_hyphen_values = true)]
    amount: f64,
    /// Leave alone the detail that is fainter than this, such as noise; from 0 to 1
    #[arg(long, value_name = "T", default_value = "0", value_parser = values::number, allow_hyphen_values = true)]
    threshold: f64,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl SharpenOptions {
    fn operation(&self, run: &RunOptions) -> Result<Sharpen> {
        let sharpen = Sharpen::new(self.radius).map_err(of_option("--radius"))?;
        let sharpen = sharpen.amount(self.amount).map_err(of_option("--amount"))?;
        let mut sharpen = sharpen.threshold(self.threshold).map_err(of_option("--threshold"))?;
        if let Some(region) = self.region.region(run)? {
            sharpen = sharpen.region(region);
        }
        Ok(sharpen)
    }
}

#[derive(Args)]
pub struct RedactOptions {
    /// What takes the region's place; only a fill is safe for text
    #[arg(long, default_value = "fill", ignore_case = true)]
    style: StyleName,
    /// The strength of pixelate and blur; fewer cells hide more [default: 4]
    ///
    /// It is the number of squares along each shape's longer side.
    #[arg(long, value_name = "N", hide_short_help = true)]
    cells: Option<usize>,
    /// The colour of a fill [default: black]
    #[arg(long, alias = "colour", value_name = "COLOR")]
    color: Option<Color>,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl RedactOptions {
    fn operation(&self, run: &RunOptions) -> Result<Redact> {
        if self.color.is_some() && !matches!(self.style, StyleName::Fill) {
            return Err(usage("--color is for --style fill"));
        } else if self.cells.is_some() && matches!(self.style, StyleName::Fill) {
            return Err(usage("--cells is for --style pixelate or blur"));
        }
        let region = self
            .region
            .region(run)?
            .ok_or_else(|| usage(format!("redact needs a region: {SHAPE_OPTIONS}")))?;
        let mut redact = Redact::new(region).style(self.style.into());
        if let Some(color) = self.color {
            redact = redact.color(color);
        }
        if let Some(cells) = self.cells {
            redact = redact.cells(cells).map_err(of_option("--cells"))?;
        }
        Ok(redact)
    }
}

#[derive(Args)]
pub struct ParticlesOptions {
    /// The number of frames
    #[arg(long, value_name = "N", default_value_t = 50)]
    frames: usize,
    /// The same seed gives the same animation
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Frames a second [default: 25]
    #[arg(long, value_name = "N")]
    fps: Option<f64>,
    /// Downward acceleration a second squared, in pixels or in % of the shorter side [default: -35%]
    #[arg(long, value_name = "G", allow_hyphen_values = true)]
    gravity: Option<Length>,
    /// Acceleration to the right, in the same units; it also stirs up eddies [default: 70%]
    #[arg(long, value_name = "W", allow_hyphen_values = true)]
    wind: Option<Length>,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl ParticlesOptions {
    fn operation(&self, run: &RunOptions) -> Result<Particles> {
        let mut particles = Particles::new(self.frames)?.seed(self.seed);
        if let Some(fps) = self.fps {
            particles = particles.fps(fps)?;
        }
        if let Some(gravity) = self.gravity {
            particles = particles.gravity(gravity)?;
        }
        if let Some(wind) = self.wind {
            particles = particles.wind(wind)?;
        }
        if let Some(region) = self.region.region(run)? {
            particles = particles.region(region);
        }
        Ok(particles)
    }
}

#[derive(Args)]
pub struct VoxelizeOptions {
    /// Voxels along the mesh's longest side
    #[arg(long, value_name = "N")]
    resolution: usize,
    /// Mark the voxels that a triangle touches, not those whose centre is inside
    #[arg(long)]
    surface: bool,
    #[command(flatten)]
    pub common: Common,
}

impl VoxelizeOptions {
    pub fn operation(&self) -> Result<Voxelize> {
        Ok(Voxelize::new(self.resolution)?.surface(self.surface))
    }
}
