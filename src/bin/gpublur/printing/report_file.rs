//! The JSON lines of `--report`.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use gpublur::{Format, Status};
use serde_json::json;

use crate::arguments::paths::{is_same_file, is_standard_output};
use crate::arguments::run_options::RunOptions;
use crate::arguments::usage::usage;

/// The file that `--report` names.
pub struct ReportFile(Option<Box<dyn Write>>);

impl ReportFile {
    /// `files` are the run's inputs, none of which it may replace.
    pub fn create<'a>(run: &'a RunOptions, files: impl Iterator<Item = &'a Path>) -> Result<Self> {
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

    /// A drawn mask has no input.
    pub fn add(&mut self, input: Option<&Path>, output: Option<&Path>, status: &Status) -> io::Result<()> {
        let Some(sink) = &mut self.0 else { return Ok(()) };
        let (name, outcome, error) = match status {
            Status::Done(outcome) => ("done", Some(outcome), None),
            Status::Failed(error) => ("failed", None, Some(error.to_string())),
            _ => ("skipped", None, None),
        };
        let (input, output) = (input.map(Path::to_string_lossy), output.map(Path::to_string_lossy));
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
