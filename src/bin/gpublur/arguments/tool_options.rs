//! The options of the commands that are not steps.

use std::path::PathBuf;

use clap_complete::Shell;

use super::run_options::DeviceOptions;
use super::values::{self, ChannelsName, DepthName, EdgeName, KernelName};

#[derive(clap::Args)]
pub struct DevicesOptions {
    /// Also list each kernel's registers, shared memory and occupancy
    #[arg(short, long)]
    pub verbose: bool,
    /// List only the helpers that are keeping CUDA started
    #[arg(long)]
    pub helpers: bool,
    /// Stop those helpers
    #[arg(long)]
    pub stop: bool,
    /// The GPU to try
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub gpu_index: usize,
}

#[derive(clap::Args)]
pub struct VerifyOptions {
    /// An image to check on [default: a test pattern in every pixel type]
    pub image: Option<PathBuf>,
    /// Save the worst case's differences: black where equal, white at the limit
    #[arg(long, value_name = "FILE.png")]
    pub diff: Option<PathBuf>,
    /// The GPU to check
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub gpu_index: usize,
}

#[derive(clap::Args)]
pub struct BenchOptions {
    /// The size of the test image
    #[arg(long, value_name = "WxH", default_value = "7680x4320", value_parser = values::size)]
    pub size: [usize; 2],
    /// The pixel layouts to time
    #[arg(long, value_delimiter = ',', default_value = "rgb,rgba")]
    pub channels: Vec<ChannelsName>,
    /// The sample types to time
    #[arg(long, value_delimiter = ',', default_value = "8")]
    pub depth: Vec<DepthName>,
    /// The operations to time
    #[arg(long, value_delimiter = ',', default_value = "blur,mask,reduce,histogram,sharpness", value_parser = example_names())]
    pub op: Vec<String>,
    /// The blur radii to time, each by itself
    #[arg(long, visible_alias = "sigma", value_delimiter = ',', default_value = "1,3,10,25,100", value_parser = values::radius)]
    pub radius: Vec<f64>,
    /// The blur's shape; motion runs at 30 degrees
    #[arg(long, default_value = "gaussian")]
    pub kernel: KernelName,
    /// The blur's edge rule
    #[arg(long, default_value = "clamp")]
    pub edge: EdgeName,
    /// Time an image of one colour, not one with the gradients and grain of a photo
    #[arg(long)]
    pub flat: bool,
    /// Print a JSON line for each measurement
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub device: DeviceOptions,
}

#[derive(clap::Args)]
pub struct CompletionOptions {
    /// The shell to write them for
    #[arg(ignore_case = true)]
    pub shell: Shell,
}

/// An example goes by the first word of its name.
pub fn first_word(name: &str) -> &str {
    name.split_once(' ').map_or(name, |(first, _)| first)
}

fn example_names() -> Vec<&'static str> {
    let mut names: Vec<_> =
        gpublur::diagnostics::examples().iter().map(|example| first_word(example.name)).collect();
    names.dedup();
    names
}
