//! Runs a pipeline's steps on any back end.

use std::time::Instant;

use super::{Backend, regions};
use crate::error::{Error, Result};
use crate::ops::blur::Blur;
use crate::ops::blur_stages::BlurStages;
use crate::ops::outcome::Outcome;
use crate::ops::pipeline::Step;
use crate::ops::reduce::{Reduce, Statistics, Sums};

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
            Step::Blur(op @ Blur { region: Some(region), .. }) => {
                timed(backend, outcome, "blur", |outcome| {
                    let is_finite = check_finite(backend, &buffer, &mut outcome.warnings)?;
                    regions::blur(backend, &mut buffer, op, region, is_finite)
                })?
            }
            Step::Redact(op) => {
                timed(backend, outcome, "redact", |_| regions::redact(backend, &mut buffer, op))?
            }
            Step::Blur(op) => {
                buffer = timed(backend, outcome, "blur", |outcome| {
                    blur(backend, &buffer, op, &mut outcome.warnings)
                })?;
            }
            Step::Particles(_) => {
                return Err(Error::usage("particles make frames; use `run_file` or a `Batch`"));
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

/// Warns of any NaN or infinite samples.
pub fn check_finite<B: Backend>(backend: &B, source: &B::Buffer, warnings: &mut Vec<String>) -> Result<bool> {
    let non_finite = if B::shape(source).depth.is_float() { backend.count_non_finite(source)? } else { 0 };
    if non_finite > 0 {
        let noun = if non_finite == 1 { "sample was" } else { "samples were" };
        warnings.push(format!("{non_finite} NaN or infinite {noun} left out of the blur"));
    }
    Ok(non_finite == 0)
}

pub fn blur<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    blur: &Blur,
    warnings: &mut Vec<String>,
) -> Result<B::Buffer> {
    let shape = B::shape(source);
    if check_finite(backend, source, warnings)? {
        return backend.blur(source, &BlurStages::new(blur, shape));
    }
    let plan = BlurStages::weighted(blur, shape);
    let [values, weights] = backend.split_finite(source)?.map(|plane| backend.blur(&plane, &plan));
    backend.merge_finite(&[values?, weights?], shape)
}

fn reduce<B: Backend>(backend: &B, source: &B::Buffer, reduce: &Reduce) -> Result<Statistics> {
    let shape = B::shape(source);
    let part =
        match reduce.region.as_ref().map(|region| regions::cover_all(backend, region, shape)).transpose()? {
            Some(None) => return Ok(Statistics::new(reduce, shape, &Sums::of_nothing(shape, reduce), None)),
            part => part.flatten(),
        };
    let contrast = reduce.sharpness.then(|| backend.contrast(source, part.as_ref(), reduce)).transpose()?;
    Ok(Statistics::new(reduce, shape, &backend.sums(source, part.as_ref(), reduce)?, contrast))
}
