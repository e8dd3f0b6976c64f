//! Turns parsed steps into a validated job, and runs it on one file or on none.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail};
use gpublur::{Depth, Engine, FileOptions, Format, Outcome, Pipeline, Step, Voxelize};

use crate::chain::{Command, usage};
use crate::options::RunOptions;
use crate::report::Reporter;
use crate::steps::{Common, MaskOptions};
use crate::{folder, process};

/// Where a drawn mask goes when no output is named.
const DEFAULT_MASK: &str = "mask.png";

pub struct Job<'a> {
    /// Set if the input is a mesh.
    pub voxelize: Option<Voxelize>,
    pub steps: Vec<Step>,
    /// One for each reduce step.
    pub reporters: Vec<Reporter<'a>>,
    pub files: FileOptions,
    pub run: &'a RunOptions,
}

/// What the paths mean.
enum Form<'a> {
    Drawing(&'a MaskOptions),
    One(&'a Path, Option<&'a Path>),
    /// The inputs and the folder that their outputs go to.
    Many(&'a [PathBuf], Option<&'a Path>),
}

fn common(command: &Command) -> &Common {
    match command {
        Command::Blur(options) => &options.common,
        Command::Mask(options) => &options.common,
        Command::Redact(options) => &options.common,
        Command::Particles(options) => &options.common,
        Command::Voxelize(options) => &options.common,
        Command::Reduce(options) => &options.common,
        _ => unreachable!("the other commands are not steps"),
    }
}

pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

/// Whether or not it exists yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    real(a) == real(b)
}

pub fn run(commands: &[Command]) -> Result<bool> {
    let form = form(commands)?;
    if !matches!(form, Form::Many(..)) {
        process::use_one_cuda_connection();
    }
    // Reading a mask already needs them.
    common(&commands[0]).run.device.start_threads()?;
    let mut job = Job::new(commands)?;
    let draws = matches!(form, Form::Drawing(_));
    let shapes_a_drawing = |command: &Command| matches!(command, Command::Mask(mask) if mask.size.is_some() || mask.depth.is_some());
    if commands.iter().skip(draws.into()).any(shapes_a_drawing) {
        return Err(usage("--size and --depth are for drawing a mask with no input; an image keeps its own"));
    }
    match form {
        Form::Drawing(mask) => job.draw(mask).map(|()| true),
        Form::One(input, output) => folder::run_one(&mut job, input, output),
        Form::Many(..) if job.voxelize.is_some() => {
            Err(usage("voxelize takes one mesh and one output, such as slices.tif or slices/%04d.png"))
        }
        Form::Many(inputs, out_dir) => folder::run(&mut job, inputs, out_dir),
    }
}

fn is_number(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().iter().all(u8::is_ascii_digit)
}

fn form(commands: &[Command]) -> Result<Form<'_>> {
    let Common { paths, run, .. } = common(&commands[0]);
    let (folders, output) = (&run.folders, run.files.output.as_deref());
    let only_measures = commands.iter().all(|command| matches!(command, Command::Reduce(_)));
    let ends_measuring = matches!(commands.last(), Some(Command::Reduce(_)));
    let has_destination = folders.out_dir.is_some() || folders.in_place;
    let has_list = folders.files_from.is_some();
    if only_measures && (has_destination || output.is_some()) {
        return Err(usage(
            "reduce measures images and writes none; redirect its report with >, or draw it with --plot",
        ));
    }
    if paths.is_empty() && !has_list {
        return match &commands[0] {
            Command::Mask(mask) if !has_destination => Ok(Form::Drawing(mask)),
            _ => Err(usage("no input; name an image or a folder, or - for standard input")),
        };
    }
    if let [input, missing] = &paths[..]
        && only_measures
        && input.is_file()
        && !missing.exists()
        && !is_standard_output(missing)
    {
        bail!(
            "{}: no such file. reduce measures images and does not scale them: every path is an input",
            missing.display()
        );
    }

    let (input, output) = match (&paths[..], output) {
        _ if has_destination => return Ok(Form::Many(paths, folders.out_dir.as_deref())),
        ([input], None) if !has_list && ends_measuring => (input, None),
        (_, None) if only_measures || (has_list && ends_measuring) => return Ok(Form::Many(paths, None)),
        ([input], Some(output)) if !has_list => (input, Some(output)),
        ([input, output], None) if !has_list => (input, Some(output.as_path())),
        ([only], None) if !has_list => {
            // Following that advice would replace a photo with the mask.
            let (is_free, only) = (!only.exists(), only.display());
            let drawing = if is_free && matches!(commands[0], Command::Mask(_)) {
                format!(", or `-o {only}` alone to draw the mask there")
            } else {
                String::new()
            };
            return Err(usage(format!("no output for {only}; give a second path, or --in-place{drawing}")));
        }
        _ if run.verbosity.quiet && paths.iter().any(|path| is_number(path) && !path.exists()) => {
            return Err(usage("-q is --quiet, and takes no number; did you mean --quality?"));
        }
        _ => return Err(usage("several inputs need --out-dir DIR or --in-place")),
    };
    let is_folder = |path: &Path| path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let is_batch = input.is_dir() || output.is_some_and(is_folder);
    Ok(if is_batch { Form::Many(&paths[..1], output) } else { Form::One(input, output) })
}

