//! A thread of a batch. It takes a file all the way on a CUDA stream of its own, so one file's reading, another's
//! kernels and a third's writing overlap with no queue of pixels between them. Small files it takes several at a time.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::callers_pool::CallersPool;
use super::data_set::Part;
use super::following::Following;
use super::job::Job;
use super::journal::Journal;
use super::protection::remove_stale_output;
use super::receipt::Ingredients;
use super::report::{FileReport, Status};
use super::target::Target;
use crate::budget::{Budget, Lease};
use crate::codec::file_options::{Codecs, FileOptions};
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::error::{Error, Result};
use crate::image::Depth;
use crate::outcome::Outcome;
use crate::outcome::warning::Warning;
use crate::region::lookup::Subject;
use crate::run::engine::Engine;
use crate::run::pipeline::Pipeline;
use crate::run::source::Source;
use crate::run::source_frame::SharedFrame;
use crate::run::task::peak_bytes;
use crate::run::together::{ENOUGH_LANE_BYTES, MOST_LANES, contain_panic, lane_bytes};

/// The most memory that the inputs' own bytes take at once.
const FILE_BYTES_IN_FLIGHT: u64 = 512 << 20;
/// The most memory that their pixels take at once, which is about thirty 12-megapixel photos.
const PIXEL_BYTES_IN_FLIGHT: u64 = 3 << 30;

/// What all of a run's workers use.
pub struct Shared<'a> {
    engine: &'a Engine,
    options: &'a FileOptions,
    journal: Option<&'a Journal<'a>>,
    following: &'a Following<'a>,
    files: &'a [FileReport],
    /// The files take these in turn.
    pipelines: &'a [Pipeline],
    pub workers: usize,
    /// The number of workers that are still at work beyond one for each core.
    spare_workers: AtomicUsize,
    next: AtomicUsize,
    /// A worker takes the two budgets in this order, and so none holds the second while it waits for the first.
    file_budget: Budget,
    pixel_budget: Budget,
}

/// A file that has been opened and planned.
struct Ready<'a> {
    index: usize,
    job: Job<'a>,
    ingredients: Ingredients,
    host_bytes: u64,
    /// What it takes of the GPU's memory as a lane, if it is to be one.
    lane_bytes: Option<u64>,
}

/// Files' indices, each with where that file now stands.
pub type Statuses = Vec<(usize, Status)>;

impl<'a> Shared<'a> {
    pub fn new(
        engine: &'a Engine,
        options: &'a FileOptions,
        journal: Option<&'a Journal<'a>>,
        following: &'a Following<'a>,
        files: &'a [FileReport],
        pipelines: &'a [Pipeline],
    ) -> Self {
        // A lone file skips the count of cores and the test for a GPU. Those would start the threads and load the
        // driver, which a call to a helper has no need of.
        let mut workers = files.len();
        let mut spare_workers = 0;
        if workers > 1 {
            // A few more threads keep the cores busy while others wait for the GPU.
            let cores = rayon::current_num_threads();
            let more = if is_on_own_gpu(engine) { cores.clamp(1, 4).max(cores / 4) } else { 0 };
            workers = workers.min(cores + more);
            spare_workers = workers.saturating_sub(cores);
        }
        Self {
            engine,
            options,
            journal,
            following,
            files,
            pipelines,
            workers,
            spare_workers: AtomicUsize::new(spare_workers),
            next: AtomicUsize::new(0),
            file_budget: Budget::new(FILE_BYTES_IN_FLIGHT),
            pixel_budget: Budget::new(PIXEL_BYTES_IN_FLIGHT),
        }
    }

    /// Lets no more files begin.
    pub fn stop(&self) {
        self.next.store(self.files.len(), Relaxed);
    }

