//! The parsed steps as one validated request, whose results it passes on to be printed.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use gpublur::{Engine, FileOptions, Message, Outcome, Pipeline, Step, Voxelize};

use crate::arguments::flags::worded;
use crate::arguments::paths::{is_same_file, is_standard_output};
use crate::arguments::run_options::RunOptions;
use crate::arguments::step_options::StepCommand;
use crate::arguments::usage::usage;
use crate::printing::saved_boxes::SavedBoxes;
use crate::printing::statistics::Reporter;

pub struct Request<'a> {
    /// Set if the input is a mesh.
    pub voxelize: Option<Voxelize>,
    pub pipeline: Pipeline,
    /// The same steps at each further size of a resize.
    pub other_sizes: Vec<Pipeline>,
    /// One for each reduce step.
    pub reporters: Vec<Reporter<'a>>,
    pub files: FileOptions,
    pub run: &'a RunOptions,
    saved_boxes: Option<SavedBoxes<'a>>,
    /// The warnings that have been given, of those that are given once a run.
    said: HashSet<Message>,
}

impl<'a> Request<'a> {
    /// If it `draws`, the first command is the source and not a step.
    pub fn new(commands: &'a [StepCommand], draws: bool) -> Result<Self> {
        let run = &commands[0].common().run;
        let voxelize = match &commands[0] {
            StepCommand::Voxelize(options) => Some(options.operation()?),
            _ => None,
        };
        let commands_of_steps = &commands[usize::from(draws || voxelize.is_some())..];
        let mut steps = Vec::new();
        let mut reporters = Vec::new();
        for command in commands_of_steps {
            steps.push(command.step(run)?);
            match command {
                StepCommand::Reduce(reduce) => reporters.push(Reporter::new(reduce, run)),
                StepCommand::Blur(blur) if blur.blurs_faces() => run.verbosity.say(
                    "warning: a blur can leave faces recognisable, and keeps the captions; `gpublur redact \
                     --style blur` hides both",
                ),
                StepCommand::Mask(mask) if mask.size.is_some() => {
                    return Err(usage("--size is for drawing a mask with no input; an image keeps its own"));
                }
                _ => {}
            }
        }
        let pipeline = steps.iter().cloned().fold(Pipeline::new(), Pipeline::then);
        let other_sizes = other_sizes(commands_of_steps, steps)?;
        pipeline.check()?;
        for warning in pipeline.label_warnings(run.folders.copy_other_files || run.folders.in_place) {
            run.verbosity.say(format_args!("warning: {}", worded(&warning.message())));
        }
        for command in commands
            .iter()
            .filter(|command| !matches!(command, StepCommand::Mask(_) | StepCommand::Resize(_)))
        {
            if command.common().background_value().is_some() && command.common().background().is_none() {
                return Err(usage(
                    "--background: only `mask` and `resize` take a sample value; give a colour, such as black",
                ));
            }
        }
        let background = commands.iter().rev().find_map(|command| command.common().background());
        // Only if nothing is written can a palette's indices stand in for its colours.
        let counts_indices = matches!(commands, [StepCommand::Reduce(reduce)] if reduce.reads_own_classes());
        let files = run
            .files
            .settings(background)?
            .wait_for_stages(run.verbosity.verbose)
            .palette_indices(counts_indices);
        let table = run.folders.save_boxes.as_deref();
        if table.is_some() && !pipeline.detects() {
            return Err(usage("--save-boxes needs --detect"));
        }
        let saved_boxes = table.map(|path| SavedBoxes::new(path, run.files.no_clobber)).transpose()?;
        Ok(Self { voxelize, pipeline, other_sizes, reporters, files, run, saved_boxes, said: HashSet::new() })
    }

    /// Each file, and standard output, takes one thing only.
    pub fn check_outputs(&self, image: Option<&Path>) -> Result<()> {
        let plots = self.reporters.iter().filter_map(Reporter::plot);
        let outputs: Vec<&Path> = image
            .into_iter()
            .chain(self.run.folders.report.as_deref())
            .chain(self.run.folders.save_boxes.as_deref())
            .chain(plots)
            .collect();
        for (index, output) in outputs.iter().enumerate() {
            let is_repeated = outputs[..index].iter().any(|earlier| is_same_file(earlier, output));
            if is_repeated && !is_standard_output(output) {
                return Err(usage(format!(
                    "{}: OUT, --report, --save-boxes and --plot each need a file of their own",
                    output.display()
                )));
            }
        }
        for output in &outputs {
            self.pipeline.check_output(output)?;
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
    pub fn deliver(&mut self, path: &Path, mut outcome: Outcome) -> Result<()> {
        outcome
            .warnings
            .retain(|warning| !warning.is_about_settings() || self.said.insert(warning.message()));
        self.run.verbosity.tell(path, &outcome);
        if let Some(table) = &mut self.saved_boxes {
            table.add(path, &outcome)?;
        }
        for statistics in outcome.statistics {
            self.reporters[statistics.step].add(path, statistics)?;
        }
        Ok(())
    }

    pub fn finish(&mut self, engine: &Engine) -> Result<()> {
        if self.run.verbosity.verbose {
            self.run.verbosity.say(format_args!("device: {}", engine.describe()?));
        }
        if let Some(table) = self.saved_boxes.take() {
            table.finish(self.run.verbosity)?;
        }
        self.reporters.iter_mut().try_for_each(Reporter::finish)
    }
}

fn other_sizes(commands: &[StepCommand], mut steps: Vec<Step>) -> Result<Vec<Pipeline>> {
    let mut pipelines = Vec::new();
    for (place, command) in commands.iter().enumerate() {
        let StepCommand::Resize(resize) = command else { continue };
        if resize.size.len() > 1 && !pipelines.is_empty() {
            return Err(usage("only one resize of a chain can have several sizes"));
        }
        for index in 1..resize.size.len() {
            steps[place] = resize.at_size(index)?.into();
            pipelines.push(steps.iter().cloned().fold(Pipeline::new(), Pipeline::then));
        }
    }
    Ok(pipelines)
}
