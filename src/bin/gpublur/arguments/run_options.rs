//! The options that apply to a whole run, in whichever step they stand.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gpublur::{Color, Device, FileOptions, Format};

use super::usage::usage;
use super::values::{self, CompressionName, DeviceName, MetadataName};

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
    /// Use CUDA or fail; never fall back [default: the GPU if usable; GPUBLUR_DEVICE=auto|gpu|cpu]
    #[arg(long, conflicts_with = "cpu")]
    gpu: bool,
    /// Use the CPU, and never load the driver
    #[arg(long)]
    cpu: bool,
    /// The card to use, as `gpublur devices` numbers them
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub gpu_index: usize,
    /// Leave CUDA started for this long in a helper process; 0 never starts one [default: 3, in a loop of calls]
    #[arg(long, value_name = "SECONDS", env = "GPUBLUR_KEEP_WARM", value_parser = values::seconds)]
    pub keep_warm: Option<Duration>,
    /// The number of CPU threads [default: one a core]
    #[arg(short = 'j', long, visible_alias = "jobs", value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl DeviceOptions {
    pub fn device(&self) -> Result<Device> {
        match std::env::var_os("GPUBLUR_DEVICE").filter(|name| !name.is_empty()) {
            _ if self.gpu => Ok(Device::Gpu),
            _ if self.cpu => Ok(Device::Cpu),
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
    #[arg(short, long, value_name = "OUT", conflicts_with_all = ["out_dir", "in_place"])]
    pub output: Option<PathBuf>,
    /// The output's format, such as png, jpg, webp, tif or exr [default: its extension, else the input's]
    #[arg(long)]
    pub format: Option<Format>,
    /// JPEG quality, 1 to 100; makes WebP lossy [default: the input JPEG's own, else 90]
    #[arg(long, value_name = "Q", value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: Option<u8>,
    /// How hard to compress PNG
    #[arg(long, default_value = "fast", ignore_case = true)]
    compression: CompressionName,
    /// What to carry over. Thumbnails and previews, which show the original, never are [default: keep; after redact, color]
    #[arg(long, ignore_case = true)]
    metadata: Option<MetadataName>,
    /// Take only this frame of an animation or page of a stack, from 0
    #[arg(long, value_name = "N")]
    frame: Option<usize>,
    /// Refuse an image with more pixels than this
    #[arg(long, value_name = "N", default_value_t = gpublur::for_cli::DEFAULT_MAX_PIXELS, value_parser = clap::value_parser!(u64).range(1..))]
    pub max_pixels: u64,
    /// Never replace an existing file
    #[arg(short, long, conflicts_with = "in_place")]
    pub no_clobber: bool,
}

impl FileFlags {
    pub fn settings(&self, background: Option<Color>) -> Result<FileOptions> {
        let mut options = FileOptions::new()
            .compression(self.compression.into())
            .max_pixels(self.max_pixels)
            .no_clobber(self.no_clobber);
        options = self.format.into_iter().fold(options, FileOptions::format);
        options = self.metadata.map(Into::into).into_iter().fold(options, FileOptions::metadata);
        options = self.frame.into_iter().fold(options, FileOptions::frame);
        options = background.into_iter().fold(options, FileOptions::background);
        Ok(self.quality.into_iter().try_fold(options, FileOptions::quality)?)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Folders and many files")]
pub struct FolderOptions {
    /// Write into this folder; every path is then an input
    #[arg(long, value_name = "DIR", conflicts_with = "in_place")]
    pub out_dir: Option<PathBuf>,
    /// Replace the inputs; every path is then an input
    #[arg(long)]
    pub in_place: bool,
    /// Also take the inputs listed in this file, one a line; - is standard input
    #[arg(long, value_name = "LIST")]
    pub files_from: Option<PathBuf>,
    /// The list's names end in NUL, as from `find -print0`
    #[arg(short = '0', long, requires = "files_from")]
    pub null: bool,
    /// Skip files whose outputs are no older than they are, even if other options made them
    #[arg(long, conflicts_with = "in_place")]
    pub resume: bool,
    /// Do only share K, from 0, of N, so that N machines or cards do each file once
    #[arg(long, value_name = "K/N", value_parser = values::shard)]
    pub shard: Option<[u32; 2]>,
    /// List the work, and do none of it
    #[arg(long)]
    pub dry_run: bool,
    /// Write a JSON line for each file: input, output, status, device, error, warnings and unlabelled
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Messages")]
pub struct Verbosity {
    /// Print only errors
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Also print the device, why it was chosen, and the time of each stage
    #[arg(short, long)]
    pub verbose: bool,
}
