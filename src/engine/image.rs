//! The operations on one image in memory.

use std::sync::Arc;

use super::Engine;
use crate::backend::{Backend, steps};
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::{Channels, Depth, Image, Shape};
use crate::ops::blur::Blur;
use crate::ops::mask::Mask;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::{Pipeline, Step};
use crate::ops::redact::Redact;
use crate::ops::reduce::{Reduce, Statistics};

/// Where a pipeline's first buffer comes from.
#[derive(Clone)]
pub(crate) enum Start {
    /// If no clone shares it, the CPU can work on it in place.
    Image(Image),
    /// On a canvas of this shape.
    Drawing(Mask, Shape),
}

impl Engine {
    /// Blurs an image.
    ///
    /// # Errors
    /// As for [`Engine::run`], which also returns the warnings.
    pub fn blur(&self, image: &Image, blur: &Blur) -> Result<Image> {
        self.apply(image, blur.clone())
    }

    /// Cuts an image to a mask.
    ///
    /// # Errors
    /// As for [`Engine::run`].
    pub fn mask(&self, image: &Image, mask: &Mask) -> Result<Image> {
        self.apply(image, mask.clone())
    }

    /// Hides a part of an image.
    ///
    /// # Errors
    /// As for [`Engine::run`].
    pub fn redact(&self, image: &Image, redact: &Redact) -> Result<Image> {
        self.apply(image, redact.clone())
    }

    /// Measures an image.
    ///
    /// # Errors
    /// As for [`Engine::run`].
    pub fn reduce(&self, image: &Image, reduce: &Reduce) -> Result<Statistics> {
        Ok(self.measure(image, &Pipeline::new().then(reduce.clone()))?.statistics.remove(0))
    }

    /// Runs a pipeline and returns its image and its measurements.
    ///
    /// # Errors
    /// If memory runs out, a crop leaves nothing, a region does not fit the image, or
    /// [`Device::Gpu`](super::Device::Gpu) was asked for and fails. [`Particles`](crate::Particles),
    /// and a region that looks its labels or masks up by a file's name, need [`Engine::run_file`].
    pub fn run(&self, image: &Image, pipeline: &Pipeline) -> Result<Outcome> {
        self.execute(Start::Image(image.clone()), pipeline, true)
    }

    /// Runs a pipeline for its measurements alone, so no pixels come back from the card.
    ///
    /// # Errors
    /// As for [`Engine::run`].
    pub fn measure(&self, image: &Image, pipeline: &Pipeline) -> Result<Outcome> {
        self.execute(Start::Image(image.clone()), pipeline, false)
    }

    /// Draws a mask as a grey image of `[width, height]`, and runs `then` on it.
    ///
    /// # Errors
    /// As for [`Engine::run`] and [`Image::new`].
    pub fn draw(
        &self,
        mask: &Mask,
        [width, height]: [usize; 2],
        depth: Depth,
        then: &Pipeline,
    ) -> Result<Outcome> {
        self.execute(
            Start::Drawing(mask.clone(), Shape::new(width, height, Channels::Grey, depth)?),
            then,
            true,
        )
    }

    fn apply(&self, image: &Image, step: impl Into<Step>) -> Result<Image> {
        Ok(self.run(image, &Pipeline::new().then(step))?.image.expect("`run` returns an image"))
    }

    pub(crate) fn execute(&self, start: Start, pipeline: &Pipeline, wants_image: bool) -> Result<Outcome> {
        let metadata = match &start {
            Start::Image(image) => pipeline.carry(image.metadata()),
            Start::Drawing(..) => {
                Arc::new(Metadata { is_mask: true, drawn_mask: true, ..Metadata::default() })
            }
        };
        let outcome = self.by_helper(&start, pipeline, wants_image).map(Ok).unwrap_or_else(|| {
            // The card's copy is gone by the time that the CPU gets its own.
            let for_card = start.clone();
            self.on_either(
                |stream, outcome| run_on(stream, for_card, pipeline, wants_image, outcome),
                |cpu, outcome| run_on(cpu, start, pipeline, wants_image, outcome),
            )
        })?;
        Ok(Outcome { image: outcome.image.map(|image| image.with_metadata(metadata)), ..outcome })
    }

    #[cfg(target_os = "linux")]
    fn by_helper(&self, start: &Start, pipeline: &Pipeline, wants_image: bool) -> Option<Outcome> {
        let reply =
            self.helper.as_ref()?.ask(pipeline, super::remote::Task::Pixels(start.clone(), wants_image))?;
        Some(reply.outcome).filter(|outcome| outcome.on_gpu || self.device != super::Device::Gpu)
    }

    #[cfg(not(target_os = "linux"))]
    fn by_helper(&self, _: &Start, _: &Pipeline, _: bool) -> Option<Outcome> {
        None
    }
}

fn run_on<B: Backend>(
    backend: &B,
    start: Start,
    pipeline: &Pipeline,
    wants_image: bool,
    outcome: &mut Outcome,
) -> Result<()> {
    let buffer = match start {
        Start::Image(image) => {
            let changes = pipeline.steps.iter().any(Step::changes_pixels);
            outcome.image = (wants_image && !changes).then(|| image.clone());
            steps::timed(backend, outcome, "upload", |_| backend.upload(&image))?
        }
        Start::Drawing(mask, canvas) => {
            steps::timed(backend, outcome, "mask", |_| backend.mask(None, &mask.plan_drawing(canvas)?))?
        }
    };
    let buffer = steps::run(backend, &pipeline.steps, buffer, outcome)?;
    if wants_image && outcome.image.is_none() {
        outcome.image = Some(steps::timed(backend, outcome, "download", |_| backend.download(&buffer))?);
    }
    Ok(())
}
