//! Runs a pipeline's steps on any back end.

use std::time::Instant;

use super::Backend;
use crate::error::Result;
use crate::ops::blur::Blur;
use crate::ops::blur_plan::Plan;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Step;
use crate::ops::reduce::{Reduce, Statistics};

/// Runs `work`, waits for the device and notes the time under `stage`.
pub fn timed<B: Backend, T>(
    backend: &B,
    outcome: &mut Outcome,
    stage: &'static str,
    work: impl FnOnce(&mut Outcome) -> Result<T>,
) -> Result<T> {
    let start = Instant::now();
    let result = work(outcome)?;
    backend.finish()?;
    outcome.timings.push((stage, start.elapsed()));
    Ok(result)
}

/// Each step's source is freed as soon as the next buffer is made.
pub fn run<B: Backend>(
    backend: &B,
    steps: &[Step],
    mut buffer: B::Buffer,
    outcome: &mut Outcome,
) -> Result<B::Buffer> {
    for step in steps {
        match step {
            Step::Blur(_) if !step.changes_pixels() => {}
            Step::Blur(op) => {
                buffer = timed(backend, outcome, "blur", |outcome| {
                    blur(backend, &buffer, op, &mut outcome.warnings)
                })?;
            }
            Step::Mask(op) => {
                let plan = op.plan(B::shape(&buffer))?;
                buffer = timed(backend, outcome, "mask", |_| backend.mask(Some(&buffer), &plan))?;
            }
            Step::Reduce(op) => {
                let statistics = timed(backend, outcome, "reduce", |_| reduce(backend, &buffer, op))?;
                outcome.statistics.push(statistics);
            }
        }
    }
    Ok(buffer)
}

pub fn blur<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    blur: &Blur,
    warnings: &mut Vec<String>,
) -> Result<B::Buffer> {
    let shape = B::shape(source);
    let non_finite = if shape.depth.is_float() { backend.count_non_finite(source)? } else { 0 };
    if non_finite == 0 {
        return backend.blur(source, &Plan::new(blur, shape));
    }
    let noun = if non_finite == 1 { "sample was" } else { "samples were" };
    warnings.push(format!("{non_finite} NaN or infinite {noun} left out of the blur"));
    let plan = Plan::weighted(blur, shape);
    let [values, weights] = backend.split_finite(source)?.map(|plane| backend.blur(&plane, &plan));
    backend.merge_finite(&[values?, weights?], shape)
}

fn reduce<B: Backend>(backend: &B, source: &B::Buffer, reduce: &Reduce) -> Result<Statistics> {
    let contrast = reduce.sharpness.then(|| backend.contrast(source, reduce)).transpose()?;
    Ok(Statistics::new(B::shape(source), &backend.sums(source, reduce)?, contrast))
}
