//! A chain of steps.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::image::Depth;
use crate::image::codes::Handling;
use crate::ops::Step;
use crate::ops::convert::Convert;
use crate::ops::mask::Mask;
use crate::ops::resize::Fit;
use crate::outcome::warning::Warning;
use crate::region::lookup::{Lookup, LookupNotes, SourceFile, Subject};
use crate::region::parameters::Region;
use crate::step::operation::Operation;

/// Steps that run one after another, with one upload before them and one download after.
///
/// The result is that of running each alone on the one before's output.
///
/// ```
/// use gpublur::{Blur, Device, Engine, FileOptions, Pipeline, Reduce};
///
/// let rate = Reduce::new().sharpness(true);
/// let pipeline = Pipeline::new().then(rate.clone()).then(Blur::gaussian(3.0)?).then(rate);
/// let photo = FileOptions::new().open("samples/dandelions.jpg")?;
/// let outcome = Engine::new(Device::Auto).run(&photo, &pipeline)?;
/// assert!(outcome.statistics[1].sharpness < outcome.statistics[0].sharpness);
/// assert_eq!(outcome.image.unwrap().width(), photo.width());
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pipeline {
    pub(crate) steps: Vec<Step>,
}

impl Pipeline {
    /// A pipeline that does nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step at the end.
    #[must_use]
    pub fn then(mut self, step: impl Into<Step>) -> Self {
        let mut step = step.into();
        if let Step::Reduce(reduce) = &mut step {
            reduce.number = self.steps.iter().filter(|step| matches!(step, Step::Reduce(_))).count();
        }
        self.steps.push(step);
        self
    }

    /// Returns the warnings about its labels as a whole. `are_cleaned` says that the run writes them without the
    /// images that they embed.
    pub fn label_warnings(&self, are_cleaned: bool) -> Vec<Warning> {
        let mut warnings: Vec<Warning> = self.lookups().filter_map(|lookup| lookup.doubt()).collect();
        if self.redacts() && !are_cleaned {
            let embedding = self.lookups().find_map(|lookup| lookup.embedding_file());
            warnings.extend(embedding.map(|path| Warning::EmbeddedImage(path.into())));
        }
        warnings
    }

    /// Whether it resizes or crops, so that an image's labels must move with it.
    pub fn moves_pixels(&self) -> bool {
        self.reframes() || self.steps.iter().any(|step| matches!(step, Step::Resize(_)))
    }

