//! One input's task, with its labels looked up, and the output that it goes to.

use std::path::Path;

use super::target::Target;
use crate::codec::file_options::FileOptions;
use crate::error::Result;
use crate::ops::pipeline::Pipeline;
use crate::ops::region::{LookupNotes, Subject};
use crate::run::engine::Engine;
use crate::run::outcome::Outcome;
use crate::run::sink::Sink;
use crate::run::source::Source;
use crate::run::task::Task;

pub struct Job<'a> {
    pub task: Task<'a>,
    notes: LookupNotes,
    input: Option<&'a Path>,
}

impl<'a> Job<'a> {
    /// `subject` is the source as labels and masks name it, if it is a file.
    pub fn new(
        source: Source,
        subject: Option<Subject<'a>>,
        pipeline: &Pipeline,
        options: &'a FileOptions,
    ) -> Result<Self> {
        let (mut task, mut notes) = (Task::new(source, pipeline.clone(), options), LookupNotes::default());
        if let Some(subject) = subject {
            task.pipeline
                .look_up(subject, options.max_pixels, &mut notes)
                .map_err(|error| task.blame(error))?;
        }
        Ok(Self { task, notes, input: subject.map(|subject| subject.path) })
    }

    /// With no target, it only measures.
    pub fn run(self, engine: &Engine, target: Option<Target>) -> Result<Outcome> {
        let target = target.map(|target| Target { input: self.input, ..target });
        let mut outcome = engine.execute(&self.task, self.sink(target.as_ref()))?;
        let kept =
            target.as_ref().and_then(|target| Some((target.path.display(), target.kept_as.get()?.display())));
        outcome.warnings.extend(
            kept.map(|(path, copy)| format!("{path} was a camera's own photo, so it was kept as {copy}")),
        );
        outcome.warnings.extend(self.notes.warnings);
        let marks = self.task.pipeline.regions().flat_map(|region| &region.marks);
        let shapes = marks.map(|marks| marks.figures.len() + usize::from(marks.mask.is_some())).sum();
        Ok(Outcome { unlabelled: self.notes.unlabelled, shapes, ..outcome })
    }

    /// Finds what would stop the run, short of doing its work.
    pub fn check(self, target: Option<Target>) -> Result<()> {
        let target = target.map(|target| Target { input: self.input, ..target });
        self.task.check(self.sink(target.as_ref()))
    }

    fn sink<'s>(&self, target: Option<&'s Target>) -> Sink<'s> {
        target
            .map_or(Sink::Nowhere, |target| target.sink(|| self.task.source.usual_format(self.task.options)))
    }
}
