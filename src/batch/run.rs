//! Runs a worklist. Each thread takes a file all the way, on a stream of its own, so one file's
//! reading, another's kernels and a third's encoding overlap with no queue of pixels between them.
//! The bytes in flight and the threads that are computing are both bounded.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use super::budget::{Budget, Size};
use super::file::{Job, Target};
use super::on_card;
use crate::codec::options::FileOptions;
use crate::engine::{Device, Engine};
use crate::error::{Error, ErrorKind, Result};
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Pipeline;
use crate::ops::region::Subject;
use crate::pool::Pool;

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

    /// Does the work on as many cores as rayon's pool has, and calls `report` for each file, in
    /// order. If that breaks, the files under way are finished and no others are begun.
    ///
    /// # Errors
    /// If the engine requires a GPU and has none, or a thread cannot be started. A file's own
    /// failure is in its report.
    pub fn run(&self, engine: &Engine, mut report: impl FnMut(FileReport) -> ControlFlow<()>) -> Result<()> {
        let job = Job { engine, pipeline: &self.pipeline, options: &self.options };
        let pending = self.files.iter().filter(|file| matches!(file.status, Status::Pending));
        let on_card = match engine.device {
            Device::Cpu => None,
            _ if self.pipeline.makes_frames() => None,
            _ => on_card::Share::of(pending.map(|file| &*file.input))?,
        };
        let cores = rayon::current_num_threads();
        let workers = self.files.len().min(cores + on_card.map_or(0, |share| share.waiting_threads));
        let (next, limits) =
            (AtomicUsize::new(0), Limits { bytes: Budget::default(), cores: Pool::new(cores), on_card });
        thread::scope(|scope| {
            // Dropped on every way out, which is what stops the workers.
            let (sender, finished) = mpsc::sync_channel(workers);
            for _ in 0..workers {
                let (sender, next, limits) = (sender.clone(), &next, &limits);
                let work = move || {
                    let mut tasks = std::iter::from_fn(|| {
                        Some(next.fetch_add(1, Relaxed)).filter(|&index| index < self.files.len())
                    });
                    _ = tasks.try_for_each(|index| {
                        sender.send((index, self.process(job, limits, index))).map_err(drop)
                    });
                };
                thread::Builder::new()
                    .spawn_scoped(scope, work)
                    .map_err(|error| Error::io("start a thread", &error))?;
            }
            drop(sender);

            let (mut early, mut due) = (BTreeMap::new(), 0);
            for (index, status) in finished {
                early.insert(index, status);
                while let Some(status) = early.remove(&due) {
                    if let Status::Failed(error) = &status
                        && error.kind() == ErrorKind::NoGpu
                    {
                        return Err(error.clone());
                    }
                    if report(FileReport { status, ..self.files[due].clone() }).is_break() {
                        return Ok(());
                    }
                    due += 1;
                }
            }
            Ok(())
        })
    }

    fn process(&self, job: Job, limits: &Limits, index: usize) -> Status {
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
        limits.run(job, Subject { path: input, relative }, target).map_or_else(Status::Failed, Status::Done)
    }
}

/// What the threads share out.
struct Limits {
    bytes: Budget,
    cores: Pool<()>,
    on_card: Option<on_card::Share>,
}

impl Limits {
    fn run(&self, job: Job, subject: Subject, target: Option<Target>) -> Result<Outcome> {
        let (input, size) = (subject.path, Size::of(subject.path));
        let on_card = self.on_card.is_some_and(|share| share.takes(input, size));
        let working = job.pipeline.working_bytes(size.pixels);
        if on_card {
            let bytes = if job.pixels_come_back(target) { size.on_host(input) } else { size.on_card() };
            let _lease = self.bytes.admit(bytes + working);
            match job.on(subject, |job| job.run_on_card(input, target, &self.cores)) {
                // The CPU's codecs also find and name what is wrong with the file or with the card.
                Err(error) if matches!(error.kind(), ErrorKind::Gpu | ErrorKind::GpuMemory) => {}
                result => return result,
            }
        }
        let _lease = self.bytes.admit(size.on_host(input).saturating_add(working));
        let _core = self.cores.take(|| Ok(()))?;
        job.on(subject, |job| job.run(input, target))
    }
}
