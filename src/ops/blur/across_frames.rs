//! The steps that do not make one frame from one: a blur along z, and particles.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::parameters::Blur;
use super::pyramid;
use super::volume::{Slab, Volume};
use crate::backend::{Backend, ParticleBuffers};
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::ops::operation::Effect;
use crate::ops::particles::Particles;
use crate::ops::plan::check_held_frames;
use crate::run::regions;
use crate::run::role::Role;
use crate::run::session::{Frame, Frames, Session};
use crate::sequence::Sequence;

/// Blurs along z within each channel, time and position of a stack, and within each band. It is step number `step`.
pub fn blur<'a, B: Backend>(
    session: &'a Session<B>,
    op: &Blur,
    step: usize,
    mut frames: Frames<'a, B>,
) -> Result<Frames<'a, B>> {
    let Some(first) = frames.pull()? else { return Ok(frames) };
    let (metadata, planes, total) = (first.metadata.clone(), 1 + first.bands.len(), frames.total);
    if metadata.raster.nodata.is_some() {
        return Err(Error::unsupported("--radius-z cannot leave out its no-data value"));
    }
    let unclear = |why| {
        Error::unsupported(format!(
            "{why}, so --radius-z could mix channels or times; split it into plain stacks"
        ))
    };
    let series =
        metadata.raster.stack.as_ref().map(|stack| stack.series.clone().map_err(unclear)).transpose()?;
    // Each run of pages has so many slices along z, and so many channels or times in turn.
    let runs: Vec<(Option<usize>, usize)> = match series {
        Some(all) => all
            .iter()
            .flat_map(|own| std::iter::repeat_n((Some(own.depth), own.stride), own.repeats))
            .collect(),
        None => vec![(total, 1)],
    };
    let own = op.in_pixels(first.plan.effects[step].input.shape)?;
    let blur_of = move |index| own.subsampled(Role { metadata: &metadata, index, frame: None }.subsampling());

    let source = Rc::new(RefCell::new(planes_in_turn(first, frames)));
    let (mut runs, mut lanes, mut left) = (runs.into_iter(), Vec::<Frames<B>>::new(), Some(0));
    let mut done = 0;
    let mut next_plane = move || {
        if left == Some(0) {
            let Some((depth, stride)) = runs.next() else { return Ok(None) };
            let split = Sequence::interleaved(source.clone(), stride * planes, depth).into_iter().enumerate();
            lanes = split
                .map(|(lane, frames)| blur_lane(session, blur_of(lane % planes), frames))
                .collect::<Result<_>>()?;
            (left, done) = (depth.map(|depth| depth * lanes.len()), 0);
        }
        let lane = done % lanes.len();
        (left, done) = (left.map(|left| left - 1), done + 1);
        lanes[lane].pull()
    };
    Ok(Sequence::new(total, move |_| {
        let Some(mut frame) = next_plane()? else { return Ok(None) };
        for _ in 1..planes {
            frame.bands.extend(next_plane()?.map(|band| band.buffer));
        }
        Ok(Some(frame))
    }))
}

/// Returns each frame's picture and then each of its bands, as frames of their own.
fn planes_in_turn<'a, B: Backend>(first: Frame<B>, mut rest: Frames<'a, B>) -> Frames<'a, B> {
    let (count, mut first) = (first.bands.len(), Some(first));
    Sequence::in_batches(None, move |_| {
        let Some(frame) = first.take().map_or_else(|| rest.pull(), |first| Ok(Some(first)))? else {
            return Ok(Vec::new());
        };
        let Frame { buffer, bands, number, metadata, plan, .. } = frame;
        if bands.len() != count {
            return Err(Error::unsupported("--radius-z needs frames that all have the same bands"));
        }
        let alone = |buffer| Frame {
            buffer,
            bands: Vec::new(),
            number,
            original: None,
            metadata: metadata.clone(),
            plan: plan.clone(),
        };
        Ok([buffer].into_iter().chain(bands).map(alone).collect())
    })
}

/// Blurs frames that have no bands, and follow each other along z.
pub fn blur_lane<'a, B: Backend>(
    session: &'a Session<B>,
    blur: Blur,
    mut frames: Frames<'a, B>,
) -> Result<Frames<'a, B>> {
    let Some(first) = frames.pull()? else { return Ok(frames) };
    let (shape, total, mut first) = (B::shape(&first.buffer), frames.total, Some(first));
    let mut volume = Volume::new(&blur, shape, total);
    // The frames from number `start` on, each with whether all its samples are finite.
    let (mut held, mut start) = (VecDeque::<(Frame<B>, bool)>::new(), 0);
    Ok(Sequence::in_batches(total, move |output| {
        held.drain(..volume.first_needed(output) - start);
        start = volume.first_needed(output);
        while start + held.len() < volume.end_needed(output) {
            let index = start + held.len();
            let Some(frame) = first.take().map_or_else(|| frames.pull(), |first| Ok(Some(first)))? else {
                // The length is known at last, and with it where the edge rule begins.
                volume = Volume::new(&blur, shape, Some(index));
                break;
            };
            check_alike(index, B::shape(&frame.buffer), shape)?;
            check_held_frames(held.len() + 1, shape, session.options.max_pixels)?;
            let is_finite = session.check_finite(&frame.buffer, frame.number, false)?;
            held.push_back((Frame { original: None, ..frame }, is_finite));
        }
        let Some(slab) = volume.slab(output) else { return Ok(Vec::new()) };
        let inputs: Vec<&B::Buffer> =
            slab.inputs.iter().map(|(index, _)| &held[index - start].0.buffer).collect();
        let is_finite = held.iter().all(|&(_, is_finite)| is_finite);
        let results =
            session.timed("blur", || blur_slab(session.backend, &blur, &inputs, &slab, is_finite))?;
        let frame = |(buffer, index): (B::Buffer, usize)| {
            let (Frame { metadata, plan, number, .. }, _) = &held[index - start];
            Frame {
                buffer,
                bands: Vec::new(),
                number: *number,
                original: None,
                metadata: metadata.clone(),
                plan: plan.clone(),
            }
        };
        Ok(results.into_iter().zip(slab.outputs).map(frame).collect())
    }))
}

