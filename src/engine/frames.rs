//! Sequences of frames, from their source to whatever takes them.

use std::cell::RefCell;

use super::Engine;
use crate::backend::Backend;
use crate::backend::frames::Run;
use crate::error::Result;
use crate::image::Image;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::{Pipeline, Step};
use crate::ops::voxelize::Grid;
use crate::sequence::Sequence;

/// Where frames come from. If the card fails on the way, the CPU starts again from the first.
#[derive(Clone, Copy)]
pub enum Feed<'a> {
    Images(&'a dyn Fn() -> Result<Sequence<'a, Image>>),
    Mesh(&'a Grid),
}

pub type Sink<'a> = &'a dyn Fn(&mut Sequence<Image>) -> Result<()>;

impl Engine {
    /// With no sink, it only measures.
    pub(crate) fn run_frames(
        &self,
        feed: Feed,
        pipeline: &Pipeline,
        max_pixels: u64,
        sink: Option<Sink>,
    ) -> Result<Outcome> {
        self.on_either(
            |stream, outcome| run_on(stream, feed, pipeline, max_pixels, sink, outcome),
            |cpu, outcome| run_on(cpu, feed, pipeline, max_pixels, sink, outcome),
        )
    }
}

fn run_on<B: Backend>(
    backend: &B,
    feed: Feed,
    pipeline: &Pipeline,
    max_pixels: u64,
    sink: Option<Sink>,
    outcome: &mut Outcome,
) -> Result<()> {
    let shared = RefCell::new(Outcome::default());
    let run = Run { backend, max_pixels, outcome: &shared };
    let frames = match feed {
        Feed::Mesh(grid) => run.slices(grid)?,
        Feed::Images(open) => open()?
            .then(|_, image| Ok((run.timed("upload", || backend.upload(&image))?, image.metadata().clone()))),
    };
    let mut frames = run.through(&pipeline.steps, frames)?;
    if let Some(sink) = sink {
        sink(&mut Sequence::new(frames.total, |_| {
            let (buffer, metadata) = frames.pull()?;
            Ok(run.timed("download", || backend.download(&buffer))?.with_metadata(pipeline.carry(&metadata)))
        }))?;
    }
    // A format with no frames has taken only the first.
    if pipeline.steps.iter().any(|step| matches!(step, Step::Reduce(_))) {
        frames.try_for_each(|frame| frame.map(drop))?;
    }
    outcome.absorb(shared.take());
    outcome.statistics.sort_by_key(|statistics| (statistics.frame, statistics.step));
    Ok(())
}
