//! The files that a batch found, and the running and reporting of them.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Arc;

use super::companions::Faults;
use super::data_set::DataSet;
use super::dispatching::Tally;
use super::following::Following;
use super::job::Job;
use super::journal::Resumption;
use super::other_files::{OtherFile, OtherStatus};
use super::report::{FileReport, Status};
use super::target::Target;
use super::worker::Shared;
use crate::codec::file_options::FileOptions;
use crate::error::{Error, Result};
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
    pub(super) skipped_labels: usize,
    pub(super) skipped_links: Vec<PathBuf>,
    pub(super) found_nothing: bool,
    pub(super) unmatched: Vec<String>,
    pub(super) copies: Vec<OtherFile>,
    pub(super) set: Arc<DataSet>,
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

    /// How many of those may be labels that stay behind, though their pictures' pixels move.
    pub fn skipped_labels(&self) -> usize {
        self.skipped_labels
    }

    /// Those of them that are links to folders.
    pub fn skipped_links(&self) -> &[PathBuf] {
        &self.skipped_links
    }

    /// Whether no shard has a file.
    pub fn found_nothing(&self) -> bool {
        self.found_nothing
    }

    /// The images that have labels or masks and are not among the inputs.
    pub fn unmatched(&self) -> &[String] {
        &self.unmatched
    }

    /// The files that are not images and are to be copied, or in place those that may be labels.
    pub fn copies(&self) -> &[OtherFile] {
        &self.copies
    }

    /// Works on about as many threads as rayon's current pool has, in that pool, and calls `report` for each,
    /// in order. If that breaks, no more files are begun; those under way are finished and reported.
    /// Then it writes the [other files](Worklist::copies), and returns what became of each.
    ///
    /// # Errors
    /// If the engine requires a GPU and has none, a thread cannot be started, or labels for many
    /// pictures could not follow them in place. A file's own failure is in its report.
    pub fn run(
        &self,
        engine: &Engine,
        report: impl FnMut(FileReport) -> ControlFlow<()>,
    ) -> Result<Vec<OtherStatus>> {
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
    ) -> Result<Vec<OtherStatus>> {
        let options = &self.options.with_environment()?;
        let journal = self.resumption.as_ref().map(Resumption::start).transpose()?;
        let following = &Following::new(&self.set, &self.pipelines, options, self.resumption.as_ref());
        let mut files = Cow::from(&self.files);
        let photos = 0..files.partition_point(|file| !file.part.is_mask());
        let masks = photos.end..files.len();
        let mut faults = Faults::default();
        let has_followers = !self.copies.is_empty() || !masks.is_empty();
        if has_followers && let Some(journal) = &journal {
            faults = following.rehearse(&files, &self.copies, Some(&journal.label_history()?));
            if let Err(error) = following.hold_back(&faults, files.to_mut(), &self.copies) {
                journal.end(1)?;
                return Err(error);
            }
            following.settle(engine);
        }

        let mut tally = Tally::default();
        for (range, are_masks) in [(photos, false), (masks, true)] {
            if are_masks && journal.is_none() && self.pipelines[0].finds_its_frame() {
                following.rehearse(&files, &self.copies, None);
                following.settle(engine);
            }
            let files = &files[range.clone()];
            let shared = Shared::new(engine, options, journal.as_ref(), following, files, &self.pipelines);
            tally.run(&shared, files, &mut |index, status| watch(range.start + index, status), &mut report);
        }

        let mut others = Vec::new();
        if let Some(journal) = &journal {
            others = following.replace_others(&self.copies, &faults, journal)?;
            let failed = others.iter().filter(|status| matches!(status, OtherStatus::Failed(_))).count();
            if tally.finished == files.len() {
                journal.end(tally.failed + failed)?;
            }
        } else if !tally.is_stopped {
            others = following.copy_others(&self.copies, self.pipelines[0].redacts(), options.no_clobber);
        }
        if let Some(panic) = tally.panic {
            resume_unwind(panic);
        }
        tally.error.map_or(Ok(others), Err)
    }

    /// Returns what would stop a picture, short of doing its work.
    ///
    /// # Errors
    /// Those that its run would have.
    pub fn check(&self, FileReport { input: path, output, relative, part, .. }: &FileReport) -> Result<()> {
        // Looking into a pipe would use it up.
        if super::atomic::is_pipe(path) || part.is_mask() {
            return Ok(());
        }
        let source = Source::of_path(path, &self.options)?;
        let options = &self.options;
        let job = Job::new(source, Some(Subject::new(path, relative)), &self.pipelines[0], options)?;
        job.check(output.as_deref().map(|path| Target::in_folder(path, options)))
    }

    /// Returns the errors of the label files and class masks that could not follow their pictures.
    pub fn check_labels(&self) -> Vec<Error> {
        let following = Following::new(&self.set, &self.pipelines, &self.options, self.resumption.as_ref());
        let Faults { others, masks } = following.rehearse(&self.files, &self.copies, None);
        masks.into_values().chain(others.into_values()).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};
    use std::sync::Mutex;
    use std::thread;

    use super::*;
    use crate::batch::data_set::{Part, SetOptions};
    use crate::batch::find::Finds;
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
                part: Part::Picture(index),
                settings: Recipe::UNKNOWN,
                original: None,
            }
        };
        let pipeline =
            Pipeline::new().then(Redact::new(Region { lookups: vec![spy.clone()], ..Region::new() }));
        let files = (0..6).map(file).collect();
        let mut finds = Finds::default();
        finds.add(folder.path());
        let work = Worklist {
            files,
            set: DataSet::new(&finds.files, 6, SetOptions::default(), |_| true).unwrap().0.into(),
            skipped: 0,
            skipped_videos: 0,
            skipped_labels: 0,
            skipped_links: Vec::new(),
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
