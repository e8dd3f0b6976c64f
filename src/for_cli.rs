//! What the command line needs beyond the library's public interface.
//!
//! Not part of that interface: anything here may change in any release.

use std::path::Path;

pub use crate::batch::abandon_outputs;
use crate::batch::one_file::run_one;
pub use crate::codec::file_options::DEFAULT_MAX_PIXELS;
use crate::codec::file_options::FileOptions;
pub use crate::codec::png::is_drawn_mask;
use crate::error::Result;
use crate::image::{Channels, Depth, Shape};
pub use crate::ops::STEP_KINDS;
use crate::ops::exports::{Mask, Region};
use crate::ops::pipeline::Pipeline;
use crate::run::engine::Engine;
use crate::run::outcome::Outcome;
use crate::run::source::Source;

/// Whether a panic on this thread will be reported as a damaged file.
pub fn is_decoding() -> bool {
    crate::codec::interface::DECODING.get()
}

/// Makes each stage wait for the card, so that the times in an outcome are the stages' own.
pub fn wait_for_stages(options: FileOptions, waits_for_stages: bool) -> FileOptions {
    FileOptions { waits_for_stages, ..options }
}

/// Does what [`Region::mask_files`] does, within a pixel limit.
pub fn mask_files(region: Region, path: &Path, max_pixels: u64) -> Result<Region> {
    region.mask_files_within(path, max_pixels)
}

/// Does what [`Engine::draw`] does, and writes the result as [`Engine::run_file`] would.
pub fn draw_file(
    engine: &Engine,
    mask: &Mask,
    ([width, height], depth): ([usize; 2], Depth),
    output: &Path,
    then: &Pipeline,
    options: &FileOptions,
) -> Result<Outcome> {
    let source = || Ok(Source::Drawing(mask.clone(), Shape::new(width, height, Channels::Grey, depth)?));
    run_one(engine, source, None, Some(output), then, options)
}

/// Returns the width and height of a run's result.
pub fn result_size(outcome: &Outcome) -> [usize; 2] {
    outcome.size
}
