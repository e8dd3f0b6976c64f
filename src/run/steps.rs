//! Runs a pipeline's steps on any back end. Each step pulls only what it needs from the one before,
//! and the frames stay on the device in between.

use super::session::{Frame, Frames, Session};
use super::{across_frames, regions};
use crate::backend::Backend;
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::ops::Step;
use crate::ops::blur::Blur;
use crate::ops::blur_stages::BlurStages;
use crate::ops::patch::Patch;
use crate::ops::reduce::{Reduce, Statistics, Sums};

pub fn through<'a, B: Backend>(
    session: &'a Session<B>,
    steps: &'a [Step],
    mut frames: Frames<'a, B>,
) -> Result<Frames<'a, B>> {
    let backend = session.backend;
    for (index, step) in steps.iter().enumerate() {
        frames = match step {
            Step::Blur(op) if op.spans_frames(frames.total) => across_frames::blur(session, op, frames)?,
            Step::Blur(op) if op.radii == [0.0; 2] => frames,
            Step::Blur(op) => each_frame(session, "blur", index, frames, move |frame, patches, number| {
                let is_finite = session.check_finite(&frame.buffer, number)?;
                match op.region {
                    Some(_) => regions::blur(backend, &mut frame.buffer, op, patches, is_finite)?,
                    None => frame.buffer = blur(backend, &frame.buffer, op, is_finite)?,
                }
                Ok(())
            }),
            Step::Mask(op) => each_frame(session, "mask", index, frames, move |frame, _, _| {
                frame.buffer = backend.mask(Some(&frame.buffer), &op.resolve(B::shape(&frame.buffer))?)?;
                Ok(())
            }),
            Step::Redact(op) => each_frame(session, "redact", index, frames, move |frame, patches, _| {
                frame.metadata = Metadata { redacted: true, ..Metadata::clone(&frame.metadata) }.into();
                regions::redact(backend, &mut frame.buffer, op, patches)
            }),
            Step::Particles(op) => across_frames::dissolve(session, op, index, frames)?,
            Step::Reduce(op) => {
                each_frame(session, "reduce", index, frames, move |frame, patches, number| {
                    let statistics =
                        Statistics { frame: number, ..reduce(backend, &frame.buffer, op, patches)? };
                    session.outcome.borrow_mut().statistics.push(statistics);
                    Ok(())
                })
            }
        };
    }
    Ok(frames)
}

/// Applies step number `step` to each frame by itself. `work` also gets the step's patches, and the
/// frame's number unless it is a still.
fn each_frame<'a, B: Backend>(
    session: &'a Session<B>,
    stage: &'static str,
    step: usize,
    frames: Frames<'a, B>,
    work: impl Fn(&mut Frame<B>, &[Patch], Option<usize>) -> Result<()> + 'a,
) -> Frames<'a, B> {
    let is_still = frames.is_still();
    frames.then(move |index, mut frame| {
        let plan = frame.plan.clone();
        // On the CPU the two share their samples, which could then not be changed in place.
        frame.original.take_if(|_| plan.effects[step].changes_pixels);
        session
            .timed(stage, || work(&mut frame, &plan.effects[step].patches, (!is_still).then_some(index)))?;
        Ok(frame)
    })
}

pub fn blur<B: Backend>(backend: &B, source: &B::Buffer, blur: &Blur, is_finite: bool) -> Result<B::Buffer> {
    let shape = B::shape(source);
    if is_finite {
        return backend.blur(source, &BlurStages::new(blur, shape));
    }
    let stages = BlurStages::weighted(blur, shape);
    let [values, weights] = backend.split_finite(source)?.map(|plane| backend.blur(&plane, &stages));
    backend.merge_finite(&[values?, weights?], shape)
}

pub fn reduce<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    reduce: &Reduce,
    patches: &[Patch],
) -> Result<Statistics> {
    let shape = B::shape(source);
    if reduce.region.is_some() && patches.is_empty() {
        return Ok(Statistics::new(reduce, shape, &Sums::of_nothing(shape, reduce), None));
    }
    let part = patches.first().map(|patch| regions::cover(backend, patch)).transpose()?;
    let contrast = reduce.sharpness.then(|| backend.contrast(source, part.as_ref(), reduce)).transpose()?;
    Ok(Statistics::new(reduce, shape, &backend.sums(source, part.as_ref(), reduce)?, contrast))
}
