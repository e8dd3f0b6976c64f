//! What every step can have besides its own options.

use std::path::PathBuf;

use clap::Args;
use gpublur::Color;

use super::run_options::RunOptions;
use super::values::{self, Background};

#[derive(Args)]
#[command(next_help_heading = None::<&str>)]
pub struct Common {
    /// IN and OUT: files, folders, or - for standard input or output
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The colour behind transparent pixels, such as black, #ff8800 or the grey 114, or none
    ///
    /// In `mask` it fills what is cut away, and a number is a sample value. In `resize` it fills the padding,
    /// and on a map a number is a sample value.
    /// In other commands it shows only if the output's format cannot hold transparency, as JPEG cannot.
    /// The colour is then white by default.
    #[arg(long, value_name = "COLOR", value_parser = values::background, allow_negative_numbers = true, hide_short_help = true)]
    background: Option<Background>,
    /// Go on with another command, on the result
    #[arg(long, value_name = "STEP", hide_possible_values = true)]
    then: Option<String>,
    #[command(flatten)]
    pub run: RunOptions,
}

impl Common {
    pub fn background(&self) -> Option<Color> {
        self.background.and_then(|background| background.colour)
    }

    /// Whether the background is written as one number from 0 to 255.
    pub fn has_grey_level(&self) -> bool {
        self.background.is_some_and(|background| background.is_level)
    }

    pub fn background_value(&self) -> Option<f64> {
        self.background.and_then(|background| background.sample)
    }
}
