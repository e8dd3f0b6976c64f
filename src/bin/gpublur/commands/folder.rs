//! Runs a request over many files, with progress and a closing summary.

use std::cell::RefCell;
use std::fs;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use gpublur::{Batch, ErrorKind, FileReport, OtherFile, OtherStatus, Status, Worklist};

use super::device_start;
use super::request::Request;
use crate::arguments::flags::worded;
use crate::arguments::run_options::Verbosity;
use crate::arguments::usage::usage;
use crate::printing::report_file::ReportFile;
use crate::printing::summary::Tally;
use crate::printing::{console, progress};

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
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let separator = if null { 0 } else { b'\n' };
    let names = text
        .split(|&byte| byte == separator)
        .map(|name| if null { name } else { name.strip_suffix(b"\r").unwrap_or(name) })
        .filter(|name| !name.is_empty());
    #[cfg(unix)]
    let to_path = |name| <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into();
    #[cfg(not(unix))]
    let to_path = |name| String::from_utf8_lossy(name).into_owned().into();
    Ok(names.map(to_path).collect())
}

fn batch_of(request: &Request, inputs: &[PathBuf], out_dir: Option<&Path>) -> Result<Batch> {
    let folders = &request.run.folders;
    let listed = folders.files_from.as_deref().map(|list| read_list(list, folders.null)).transpose()?;
    let mut batch = Batch::new(inputs.iter().chain(listed.iter().flatten()))
        .options(request.files.clone())
        .resume(folders.resume)
        .videos(folders.videos)
        .ignore_index(folders.ignore_index)
        .coordinates(folders.coordinates());
    for masks in &folders.class_masks {
        batch = batch.class_masks(masks);
    }
    let pattern = out_dir.filter(|name| folders.out_dir.is_none() && gpublur::files::is_pattern(name));
    if folders.in_place {
        batch = batch.in_place();
    } else if let Some(pattern) = pattern {
        batch = batch.out_pattern(pattern)?;
    } else if let Some(out_dir) = out_dir {
        batch = batch.out_dir(out_dir);
    }
    if let Some([index, count]) = folders.shard {
        batch = batch.shard(index, count)?;
    }
    if folders.copy_other_files && (out_dir.is_none() || pattern.is_some()) {
        return Err(usage("--copy-other-files needs a folder to copy to"));
    }
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let command = shlex::try_join(["gpublur"].into_iter().chain(words.iter().map(String::as_str)))?;
    Ok(batch.command(command).copy_other_files(folders.copy_other_files))
}

/// Lists the work, and names what would fail. Returns whether nothing would.
fn dry_run(work: &Worklist) -> Result<bool> {
    let mut all_pass = true;
    for file in work.files() {
        let verdict = match &file.status {
            Status::Pending => work.check(file),
            Status::Failed(error) => Err(error.clone()),
            _ => continue,
        };
        all_pass &= verdict.is_ok();
        match verdict {
            Ok(()) => console::list_work(&file.input, file.output.as_deref())?,
            Err(error) => console::error(worded(&error.message())),
        }
    }
    for copy in work.copies().iter().filter(|copy| copy.from != copy.to) {
        console::list_work(&copy.from, Some(&copy.to))?;
    }
    let faults = work.check_labels();
    for error in &faults {
        console::error(worded(&error.message()));
    }
    Ok(all_pass && faults.is_empty())
}

fn tell_of_other_file(file: &OtherFile, status: &OtherStatus, verbosity: Verbosity) {
    match status {
        OtherStatus::Withheld => {
            let risk =
                "it may hold a picture or a GPS position, and is no label, class list, split or licence";
            verbosity.say(format_args!("warning: {}: not copied, since {risk}", file.from.display()));
        }
        OtherStatus::Failed(error) => console::error(worded(&error.message())),
        _ => {}
    }
}

/// Names what a run passes over, where that could be taken for done.
fn warn_of_skipped(work: &Worklist, request: &Request) {
    const MOST_NAMED: usize = 10;
    let verbosity = request.run.verbosity;
    for link in work.skipped_links().iter().take(MOST_NAMED) {
        let link = link.display();
        verbosity
            .say(format_args!("warning: {link}: a link to a folder is not followed; name it as an input"));
    }
    let videos = work.skipped_videos();
    if videos > 0 && request.run.folders.in_place && request.pipeline.redacts() {
        verbosity.say("warning: the videos among the inputs are NOT redacted; add --videos");
    }
}

