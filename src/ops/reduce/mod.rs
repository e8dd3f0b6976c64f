//! Measuring an image.

pub mod abi;
mod classes;
mod cpu;
mod cuda;
mod distributions;
mod focus;
pub mod measuring;
mod parameters;
pub mod pieces;
mod shrinking;
mod sums;

use crate::color::yuv;
use crate::device::Backend;
use crate::error::Result;
use crate::image::codes::Handling;
use crate::image::window::Window;
use crate::outcome::statistics::Statistics;
use crate::region::parameters::Region;
use crate::region::patch::{Grouping, Patch};
use crate::region::placement::Placement;
use crate::step::bench::{Bench, Measurement};
use crate::step::example::{OwnExample, Variant};
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::stage::Stage;
use pieces::{Piece, Pieces};

pub use parameters::Reduce;

impl Reduce {
    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[
        Self::example("reduce", |_| Ok(Self::new())),
        Self::example("histogram", |_| Ok(Self::new().histogram(true))),
        Self::example("sharpness", |_| Ok(Self::new().sharpness(true))),
    ];

    const fn example(name: &'static str, make: fn(Variant) -> Result<Self>) -> OwnExample<Self> {
        OwnExample { timer: Some(Self::time), ..OwnExample::new(name, make) }
    }

    /// Returns the patch that counts, unless all does. An empty region has one that covers nothing.
    pub(crate) fn patch(&self, effect: &Effect) -> Option<Patch> {
        let nothing = || Patch::empty(Window { start: [0; 2], end: [1; 2] });
        self.region.as_ref().map(|_| effect.patches.first().cloned().unwrap_or_else(nothing))
    }

    /// Returns the entries for a frame, whose pieces have that patch.
    pub(crate) fn measure(&self, pieces: &impl Pieces, effect: &Effect) -> Result<Vec<Statistics>> {
        let area = self.patch(effect).map_or(Window::whole(effect.input.shape), |patch| patch.window);
        if !self.per_class {
            return Ok(vec![measuring::area(pieces, area, effect.input.shape, self)?]);
        }
        if self.labels.as_ref().is_some_and(|labels| labels.is_let_through) {
            return Ok(Vec::new());
        }
        classes::each_class(pieces, area, effect.input, self)
    }

    /// On the GPU it times the kernels of the one measurement, without the wait for the sums.
    fn time(&self, bench: &Bench) -> Result<Measurement> {
        let Backend::Cuda(stream) = &bench.session.backend() else { return bench.time_operation(self) };
        bench.time_on_inputs(&|input| {
            if self.sharpness {
                cuda::sharpness::contrast(stream, input.gpu(), None, self)?;
            } else {
                cuda::sums::queue_sums(stream, input.gpu(), None, self)?;
            }
            Ok(None)
        })
    }
}

impl Operation for Reduce {
    fn name(&self) -> &'static str {
        "reduce"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let effect = Effect::none(input, frames);
        let Some(region) = &self.region else { return Ok(effect) };
        Ok(effect.with_patches(region.patches(input, false, Grouping::All)?, 0))
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        let measure = move |backend: &Backend, frame: &mut Frame, effect: &Effect| {
            let mut planes = [std::slice::from_ref(&frame.buffer), &frame.bands].concat();
            if frame.metadata.planar_clip().is_some() {
                planes = vec![backend.upload(&yuv::to_rgb(&frame.download(backend)?)?)?];
            }
            let patch = self.patch(effect);
            let whole = Window::whole(effect.input.shape);
            let piece = Piece::new(backend, planes, &frame.metadata.raster, whole, patch.as_ref());
            let entries = self.measure(&piece, effect)?;
            let numbered = entries.into_iter().map(|entry| Statistics { frame: frame.number, ..entry });
            stage.session.outcome.borrow_mut().statistics.extend(numbered);
            Ok(())
        };
        Ok(stage.each_frame(frames, Box::new(measure)))
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().chain(&self.labels).collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().chain(&mut self.labels).collect()
    }

    fn takes_planes(&self) -> bool {
        !self.per_class
    }

    fn handling(&self) -> Handling {
        if self.per_class || self.histogram { Handling::Moves } else { Handling::Compares }
    }

    fn part(&self, _: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        let finds_span = self.histogram && self.span.is_none();
        if self.per_class && (finds_span || !self.percents.is_empty()) {
            return Err(NeedsWhole("a percentile or a histogram of each class"));
        }
        Ok(Part::same(wanted))
    }
}
