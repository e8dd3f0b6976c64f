//! The options that apply to a whole run, in whichever step they stand.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gpublur::{Color, Coordinates, Device, FileOptions, Format};

use super::usage::usage;
use super::values::{self, ChromaName, CompressionName, DepthName, DeviceName, MetadataName};

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub device: DeviceOptions,
    #[command(flatten)]
    pub files: FileFlags,
    #[command(flatten)]
    pub folders: FolderOptions,
    #[command(flatten)]
    pub verbosity: Verbosity,
}

#[derive(Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceOptions {
    /// Use the GPU or fail. By default it is used if it works; GPUBLUR_DEVICE=auto|gpu|cpu changes that default
    #[arg(long, conflicts_with = "cpu", hide_short_help = true)]
    gpu: bool,
    /// Use the CPU, and never load the driver
    #[arg(long)]
    cpu: bool,
    /// The GPU to use, as `gpublur devices` numbers them
    #[arg(long, value_name = "N", default_value_t = 0, hide_short_help = true)]
    pub gpu_index: usize,
    /// Leave CUDA started for this long in a helper process; 0 never starts one [default: 3, in a loop of calls]
    #[arg(long, value_name = "SECONDS", env = "GPUBLUR_KEEP_WARM", value_parser = values::seconds, hide_short_help = true)]
    pub keep_warm: Option<Duration>,
    /// The number of CPU threads [default: one a core]
    #[arg(short = 'j', long, visible_alias = "jobs", value_name = "N", value_parser = values::threads, hide_short_help = true)]
    pub threads: Option<NonZeroUsize>,
}

