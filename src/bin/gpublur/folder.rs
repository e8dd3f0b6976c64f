//! Runs a job over its files, with progress, a log and a closing summary.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use gpublur::{Batch, ErrorKind, FileReport, Format, Status};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::chain::usage;
use crate::console;
use crate::job::{Job, is_same_file, is_standard_output};
use crate::options::RunOptions;

const MAX_FILES_BY_HELPER: usize = 32;

/// The file that `--report` names.
struct Log(Option<Box<dyn Write>>);

impl Log {
    /// `files` are the run's inputs, none of which it may replace.
    fn create<'a>(run: &'a RunOptions, files: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let Some(path) = &run.folders.report else { return Ok(Self(None)) };
        if is_standard_output(path) {
            return Ok(Self(Some(Box::new(io::stdout()))));
        }
        // A forgotten file name makes the first input the report.
        let names_an_image =
            path.extension().is_some_and(|extension| extension.to_string_lossy().parse::<Format>().is_ok());
        let mut used = files.chain(run.folders.files_from.as_deref());
        if names_an_image || (path.is_file() && used.any(|file| is_same_file(file, path))) {
            return Err(usage(format!(
                "--report {}: that names an image or an input, and the report is JSON",
                path.display()
            )));
        }
        let file =
            if run.files.no_clobber && path.is_file() { File::create_new(path) } else { File::create(path) };
        Ok(Self(Some(Box::new(
            file.with_context(|| format!("{}: cannot write the report", path.display()))?,
        ))))
    }

    fn add(&mut self, input: &Path, output: Option<&Path>, status: &Status) -> io::Result<()> {
        let Some(sink) = &mut self.0 else { return Ok(()) };
        let (name, outcome, error) = match status {
            Status::Done(outcome) => ("done", Some(outcome), None),
            Status::Failed(error) => ("failed", None, Some(error.to_string())),
            _ => ("skipped", None, None),
        };
        let (input, output) = (input.to_string_lossy(), output.map(Path::to_string_lossy));
        let line = json!({
            "input": input, "output": output, "status": name,
            "device": outcome.map(|outcome| if outcome.on_gpu { "gpu" } else { "cpu" }),
            "error": error,
            "warnings": outcome.map_or(&[][..], |outcome| &outcome.warnings),
            "unlabelled": outcome.is_some_and(|outcome| outcome.unlabelled),
        });
        // A line at a time, so that a run that is killed has its record.
        sink.write_all(format!("{line}\n").as_bytes())
    }
}

pub fn list_work(input: &Path, output: Option<&Path>) -> io::Result<()> {
    let arrow = output.map(|output| format!(" -> {}", output.display())).unwrap_or_default();
    writeln!(io::stdout(), "{}{arrow}", input.display())
}

pub fn run_one(job: &mut Job, input: &Path, output: Option<&Path>) -> Result<bool> {
    let (start, run) = (Instant::now(), job.run);
    job.check_outputs(output)?;
    if run.folders.resume || run.folders.shard.is_some() {
        return Err(usage("--resume and --shard are for folders, or for files with --out-dir"));
    }
    if run.folders.dry_run {
        return Ok(list_work(input, output).map(|()| true)?);
    }
    let mut log = Log::create(run, [input].into_iter())?;
    let engine = run.start_warm()?;
    // A name that is just the input's again was not written as a pattern.
    let files =
        job.files.clone().number_frames(output.is_some_and(|output| output.file_name() != input.file_name()));
    let result = match &job.voxelize {
        Some(voxelize) => engine.voxelize_file(input, output, voxelize, &job.pipeline(), &files),
        None => engine.run_file(input, output, &job.pipeline(), &files),
    };
    log.add(input, output, &result.clone().map_or_else(Status::Failed, Status::Done))?;
    let outcome = result?;
    let device = if outcome.on_gpu { "GPU" } else { "CPU" };
    job.deliver(input, outcome)?;
    job.finish(engine)?;
    if let Some(output) = output.filter(|_| run.verbosity.is_interactive()) {
        run.verbosity.say(format_args!(
            "wrote {} in {:.2} s on the {device}",
            output.display(),
            start.elapsed().as_secs_f64()
        ));
    }
    Ok(true)
}

fn read_list(path: &Path, null: bool) -> Result<Vec<PathBuf>> {
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        io::stdin().read_to_end(&mut bytes).map(drop)
    } else {
        fs::read(path).map(|all| bytes = all)
    };
    read.with_context(|| format!("{}: cannot read the list", path.display()))?;
    if !null && bytes.contains(&0) {
        return Err(usage(format!(
            "{}: the list holds NUL bytes; add -0, or if it is UTF-16 save it as UTF-8",
            path.display()
        )));
    }
    let names = bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&bytes)
        .split(|&byte| byte == if null { 0 } else { b'\n' });
    let names = names
        .map(|name| name.strip_suffix(b"\r").filter(|_| !null).unwrap_or(name))
        .filter(|name| !name.is_empty());
    #[cfg(unix)]
    let to_path = |name| <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into();
    #[cfg(not(unix))]
    let to_path = |name| String::from_utf8_lossy(name).into_owned().into();
    Ok(names.map(to_path).collect())
}