pub fn run(request: &mut Request, inputs: &[PathBuf], out_dir: Option<&Path>) -> Result<bool> {
    let start = Instant::now();
    let run = request.run;
    let folders = &run.folders;
    let verbosity = run.verbosity;
    request.check_outputs(None)?;
    let batch = batch_of(request, inputs, out_dir)?;
    // CUDA starts while the folders are read. Many files repay that, and go faster than by a helper.
    let is_few = folders.files_from.is_none()
        && inputs.len() <= MAX_FILES_BY_HELPER
        && !inputs.iter().any(|input| input.is_dir());
    let engine = if folders.dry_run {
        None
    } else if is_few {
        Some(device_start::warm(run)?)
    } else {
        Some(device_start::cold(&run.device)?)
    };
    let work =
        batch.plan_several(&[std::slice::from_ref(&request.pipeline), &request.other_sizes].concat())?;
    let files = work.files();
    warn_of_skipped(&work, request);
    // An empty list is what `find` gives when nothing is new, so only a folder must hold something.
    if let Some(folder) = inputs.first().filter(|_| work.found_nothing()) {
        match work.skipped_videos() {
            0 => bail!("{}: it holds no images, so nothing was done", folder.display()),
            _ => bail!("{}: it holds only videos, so nothing was done; add --videos", folder.display()),
        }
    }
    for reporter in &mut request.reporters {
        reporter.expect(files)?;
    }
    let Some(engine) = engine.as_deref() else { return dry_run(&work) };

    let report = RefCell::new(ReportFile::create(run, files.iter().map(|file| &*file.input))?);
    let bar = progress::of_files(
        files.iter().filter(|file| matches!(file.status, Status::Pending)).count(),
        verbosity,
    );
    let mut tally = Tally::new(&work, folders.in_place);
    let trouble: RefCell<Option<anyhow::Error>> = RefCell::new(None);
    let keep_first_error = |result: Result<()>| {
        if let Err(error) = result {
            trouble.borrow_mut().get_or_insert(error);
        }
    };
    let watch = |index: usize, status: &Status| {
        bar.inc(matches!(status, Status::Done(_) | Status::Failed(_)).into());
        if !matches!(status, Status::Failed(error) if error.kind() == ErrorKind::NoGpu) {
            let FileReport { input, output, .. } = &files[index];
            keep_first_error(
                report.borrow_mut().add(index, Some(input), output.as_deref(), status).map_err(Into::into),
            );
        }
    };
    let result = work.run_watched(engine, watch, |file| {
        if matches!(&file.status, Status::Failed(error) if error.kind() == ErrorKind::Interrupted) {
            return ControlFlow::Break(());
        }
        tally.add(&file);
        match file.status {
            Status::Done(outcome)
                if verbosity.verbose
                    || !outcome.warnings.is_empty()
                    || !outcome.statistics.is_empty()
                    || outcome.detections.is_some() =>
            {
                keep_first_error(bar.suspend(|| request.deliver(&file.input, outcome)));
            }
            Status::Failed(error) => bar.suspend(|| console::error(worded(&error.message()))),
            _ => {}
        }
        if trouble.borrow().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    bar.finish_and_clear();
    for (file, status) in work.copies().iter().zip(result?) {
        tell_of_other_file(file, &status, verbosity);
        tally.add_other(&status);
    }
    keep_first_error(report.into_inner().put_in_order().map_err(Into::into));
    let finished = match trouble.take() {
        Some(error) => Err(error),
        None => request.finish(engine),
    };
    match finished {
        // That ends the run quietly, but must not pass for success while outputs are missing.
        Err(error) if console::is_closed_pipe(&error) => {
            let is_settled = |file: &FileReport| {
                file.output.is_none() || matches!(file.status, Status::UpToDate | Status::Kept)
            };
            return Ok(tally.all_passed() && files[tally.files()..].iter().all(is_settled));
        }
        result => result?,
    }
    if verbosity.is_interactive() || verbosity.verbose || tally.is_noteworthy() {
        verbosity.say(tally.summary(start.elapsed().as_secs_f64()));
    }
    Ok(tally.all_passed())
}