    /// Whether it can crop or pad, so that even labels in normalised coordinates must move.
    pub(crate) fn reframes(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Resize(resize) => matches!(resize.fit, Fit::Cover | Fit::Contain),
            _ => matches!(step, Step::Crop(_) | Step::Shadow(_) | Step::Mask(Mask { crop: true, .. })),
        })
    }

    /// Whether it must see a picture's pixels to know where they go.
    pub(crate) fn finds_its_frame(&self) -> bool {
        self.operations().into_iter().any(Operation::finds_its_frame) || self.crops_to_detections()
    }

    /// Whether it has a region with a [`Detector`](crate::Detector).
    pub fn detects(&self) -> bool {
        self.regions().any(|region| !region.finders.is_empty())
    }

    pub(crate) fn crops_to_detections(&self) -> bool {
        let cropping = self
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Crop(_) | Step::Mask(Mask { crop: true, .. })));
        cropping.flat_map(|step| step.operation().regions()).any(|region| !region.finders.is_empty())
    }

    /// Returns a stand-in for planning before its detectors have run, in which their regions are placeholders.
    pub(crate) fn before_detection(&self) -> Self {
        let mut guess = self.clone();
        for region in guess.regions_mut() {
            if !region.finders.is_empty() {
                *region = Region { is_let_through: true, ..Region::new() };
            }
        }
        guess
    }

    /// Whether all that it does is to resize or to crop.
    pub(crate) fn only_reframes(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Resize(_) | Step::Crop(_) | Step::Convert(_)))
    }

    /// Makes its result have this depth, and its last change of the pixels round only once.
    pub(crate) fn round_to(&mut self, depth: Depth) {
        let end =
            self.steps.iter().rposition(|step| !matches!(step, Step::Reduce(_))).map_or(0, |last| last + 1);
        self.steps.insert(end, Convert::new().depth(depth).into());
        // A crop or a plain conversion after it leaves the last real step's samples as they are.
        let last = self.steps[..end]
            .iter()
            .rposition(|step| !matches!(step, Step::Crop(_) | Step::Convert(_) | Step::Reduce(_)));
        if let Some(last) = last
            && let Some(deepest) = self.steps[last].operation().deepest()
        {
            self.steps.insert(last, Convert::deepening(depth, deepest).into());
        }
    }

    /// Refuses steps that undo each other's promise.
    ///
    /// # Errors
    /// If the source is laid over a redaction.
    pub fn check(&self) -> Result<()> {
        let mut after_redaction = self.steps.iter().skip_while(|step| !matches!(step, Step::Redact(_)));
        if after_redaction.any(|step| step.operation().reads_source()) {
            return Err(Error::usage(
                "an overlay of the input would bring back what redact has hidden; redact last",
            ));
        }
        Ok(())
    }

    pub(crate) fn operations(&self) -> Vec<&dyn Operation> {
        self.steps.iter().map(Step::operation).collect()
    }

    /// Returns the most that any step does with the samples.
    pub(crate) fn handling(&self) -> Handling {
        // A detector must see colours, and not a palette's indices.
        let least = if self.detects() { Handling::Computes } else { Handling::Moves };
        self.operations().into_iter().map(Operation::handling).fold(least, Handling::max)
    }

    pub(crate) fn measures(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Reduce(_)))
    }

    pub(crate) fn regions(&self) -> impl Iterator<Item = &Region> {
        self.steps.iter().flat_map(|step| step.operation().regions())
    }

    fn regions_mut(&mut self) -> impl Iterator<Item = &mut Region> {
        self.steps.iter_mut().flat_map(|step| step.operation_mut().regions_mut())
    }

    /// Returns its regions' sets of labels and masks, which are looked up by an input's name.
    pub(crate) fn lookups(&self) -> impl Iterator<Item = &Arc<dyn Lookup>> {
        self.regions().flat_map(|region| &region.lookups)
    }

    /// Replaces the label and mask files with this input's own shapes and masks.
    pub(crate) fn look_up(
        &mut self,
        subject: Subject,
        max_pixels: u64,
        notes: &mut LookupNotes,
    ) -> Result<()> {
        self.regions_mut().try_for_each(|region| region.look_up(subject, max_pixels, notes))
    }

    /// Tells the lookups all of a batch's inputs. Returns the names of the entries that are for none of them.
    pub(crate) fn prepare_for_batch(&mut self, subjects: &[Subject]) -> Result<Vec<String>> {
        let mut unmatched = Vec::new();
        for lookup in self.regions_mut().flat_map(|region| &mut region.lookups) {
            let (prepared, own) = lookup.for_batch(subjects)?;
            *lookup = prepared;
            unmatched.extend(own);
        }
        Ok(unmatched)
    }

    /// Returns the real paths of the folders in which its labels say that their images lie.
    pub(crate) fn image_folders(&self) -> Vec<PathBuf> {
        self.lookups().flat_map(|lookup| lookup.image_folders()).cloned().collect()
    }

    /// Whether any of its steps is a redaction.
    pub fn redacts(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Redact(_)))
    }

    /// Returns the label and mask files that this input's result depends on, or `None` if one is missing.
    pub(crate) fn sources(&self, subject: Subject) -> Option<Vec<SourceFile>> {
        let mut sources = Vec::new();
        for region in self.regions() {
            sources.extend(region.sources(subject)?);
        }
        Some(sources)
    }
}
