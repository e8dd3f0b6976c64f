//! Every operation's examples, and their times.

use crate::codec::file_options::FileOptions;
use crate::error::Result;
use crate::image::Image;
use crate::ops::voxelize::Voxelize;
use crate::ops::{ExampleVisitor, Step};
use crate::outcome::Outcome;
use crate::run::engine::Engine;
use crate::step::bench::{Bench, Measurement};
use crate::step::example::{OwnExample, Variant};
use crate::step::session::Session;

type MakeStep = Box<dyn Fn(Variant) -> Result<Step>>;
type Time = Box<dyn Fn(Variant, &Bench) -> Result<Measurement>>;

/// A typical use of one operation.
pub struct Example {
    /// Such as `blur` or `particles drawn`.
    pub name: &'static str,
    /// Whether a [`Variant`]'s radius means anything to it.
    pub takes_radius: bool,
    checked: &'static [Variant],
    /// It is `None` for a source, such as `voxelize`, which is not a step.
    step: Option<MakeStep>,
    time: Time,
}

impl Example {
    fn new<Op>(own: &OwnExample<Op>, step: Option<MakeStep>, time: Time) -> Self {
        Self { name: own.name, takes_radius: own.takes_radius, checked: own.checked, step, time }
    }

    /// Returns the steps whose results on a still must be the same on both devices.
    ///
    /// # Errors
    /// Only if the example has a bug.
    pub fn checked_steps(&self) -> Result<Vec<(Variant, Step)>> {
        let Some(step) = &self.step else { return Ok(Vec::new()) };
        self.checked.iter().map(|&variant| Ok((variant, step(variant)?))).collect()
    }
}

impl ExampleVisitor for Vec<Example> {
    fn visit<Op: Into<Step>>(&mut self, examples: &'static [OwnExample<Op>]) {
        for own in examples {
            let step = |variant| (own.make)(variant).map(Op::into);
            let time = move |variant, bench: &Bench| match own.timer {
                Some(timer) => timer(&(own.make)(variant)?, bench),
                None => bench.time_operation(step(variant)?.operation()),
            };
            self.push(Example::new(own, Some(Box::new(step)), Box::new(time)));
        }
    }
}

/// Returns the examples of all the operations.
pub fn examples() -> Vec<Example> {
    let mut all = Vec::new();
    crate::ops::visit_examples(&mut all);
    for own in Voxelize::EXAMPLES {
        let timer = own.timer.expect("a source is timed in its own way");
        let time = move |variant, bench: &Bench| timer(&(own.make)(variant)?, bench);
        all.push(Example::new(own, None, Box::new(time)));
    }
    all
}

/// Times a plain copy of an image that is already on the engine's device, and then each example on it.
///
/// # Errors
/// If an example does not take its variant, or the device fails.
pub fn time(engine: &Engine, image: &Image, examples: &[(&Example, Variant)]) -> Result<Vec<Measurement>> {
    let options = FileOptions::new().max_pixels(u64::MAX);
    let session = Session::new(engine.own_backend()?, &options, Outcome::default());
    let bench = Bench::new(&session, image)?;
    let mut times = vec![bench.time_on_inputs(&|input| session.backend().copy(input).map(Some))?];
    for (example, variant) in examples {
        times.push((example.time)(*variant, &bench)?);
    }
    Ok(times)
}
