//! Runs a request over many files, with progress and a closing summary.

use std::fs;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use gpublur::{Batch, ErrorKind, FileReport, Status};
use indicatif::{ProgressBar, ProgressStyle};

use super::device_start;
use super::request::Request;
use crate::arguments::usage::usage;
use crate::printing::console;
use crate::printing::report_file::ReportFile;

const MAX_FILES_BY_HELPER: usize = 32;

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

pub fn run(request: &mut Request, inputs: &[PathBuf], out_dir: Option<&Path>) -> Result<bool> {
    let (start, run) = (Instant::now(), request.run);
    let (folders, verbosity) = (&run.folders, run.verbosity);
    request.check_outputs(None)?;
    let listed = folders.files_from.as_deref().map(|list| read_list(list, folders.null)).transpose()?;
    let mut batch = Batch::new(inputs.iter().chain(listed.iter().flatten()))
        .options(request.files.clone())
        .resume(folders.resume);
    batch = if folders.in_place { batch.in_place() } else { out_dir.into_iter().fold(batch, Batch::out_dir) };
    batch = folders.shard.into_iter().try_fold(batch, |batch, [index, count]| batch.shard(index, count))?;
    // CUDA starts while the folders are read. Many files repay that, and go faster than by a helper.
    let is_few =
        listed.is_none() && inputs.len() <= MAX_FILES_BY_HELPER && !inputs.iter().any(|input| input.is_dir());
    let engine = (!folders.dry_run)
        .then(|| if is_few { device_start::warm(run) } else { device_start::cold(&run.device) })
        .transpose()?;
    let work = batch.plan(&request.pipeline)?;
    if work.files().len() > 1 && request.reporters.iter().any(|reporter| reporter.plot().is_some()) {
        return Err(usage("--plot draws one image's histogram; give one input"));
    }
    let pending = work.files().iter().filter(|file| matches!(file.status, Status::Pending));
    let Some(engine) = engine.as_deref() else {
        return Ok(pending
            .into_iter()
            .try_for_each(|file| console::list_work(&file.input, file.output.as_deref()))
            .map(|()| true)?);
    };

    let mut report = ReportFile::create(run, work.files().iter().map(|file| &*file.input))?;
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
            report.add(Some(&file.input), file.output.as_deref(), &file.status).map_err(anyhow::Error::from);
        bar.inc(matches!(file.status, Status::Done(_) | Status::Failed(_)).into());
        match file.status {
            Status::Done(outcome) => {
                tally.done += 1;
                tally.unlabelled += usize::from(outcome.unlabelled);
                if verbosity.verbose || !outcome.warnings.is_empty() || !outcome.statistics.is_empty() {
                    result = result.and(bar.suspend(|| request.deliver(&file.input, outcome)));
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
    match trouble.map_or_else(|| request.finish(engine), Err) {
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