impl DeviceOptions {
    pub fn device(&self) -> Result<Device> {
        if self.gpu {
            return Ok(Device::Gpu);
        }
        if self.cpu {
            return Ok(Device::Cpu);
        }
        match std::env::var_os("GPUBLUR_DEVICE").filter(|name| !name.is_empty()) {
            None => Ok(Device::Auto),
            Some(name) => DeviceName::from_str(&name.to_string_lossy(), true)
                .map(Device::from)
                .map_err(|_| usage(format!("GPUBLUR_DEVICE must be auto, gpu or cpu, not {name:?}"))),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub struct FileFlags {
    /// The output, in place of a second path
    #[arg(short, long, value_name = "OUT", conflicts_with_all = ["out_dir", "in_place"], hide_short_help = true)]
    pub output: Option<PathBuf>,
    /// The output's format, such as png, jpg, webp or avif
    ///
    /// By default the output's extension decides, and without one the input's format.
    #[arg(long)]
    pub format: Option<Format>,
    /// The quality of JPEG, WebP, AVIF or a video, from 1 to 100
    ///
    /// By default a JPEG or a WebP takes the quality of a JPEG input, and otherwise 90. An AVIF takes 75.
    /// A WebP or a video from a lossless input is lossless unless this is given.
    #[arg(long, value_name = "Q", value_parser = values::quality)]
    quality: Option<u8>,
    /// The output's sample type; the last step rounds only once, to this [default: the input's]
    #[arg(long, ignore_case = true, hide_short_help = true)]
    pub depth: Option<DepthName>,
    /// Write JPEGs that sharpen as they load
    #[arg(long, hide_short_help = true)]
    progressive: bool,
    /// How finely a JPEG holds colour; 444 is best for text and drawings [default: a JPEG input's own]
    #[arg(long, hide_short_help = true)]
    chroma: Option<ChromaName>,
    /// Convert the colours to sRGB, through the input's profile, and tone-map HDR
    #[arg(long, hide_short_help = true)]
    srgb: bool,
    /// Leave samples of this value out of blurs and statistics, and keep them as they are [default: a GeoTIFF's own]
    #[arg(long, value_name = "V", allow_hyphen_values = true, hide_short_help = true)]
    nodata: Option<f64>,
    /// How hard to compress PNG
    #[arg(long, default_value = "fast", ignore_case = true, hide_short_help = true)]
    compression: CompressionName,
    /// The metadata to carry over. Thumbnails show the original, so they are always dropped [default: no-place; keep when replacing the input; color after redact]
    #[arg(long, ignore_case = true, hide_short_help = true)]
    metadata: Option<MetadataName>,
    /// Leave out a video's sound, since a voice too identifies a person
    #[arg(long, hide_short_help = true)]
    no_audio: bool,
    /// Take only this frame of an animation or page of a stack, from 0
    #[arg(long, value_name = "N", hide_short_help = true)]
    frame: Option<usize>,
    /// Refuse an image with more pixels than this
    #[arg(long, value_name = "N", default_value_t = FileOptions::DEFAULT_MAX_PIXELS, value_parser = clap::value_parser!(u64).range(1..), hide_short_help = true)]
    pub max_pixels: u64,
    /// Never replace an existing file
    #[arg(short, long, conflicts_with = "in_place", hide_short_help = true)]
    pub no_clobber: bool,
    /// Replace an input even if that loses a part of it, such as its layers, its palette or its alpha
    #[arg(long, hide_short_help = true)]
    allow_loss: bool,
}

impl FileFlags {
    pub fn settings(&self, background: Option<Color>) -> Result<FileOptions> {
        let mut options = FileOptions::new()
            .compression(self.compression.into())
            .progressive(self.progressive)
            .srgb(self.srgb)
            .no_audio(self.no_audio)
            .max_pixels(self.max_pixels)
            .allow_loss(self.allow_loss)
            .no_clobber(self.no_clobber);
        if let Some(format) = self.format {
            options = options.format(format);
        }
        if let Some(depth) = self.depth {
            options = options.depth(depth.into());
        }
        if let Some(metadata) = self.metadata {
            options = options.metadata(metadata.into());
        }
        if let Some(chroma) = self.chroma {
            options = options.chroma(chroma.into());
        }
        if let Some(nodata) = self.nodata {
            options = options.nodata(nodata);
        }
        if let Some(frame) = self.frame {
            options = options.frame(frame);
        }
        if let Some(background) = background {
            options = options.background(background);
        }
        if let Some(quality) = self.quality {
            options = options.quality(quality)?;
        }
        Ok(options)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub struct FolderOptions {
    /// Write into this folder; every path is then an input
    #[arg(long, value_name = "DIR", conflicts_with = "in_place")]
    pub out_dir: Option<PathBuf>,
    /// Replace the inputs; every path is then an input
    #[arg(long)]
    pub in_place: bool,
    /// Also take the inputs listed in this file, one a line; - is standard input
    #[arg(long, value_name = "LIST", hide_short_help = true)]
    pub files_from: Option<PathBuf>,
    /// End names with NUL, in --files-from and in `reduce --list`, as `find -print0` and `xargs -0` do
    #[arg(short = '0', long, hide_short_help = true)]
    pub null: bool,
    /// Also work on the videos in a folder; this needs ffmpeg
    #[arg(long, hide_short_help = true)]
    pub videos: bool,
    /// Also copy a folder's other files, with its labels rewritten to fit
    ///
    /// After `redact`, only labels, class lists, splits and licences are copied.
    #[arg(long, conflicts_with = "in_place", hide_short_help = true)]
    pub copy_other_files: bool,
    /// A folder of segmentation masks, which are only cropped and resized with their photos, by the nearest pixel
    #[arg(long, value_name = "DIR", hide_short_help = true)]
    pub class_masks: Vec<PathBuf>,
    /// The class that a mask's padding gets
    #[arg(long, value_name = "N", default_value_t = 255, hide_short_help = true)]
    pub ignore_index: u16,
    /// Which pixels of a rotated photo its labels were made on [default: displayed; stored for class masks]
    #[arg(long, ignore_case = true, hide_short_help = true)]
    coordinates: Option<CoordinatesName>,
    /// Skip the files that the same command has done, unless they or their labels have changed
    #[arg(long, conflicts_with = "in_place", hide_short_help = true)]
    pub resume: bool,
    /// Do only share K, from 0, of N, so that N machines or GPUs do each file once
    #[arg(long, value_name = "K/N", value_parser = values::shard, hide_short_help = true)]
    pub shard: Option<[u32; 2]>,
    /// List the work and what would fail, and do none of it
    #[arg(long, hide_short_help = true)]
    pub dry_run: bool,
    /// Write what --detect finds as a table, which you can correct and give to --boxes
    #[arg(long, value_name = "FILE.csv", conflicts_with = "resume", hide_short_help = true)]
    pub save_boxes: Option<PathBuf>,
    /// Write a JSON line for each file, with its status, its warnings and the frames that had no label
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    pub report: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum CoordinatesName {
    /// The photo as a viewer shows it, turned upright
    Displayed,
    /// The pixels before EXIF rotation, as Pillow gives them
    Stored,
}

impl FolderOptions {
    pub fn coordinates(&self) -> Coordinates {
        match self.coordinates {
            None => Coordinates::Unstated,
            Some(CoordinatesName::Displayed) => Coordinates::Displayed,
            Some(CoordinatesName::Stored) => Coordinates::Stored,
        }
    }
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Messages")]
pub struct Verbosity {
    /// Print only errors
    #[arg(short, long, conflicts_with = "verbose", hide_short_help = true)]
    pub quiet: bool,
    /// Also print the device, why it was chosen, and the time of each stage
    #[arg(short, long, hide_short_help = true)]
    pub verbose: bool,
}
