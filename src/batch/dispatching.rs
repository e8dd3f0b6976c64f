//! Runs the workers, and reports their files in order.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;

use super::callers_pool::{CallersPool, receive};
use super::report::{FileReport, Status};
use super::worker::Shared;
use crate::error::{Error, ErrorKind};

/// How far a run has come.
#[derive(Default)]
pub struct Tally {
    pub finished: usize,
    pub failed: usize,
    pub is_stopped: bool,
    /// What stopped it, unless that was the caller's wish.
    pub error: Option<Error>,
    pub panic: Option<Box<dyn Any + Send>>,
}

impl Tally {
    /// Works on these files, unless the run has been stopped.
    pub fn run<'a>(
        &mut self,
        shared: &'a Shared<'a>,
        files: &[FileReport],
        watch: &mut dyn FnMut(usize, &Status),
        report: &mut dyn FnMut(FileReport) -> ControlFlow<()>,
    ) {
        if self.is_stopped || files.is_empty() {
            return;
        }
        CallersPool::with(shared.workers, |pool| {
            thread::scope(|scope| {
                let (sender, finished) = mpsc::sync_channel(shared.workers);
                for _ in 0..shared.workers {
                    let sender = sender.clone();
                    let work = move || shared.work(pool, &|statuses| _ = sender.send(statuses));
                    if let Err(error) = thread::Builder::new().spawn_scoped(scope, work) {
                        self.error = Some(Error::io("start a thread", &error));
                        self.stop(shared);
                        break;
                    }
                }
                drop(sender);

                // This loop runs to the end whatever happens, since the workers may need this thread.
                let mut early = BTreeMap::new();
                let mut due = 0;
                for (index, status) in std::iter::from_fn(|| receive(&finished)).flatten() {
                    self.finished += 1;
                    self.failed += usize::from(matches!(status, Status::Failed(_)));
                    watch(index, &status);
                    early.insert(index, status);
                    while let Some(status) = early.remove(&due) {
                        if self.deliver(FileReport { status, ..files[due].clone() }, report).is_break() {
                            self.stop(shared);
                        }
                        due += 1;
                    }
                }
            });
        });
    }

    fn stop(&mut self, shared: &Shared) {
        self.is_stopped = true;
        shared.stop();
    }

    fn deliver(
        &mut self,
        file: FileReport,
        report: &mut dyn FnMut(FileReport) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if let Status::Failed(error) = &file.status
            && error.kind() == ErrorKind::NoGpu
        {
            self.error = Some(error.clone());
        } else if self.panic.is_none() {
            match catch_unwind(AssertUnwindSafe(|| report(file))) {
                Ok(flow) => return flow,
                Err(panic) => self.panic = Some(panic),
            }
        }
        ControlFlow::Break(())
    }
}
