//! One file's way from its bytes to its output.

use std::path::Path;
use std::time::{Duration, Instant};

use super::input::{self, Input};
use super::target::{Source, Target};
use crate::codec::options::FileOptions;
use crate::codec::{self, Decoded, fit};
use crate::engine::{Engine, Start};
use crate::error::Result;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Pipeline;
use crate::ops::region::Subject;

/// Notes the time of each stage.
pub struct Stopwatch {
    last: Instant,
    laps: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { last: Instant::now(), laps: Vec::new() }
    }

    pub fn lap(&mut self, stage: &'static str) {
        self.laps.push((stage, std::mem::replace(&mut self.last, Instant::now()).elapsed()));
    }

    /// Takes over stages that the engine timed itself.
    pub fn absorb(&mut self, outcome: &mut Outcome) {
        self.laps.append(&mut outcome.timings);
        self.last = Instant::now();
    }
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub engine: &'a Engine,
    pub pipeline: &'a Pipeline,
    pub options: &'a FileOptions,
}

impl Job<'_> {
    /// Calls `run` with the pipeline that has this file's own labels and masks.
    pub fn on(self, subject: Subject, run: impl FnOnce(Job) -> Result<Outcome>) -> Result<Outcome> {
        let mut notes = Outcome::default();
        let own = self
            .pipeline
            .for_file(subject, &mut notes)
            .map_err(|error| error.about(input::name(subject.path)))?;
        let mut outcome = run(Job { pipeline: &own, ..self })?;
        outcome.warnings.extend(notes.warnings);
        Ok(Outcome { unlabelled: notes.unlabelled, ..outcome })
    }

    pub fn run(self, path: &Path, target: Option<Target>) -> Result<Outcome> {
        self.stages(path, target).map_err(|error| error.about(input::name(path)))
    }

    /// Each form of the image is dropped as soon as the next exists.
    fn stages(self, path: &Path, target: Option<Target>) -> Result<Outcome> {
        self.engine.check_fault()?;
        let mut watch = Stopwatch::start();
        let input = Input::read(path, self.options)?;
        watch.lap("read");
        let (format, mut frames) = (input.format, codec::open(input.bytes(), input.format, self.options)?);
        let (total, is_one) = (frames.total, frames.total == 1 || self.options.frame.is_some());
        if !is_one || self.pipeline.makes_frames() || target.is_some_and(|target| target.is_pattern) {
            drop(frames);
            return self.run_sequence(path, &input, total, target);
        }
        let Decoded { image, losses } = frames.get(self.options.pick_frame(total)?)?;
        drop(frames);
        drop(input);
        watch.lap("decode");
        let mut outcome = self.engine.execute(Start::Image(image), self.pipeline, target.is_some())?;
        watch.absorb(&mut outcome);
        self.deliver(Source { path, format: Some(format), is_cut: total > 1, losses }, target, outcome, watch)
    }

    /// Writes the outcome's image, if it has one.
    pub fn deliver(
        self,
        source: Source,
        target: Option<Target>,
        mut outcome: Outcome,
        mut watch: Stopwatch,
    ) -> Result<Outcome> {
        outcome.warnings.extend_from_slice(&source.losses);
        if let (Some(target), Some(image)) = (target, outcome.image.take()) {
            let format = target.format.or(source.format).expect("an image has a format");
            let fitted = fit::fit(&image, format, self.options).map_err(|error| target.blame(error))?;
            drop(image);
            source.check_replacing(target, format, false, &fitted.losses)?;
            target.write(self.options, |out| codec::encode(&fitted.image, format, self.options, out))?;
            outcome.warnings.extend(fitted.losses.into_iter().chain(fitted.notes));
            watch.lap("encode and write");
        }
        Ok(Outcome { timings: watch.laps, ..outcome })
    }
}
