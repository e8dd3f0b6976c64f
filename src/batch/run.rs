//! Runs a worklist. Each thread takes a file all the way, on a stream of its own, so one file's
//! reading, another's kernels and a third's encoding overlap with no queue of pixels between them.
//! The bytes in flight and the threads that are computing are both bounded.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::job::Job;
use super::route::Router;
use super::target::Target;
use crate::codec::options::FileOptions;
use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Result};
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Pipeline;
use crate::ops::region::Subject;

/// Where one file of a batch stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Status {
    /// It is still to be done.
    Pending,
    /// It was done.
    Done(Outcome),
    /// Its output is no older than it is, and the batch resumes.
    UpToDate,
    /// Its output exists, and the batch does not clobber.
    Kept,
    /// It could not be done. The others are not affected.
    Failed(Error),
}

/// One file of a batch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileReport {
    /// The file that is read.
    pub input: PathBuf,
    /// The file that is written, unless the batch only measures.
    pub output: Option<PathBuf>,
    /// Where it stands.
    pub status: Status,
    pub(super) relative: PathBuf,
}

/// The files that a [`Batch`](crate::Batch) found.
#[derive(Clone, Debug)]
pub struct Worklist {
    pub(super) files: Vec<FileReport>,
    pub(super) skipped: usize,
    pub(super) pipeline: Pipeline,
    pub(super) options: FileOptions,
}

impl Worklist {
    /// The files, in order, as they stand before any work.
    pub fn files(&self) -> &[FileReport] {
        &self.files
    }

    /// How many entries of the folders were hidden or were not images.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// Does as many files at once as rayon's current pool has threads, and calls `report` for each,
    /// in order. If that breaks, no more files are begun; those under way are finished and reported.
    ///
    /// # Errors
    /// If the engine requires a GPU and has none, or a thread cannot be started. A file's own
    /// failure is in its report.
    pub fn run(&self, engine: &Engine, mut report: impl FnMut(FileReport) -> ControlFlow<()>) -> Result<()> {
        let job = Job { engine, pipeline: &self.pipeline, options: &self.options };
        let router = Router::default();
        let (workers, next) = (self.files.len().min(rayon::current_num_threads()), AtomicUsize::new(0));
        thread::scope(|scope| {
            // Dropped on every way out, which is what stops the workers.
            let (sender, finished) = mpsc::sync_channel(workers);
            for _ in 0..workers {
                let (sender, next, router) = (sender.clone(), &next, &router);
                let work = move || {
                    let mut tasks = std::iter::from_fn(|| {
                        Some(next.fetch_add(1, Relaxed)).filter(|&index| index < self.files.len())
                    });
                    _ = tasks.try_for_each(|index| {
                        sender.send((index, self.process(job, router, index))).map_err(drop)
                    });
                };
                thread::Builder::new()
                    .spawn_scoped(scope, work)
                    .map_err(|error| Error::io("start a thread", &error))?;
            }
            drop(sender);

            let (mut early, mut due) = (BTreeMap::new(), 0);
            while let Some((index, status)) = receive(&finished) {
                early.insert(index, status);
                while let Some(status) = early.remove(&due) {
                    if let Status::Failed(error) = &status
                        && error.kind() == ErrorKind::NoGpu
                    {
                        return Err(error.clone());
                    }
                    if report(FileReport { status, ..self.files[due].clone() }).is_break() {
                        next.store(self.files.len(), Relaxed);
                    }
                    due += 1;
                }
            }
            Ok(())
        })
    }

    fn process(&self, job: Job, router: &Router, index: usize) -> Status {
        let FileReport { input, output, status, relative } = &self.files[index];
        if !matches!(status, Status::Pending) {
            return status.clone();
        }
        let target = output.as_deref().map(|path| Target {
            path,
            format: self.options.format,
            makes_folders: true,
            is_pattern: false,
        });
        router.run(job, Subject { path: input, relative }, target).map_or_else(Status::Failed, Status::Done)
    }
}

/// A thread of rayon's goes on with the pool's work while it waits, for the files may need it to.
fn receive<T>(channel: &Receiver<T>) -> Option<T> {
    loop {
        let patience = match rayon::yield_now() {
            None => return channel.recv().ok(),
            Some(rayon::Yield::Executed) => Duration::ZERO,
            Some(rayon::Yield::Idle) => Duration::from_micros(200),
        };
        match channel.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => {}
            result => return result.ok(),
        }
    }
}
