//! A source and the pipeline that it is to go through.

use std::sync::{Arc, OnceLock};

use super::source::{Opened, Source};
use crate::codec::file_options::FileOptions;
use crate::codec::interface::Header;
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::ops::pipeline::Pipeline;
use crate::ops::plan::Plan;

pub struct Task<'a> {
    pub source: Source,
    /// It has this source's own labels and masks.
    pub pipeline: Pipeline,
    pub options: &'a FileOptions,
    /// The plan for the shape in the source's header.
    plan: OnceLock<Arc<Plan>>,
}

impl<'a> Task<'a> {
    pub fn new(source: Source, pipeline: Pipeline, options: &'a FileOptions) -> Self {
        Self { source, pipeline, options, plan: OnceLock::new() }
    }

    /// Reads the source's header and makes the plan, which finds most of what can be wrong.
    pub fn open(&self) -> Result<(Opened<'_>, Arc<Plan>)> {
        let opened = self.source.open(self.options).map_err(|error| self.blame(error))?;
        if self.plan.get().is_none() {
            _ = self.plan.set(self.plan_for(opened.header.shape, opened.header.frames)?);
        }
        Ok((opened, self.plan.get().expect("it was just set").clone()))
    }

    pub fn plan_for(&self, shape: Shape, frames: Option<usize>) -> Result<Arc<Plan>> {
        let plan = Plan::new(&self.pipeline, shape, frames, self.options.max_pixels);
        plan.map(Arc::new).map_err(|error| self.blame(error))
    }

    /// Names the input in an error that names no file yet.
    pub fn blame(&self, error: Error) -> Error {
        match self.source.input() {
            Some(input) => error.about(&input.name),
            None => error,
        }
    }
}

/// Returns the most memory that a task holds at once on the host, or on the card, besides its input's bytes.
pub fn peak_bytes(header: Header, plan: &Plan, on_card: bool) -> u64 {
    // On the card a PNG takes a link of four bytes for each of its own, and a JPEG less.
    let scratch_bytes = if on_card { 5 * header.shape.bytes() } else { header.scratch_bytes };
    let decoding = header.shape.bytes().saturating_add(scratch_bytes);
    // The result, its copy in the format's pixel type or in the filters' order, and the encoder's own.
    let encoding = 4 * plan.output.bytes();
    let peak = match (header.frames, plan.frames) {
        (Some(1), Some(1)) => decoding.max(plan.peak_bytes).max(encoding),
        _ => decoding.saturating_add(plan.peak_bytes).saturating_add(encoding),
    };
    peak as u64
}
