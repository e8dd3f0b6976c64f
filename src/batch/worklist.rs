//! Runs a worklist. Each thread takes a file all the way, on a CUDA stream of its own, so one file's
//! reading, another's kernels and a third's encoding overlap with no queue of pixels between them.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use super::callers_pool::{CallersPool, receive};
use super::job::Job;
use super::target::Target;
use crate::budget::Budget;
use crate::codec::file_options::FileOptions;
use crate::codec::input::Input;
use crate::error::{Error, ErrorKind, Result};
use crate::ops::pipeline::Pipeline;
use crate::ops::region::Subject;
use crate::run::engine::Engine;
use crate::run::outcome::Outcome;
use crate::run::source::Source;
use crate::run::task::peak_bytes;

/// The most memory that the inputs' own bytes take at once.
const FILE_BYTES_IN_FLIGHT: u64 = 512 << 20;
/// The most memory that their pixels take at once, which is about thirty 12-megapixel photos.
const PIXEL_BYTES_IN_FLIGHT: u64 = 3 << 30;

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

    /// Does about as many files at once as rayon's current pool has threads, in that pool, and calls `report` for each,
    /// in order. If that breaks, no more files are begun; those under way are finished and reported.
    ///
    /// # Errors
    /// If the engine requires a GPU and has none, or a thread cannot be started. A file's own
    /// failure is in its report.
    pub fn run(&self, engine: &Engine, mut report: impl FnMut(FileReport) -> ControlFlow<()>) -> Result<()> {
        let options = &self.options.with_environment()?;
        let workers = match self.files.len() {
            // Asking would start the threads and load the driver, which a call to a helper has no need of.
            files @ 0..=1 => files,
            files => {
                // A few more threads keep the cores busy while others wait for the card.
                let cores = rayon::current_num_threads();
                files.min(if engine.delegate.is_none() && engine.may_use_card() {
                    cores + cores / 4
                } else {
                    cores
                })
            }
        };
        let budgets = [FILE_BYTES_IN_FLIGHT, PIXEL_BYTES_IN_FLIGHT].map(Budget::new);
        let next = AtomicUsize::new(0);
        let stop = || next.store(self.files.len(), Relaxed);
        let (mut result, mut panic) = (Ok(()), None);
        CallersPool::with(|pool| {
            thread::scope(|scope| {
                let (sender, finished) = mpsc::sync_channel(workers);
                for _ in 0..workers {
                    let (sender, next, budgets) = (sender.clone(), &next, &budgets);
                    let work = move || {
                        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                        for index in indices.take_while(|&index| index < self.files.len()) {
                            _ = sender.send((index, self.process(engine, options, pool, budgets, index)));
                        }
                    };
                    if let Err(error) = thread::Builder::new().spawn_scoped(scope, work) {
                        result = Err(Error::io("start a thread", &error));
                        stop();
                        break;
                    }
                }
                drop(sender);

                // This loop runs to the end whatever happens, since the workers may need this thread.
                let (mut early, mut due) = (BTreeMap::new(), 0);
                while let Some((index, status)) = receive(&finished) {
                    early.insert(index, status);
                    while let Some(status) = early.remove(&due) {
                        if let Status::Failed(error) = &status
                            && error.kind() == ErrorKind::NoGpu
                        {
                            result = Err(error.clone());
                            stop();
                        } else if panic.is_none() {
                            let file = FileReport { status, ..self.files[due].clone() };
                            match catch_unwind(AssertUnwindSafe(|| report(file))) {
                                Ok(ControlFlow::Continue(())) => {}
                                stopped => {
                                    panic = stopped.err();
                                    stop();
                                }
                            }
                        }
                        due += 1;
                    }
                }
            });
        });
        panic.map_or(result, |panic| resume_unwind(panic))
    }

    fn process<'a>(
        &'a self,
        engine: &'a Engine,
        options: &'a FileOptions,
        pool: CallersPool<'_, 'a>,
        budgets: &[Budget; 2],
        index: usize,
    ) -> Status {
        let FileReport { input: path, output, status, relative } = &self.files[index];
        if !matches!(status, Status::Pending) {
            return status.clone();
        }
        // The budgets are waited for here, since a thread of the pool must never wait. Each file takes
        // them in this order, and so none holds the second while it waits for the first.
        let attempt = || {
            let input = Input::image(path, options.format)?;
            let _file_lease = budgets[0].admit(input.held_bytes());
            let (job, bytes) = pool.run(move || {
                let job =
                    Job::new(Source::File(input), Some(Subject { path, relative }), &self.pipeline, options)?;
                // A lone file needs no budget, and a helper may be about to read it.
                let plan = (self.files.len() > 1).then(|| job.task.open()).transpose()?;
                let bytes = plan.map_or(0, |(opened, plan)| peak_bytes(opened.header, &plan, false));
                Ok::<_, Error>((job, bytes))
            })?;
            let _pixel_lease = budgets[1].admit(bytes);
            pool.run(move || job.run(engine, output.as_deref().map(|path| Target::in_folder(path, options))))
        };
        let bug =
            |_| Err(Error::unsupported("gpublur failed on this file, which is a bug in gpublur").about(path));
        catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(bug).map_or_else(Status::Failed, Status::Done)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::ops::exports::{Redact, Region};
    use crate::ops::region::{Lookup, Marks};
    use crate::run::engine::Device;

    /// Notes the thread that each file is worked on, and panics at `1.pgm`.
    #[derive(Debug, Default)]
    struct Spy(Mutex<Vec<Option<String>>>);

    impl Lookup for Spy {
        fn find(&self, subject: Subject, _: &Region, _: u64, _: &mut Vec<String>) -> Result<Vec<Marks>> {
            self.0.lock().unwrap().push(thread::current().name().map(String::from));
            assert!(!subject.path.ends_with("1.pgm"));
            Ok(Vec::new())
        }

        fn sources(&self, _: Subject) -> Option<Vec<PathBuf>> {
            None
        }
    }

    /// Returns whether each of six files was done, and the threads that worked on them.
    fn run_six() -> (Vec<bool>, Vec<Option<String>>) {
        let (folder, spy) = (tempfile::tempdir().unwrap(), Arc::new(Spy::default()));
        let file = |index| {
            let relative = PathBuf::from(format!("{index}.pgm"));
            std::fs::write(folder.path().join(&relative), b"P5 1 1 255\nA").unwrap();
            FileReport {
                input: folder.path().join(&relative),
                output: None,
                status: Status::Pending,
                relative,
            }
        };
        let pipeline =
            Pipeline::new().then(Redact::new(Region { lookups: vec![spy.clone()], ..Region::new() }));
        let work =
            Worklist { files: (0..6).map(file).collect(), skipped: 0, pipeline, options: FileOptions::new() };
        let mut done = Vec::new();
        let note = |file: FileReport| {
            done.push(matches!(file.status, Status::Done(_)));
            ControlFlow::Continue(())
        };
        work.run(&Engine::new(Device::Cpu), note).unwrap();
        (done, spy.0.lock().unwrap().clone())
    }

    #[test]
    fn a_panic_fails_its_own_file_and_the_reports_go_on() {
        assert_eq!(run_six().0, [true, false, true, true, true, true]);
    }

    #[test]
    fn the_work_stays_in_the_callers_pool() {
        for threads in [1, 3] {
            let pool =
                rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "mine".into()).build();
            let (done, names) = pool.unwrap().install(run_six);
            assert_eq!(
                (done, names),
                (vec![true, false, true, true, true, true], vec![Some("mine".to_owned()); 6])
            );
        }
    }
}
