//! The files that a batch found, and the running and reporting of them.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;
use std::thread;

use super::callers_pool::{CallersPool, receive};
use super::job::Job;
use super::journal::Resumption;
use super::other_files::OtherFile;
use super::report::{FileReport, Status};
use super::target::Target;
use super::worker::Shared;
use crate::codec::file_options::FileOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::region::lookup::Subject;
use crate::run::engine::Engine;
use crate::run::pipeline::Pipeline;
use crate::run::source::Source;

/// The files that a [`Batch`](crate::Batch) found.
#[derive(Clone, Debug)]
pub struct Worklist {
    pub(super) files: Vec<FileReport>,
    pub(super) skipped: usize,
    pub(super) skipped_videos: usize,
    pub(super) found_nothing: bool,
    pub(super) unmatched: Vec<String>,
    pub(super) copies: Vec<OtherFile>,
    pub(super) resumption: Option<Resumption>,
    /// The files take these in turn, so that each input has one file for each.
    pub(super) pipelines: Vec<Pipeline>,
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

    /// How many of those are videos.
    pub fn skipped_videos(&self) -> usize {
        self.skipped_videos
    }

    /// Whether no shard has a file.
    pub fn found_nothing(&self) -> bool {
        self.found_nothing
    }

    /// The images that have labels or masks and are not among the inputs.
    pub fn unmatched(&self) -> &[String] {
        &self.unmatched
    }

    /// The files that are not images and are to be [copied](Worklist::copy).
    pub fn copies(&self) -> &[OtherFile] {
        &self.copies
    }

    /// Works on about as many threads as rayon's current pool has, in that pool, and calls `report` for each,
    /// in order. If that breaks, no more files are begun; those under way are finished and reported.
    ///
    /// # Errors
    /// If the engine requires a GPU and has none, or a thread cannot be started. A file's own
    /// failure is in its report.
    pub fn run(&self, engine: &Engine, report: impl FnMut(FileReport) -> ControlFlow<()>) -> Result<()> {
        self.run_watched(engine, |_, _| (), report)
    }

    /// Also calls `watch` with each file's index and status as soon as it is finished, which may be out of order.
    ///
    /// # Errors
    /// As for [`Worklist::run`].
    pub fn run_watched(
        &self,
        engine: &Engine,
        mut watch: impl FnMut(usize, &Status),
        mut report: impl FnMut(FileReport) -> ControlFlow<()>,
    ) -> Result<()> {
        let options = &self.options.with_environment()?;
        let journal = self.resumption.as_ref().map(Resumption::start).transpose()?;
        let mut finished_files = 0;
        let mut failed = 0;
        let shared = &Shared::new(engine, options, journal.as_ref(), &self.files, &self.pipelines);
        let stop = || shared.stop();
        let mut result = Ok(());
        let mut panic = None;
        CallersPool::with(|pool| {
            thread::scope(|scope| {
                let (sender, finished) = mpsc::sync_channel(shared.workers);
                for _ in 0..shared.workers {
                    let sender = sender.clone();
                    let work = move || shared.work(pool, &|statuses| _ = sender.send(statuses));
                    if let Err(error) = thread::Builder::new().spawn_scoped(scope, work) {
                        result = Err(Error::io("start a thread", &error));
                        stop();
                        break;
                    }
                }
                drop(sender);

                // This loop runs to the end whatever happens, since the workers may need this thread.
                let mut early = BTreeMap::new();
                let mut due = 0;
                for (index, status) in std::iter::from_fn(|| receive(&finished)).flatten() {
                    finished_files += 1;
                    failed += usize::from(matches!(status, Status::Failed(_)));
                    watch(index, &status);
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
        if let Some(journal) = journal.filter(|_| finished_files == self.files.len()) {
            result = result.and(journal.end(failed));
        }
        panic.map_or(result, |panic| resume_unwind(panic))
    }

    /// Returns what would stop a file, short of doing its work.
    ///
    /// # Errors
    /// Those that its run would have.
    pub fn check(&self, FileReport { input: path, output, relative, .. }: &FileReport) -> Result<()> {
        // Looking into a pipe would use it up.
        if super::atomic::is_pipe(path) {
            return Ok(());
        }
        let source = Source::of_path(path, &self.options)?;
        let options = &self.options;
        let job = Job::new(source, Some(Subject::new(path, relative)), &self.pipelines[0], options)?;
        job.check(output.as_deref().map(|path| Target::in_folder(path, options)))
    }

    /// Copies a file that is not an image. Returns false if a redaction leaves it.
    ///
    /// # Errors
    /// If it cannot be read or written.
    pub fn copy(&self, file: &OtherFile) -> Result<bool> {
        file.copy(self.pipelines[0].redacts(), self.options.no_clobber)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::path::PathBuf;
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::batch::receipt::Recipe;
    use crate::ops::redact::Redact;
    use crate::outcome::warning::Warning;
    use crate::region::annotations::Annotations;
    use crate::region::lookup::{Lookup, SourceFile};
    use crate::region::parameters::Region;
    use crate::run::engine::Device;

    /// Notes the thread that each file is worked on, and panics at `1.pgm`.
    #[derive(Debug, Default)]
    struct Spy(Mutex<Vec<Option<String>>>);

    impl Lookup for Spy {
        fn find(&self, subject: Subject, _: bool, _: u64, _: &mut Vec<Warning>) -> Result<Vec<Annotations>> {
            self.0.lock().unwrap().push(thread::current().name().map(String::from));
            assert!(!subject.path.ends_with("1.pgm"));
            Ok(Vec::new())
        }

        fn sources(&self, _: Subject) -> Option<Vec<SourceFile>> {
            None
        }

        fn files(&self) -> Vec<&Path> {
            Vec::new()
        }

        fn for_batch(&self, _: &[Subject]) -> Result<(Arc<dyn Lookup>, Vec<String>)> {
            unreachable!("the test makes its own worklist")
        }
    }

    /// Returns whether each of six files was done, and the threads that worked on them.
    fn run_six() -> (Vec<bool>, Vec<Option<String>>) {
        let folder = tempfile::tempdir().unwrap();
        let spy = Arc::new(Spy::default());
        let file = |index| {
            let relative = PathBuf::from(format!("{index}.pgm"));
            std::fs::write(folder.path().join(&relative), b"P5 1 1 255\nA").unwrap();
            FileReport {
                input: folder.path().join(&relative),
                output: None,
                status: Status::Pending,
                relative,
                settings: Recipe::UNKNOWN,
                original: None,
            }
        };
        let pipeline =
            Pipeline::new().then(Redact::new(Region { lookups: vec![spy.clone()], ..Region::new() }));
        let work = Worklist {
            files: (0..6).map(file).collect(),
            skipped: 0,
            skipped_videos: 0,
            found_nothing: false,
            unmatched: Vec::new(),
            copies: Vec::new(),
            resumption: None,
            pipelines: vec![pipeline],
            options: FileOptions::new(),
        };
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