impl<'a> Job<'a> {
    fn new(commands: &'a [Command]) -> Result<Self> {
        let run = &common(&commands[0]).run;
        let (mut steps, mut reporters, mut voxelize) = (Vec::new(), Vec::new(), None);
        for (index, command) in commands.iter().enumerate() {
            match command {
                Command::Blur(blur) => steps.push(blur.operation()?.into()),
                Command::Mask(mask) => steps.push(mask.operation()?.into()),
                Command::Redact(redact) => steps.push(redact.operation()?.into()),
                Command::Particles(particles) => steps.push(particles.operation()?.into()),
                Command::Voxelize(_) if index > 0 => {
                    return Err(usage("voxelize reads a mesh, so it must be the first step"));
                }
                Command::Voxelize(options) => voxelize = Some(options.operation()?),
                Command::Reduce(reduce) => {
                    steps.push(reduce.operation()?.into());
                    reporters.push(Reporter::new(reduce, run.files.no_clobber));
                }
                _ => {}
            }
        }
        let background = commands.iter().rev().find_map(|command| common(command).background);
        Ok(Self { voxelize, steps, reporters, files: run.files.settings(background)?, run })
    }

    pub fn pipeline(&self) -> Pipeline {
        self.steps.iter().cloned().fold(Pipeline::new(), Pipeline::then)
    }

    /// Each file, and standard output, takes one thing only.
    pub fn check_outputs(&self, image: Option<&Path>) -> Result<()> {
        let plots = self.reporters.iter().filter_map(Reporter::plot);
        let outputs: Vec<&Path> =
            image.into_iter().chain(self.run.folders.report.as_deref()).chain(plots).collect();
        let repeats = |index: usize| outputs[..index].iter().any(|other| is_same_file(other, outputs[index]));
        if let Some(shared) =
            (0..outputs.len()).find(|&index| repeats(index) && !is_standard_output(outputs[index]))
        {
            return Err(usage(format!(
                "{}: OUT, --report and --plot each need a file of their own",
                outputs[shared].display()
            )));
        }
        let printed = outputs.iter().filter(|path| is_standard_output(path)).count();
        if printed + usize::from(!self.reporters.is_empty()) > 1 {
            return Err(usage(
                "an image and a report cannot both go to standard output; name a file for one",
            ));
        }
        Ok(())
    }

    /// Passes on one image's warnings and measurements.
    pub fn deliver(&mut self, path: &Path, outcome: Outcome) -> Result<()> {
        self.run.verbosity.tell(path, &outcome);
        outcome
            .statistics
            .into_iter()
            .try_for_each(|statistics| self.reporters[statistics.step].add(path, statistics))
    }

    pub fn finish(&mut self, engine: &Engine) -> Result<()> {
        if self.run.verbosity.verbose {
            self.run.verbosity.say(format_args!("device: {}", engine.describe()?));
        }
        self.reporters.iter_mut().try_for_each(Reporter::finish)
    }

    fn draw(&mut self, options: &MaskOptions) -> Result<()> {
        let (start, run) = (Instant::now(), self.run);
        let [width, height] = options.canvas()?;
        if (width as u64).saturating_mul(height as u64) > run.files.max_pixels {
            return Err(usage(format!(
                "a mask of {width}×{height} is over --max-pixels; check --size and --center"
            )));
        }
        if options.common.background.is_some() {
            return Err(usage("--background needs an image to flatten; a drawn mask has no alpha"));
        }
        if run.files.output.is_none() && run.files.format.is_some_and(|format| format != Format::Png) {
            return Err(usage(format!("--format needs -o: the default output is {DEFAULT_MASK}")));
        }
        let output = run.files.output.as_deref().unwrap_or(Path::new(DEFAULT_MASK));
        self.check_outputs(Some(output))?;
        let is_free = || match std::fs::read(output) {
            Ok(file) => gpublur::diagnostics::is_drawn_mask(&file),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        if run.files.output.is_none() && !is_free() {
            bail!("{DEFAULT_MASK}: it exists and gpublur did not draw it; name an output with -o");
        }
        if run.folders.dry_run {
            return Ok(folder::list_work(output, None)?);
        }

        let engine = run.start_warm()?;
        let Step::Mask(mask) = self.steps.remove(0) else { unreachable!("a drawing starts with its mask") };
        let mut outcome = engine.draw(
            &mask,
            [width, height],
            options.depth.map_or(Depth::U8, Depth::from),
            &self.pipeline(),
        )?;
        let image = outcome.image.take().expect("`draw` returns an image");
        outcome.warnings.extend(self.files.save(&image, output)?);
        self.deliver(output, outcome)?;
        if run.files.output.is_none() || run.verbosity.is_interactive() {
            let seconds = start.elapsed().as_secs_f64();
            run.verbosity.say(format_args!(
                "wrote {}, {}×{}, in {seconds:.2} s",
                output.display(),
                image.width(),
                image.height()
            ));
        }
        self.finish(engine)
    }
}