fn blur_slab<B: Backend>(
    backend: &B,
    blur: &Blur,
    inputs: &[&B::Buffer],
    slab: &Slab,
    is_finite: bool,
) -> Result<Vec<B::Buffer>> {
    let stages = pyramid::weighted(blur, Shape { depth: slab.frame.depth, ..slab.mosaic() });
    let blurred = |counts_samples| backend.blur(&backend.blend(inputs, slab, counts_samples)?, &stages);
    let weights = (!is_finite).then(|| blurred(true)).transpose()?;
    backend.cut(&blurred(false)?, weights.as_ref(), slab)
}

fn check_alike(index: usize, own: Shape, first: Shape) -> Result<()> {
    if own == first {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "--radius-z needs frames of one size and type, but frame {index} is {own} and the first is {first}"
    )))
}

/// Dissolves the one frame that the plan has let through to step number `step`.
pub fn dissolve<'a, B: Backend>(
    session: &'a Session<B>,
    particles: &'a Particles,
    step: usize,
    mut frames: Frames<'a, B>,
) -> Result<Frames<'a, B>> {
    let Some(Frame { buffer: source, bands, metadata, plan, .. }) = frames.pull()? else { return Ok(frames) };
    session.note_losses((!bands.is_empty()).then_some(Loss::BandsInParticles));
    let metadata = Arc::new(Metadata { timing: Some(particles.timing()), ..(*metadata).clone() });
    let (backend, mut buffers) = (session.backend, seed(session.backend, particles, &plan.effects[step])?);
    Ok(Sequence::new(Some(particles.frames), move |index| {
        let buffer = session.timed("particles", || {
            if index > 0 {
                backend.advance(&mut buffers)?;
            }
            backend.draw(&buffers, &source)
        })?;
        let number = (particles.frames > 1).then_some(index);
        Ok(Some(Frame {
            buffer,
            bands: Vec::new(),
            number,
            original: None,
            metadata: metadata.clone(),
            plan: plan.clone(),
        }))
    }))
}

/// Makes the particles of a step that was planned to have this effect.
pub fn seed<B: Backend>(
    backend: &B,
    particles: &Particles,
    effect: &Effect,
) -> Result<ParticleBuffers<B::Particles>> {
    let part = regions::cover(backend, &effect.patches[0])?;
    backend.seed(particles.parameters(effect.output.shape, part.window), &part.coverage)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::file_options::FileOptions;
    use crate::device::cpu::processor::Cpu;
    use crate::device::edge::Edge;
    use crate::image::{Channels, Image, Samples};
    use crate::ops::pipeline::Pipeline;
    use crate::ops::plan::Plan;
    use crate::simd::Isa;

    fn blurred(along_z: &Blur, count: usize, total: Option<usize>) -> Vec<Samples> {
        let (cpu, options) = (Cpu { isa: Isa::best() }, FileOptions::new());
        let session = Session::new(&cpu, &options, Default::default());
        let frames = Sequence::new(total, |index| {
            let buffer =
                Image::new(8, 1, Channels::Grey, Samples::U16(vec![(index * index * 997) as u16; 8]))?;
            let plan = Arc::new(Plan::new(
                &Pipeline::new(),
                crate::region::placement::Placement::of_source(buffer.shape()),
                total,
                u64::MAX,
            )?);
            Ok((index < count).then(|| Frame {
                buffer,
                bands: Vec::new(),
                number: Some(index),
                original: None,
                metadata: Arc::default(),
                plan,
            }))
        });
        blur_lane(&session, along_z.clone(), frames)
            .unwrap()
            .map(|frame| frame.unwrap().buffer.into_samples())
            .collect()
    }

    #[test]
    fn a_sequence_of_unknown_length_is_blurred_as_a_counted_one_is() {
        for edge in [Edge::Clamp, Edge::Mirror, Edge::Wrap] {
            let along_z = Blur::gaussian(0.0).unwrap().radius_z(1.5).unwrap().edge(edge);
            for count in [1, 2, 5, 31, 32, 33, 39, 64, 100] {
                let counted = blurred(&along_z, count, Some(count));
                assert!(
                    counted.len() == count && blurred(&along_z, count, None) == counted,
                    "{count} frames, {edge:?}"
                );
            }
        }
    }
}