#[derive(Default)]
struct Tally {
    done: usize,
    unlabelled: usize,
    up_to_date: usize,
    kept: usize,
    failed: usize,
}

impl Tally {
    fn summary(&self, skipped: usize, seconds: f64) -> String {
        let rest = [
            (self.unlabelled, "of them with no labels"),
            (self.failed, "failed"),
            (self.up_to_date, "up to date"),
            (self.kept, "kept as they were"),
            (skipped, "skipped as hidden or not images"),
        ];
        let rest: String = rest
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"))
            .collect();
        format!("{} done in {seconds:.2} s ({:.1} a second){rest}", self.done, self.done as f64 / seconds)
    }
}

pub fn run(job: &mut Job, inputs: &[PathBuf], out_dir: Option<&Path>) -> Result<bool> {
    let (start, run) = (Instant::now(), job.run);
    let (folders, verbosity) = (&run.folders, run.verbosity);
    job.check_outputs(None)?;
    let listed = folders.files_from.as_deref().map(|list| read_list(list, folders.null)).transpose()?;
    let mut batch = Batch::new(inputs.iter().chain(listed.iter().flatten()))
        .options(job.files.clone())
        .resume(folders.resume);
    batch = if folders.in_place { batch.in_place() } else { out_dir.into_iter().fold(batch, Batch::out_dir) };
    batch = folders.shard.into_iter().try_fold(batch, |batch, [index, count]| batch.shard(index, count))?;
    // CUDA starts while the folders are read. Many files repay that, and go faster than by a helper.
    let is_few =
        listed.is_none() && inputs.len() <= MAX_FILES_BY_HELPER && !inputs.iter().any(|input| input.is_dir());
    let engine =
        (!folders.dry_run).then(|| if is_few { run.start_warm() } else { run.device.start() }).transpose()?;
    let work = batch.plan(&job.pipeline())?;
    if work.files().len() > 1 && job.reporters.iter().any(|reporter| reporter.plot().is_some()) {
        return Err(usage("--plot draws one image's histogram; give one input"));
    }
    let pending = work.files().iter().filter(|file| matches!(file.status, Status::Pending));
    let Some(engine) = engine else {
        return Ok(pending
            .into_iter()
            .try_for_each(|file| list_work(&file.input, file.output.as_deref()))
            .map(|()| true)?);
    };

    let mut log = Log::create(run, work.files().iter().map(|file| &*file.input))?;
    let bar = if verbosity.is_interactive() {
        ProgressBar::new(pending.count() as u64)
    } else {
        ProgressBar::hidden()
    };
    let rate = |state: &indicatif::ProgressState, text: &mut dyn std::fmt::Write| {
        _ = write!(text, "{:.1}/s", state.per_sec())
    };
    bar.set_style(
        ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {rate}, {eta} left")?
            .with_key("rate", rate),
    );
    let (mut tally, mut trouble) = (Tally::default(), None);
    let result = work.run(engine, |file| {
        let mut result =
            log.add(&file.input, file.output.as_deref(), &file.status).map_err(anyhow::Error::from);
        bar.inc(matches!(file.status, Status::Done(_) | Status::Failed(_)).into());
        match file.status {
            Status::Done(outcome) => {
                tally.done += 1;
                tally.unlabelled += usize::from(outcome.unlabelled);
                if verbosity.verbose || !outcome.warnings.is_empty() || !outcome.statistics.is_empty() {
                    result = result.and(bar.suspend(|| job.deliver(&file.input, outcome)));
                }
            }
            Status::Failed(error) if error.kind() == ErrorKind::Interrupted => return ControlFlow::Break(()),
            Status::Failed(error) => {
                tally.failed += 1;
                bar.suspend(|| console::error(error));
            }
            Status::Kept => tally.kept += 1,
            _ => tally.up_to_date += 1,
        }
        trouble = trouble.take().or(result.err());
        if trouble.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    bar.finish_and_clear();
    result?;
    match trouble.map_or_else(|| job.finish(engine), Err) {
        // That ends the run quietly, but must not pass for success while outputs are missing.
        Err(error) if console::is_closed_pipe(&error) => {
            let unseen = &work.files()[tally.done + tally.failed + tally.kept + tally.up_to_date..];
            let is_settled = |file: &FileReport| {
                file.output.is_none() || matches!(file.status, Status::UpToDate | Status::Kept)
            };
            return Ok(tally.failed == 0 && unseen.iter().all(is_settled));
        }
        result => result?,
    }
    let all_done = tally.done > 0 && tally.done == work.files().len() && work.skipped() == 0;
    if verbosity.is_interactive() || verbosity.verbose || !all_done || tally.unlabelled > 0 {
        verbosity.say(tally.summary(work.skipped(), start.elapsed().as_secs_f64()));
    }
    Ok(tally.failed == 0)
}
