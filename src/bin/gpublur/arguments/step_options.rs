//! Each step's own options, and the operation that they describe.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use gpublur::{Blur, Color, Length, Mask, Particles, Redact, Reduce, Step, Voxelize};

use super::region_options::{RegionOptions, SHAPE_OPTIONS};
use super::run_options::RunOptions;
use super::usage::usage;
use super::values::{self, DepthName, EdgeName, KernelName, StyleName};

pub const CLOSING_HELP: &str = "\
CUDA takes about 0.3 s to start and stop. A folder pays that once, and so does a loop of calls, which \
share a helper process that exits three seconds after the last. For one small file, --cpu is quicker.

Exit status: 0 done; 1 a file failed; 2 wrong usage; 3 --gpu with no usable GPU; 130 interrupted.";

pub fn with_examples(examples: &str) -> String {
    format!("{{about}}\n\nExamples:\n{examples}\n\n{{usage-heading}} {{usage}}\n\n{{all-args}}{{after-help}}")
}

#[derive(Subcommand)]
pub enum StepCommand {
    /// Blur an image or a folder of them; the default command
    #[command(override_usage = "gpublur [blur] IN OUT --radius R [OPTIONS]", after_help = CLOSING_HELP)]
    #[command(help_template = with_examples("  gpublur in.png out.png --radius 3
  gpublur photos/ blurred/ --radius 3 --quality 90
  gpublur in.jpg out.jpg --radius 12 --circle 50%,50%,30% --invert --feather 20"))]
    Blur(BlurOptions),
    /// Cut an image to a circle, or with no input draw the mask itself
    #[command(override_usage = "gpublur mask [IN OUT] --center X,Y --radius R [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur mask in.jpg avatar.png --center 50%,50% --radius 50% --feather 0 --crop
  gpublur mask --center 256,256 --radius 200 -o falloff.png"))]
    Mask(MaskOptions),
    /// Measure images: minimum, maximum, sum, mean, deviation, histogram and sharpness
    #[command(visible_alias = "stats", override_usage = "gpublur reduce IN... [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur reduce in.png --histogram
  gpublur reduce photos/ --sort sharpness --csv"))]
    Reduce(ReduceOptions),
    /// Hide parts of images for good: by shapes, masks or a detector's labels
    #[command(override_usage = "gpublur redact IN OUT REGION [OPTIONS]")]
    #[command(help_template = with_examples("  gpublur redact in.jpg out.jpg --box 120,80,200,60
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

/// Lists the commands that become a [`Step`], of which there must be one for each kind that the library has.
macro_rules! steps {
    ($($name:ident),*) => {
        const _: () = assert!(StepCommand::NAMES.len() == gpublur::for_cli::STEP_KINDS, "a step has no command");

        impl StepCommand {
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            pub fn common(&self) -> &Common {
                match self {
                    $(Self::$name(options) => &options.common,)*
                    Self::Voxelize(options) => &options.common,
                }
            }

            /// Reads any labels and masks, within the run's pixel limit.
            pub fn step(&self, max_pixels: u64) -> Result<Step> {
                match self {
                    $(Self::$name(options) => Ok(options.operation(max_pixels)?.into()),)*
                    Self::Voxelize(_) => Err(usage("voxelize reads a mesh, so it must be the first step")),
                }
            }
        }
    };
}
steps!(Blur, Mask, Redact, Particles, Reduce);

/// What every step can have besides its own options.
#[derive(Args)]
#[command(next_help_heading = None::<&str>)]
pub struct Common {
    /// IN and OUT: files, folders, or - for standard input or output
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Flatten onto this colour, such as black or #ff8800: in a mask step always, else only for a format with no alpha [default: white]
    #[arg(long, value_name = "COLOR")]
    pub background: Option<Color>,
    /// Go on with another step, with one decode, one upload and one download for them all
    #[arg(long, value_name = "STEP", hide_possible_values = true)]
    then: Option<String>,
    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(Args)]
pub struct BlurOptions {
    /// The Gaussian's standard deviation in pixels, as in CSS blur(). 2,5 is two radii, x and y, not 2.5
    #[arg(short, long, visible_alias = "sigma", value_name = "R", value_parser = values::radii, allow_hyphen_values = true)]
    radius: [f64; 2],
    /// Also blur across the frames of an animation or a stack, with this radius in frames
    #[arg(long, visible_alias = "sigma-z", value_name = "R", default_value = "0", value_parser = values::radius, allow_hyphen_values = true)]
    radius_z: f64,
    /// What lies beyond the border
    #[arg(long, default_value = "clamp", ignore_case = true)]
    edge: EdgeName,
    /// The shape of the weights; box and binomial take whole radii
    #[arg(long, default_value = "gaussian", ignore_case = true)]
    kernel: KernelName,
    /// Blur in linear light, so that bright and dark mix as they do in a lens
    #[arg(long)]
    linear: bool,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl BlurOptions {
    fn operation(&self, max_pixels: u64) -> Result<Blur> {
        let blur = Blur::new(self.kernel.into(), self.radius[0], self.radius[1]);
        let blur = blur.map_err(|error| usage(format!("--radius: {error}")))?;
        let blur = blur.radius_z(self.radius_z).map_err(|error| usage(format!("--radius-z: {error}")))?;
        Ok(self
            .region
            .region(max_pixels)?
            .into_iter()
            .fold(blur.edge(self.edge.into()).linear(self.linear), Blur::region))
    }
}

#[derive(Args)]
pub struct RedactOptions {
    /// What takes the region's place. Only a fill is safe for text, which can be recovered from the others
    #[arg(long, default_value = "fill", ignore_case = true)]
    style: StyleName,
    /// The colour of a fill [default: black]
    #[arg(long, alias = "colour", value_name = "COLOR")]
    color: Option<Color>,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl RedactOptions {
    fn operation(&self, max_pixels: u64) -> Result<Redact> {
        if self.color.is_some() && !matches!(self.style, StyleName::Fill) {
            return Err(usage("--color is for --style fill"));
        }
        let region = self
            .region
            .region(max_pixels)?
            .ok_or_else(|| usage(format!("redact needs a region: {SHAPE_OPTIONS}")))?;
        Ok(self.color.into_iter().fold(Redact::new(region).style(self.style.into()), Redact::color))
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
    /// Acceleration downwards, in pixels or in % of the shorter side, a second squared [default: -35%]
    #[arg(long, value_name = "G", allow_hyphen_values = true)]
    gravity: Option<Length>,
    /// Acceleration to the right, likewise; it brings eddies [default: 70%]
    #[arg(long, value_name = "W", allow_hyphen_values = true)]
    wind: Option<Length>,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl ParticlesOptions {
    fn operation(&self, max_pixels: u64) -> Result<Particles> {
        let mut particles = Particles::new(self.frames)?.seed(self.seed);
        particles = self.fps.into_iter().try_fold(particles, Particles::fps)?;
        particles = self.gravity.into_iter().try_fold(particles, Particles::gravity)?;
        particles = self.wind.into_iter().try_fold(particles, Particles::wind)?;
        Ok(self.region.region(max_pixels)?.into_iter().fold(particles, Particles::region))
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

#[derive(Args)]
pub struct MaskOptions {
    /// The circle's centre, in pixels from the top left or in % of the size
    #[arg(short, long, alias = "centre", value_name = "X,Y", value_parser = values::point, allow_hyphen_values = true)]
    center: [Length; 2],
    /// Its radius, in pixels or in % of the shorter side
    #[arg(short, long, value_name = "R", value_parser = values::distance, allow_hyphen_values = true)]
    radius: Length,
    /// The width of the fade inside the rim; 0 is a hard, anti-aliased edge [default: the radius]
    #[arg(long, value_name = "F", value_parser = values::distance, allow_hyphen_values = true)]
    feather: Option<Length>,
    /// Keep the outside instead
    #[arg(long)]
    invert: bool,
    /// Trim the result to the circle
    #[arg(long)]
    crop: bool,
    /// Use world coordinates, in which the image is this wide and high
    #[arg(long, value_name = "SX,SY", value_parser = values::numbers, allow_hyphen_values = true)]
    scale: Option<[f64; 2]>,
    /// The world position of the image's middle [default: 0,0]
    #[arg(long, value_name = "OX,OY", value_parser = values::numbers, allow_hyphen_values = true, requires = "scale")]
    origin: Option<[f64; 2]>,
    /// With no input: the size to draw [default: twice the centre, enlarged to hold the circle]
    #[arg(long, value_name = "WxH", value_parser = values::size, allow_hyphen_values = true)]
    pub size: Option<[usize; 2]>,
    /// With no input: the sample type to draw [default: 8]
    #[arg(long, ignore_case = true)]
    pub depth: Option<DepthName>,
    #[command(flatten)]
    pub common: Common,
}

impl MaskOptions {
    pub fn operation(&self, _max_pixels: u64) -> Result<Mask> {
        let mut mask =
            Mask::circle(self.center[0], self.center[1], self.radius)?.invert(self.invert).crop(self.crop);
        mask = self.feather.into_iter().try_fold(mask, Mask::feather)?;
        if let Some(scale) = self.scale {
            mask = mask
                .world(scale, self.origin.unwrap_or_default())
                .map_err(|error| usage(format!("--scale: {error}")))?;
        }
        Ok(self.common.background.into_iter().fold(mask, Mask::background))
    }

    pub fn canvas(&self) -> Result<[usize; 2]> {
        match (self.size, self.center, self.radius) {
            (Some(size), ..) => Ok(size),
            (None, [Length::Pixels(x), Length::Pixels(y)], radius)
                if x > 0.0 && y > 0.0 && self.scale.is_none() =>
            {
                let side = |centre: f64| match radius {
                    Length::Pixels(radius) => centre + centre.max(radius),
                    _ => 2.0 * centre,
                };
                Ok([x, y].map(|centre| side(centre).ceil() as usize))
            }
            _ => Err(usage("give --size WxH: only a positive --center in pixels implies a size")),
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Statistic {
    Min,
    Max,
    Sum,
    Mean,
    Stddev,
    Sharpness,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SortKey {
    /// The softest first
    Sharpness,
}

#[derive(Args)]
pub struct ReduceOptions {
    /// Print a JSON line for each image
    #[arg(long, group = "style")]
    pub json: bool,
    /// Print CSV with a header, a row for each channel
    #[arg(long, group = "style")]
    pub csv: bool,
    /// Print only this number for each channel, space-separated, for $(...)
    #[arg(long, group = "style", value_delimiter = ',', ignore_case = true)]
    pub op: Vec<Statistic>,
    /// Add 256 counts a channel to the JSON, or bar charts to the table
    #[arg(long, conflicts_with_all = ["csv", "op"])]
    pub histogram: bool,
    /// Draw one image's histogram into this file
    #[arg(long, value_name = "FILE.png")]
    pub plot: Option<PathBuf>,
    /// Skip pixels whose alpha is 0
    #[arg(long)]
    opaque: bool,
    /// Print the images in this order
    #[arg(long, value_name = "KEY", ignore_case = true)]
    pub sort: Option<SortKey>,
    #[command(flatten)]
    region: RegionOptions,
    #[command(flatten)]
    pub common: Common,
}

impl ReduceOptions {
    fn operation(&self, max_pixels: u64) -> Result<Reduce> {
        let reduce =
            Reduce::new().skip_transparent(self.opaque).histogram(self.histogram || self.plot.is_some());
        let reduce = reduce
            .sharpness(self.op.is_empty() || self.op.contains(&Statistic::Sharpness) || self.sort.is_some());
        Ok(self.region.region(max_pixels)?.into_iter().fold(reduce, Reduce::region))
    }
}
