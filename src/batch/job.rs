//! One input's task, with its labels looked up, and the output that it goes to.

use std::path::{Path, PathBuf};

use super::atomic::Placing;
use super::gdal_sidecar::{self, Change, Sidecar};
use super::other_files::drop_embedded_image;
use super::protection::remove_overviews;
use super::target::Target;
use super::world_file;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::outcome::Outcome;
use crate::outcome::warning::Warning;
use crate::region::lookup::{LookupNotes, Subject};
use crate::run::engine::Engine;
use crate::run::pipeline::Pipeline;
use crate::run::sink::{Destination, Sink};
use crate::run::source::Source;
use crate::run::task::Task;

pub struct Job<'a> {
    pub task: Task,
    notes: LookupNotes,
    input: Option<&'a Path>,
    /// The label files that may hold a copy of an image that is to be redacted.
    embedding_labels: Vec<PathBuf>,
    sidecar: Option<Sidecar>,
}

impl<'a> Job<'a> {
    /// `subject` is the source as labels and masks name it, if it is a file.
    pub fn new(
        source: Source,
        subject: Option<Subject<'a>>,
        pipeline: &Pipeline,
        options: &FileOptions,
    ) -> Result<Self> {
        let mut task = Task::new(source, pipeline.clone(), options);
        task.options.handling = task.pipeline.handling();
        let mut notes = LookupNotes::default();
        let mut sidecar = None;
        if let Some(subject) = subject {
            let subject = Subject { is_stream: task.source.stream().is_some(), ..subject };
            if task.source.input().is_some() && options.may_have_sidecars {
                task.options.world = world_file::read(subject.path).map_err(|error| task.blame(error))?;
                sidecar = Sidecar::of(subject.path);
                if let Some(sidecar) = &sidecar
                    && options.nodata.is_none()
                {
                    task.options.nodata = sidecar.no_data().map_err(|error| task.blame(error))?;
                }
            }
            task.pipeline
                .look_up(subject, options.max_pixels, &mut notes)
                .map_err(|error| task.blame(error))?;
        }
        let embedding =
            pipeline.lookups().filter(|lookup| pipeline.redacts() && lookup.embedding_file().is_some());
        let own_files = embedding.filter_map(|lookup| lookup.sources(subject?)).flatten();
        let embedding_labels = own_files.filter(|file| file.stamp.is_some()).map(|file| file.path).collect();
        Ok(Self { task, notes, embedding_labels, sidecar, input: subject.map(|subject| subject.path) })
    }

    /// Runs the task and writes the target. With no target, it only measures.
    pub fn run(mut self, engine: &Engine, mut target: Option<Target<'a>>) -> Result<Outcome> {
        self.prepare(engine, target.as_mut())?;
        let outcome = engine.execute(&self.task, self.sink(target.as_ref()))?;
        self.conclude(outcome, target.as_ref())
    }

    /// Does what must come before its task runs.
    pub fn prepare(&mut self, engine: &Engine, target: Option<&mut Target<'a>>) -> Result<()> {
        self.task.detect(engine)?;
        let Some(target) = target else { return Ok(()) };
        target.input = self.input.map(Into::into);
        // The embedded copies are removed first, so that a kill cannot leave one beside an image that counts as done.
        if !self.embedding_labels.is_empty() && target.replaces_input() {
            for labels in &self.embedding_labels {
                drop_embedded_image(labels)?;
            }
        }
        Ok(())
    }

    /// Does what comes after its task has succeeded.
    pub fn conclude(self, mut outcome: Outcome, target: Option<&Target>) -> Result<Outcome> {
        if let Some(target) = target {
            self.write_sidecars(target, &mut outcome)?;
            if let Some(copy) = target.kept_as.get() {
                outcome
                    .warnings
                    .push(Warning::KeptCopy { path: target.path.to_path_buf(), copy: copy.clone() });
            }
            outcome.warnings.extend(remove_overviews(&target.path));
        }
        outcome.warnings.extend(self.notes.warnings);
        for region in self.task.pipeline.regions() {
            outcome.unlabelled_frames.extend(region.unlabelled_frames(outcome.frames.clone()));
        }
        outcome.unlabelled_frames.sort_by_key(|stretch| (stretch.start, stretch.end));
        outcome.unlabelled_frames.dedup();
        outcome.warnings.extend(unlabelled_frames_warning(&outcome));
        let annotations = self.task.pipeline.regions().flat_map(|region| &region.annotations);
        let shapes = annotations
            .map(|annotations| annotations.figures.len() + usize::from(annotations.mask.is_some()))
            .sum();
        Ok(Outcome { unlabelled: self.notes.unlabelled, shapes, ..outcome })
    }

    /// Gives the output a world file and GDAL's sidecar, if the input has them.
    fn write_sidecars(&self, target: &Target, outcome: &mut Outcome) -> Result<()> {
        let options = &self.task.options;
        let has_earlier = gdal_sidecar::name(&target.path).is_file();
        if has_earlier && !options.no_clobber && !target.replaces_input() {
            gdal_sidecar::clear_away(&target.path, target.kept_as.get().map(PathBuf::as_path))?;
        }
        if options.world.is_none() && self.sidecar.is_none() {
            return Ok(());
        }
        let Sink::File(format, _) = self.sink(Some(target)) else { return Ok(()) };
        if target.is_pipe() {
            return Ok(());
        }
        let placing = Placing { no_clobber: options.no_clobber, ..Placing::default() };
        let is_tiff = format == Format::Tiff;
        let metadata = Metadata { redacted: self.task.pipeline.redacts(), ..Metadata::default() };
        let kept = options.kept_metadata(&metadata, target.replaces_input());
        let transform = outcome.reframing.transform;
        let transform = match &self.task.source {
            // A class mask has been moved before its task.
            Source::Image(image) => image.metadata().transform.then(transform),
            _ => transform,
        };
        if let Some(sidecar) = &self.sidecar {
            // A TIFF states its own no-data value. In another format, other samples may have another.
            let has_same_samples = options.depth.is_none() && self.task.source.file_format() == Some(format);
            let keeps_no_data = !is_tiff && has_same_samples;
            if !is_tiff && !keeps_no_data && !matches!(sidecar.no_data(), Ok(None)) {
                outcome.warnings.push(Warning::NeedsTiff { format: format.name(), what: "no-data value" });
            }
            sidecar.write(&target.path, &Change { transform, kept, keeps_no_data }, placing)?;
        }
        let Some(world) = options.world else { return Ok(()) };
        let needs_none = is_tiff || !kept.keeps_descriptions();
        let kept_input = if target.replaces_input() { None } else { self.input };
        world_file::write(&target.path, kept_input, needs_none, world, transform, placing)
    }

    /// Finds what would stop the run, short of doing its work.
    pub fn check(self, target: Option<Target>) -> Result<()> {
        let target = target.map(|target| Target { input: self.input.map(Into::into), ..target });
        self.task.check(self.sink(target.as_ref()))
    }

    pub fn sink<'s>(&self, target: Option<&'s Target>) -> Sink<'s> {
        match target {
            Some(target) => target.sink(|| self.task.source.usual_format(&self.task.options)),
            None => Sink::Nowhere,
        }
    }
}

fn unlabelled_frames_warning(outcome: &Outcome) -> Option<Warning> {
    let last = outcome.unlabelled_frames.last()?;
    let stops_by_half_way = last.end == outcome.frames.end && (1..=last.len()).contains(&last.start);
    Some(Warning::UnlabelledFrames {
        stretches: outcome.unlabelled_frames.clone(),
        looks_skipped: stops_by_half_way,
    })
}
