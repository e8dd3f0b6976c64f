//! A source and the pipeline that it is to go through.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::pipeline::Pipeline;
use super::sink::{Origin, Sink};
use super::source::{Opened, Source};
use super::source_frame::SharedFrame;
use super::windows::route::{self, Route};
use crate::codec::file_options::FileOptions;
use crate::codec::interface::Header;
use crate::codec::tiff::page::MOST_PIXELS;
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::image::metadata::Metadata;
use crate::message::{Setting, message};
use crate::ops::Step;
use crate::outcome::detection::Detection;
use crate::region::placement::Placement;
use crate::step::plan::Plan;

pub struct Task {
    pub source: Source,
    /// The steps, with this source's own labels and masks.
    pub pipeline: Pipeline,
    pub options: FileOptions,
    /// The decoded frame, if other tasks have the same source.
    pub shared: Option<SharedFrame>,
    /// What its detectors have found, and the time that they took.
    pub detected: Option<(Vec<Detection>, Duration)>,
    /// The route for the shape in the source's header, which the first `open` chooses.
    route: OnceLock<Route>,
}

impl Task {
    pub fn new(source: Source, mut pipeline: Pipeline, options: &FileOptions) -> Self {
        if let Some(depth) = options.depth {
            pipeline.round_to(depth);
        }
        Self {
            source,
            pipeline,
            options: options.clone(),
            shared: None,
            detected: None,
            route: OnceLock::new(),
        }
    }

    /// Sets another pipeline, which needs a new route, and returns the old one.
    pub fn replace_pipeline(&mut self, pipeline: Pipeline) -> Pipeline {
        self.route.take();
        std::mem::replace(&mut self.pipeline, pipeline)
    }

    /// Reads the source's header and makes the plan, which finds most of what can be wrong.
    pub fn open(&self) -> Result<(Opened<'_>, Arc<Plan>)> {
        let opened = self.source.open(&self.options).map_err(|error| self.blame(error))?;
        if self.route.get().is_none() {
            _ = self.route.set(self.choose_route(&opened)?);
        }
        Ok((opened, self.route().plan.clone()))
    }

    fn choose_route(&self, opened: &Opened) -> Result<Route> {
        if let Some(frames) = opened.source_frames {
            self.check_length(frames)?;
        }
        self.pipeline.check()?;
        let source = opened.placing()(opened.header.shape, 0);
        let max_pixels = self.options.max_pixels;
        let undetected = self.pipeline.detects().then(|| self.pipeline.before_detection());
        let pipeline = undetected.as_ref().unwrap_or(&self.pipeline);
        let plan_within =
            |limit| Plan::new(&pipeline.operations(), source, opened.header.frames, limit).map(Arc::new);
        let route = match opened.pages() {
            Some((_, page)) => route::choose(page, &pipeline.steps, max_pixels, &plan_within),
            None => plan_within(max_pixels).map(|plan| Route { plan, windowed: None }),
        };
        route.map_err(|error| self.blame(error))
    }

    /// Returns the route of a task that has been opened.
    pub fn route(&self) -> &Route {
        self.route.get().expect("it has been opened")
    }

    /// Returns the limit on the pixels of a frame, which in windows is never held whole.
    pub fn frame_limit(&self) -> u64 {
        if self.route().windowed.is_some() { MOST_PIXELS } else { self.options.max_pixels }
    }

    /// Plans for the frame that comes after so many others, of so many in all.
    pub fn plan_of_frame(&self, source: Placement, frames: Option<usize>, index: usize) -> Result<Arc<Plan>> {
        let first = &self.route().plan;
        if index == 0 && source.shape == first.source {
            return Ok(first.clone());
        }
        check_not_a_copy(self, index, source.shape, first.source)?;
        let plan = Plan::new(&self.pipeline.operations(), source, frames, self.frame_limit());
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
        let format = match &self.source {
            // A class mask is read before its task, and keeps its format.
            Source::Image(_) => self.options.format,
            Source::Stream(stream) => Some(stream.format),
            source => source.file_format(),
        };
        Origin {
            format,
            first: opened.first + stream.map_or(0, |stream| stream.first_number),
            is_picked: opened.is_picked,
            is_stream: stream.is_some(),
        }
    }

    /// Finds what would stop it, short of running its steps. It decodes only a file that the GPU would not.
    pub fn check(&self, sink: Sink) -> Result<()> {
        let (mut opened, plan) = self.open()?;
        if self.route().windowed.is_none() {
            opened
                .read_ahead(&self.options, true)
                .and_then(|()| opened.check_ahead(&self.options))
                .map_err(|error| self.blame(error))?;
        }
        let mut losses = opened.losses();
        losses.extend(plan.effects.iter().filter_map(|effect| effect.loss.clone()));
        let metadata = Metadata { redacted: self.pipeline.redacts(), ..Metadata::default() };
        sink.check(self.origin(&opened), &plan, losses, &metadata, &self.options)
    }

    /// Names the input in an error that names no file yet.
    pub fn blame(&self, error: Error) -> Error {
        match &self.source {
            Source::File(input) | Source::Mesh(input, _) => error.about(&input.name),
            Source::Stream(stream) => error.about(&stream.name),
            Source::Image(_) | Source::Array(_) | Source::Drawing(..) => error,
        }
    }
}

/// Returns the most memory that a task holds at once on the host, or on the GPU, besides its input's bytes.
pub fn peak_bytes(header: Header, plan: &Plan, on_gpu: bool) -> u64 {
    // The GPU's PNG decoder keeps a four-byte back-reference beside each decoded byte. Its JPEG decoder needs less.
    let scratch_bytes = if on_gpu { 5 * header.shape.bytes() } else { header.scratch_bytes };
    let decoding = header.shape.bytes().saturating_add(scratch_bytes);
    // Encoding holds the result, its copy in the format's pixel type or in the filters' order, and the
    // encoder's buffers.
    let encoding = 4 * plan.output.bytes();
    let peak = match (header.frames, plan.frames) {
        (Some(1), Some(1)) => decoding.max(plan.peak_bytes).max(encoding),
        _ => decoding.saturating_add(plan.peak_bytes).saturating_add(encoding),
    };
    peak as u64
}

/// A page with the first one's proportions at another size may be a level of a pyramid, on which shapes
/// in pixels would miss what they are to hide.
fn check_not_a_copy(task: &Task, index: usize, own: Shape, first: Shape) -> Result<()> {
    let skew = (own.width * first.height).abs_diff(own.height * first.width);
    let is_scaled = own.width != first.width
        && own.height != first.height
        && skew <= own.width.max(first.width) + own.height.max(first.height);
    let mut changing = task.pipeline.steps.iter().filter(|step| !matches!(step, Step::Reduce(_)));
    let has_pixel_shapes =
        |step: &Step| step.operation().regions().iter().any(|region| region.is_in_pixels());
    if is_scaled && changing.any(has_pixel_shapes) {
        let Shape { width, height, .. } = own;
        return Err(Error::unsupported(message![
            format!(
                "page {index} may be a {width}×{height} copy of the first, which shapes in pixels would miss; give them in %, or pick a page with "
            ),
            Setting::Frame
        ]));
    }
    Ok(())
}
