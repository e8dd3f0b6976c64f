//! Admits each file by the memory that it needs.

use super::budget::{Budget, Size};
use super::job::Job;
use super::target::Target;
use crate::error::Result;
use crate::ops::outcome::Outcome;
use crate::ops::region::Subject;

#[derive(Default)]
pub struct Router {
    bytes: Budget,
}

impl Router {
    pub fn run(&self, job: Job, subject: Subject, target: Option<Target>) -> Result<Outcome> {
        let (path, size) = (subject.path, Size::of(subject.path));
        let _lease =
            self.bytes.admit(size.on_host(path).saturating_add(job.pipeline.working_bytes(size.pixels)));
        job.on(subject, |job| job.run(path, target))
    }
}
