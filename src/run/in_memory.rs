//! The operations on one image in memory.

use super::engine::Engine;
use super::pipeline::Pipeline;
use super::sink::Sink;
use super::source::Source;
use super::task::Task;
use crate::codec::file_options::FileOptions;
use crate::error::Result;
use crate::image::{Channels, Depth, Image, Shape};
use crate::ops::Step;
use crate::ops::blur::Blur;
use crate::ops::mask::Mask;
use crate::ops::redact::Redact;
use crate::ops::reduce::Reduce;
use crate::outcome::Outcome;
use crate::outcome::statistics::Statistics;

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
        if reduce.per_class {
            return Err(crate::error::Error::usage(
                "each class has an entry of its own; `Engine::measure` returns them all",
            ));
        }
        Ok(self.measure(image, &Pipeline::new().then(reduce.clone()))?.statistics.remove(0))
    }

    /// Runs a pipeline and returns its image and its measurements.
    ///
    /// # Errors
    /// If memory runs out, a crop leaves nothing, a region does not fit the image, or
    /// [`Device::Gpu`](crate::Device::Gpu) was asked for and fails. [`Particles`](crate::Particles),
    /// and a region that looks its labels or masks up by a file's name, need [`Engine::run_file`].
    pub fn run(&self, image: &Image, pipeline: &Pipeline) -> Result<Outcome> {
        self.run_in_memory(Source::Image(image.clone()), pipeline, Sink::Memory)
    }

    /// Runs a pipeline for its measurements alone, so no pixels come back from the GPU.
    ///
    /// # Errors
    /// As for [`Engine::run`].
    pub fn measure(&self, image: &Image, pipeline: &Pipeline) -> Result<Outcome> {
        self.run_in_memory(Source::Image(image.clone()), pipeline, Sink::Nowhere)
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
        let canvas = Shape::new(width, height, Channels::Grey, depth)?;
        self.run_in_memory(Source::Drawing(mask.clone(), canvas), then, Sink::Memory)
    }

    fn apply(&self, image: &Image, step: impl Into<Step>) -> Result<Image> {
        Ok(self.run(image, &Pipeline::new().then(step))?.image.expect("`run` returns an image"))
    }

    fn run_in_memory(&self, source: Source, pipeline: &Pipeline, sink: Sink) -> Result<Outcome> {
        // The pixel limit guards against files, and these images are the caller's own.
        let mut task = Task::new(source, pipeline.clone(), &FileOptions::new().max_pixels(u64::MAX));
        task.detect(self)?;
        self.execute(&task, sink)
    }
}