    /// Takes files until there are no more. The budgets are waited for here, since a thread of the pool must never wait.
    pub fn work(&'a self, pool: CallersPool<'_, 'a>, report: &dyn Fn(Statuses)) {
        let run = |files: Vec<Ready<'a>>| {
            if !files.is_empty() {
                let _lease = self.pixel_budget.admit(files.iter().map(|file| file.host_bytes).sum());
                report(pool.run(move || self.run(files)));
            }
        };
        let mut small = Vec::new();
        loop {
            let first = self.next.fetch_add(self.pipelines.len(), Relaxed);
            if first >= self.files.len() {
                return run(small);
            }
            let decoded = (self.pipelines.len() > 1).then(SharedFrame::default);
            for index in first..first + self.pipelines.len() {
                let file = &self.files[index];
                if !matches!(file.status, Status::Pending) {
                    report(vec![(index, file.status.clone())]);
                    continue;
                }
                match contain_panic(|| self.open(pool, index)) {
                    Err(error) => report(vec![(index, self.failure(file, error.about(&file.input)))]),
                    Ok((ready, lease)) if ready.lane_bytes.is_some() => {
                        // Waiting for more of a budget while holding some could never end. A batch's limit bounds these.
                        drop(lease);
                        small.push(ready);
                    }
                    Ok((mut ready, _lease)) => {
                        ready.job.task.shared = decoded.clone().filter(|_| !file.part.is_mask());
                        run(std::mem::take(&mut small));
                        run(vec![ready]);
                    }
                }
            }
            // Batches shrink towards the end, so that the workers finish together.
            let fair_share = (self.files.len() - first) / self.workers;
            let bytes: u64 = small.iter().filter_map(|file| file.lane_bytes).sum();
            let is_full = small.len() >= MOST_LANES || bytes >= ENOUGH_LANE_BYTES;
            if is_full || small.len() >= fair_share {
                run(std::mem::take(&mut small));
            }
            // Full batches keep the cores busy anyway, and measured a quarter slower with the spare workers.
            if is_full && self.retire_a_spare_worker() {
                return;
            }
        }
    }

    /// Counts one spare worker less. Returns false if there are none left.
    fn retire_a_spare_worker(&self) -> bool {
        self.spare_workers.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    fn open(&'a self, pool: CallersPool<'_, 'a>, index: usize) -> Result<(Ready<'a>, Lease<'a>)> {
        let file = &self.files[index];
        let subject = Subject::new(&file.input, &file.relative);
        let pipeline = &self.pipelines[index % self.pipelines.len()];
        let ingredients = Ingredients::now(subject, pipeline, self.options);
        if let Part::Mask(photo) = file.part {
            let lease = self.file_budget.admit(0);
            let job =
                pool.run(move || self.following.mask_job(subject, photo, index % self.pipelines.len()))?;
            return Ok((Ready { index, job, ingredients, host_bytes: 0, lane_bytes: None }, lease));
        }
        let source = Source::of_path(&file.input, self.options)?;
        let file_bytes = source.input().map_or(0, InputFile::held_bytes);
        let lease = self.file_budget.admit(file_bytes);
        let ready = pool.run(move || {
            let job = Job::new(source, Some(subject), pipeline, self.options)?;
            let mut ready = Ready { index, job, ingredients, host_bytes: 0, lane_bytes: None };
            // A lone file needs no budget, and a helper may be about to read it.
            if self.files.len() > 1 {
                let (opened, plan) = ready.job.task.open()?;
                ready.host_bytes = peak_bytes(opened.header, &plan, false);
                let bytes =
                    lane_bytes(opened.header, &plan).filter(|&bytes| file_bytes <= bytes.max(1 << 20));
                ready.lane_bytes = bytes.filter(|_| self.stays_on_gpu(&ready.job.task.source, file));
            }
            if ready.lane_bytes.is_some()
                && let Source::File(input) = &mut ready.job.task.source
            {
                // All the batches together could pass the limit on open files.
                input.close()?;
            }
            Ok::<_, Error>(ready)
        })?;
        Ok((ready, lease))
    }

    /// A file that the CPU codes gains nothing from a batch, and would hold up the others in it.
    fn stays_on_gpu(&self, source: &Source, file: &FileReport) -> bool {
        let has_gpu_codec = |format: Format| {
            format == Format::Tiff || format.writer().is_ok_and(|writer| writer.on_gpu.is_some())
        };
        let written = file.output.as_ref().and(self.options.format);
        is_on_own_gpu(self.engine)
            && self.pipelines.len() == 1
            && !self.pipelines[0].detects()
            && self.options.codecs != Some(Codecs::Cpu)
            && source.file_format().is_some_and(has_gpu_codec)
            && written.is_none_or(has_gpu_codec)
            && self.options.depth.is_none_or(|depth| depth == Depth::U8)
    }

    fn run(&self, files: Vec<Ready<'a>>) -> Statuses {
        let mut statuses = Vec::new();
        let mut prepared = Vec::new();
        for mut ready in files {
            let file = &self.files[ready.index];
            let mut target = file.output.as_deref().map(|path| Target {
                format: ready.job.task.options.format,
                journal: self.journal,
                reframing: self.following.known(file.part.member()),
                recipe: ready.ingredients.recipe(file.settings),
                original: file.original.clone(),
                ..Target::in_folder(path, self.options)
            });
            match contain_panic(|| ready.job.prepare(self.engine, target.as_mut())) {
                Ok(()) => prepared.push((ready, target)),
                Err(error) => statuses.push((ready.index, self.failure(file, error))),
            }
        }
        let tasks: Vec<_> = prepared
            .iter()
            .map(|(ready, target)| (&ready.job.task, ready.job.sink(target.as_ref())))
            .collect();
        let bytes = prepared.iter().filter_map(|(ready, _)| ready.lane_bytes).sum();
        let results = self.engine.execute_together(&tasks, bytes);
        for ((ready, target), result) in prepared.into_iter().zip(results) {
            let index = ready.index;
            let status =
                match result.and_then(|outcome| contain_panic(|| self.conclude(ready, outcome, target))) {
                    Ok(outcome) => Status::Done(outcome),
                    Err(error) => self.failure(&self.files[index], error),
                };
            statuses.push((index, status));
        }
        statuses
    }

    fn conclude(&self, ready: Ready, outcome: Outcome, target: Option<Target>) -> Result<Outcome> {
        let file = &self.files[ready.index];
        let mut outcome = ready.job.conclude(outcome, target.as_ref())?;
        if let Part::Picture(member) = file.part {
            self.following.note_done(member, ready.index % self.pipelines.len(), outcome.reframing);
        }
        let has_new_output = file.output.as_ref().is_some_and(|output| *output != file.input);
        if has_new_output && let Some(changed) = ready.ingredients.changed() {
            outcome.warnings.push(Warning::ChangedDuringRun(changed.into()));
        }
        Ok(outcome)
    }

    fn failure(&self, file: &FileReport, error: Error) -> Status {
        let output = file.output.as_deref();
        let exists =
            error.io_kind() == Some(std::io::ErrorKind::AlreadyExists) && output.is_some_and(Path::exists);
        match output {
            // Another run wrote it after this one had looked.
            _ if self.options.no_clobber && exists => Status::Kept,
            Some(output) if self.pipelines[0].redacts() && !self.options.no_clobber => {
                Status::Failed(remove_stale_output(&file.input, output, error))
            }
            _ => Status::Failed(error),
        }
    }
}

fn is_on_own_gpu(engine: &Engine) -> bool {
    engine.delegate.is_none() && engine.may_use_gpu()
}
