//! What the source, the steps and the sink share while one task runs.

use std::borrow::Cow;
use std::cell::RefCell;
use std::time::Instant;

use super::plan::Plan;
use crate::codec::failure::Declined;
use crate::codec::file_options::FileOptions;
use crate::codec::interface::Remarks;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::metadata::loss::Loss;
use crate::missing;
use crate::outcome::Outcome;
use crate::outcome::warning::Warning;

/// Returns the name of a codec's stage on the CPU, with the reason if the GPU has declined it.
pub fn on_cpu(stage: &'static str, declined: Option<Declined>) -> Cow<'static, str> {
    declined.map_or(stage.into(), |Declined(reason)| format!("{stage} (not on the GPU, as {reason})").into())
}

pub struct Session<'a> {
    /// The CPU takes over if the GPU fails.
    backend: RefCell<Backend>,
    pub options: &'a FileOptions,
    pub outcome: RefCell<Outcome>,
    /// What the source holds and its frames do not.
    pub losses: RefCell<Vec<Loss>>,
}

impl<'a> Session<'a> {
    pub fn new(backend: Backend, options: &'a FileOptions, outcome: Outcome) -> Self {
        Self { backend: backend.into(), options, outcome: outcome.into(), losses: RefCell::default() }
    }

    pub fn backend(&self) -> Backend {
        self.backend.borrow().clone()
    }

    /// No buffer of the old device may be used afterwards.
    pub fn move_to(&self, backend: Backend) {
        self.backend.replace(backend);
    }

    /// Runs `work`, and adds its time to `stage`. Unless the options ask to wait for each stage, work
    /// that the GPU has queued counts towards the stage that next needs a result.
    pub fn timed<T>(&self, stage: &'static str, work: impl FnOnce(&Backend) -> Result<T>) -> Result<T> {
        let backend = self.backend();
        let start = Instant::now();
        let result = work(&backend)?;
        if self.options.waits_for_stages {
            backend.finish()?;
        }
        self.add_time_since(start, stage.into());
        Ok(result)
    }

    /// Does the same for work that leaves the device alone.
    pub fn timed_on_host<T>(
        &self,
        stage: impl Into<Cow<'static, str>>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let result = work()?;
        self.add_time_since(start, stage.into());
        Ok(result)
    }

    pub fn add_time_since(&self, start: Instant, stage: Cow<'static, str>) {
        self.outcome.borrow_mut().add_time(stage, start.elapsed());
    }

    pub fn warn(&self, warning: Warning) {
        self.outcome.borrow_mut().warn(warning);
    }

    pub fn note_losses(&self, losses: impl IntoIterator<Item = Loss>) {
        for loss in losses {
            if !loss.is_routine() {
                self.warn(Warning::Loss(loss.clone()));
            }
            if !self.losses.borrow().contains(&loss) {
                self.losses.borrow_mut().push(loss);
            }
        }
    }

    pub fn note_remarks(&self, remarks: Remarks) {
        self.note_losses(remarks.losses);
        for note in remarks.notes {
            self.warn(note);
        }
    }

    /// Notes what a plan knows already.
    pub fn note_plan(&self, plan: &Plan) {
        for effect in &plan.effects {
            for warning in &effect.warnings {
                self.warn(warning.clone());
            }
            self.note_losses(effect.loss.clone());
        }
    }

    /// Takes in what the session of one of its windows has found.
    pub fn absorb(&self, window: Outcome, losses: Vec<Loss>) {
        self.note_losses(losses);
        let mut outcome = self.outcome.borrow_mut();
        outcome.on_gpu |= window.on_gpu;
        for warning in window.warnings {
            outcome.warn(warning);
        }
        for (stage, time) in window.timings {
            outcome.add_time(stage, time);
        }
    }

    /// Returns whether all the samples are finite, and warns if not. `frame` is its number in a sequence.
    pub fn check_finite(&self, buffer: &Buffer, frame: Option<usize>, is_whole: bool) -> Result<bool> {
        let count = missing::count_non_finite(&self.backend(), buffer)?;
        if count > 0 {
            self.warn(Warning::NonFinite { count: is_whole.then_some(count), frame });
        }
        Ok(count == 0)
    }
}
