//! Measuring an image.

pub mod abi;
mod classes;
pub mod cpu;
pub mod cuda;
mod focus;
pub mod measuring;
pub mod parameters;
pub mod sums;

use crate::device::Backend;
use crate::error::Result;
use crate::outcome::statistics::Statistics;
use crate::region::parameters::Region;
use crate::region::patch::Grouping;
use crate::region::placement::Placement;
use crate::step::bench::{Bench, Measurement};
use crate::step::example::{OwnExample, Variant};
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::plan::Effect;
use crate::step::stage::Stage;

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
        let patches =
            self.region.as_ref().map(|region| region.patches(input, false, Grouping::All)).transpose()?;
        Ok(Effect::none(input, frames).with_patches(patches.unwrap_or_default(), 0))
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        let measure = move |backend: &Backend, frame: &mut Frame, effect: &Effect| {
            let entries = if self.per_class {
                measuring::each_class(backend, frame, self, &effect.patches)?
            } else {
                vec![measuring::frame(backend, frame, self, &effect.patches)?]
            };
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
}
