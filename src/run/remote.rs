//! Sends a task to a delegate, and serves one. Both ends are the same build, so the messages are free to change.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::delegate::Delegate;
use super::engine::{Device, Engine};
use super::pipeline::Pipeline;
use super::sink::{OpenFile, Sink};
use super::source::Source;
use super::task::Task;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::image::metadata::Colour;
use crate::ops::mask::Mask;
use crate::ops::voxelize::Voxelize;
use crate::outcome::Outcome;

/// A task. Its input and its output are attached as open files in that order, but a piped input's bytes follow it.
#[derive(Serialize, Deserialize)]
struct Request {
    pipeline: Pipeline,
    source: SourceKind,
    is_piped: bool,
    options: FileOptions,
    output: Option<OutputKind>,
}

#[derive(Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "a call has only one")]
enum SourceKind {
    File(Format),
    Drawing(Mask, Shape),
    Mesh(Voxelize),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct OutputKind {
    format: Format,
    replaces_input: bool,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    gpu_name: Option<String>,
    outcome: Outcome,
}

/// Whether a task is one that a request cannot carry, or that is better run in the caller's process.
fn must_run_here(task: &Task, sink: Sink) -> bool {
    // Labels that have not been looked up are an error, which this process is to find.
    let has_lookups = task.pipeline.lookups().next().is_some();
    has_lookups
        || is_long_tiff(task)
        || has_picture_with_metadata(&task.pipeline)
        || task.shared.is_some()
        || task.source.stream().is_some()
        || sink.is_video()
}

/// Windows take long enough to show progress and to be stopped, and overviews need room beside the output.
fn is_long_tiff(task: &Task) -> bool {
    if task.source.file_format() != Some(Format::Tiff) {
        return false;
    }
    let Ok((opened, _)) = task.open() else { return false };
    task.route().windowed.is_some() || opened.pages().is_some_and(|(_, page)| page.overviews.is_some())
}

/// A request holds the pixels of a region's picture, and not their colour space or their table of integers.
fn has_picture_with_metadata(pipeline: &Pipeline) -> bool {
    let annotations = pipeline.regions().flat_map(|region| &region.annotations);
    annotations.flat_map(|own| &own.mask).any(|picture| {
        let metadata = picture.metadata();
        metadata.colour != Colour::default() || metadata.raster.distinct.is_some()
    })
}

impl Engine {
    /// Has the delegate run a task. Returns `None` if there is none, or it leaves the task to this process.
    pub(super) fn hand_over(&self, task: &Task, sink: Sink) -> Option<Result<Outcome>> {
        let delegate = self.delegate.as_deref()?;
        if must_run_here(task, sink) {
            return None;
        }
        let start = Instant::now();
        let mut outcome = match sink {
            Sink::Nowhere => self.ask(delegate, task, None)?,
            Sink::File(format, destination) => {
                let kind = OutputKind { format, replaces_input: destination.replaces_input() };
                let mut answer = None;
                let written = destination.write_file(&mut |file| {
                    answer = self.ask(delegate, task, Some((kind, file)));
                    if answer.is_some() { Ok(()) } else { Err(Error::usage("the helper refused")) }
                });
                // Part of the output may have gone down a pipe, so from here on the task is not run again.
                let outcome = answer?;
                if let Err(error) = written {
                    return Some(Err(error));
                }
                outcome
            }
            Sink::Memory | Sink::Buffers(_) | Sink::Numbered(..) => return None,
        };
        let own: Duration = outcome.timings().map(|(_, time)| time).sum();
        outcome.add_time("to the helper and back", start.elapsed().saturating_sub(own));
        Some(Ok(outcome))
    }

    fn ask(
        &self,
        delegate: &dyn Delegate,
        task: &Task,
        output: Option<(OutputKind, &File)>,
    ) -> Option<Outcome> {
        let source = match &task.source {
            Source::File(input) => SourceKind::File(input.format?),
            Source::Drawing(mask, canvas) => SourceKind::Drawing(mask.clone(), *canvas),
            Source::Mesh(_, voxelize) => SourceKind::Mesh(voxelize.clone()),
            Source::Image(_) | Source::Array(_) | Source::Stream(_) => return None,
        };
        let input = task.source.input();
        let piped = input.filter(|input| input.file.is_none());
        let request = Request {
            pipeline: task.pipeline.clone(),
            source,
            is_piped: piped.is_some(),
            // The pipeline has its conversions already.
            options: FileOptions { depth: None, ..task.options.clone() },
            output: output.map(|(kind, _)| kind),
        };
        let mut message = postcard::to_stdvec(&request).ok()?;
        if let Some(piped) = piped {
            message.extend_from_slice(piped.bytes().ok()?);
        }
        let mut files: Vec<&File> = input.iter().flat_map(|input| &input.file).collect();
        files.extend(output.map(|(_, file)| file));
        let reply = delegate.run(&message, &files)?;
        let Reply { gpu_name, outcome } = postcard::from_bytes(&reply).ok()?;
        if let Some(name) = gpu_name {
            _ = self.delegates_gpu.set(name);
        }
        (outcome.on_gpu || self.device != Device::Gpu).then_some(outcome)
    }

    /// Runs a request that a [`Delegate`] has passed on. Returns the reply, or `None` if the task fails.
    pub fn serve(&self, request: &[u8], files: Vec<File>) -> Option<Vec<u8>> {
        let (request, piped) = postcard::take_from_bytes(request).ok()?;
        let Request { pipeline, source, is_piped, options, output } = request;
        let mut files = files.into_iter();
        let mut input = |format| {
            if is_piped {
                return Some(InputFile::of_bytes(piped.into(), format));
            }
            InputFile::of_file(PathBuf::new(), files.next()?, format).ok()
        };
        let source = match source {
            SourceKind::File(format) => Source::File(input(Some(format))?),
            SourceKind::Mesh(voxelize) => Source::Mesh(input(None)?, voxelize),
            SourceKind::Drawing(mask, Shape { width, height, channels, depth }) => {
                Source::Drawing(mask, Shape::new(width, height, channels, depth).ok()?)
            }
        };
        let output = match output {
            Some(kind) => Some((kind.format, OpenFile::new(files.next()?, kind.replaces_input))),
            None => None,
        };
        let sink = output.as_ref().map_or(Sink::Nowhere, |(format, file)| Sink::File(*format, file));
        let outcome = self.execute(&Task::new(source, pipeline, &options), sink).ok()?;
        let gpu_name = self.gpu_name().ok()?.map(String::from);
        postcard::to_stdvec(&Reply { gpu_name, outcome }).ok()
    }
}
