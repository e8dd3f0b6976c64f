//! The JSON lines of `--report`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use gpublur::{Format, Status};
use serde_json::json;

use crate::arguments::flags::worded;
use crate::arguments::paths::{is_same_file, is_standard_output};
use crate::arguments::run_options::RunOptions;
use crate::arguments::usage::usage;

/// The file that `--report` names.
#[derive(Default)]
pub struct ReportFile {
    sink: Option<Box<dyn Write>>,
    /// The same file, if it is a regular one, whose lines can be put in order at the end.
    rewritable: Option<File>,
    /// Whether a line waits for those of earlier inputs. The record of a replaced input never does.
    waits: bool,
    /// By their inputs' places, the lines that wait, or that are to be put in order.
    lines: BTreeMap<usize, String>,
    written: usize,
}

impl ReportFile {
    /// `files` are the run's inputs, none of which it may replace.
    pub fn create<'a>(run: &'a RunOptions, files: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let Some(path) = &run.folders.report else { return Ok(Self::default()) };
        if is_standard_output(path) {
            return Ok(Self {
                sink: Some(Box::new(io::stdout())),
                waits: !run.folders.in_place,
                ..Self::default()
            });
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
        let file = file.with_context(|| format!("{}: cannot write the report", path.display()))?;
        let rewritable = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
        let waits = rewritable.is_none() && !run.folders.in_place;
        Ok(Self { sink: Some(Box::new(file)), rewritable, waits, ..Self::default() })
    }

    /// Records the run's file with this index. A drawn mask has no input.
    pub fn add(
        &mut self,
        index: usize,
        input: Option<&Path>,
        output: Option<&Path>,
        status: &Status,
    ) -> io::Result<()> {
        let Some(sink) = &mut self.sink else { return Ok(()) };
        let (name, outcome, error) = match status {
            Status::Done(outcome) => ("done", Some(outcome), None),
            Status::Failed(error) => ("failed", None, Some(worded(&error.message()))),
            _ => ("skipped", None, None),
        };
        let input = input.map(Path::to_string_lossy);
        let output = output.map(Path::to_string_lossy);
        let stretches = outcome.iter().flat_map(|outcome| &outcome.unlabelled_frames);
        let warnings = outcome.iter().flat_map(|outcome| &outcome.warnings);
        let line = json!({
            "input": input, "output": output, "status": name,
            "device": outcome.map(|outcome| if outcome.on_gpu { "gpu" } else { "cpu" }),
            "error": error,
            "warnings": warnings.map(|warning| worded(&warning.message())).collect::<Vec<_>>(),
            "unlabelled": outcome.is_some_and(|outcome| outcome.unlabelled),
            "unlabelled_frames": stretches.map(|frames| [frames.start, frames.end - 1]).collect::<Vec<_>>(),
            "shapes": outcome.map_or(0, |outcome| outcome.shapes),
        });
        let line = format!("{line}\n");
        // A line at a time, so that a run that is killed has its record.
        if !self.waits {
            sink.write_all(line.as_bytes())?;
        }
        if self.waits || self.rewritable.is_some() {
            self.lines.insert(index, line);
        }
        while self.waits
            && let Some(line) = self.lines.remove(&self.written)
        {
            self.written += 1;
            sink.write_all(line.as_bytes())?;
        }
        Ok(())
    }

    /// Writes a regular file's lines over themselves, in the order of the inputs.
    pub fn put_in_order(self) -> io::Result<()> {
        let Some(mut file) = self.rewritable else { return Ok(()) };
        file.rewind()?;
        file.write_all(self.lines.into_values().collect::<String>().as_bytes())
    }
}
