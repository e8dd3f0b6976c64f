//! What the command line needs beyond the library's public interface.
//!
//! Not part of that interface: anything here may change in any release.

use std::ops::ControlFlow;
use std::path::Path;

use crate::batch::one_file::run_one;
pub use crate::batch::protection::keep_copy;
use crate::batch::protection::{Protected, identity};
use crate::batch::{Batch, FileReport, Status, Worklist};
pub use crate::batch::{OtherFile, abandon_outputs, is_pipe};
pub use crate::codec::file_options::DEFAULT_MAX_PIXELS;
use crate::codec::file_options::FileOptions;
use crate::codec::input::Input;
pub use crate::codec::png::is_drawn_mask;
use crate::error::Result;
use crate::image::{Channels, Depth, Shape};
use crate::labels::{Labels, Reading};
use crate::ops::Step;
use crate::ops::blur::Blur;
use crate::ops::mask::Mask;
use crate::ops::voxelize::Voxelize;
use crate::outcome::Outcome;
use crate::outcome::warning::Warning;
pub use crate::region::marks::Coordinates;
use crate::region::parameters::Region;
use crate::run::engine::Engine;
use crate::run::pipeline::Pipeline;
use crate::run::source::Source;

/// Whether a panic on this thread will be reported as a damaged file.
pub fn is_decoding() -> bool {
    crate::codec::interface::DECODING.get()
}

/// Makes each stage wait for the card, so that the times in an outcome are the stages' own.
pub fn wait_for_stages(options: FileOptions, waits_for_stages: bool) -> FileOptions {
    FileOptions { waits_for_stages, ..options }
}

/// Does what [`Region::mask_files`] does within a pixel limit. With `classes`, the mask is the pixels that have
/// those palette indices or grey values.
pub fn mask_files(region: Region, path: &Path, classes: Vec<u16>, max_pixels: u64) -> Result<Region> {
    region.mask_files_within(
        path,
        if classes.is_empty() { Reading::Coverage } else { Reading::Classes(classes) },
        max_pixels,
    )
}

/// Does what [`Blur::map_files`] does within a pixel limit, and may let a file with no map through.
pub fn map_files(blur: Blur, path: &Path, copies_unlabelled: bool, max_pixels: u64) -> Result<Blur> {
    blur.with_map(Region::new().copy_unlabelled(copies_unlabelled).mask_files_within(
        path,
        Reading::Map,
        max_pixels,
    )?)
}

/// Does what [`Labels::open`] does. `images` is the COCO data set that a list of results was made for.
pub fn open_labels(path: &Path, images: Option<&Path>, coordinates: Coordinates) -> Result<Labels> {
    Labels::open_with(path, images, coordinates)
}

/// Does what [`Labels::class`] does to several files, of which one at least must have the class.
pub fn class_in_any(all: &mut [Labels], class: &str) -> Result<()> {
    Labels::class_in_any(all, class)
}

