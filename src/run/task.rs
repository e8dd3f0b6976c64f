//! A source and the pipeline that it is to go through.

use std::sync::{Arc, OnceLock};

use super::pipeline::Pipeline;
use super::sink::{Origin, Sink};
use super::source::{Opened, SharedFrame, Source};
use crate::codec::file_options::FileOptions;
use crate::codec::interface::Header;
use crate::error::{Error, Result};
use crate::image::metadata::Metadata;
use crate::region::placement::Placement;
use crate::step::plan::Plan;

pub struct Task<'a> {
    pub source: Source,
    /// It has this source's own labels and masks.
    pub pipeline: Pipeline,
    pub options: &'a FileOptions,
    /// Set if other tasks have the same source.
    pub shared: Option<SharedFrame>,
    /// The plan for the shape in the source's header.
    plan: OnceLock<Arc<Plan>>,
}

impl<'a> Task<'a> {
    pub fn new(source: Source, mut pipeline: Pipeline, options: &'a FileOptions) -> Self {
        if let Some(depth) = options.depth {
            pipeline.round_to(depth);
        }
        Self { source, pipeline, options, shared: None, plan: OnceLock::new() }
    }

    /// Reads the source's header and makes the plan, which finds most of what can be wrong.
    pub fn open(&self) -> Result<(Opened<'_>, Arc<Plan>)> {
        let opened = self.source.open(self.options).map_err(|error| self.blame(error))?;
        if self.plan.get().is_none() {
            opened.source_frames.map_or(Ok(()), |frames| self.check_length(frames))?;
            _ = self.plan.set(self.plan_for(opened.placing()(opened.header.shape, 0), opened.header.frames)?);
        }
        Ok((opened, self.plan.get().expect("it was just set").clone()))
    }

    pub fn plan_for(&self, source: Placement, frames: Option<usize>) -> Result<Arc<Plan>> {
        self.pipeline.check()?;
        let plan = Plan::new(&self.pipeline.operations(), source, frames, self.options.max_pixels);
        plan.map(Arc::new).map_err(|error| self.blame(error))
    }

    /// Refuses labels for a frame that a source of so many does not have.
    pub fn check_length(&self, frames: usize) -> Result<()> {
        self.pipeline
            .regions()
            .try_for_each(|region| region.check_length(frames))
            .map_err(|error| self.blame(error))
    }

    pub fn origin(&self, opened: &Opened) -> Origin {
        let stream = self.source.stream();
        Origin {
            format: stream.map(|stream| stream.format).or(self.source.input().and_then(|input| input.format)),
            first: opened.first + stream.map_or(0, |stream| stream.first_number),
            is_picked: opened.is_picked,
            is_stream: stream.is_some(),
        }
    }

    /// Finds what would stop it, short of running its steps. It decodes only a file that the GPU would not.
    pub fn check(&self, sink: Sink) -> Result<()> {
        let (mut opened, plan) = self.open()?;
        opened.read_ahead(self.options, true).map_err(|error| self.blame(error))?;
        let mut losses = opened.losses();
        losses.extend(plan.effects.iter().filter_map(|effect| effect.loss.clone()));
        let metadata = Metadata { redacted: self.pipeline.redacts(), ..Metadata::default() };
        sink.check(self.origin(&opened), &plan, losses, &metadata, self.options)
    }

    /// Names the input in an error that names no file yet.
    pub fn blame(&self, error: Error) -> Error {
        let name =
            self.source.input().map(|input| &input.name).or(self.source.stream().map(|stream| &stream.name));
        match name {
            Some(name) => error.about(name),
            None => error,
        }
    }
}

/// Returns the most memory that a task holds at once on the host, or on the GPU, besides its input's bytes.
pub fn peak_bytes(header: Header, plan: &Plan, on_gpu: bool) -> u64 {
    // On the GPU a PNG takes a link of four bytes for each of its own, and a JPEG less.
    let scratch_bytes = if on_gpu { 5 * header.shape.bytes() } else { header.scratch_bytes };
    let decoding = header.shape.bytes().saturating_add(scratch_bytes);
    // The result, its copy in the format's pixel type or in the filters' order, and the encoder's own.
    let encoding = 4 * plan.output.bytes();
    let peak = match (header.frames, plan.frames) {
        (Some(1), Some(1)) => decoding.max(plan.peak_bytes).max(encoding),
        _ => decoding.saturating_add(plan.peak_bytes).saturating_add(encoding),
    };
    peak as u64
}
