//! Runs a request on one source: a file, a mesh, or a mask that is drawn.

use std::io;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use gpublur::{Depth, FileOptions, Format, Input, Status};

use super::device_start;
use super::request::Request;
use crate::arguments::mask_options::MaskOptions;
use crate::arguments::step_options::StepCommand;
use crate::arguments::usage::usage;
use crate::printing::report_file::ReportFile;
use crate::printing::{console, progress};

/// Where a drawn mask goes when no output is named.
const DEFAULT_MASK: &str = "mask.png";

pub fn run(request: &mut Request, input: &Path, output: Option<&Path>) -> Result<()> {
    // A name that is just the input's again was not written as a pattern.
    let is_pattern = output.is_some_and(|output| output.file_name() != input.file_name() || !input.exists());
    let files = request.files.clone().number_frames(is_pattern);
    let voxelize = request.voxelize.clone();
    for path in output.into_iter().chain((!input.exists()).then_some(input)) {
        if let Some((prefix, _)) = path.to_string_lossy().split_once(':')
            && prefix.parse::<Format>().is_ok()
        {
            let hint = format!(
                "`{prefix}:` is part of the file's name here; choose a format with --format {prefix}"
            );
            request.run.verbosity.say(format_args!("warning: {}: {hint}", path.display()));
        }
    }
    let subject = voxelize.as_ref().map_or(Input::File(input), |voxelize| Input::Mesh(input, voxelize));
    run_source(request, subject, output, &files)
}

pub fn draw(request: &mut Request, options: &MaskOptions, commands: &[StepCommand]) -> Result<()> {
    let run = request.run;
    let mask = options.operation(request.run)?;
    let [width, height] = options.canvas()?;
    if (width as u64).saturating_mul(height as u64) > run.files.max_pixels {
        return Err(usage(format!(
            "a mask of {width}×{height} is over --max-pixels; check --size and --center"
        )));
    }
    if options.common.background().is_some() || options.common.background_value().is_some() {
        return Err(usage("--background needs an image to flatten; a drawn mask has no alpha"));
    }
    if run.files.output.is_none() && run.files.format.is_some_and(|format| format != Format::Png) {
        return Err(usage(format!("--format needs -o: the default output is {DEFAULT_MASK}")));
    }
    let output = run.files.output.as_deref().unwrap_or(Path::new(DEFAULT_MASK));
    let is_free = || match std::fs::read(output) {
        Ok(file) => gpublur::files::is_drawn_mask(&file),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    if run.files.output.is_none() && !is_free() {
        bail!("{DEFAULT_MASK}: it exists and gpublur did not draw it; name an output with -o");
    }
    // A single drawing keeps its name as it is written, percent signs and all.
    let makes_frames = commands.iter().any(|command| matches!(command, StepCommand::Particles(_)));
    let files = request.files.clone().number_frames(makes_frames);
    let depth = run.files.depth.map_or(Depth::U8, Depth::from);
    run_source(request, Input::Drawing(&mask, [width, height], depth), Some(output), &files)
}

/// Applies the options of the run to one source.
fn run_source(
    request: &mut Request,
    source: Input,
    output: Option<&Path>,
    files: &FileOptions,
) -> Result<()> {
    let start = Instant::now();
    let run = request.run;
    let input = source.path();
    let subject = input.or(output).expect("a drawing has an output");
    request.check_outputs(output)?;
    if run.folders.resume || run.folders.shard.is_some() {
        return Err(usage("--resume and --shard are for folders, or for files with --out-dir"));
    } else if run.folders.copy_other_files {
        return Err(usage("--copy-other-files is for folders"));
    } else if run.folders.dry_run {
        request.pipeline.check_input(source, output, files)?;
        return Ok(console::list_work(subject, input.and(output))?);
    }
    let mut report = ReportFile::create(run, input.into_iter())?;
    let engine = &*device_start::warm(run)?;
    let result = progress::of_frames(engine, run.verbosity, || {
        engine.run_input(source, output, &request.pipeline, files)
    });
    report.add(0, input, output, &result.clone().map_or_else(Status::Failed, Status::Done))?;
    let outcome = result?;
    let device = if outcome.on_gpu { "GPU" } else { "CPU" };
    let [width, height] = outcome.size;
    if outcome.detections.as_ref().is_some_and(Vec::is_empty) {
        run.verbosity.say(format_args!("warning: {}: nothing was detected", subject.display()));
    }
    request.deliver(subject, outcome)?;
    request.finish(engine)?;
    // Nobody named the default mask, so it is always mentioned.
    let is_unnamed = input.is_none() && run.files.output.is_none();
    if let Some(output) = output.filter(|_| is_unnamed || run.verbosity.is_interactive()) {
        let output = output.display();
        let seconds = start.elapsed().as_secs_f64();
        run.verbosity
            .say(format_args!("wrote {output}, {width}×{height}, in {seconds:.2} s on the {device}"));
    }
    Ok(())
}