/// What a run on one source reads.
pub enum Subject<'a> {
    /// Whatever [`Engine::run_file`] takes.
    File(&'a Path),
    /// A mesh, and how to slice it.
    Mesh(&'a Path, &'a Voxelize),
    /// A mask, and the size and the depth to draw it at.
    Drawing(&'a Mask, [usize; 2], Depth),
}

/// Runs a pipeline on one source as [`Engine::run_file`] does. With no engine it only finds what would stop that.
pub fn run(
    engine: Option<&Engine>,
    subject: Subject,
    output: Option<&Path>,
    pipeline: &Pipeline,
    options: &FileOptions,
) -> Result<Outcome> {
    match (subject, engine) {
        (Subject::File(path), Some(engine)) => engine.run_file(path, output, pipeline, options),
        (Subject::Mesh(path, voxelize), Some(engine)) => {
            engine.voxelize_file(path, output, voxelize, pipeline, options)
        }
        // Looking into a pipe would use it up.
        (Subject::File(path) | Subject::Mesh(path, _), None) if is_pipe(path) => Ok(Outcome::default()),
        (Subject::File(path), None) => {
            run_one(None, || Source::of_path(path, options), Some(path), output, pipeline, options)
        }
        (Subject::Mesh(path, voxelize), None) => run_one(
            None,
            || Ok(Source::Mesh(Input::mesh(path)?, voxelize.clone())),
            Some(path),
            output,
            pipeline,
            options,
        ),
        (Subject::Drawing(mask, [width, height], depth), engine) => {
            let source =
                || Ok(Source::Drawing(mask.clone(), Shape::new(width, height, Channels::Grey, depth)?));
            run_one(engine, source, None, output, pipeline, options)
        }
    }
}

/// Returns the width and height of a run's result.
pub fn result_size(outcome: &Outcome) -> [usize; 2] {
    outcome.size
}

/// Returns the frames that the engine's latest task has made, and the number that it expects to, or 0.
pub fn progress(engine: &Engine) -> [usize; 2] {
    engine.progress.each_ref().map(|count| count.load(std::sync::atomic::Ordering::Relaxed))
}

/// Refuses an output that is one of the pipeline's label or mask files.
pub fn check_unread(pipeline: &Pipeline, output: &Path) -> Result<()> {
    Protected::of(pipeline).check(output)
}

/// Whether two paths name one regular file that exists, by any links.
pub fn is_one_file(a: &Path, b: &Path) -> bool {
    identity(a).is_some_and(|own| identity(b) == Some(own))
}

/// Returns the warnings about the pipeline's labels as a whole. `are_cleaned` says that the run writes them
/// without the images that they embed.
pub fn label_warnings(pipeline: &Pipeline, are_cleaned: bool) -> Vec<Warning> {
    let lookups = || pipeline.regions().flat_map(|region| &region.lookups);
    let embedding =
        lookups().find_map(|lookup| lookup.embedding_file()).filter(|_| pipeline.redacts() && !are_cleaned);
    let leak = embedding.map(|path| Warning::EmbeddedImage(path.into()));
    lookups().filter_map(|lookup| lookup.doubt()).chain(leak).collect()
}

/// Returns what the pipeline does to an image, if its labels then no longer fit it.
pub fn change_that_outdates_labels(pipeline: &Pipeline) -> Option<&'static str> {
    if pipeline.steps.iter().any(|step| matches!(step, Step::Resize(_) | Step::Mask(Mask { crop: true, .. })))
    {
        return Some("resized or cropped");
    }
    let mut lookups = pipeline.regions().flat_map(|region| &region.lookups);
    lookups.any(|lookup| lookup.is_for_stored_pixels()).then_some("turned upright where they were rotated")
}

/// Adds what only the command line tells a batch: its own words for the journal, and whether other files are copied.
pub fn complete_batch(mut batch: Batch, command: String, copies_other_files: bool) -> Batch {
    (batch.command, batch.copies_other_files) = (command, copies_other_files);
    batch
}

/// The parts of a [`Worklist`] that only the command line uses.
pub struct Extras<'a>(pub &'a Worklist);

impl Extras<'_> {
    /// Returns the images that have labels or masks and are not among the inputs.
    pub fn unmatched(&self) -> &[String] {
        &self.0.unmatched
    }

    /// Returns how many of the skipped files are videos.
    pub fn skipped_videos(&self) -> usize {
        self.0.skipped_videos
    }

    /// Whether no shard has a file.
    pub fn found_nothing(&self) -> bool {
        self.0.found_nothing
    }

    /// Returns each other file that is to be copied.
    pub fn copies(&self) -> &[OtherFile] {
        &self.0.copies
    }

    /// Copies one of those. Returns false if a redaction leaves it.
    pub fn copy(&self, file: &OtherFile) -> Result<bool> {
        self.0.copy(file)
    }

    /// Returns what would stop a file, short of doing its work.
    pub fn check(&self, file: &FileReport) -> Result<()> {
        if is_pipe(&file.input) { Ok(()) } else { self.0.check(file) }
    }

    /// Does what [`Worklist::run`] does, and calls `watch` with each file's index and status as soon as it is finished.
    pub fn run(
        &self,
        engine: &Engine,
        watch: impl FnMut(usize, &Status),
        report: impl FnMut(FileReport) -> ControlFlow<()>,
    ) -> Result<()> {
        self.0.run_watched(engine, watch, report)
    }
}
