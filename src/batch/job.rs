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
        let sink =
            target.as_ref().map_or(Sink::Nowhere, |target| target.sink(self.task.source.usual_format()));
        let mut outcome = engine.execute(&self.task, sink)?;
        outcome.warnings.extend(self.notes.warnings);
        Ok(Outcome { unlabelled: self.notes.unlabelled, ..outcome })
    }
}
