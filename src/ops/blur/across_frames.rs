//! A blur along z.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::parameters::Blur;
use super::volume::{Slab, Volume};
use super::{cpu, cuda, pyramid};
use crate::convolution;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::image::sample::with_sample;
use crate::message::{Setting, message};
use crate::sequence::Sequence;
use crate::step::frame::{Frame, Frames};
use crate::step::planning::check_held_frames;
use crate::step::role::Role;
use crate::step::session::Session;
use crate::step::stage::Stage;

/// Blurs along z within each channel, time and position of a stack, and within each band.
pub fn blur<'a>(stage: Stage<'a>, op: &Blur, mut frames: Frames<'a>) -> Result<Frames<'a>> {
    let Some(first) = frames.pull()? else { return Ok(frames) };
    let metadata = first.metadata.clone();
    let planes = 1 + first.bands.len();
    let total = frames.total;
    if metadata.raster.nodata.is_some() {
        return Err(Error::unsupported(message![Setting::RadiusZ, " cannot leave out its no-data value"]));
    }
    let unclear = |why| {
        Error::unsupported(message![
            format!("{why}, so "),
            Setting::RadiusZ,
            " could mix channels or times; split it into plain stacks"
        ])
    };
    // Each run of pages has so many slices along z, and so many channels or times in turn.
    let mut runs = Vec::new();
    if let Some(stack) = &metadata.raster.stack {
        for series in stack.series.clone().map_err(unclear)?.iter() {
            runs.extend(std::iter::repeat_n((Some(series.depth), series.stride), series.repeats));
        }
    } else {
        runs.push((total, 1));
    }
    let own = op.in_pixels(first.plan.effects[stage.index].input.shape)?;
    let blur_of = move |index| own.subsampled(Role { metadata: &metadata, index, frame: None }.subsampling());

    let source = Rc::new(RefCell::new(planes_in_turn(first, frames)));
    let mut runs = runs.into_iter();
    let mut lanes = Vec::<Frames>::new();
    let mut left = Some(0);
    let mut done = 0;
    let mut next_plane = move || {
        if left == Some(0) {
            let Some((depth, stride)) = runs.next() else { return Ok(None) };
            let split = Sequence::interleaved(source.clone(), stride * planes, depth).into_iter().enumerate();
            lanes = split
                .map(|(lane, frames)| blur_lane(stage.session, blur_of(lane % planes), frames))
                .collect::<Result<_>>()?;
            left = depth.map(|depth| depth * lanes.len());
            done = 0;
        }
        let lane = done % lanes.len();
        left = left.map(|left| left - 1);
        done += 1;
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

/// Returns the frame that was pulled ahead, and once that is taken, the next of the rest.
fn first_or_next(first: &mut Option<Frame>, rest: &mut Frames) -> Result<Option<Frame>> {
    match first.take() {
        Some(frame) => Ok(Some(frame)),
        None => rest.pull(),
    }
}

/// Returns each frame's picture and then each of its bands, as frames of their own.
fn planes_in_turn<'a>(first: Frame, mut rest: Frames<'a>) -> Frames<'a> {
    let count = first.bands.len();
    let mut first = Some(first);
    Sequence::in_batches(None, move |_| {
        let Some(frame) = first_or_next(&mut first, &mut rest)? else {
            return Ok(Vec::new());
        };
        if frame.bands.len() != count {
            return Err(Error::unsupported(message![
                Setting::RadiusZ,
                " needs frames that all have the same bands"
            ]));
        }
        let planes = [&frame.buffer].into_iter().chain(&frame.bands);
        Ok(planes.map(|plane| frame.with_only(plane.clone())).collect())
    })
}

/// Blurs frames that have no bands, and follow each other along z.
pub fn blur_lane<'a>(session: &'a Session, blur: Blur, mut frames: Frames<'a>) -> Result<Frames<'a>> {
    let Some(first) = frames.pull()? else { return Ok(frames) };
    let shape = first.buffer.shape();
    let total = frames.total;
    let mut first = Some(first);
    let mut volume = Volume::new(&blur, shape, total);
    // The frames from number `start` on, each with whether all its samples are finite.
    let mut held = VecDeque::<(Frame, bool)>::new();
    let mut start = 0;
    Ok(Sequence::in_batches(total, move |output| {
        held.drain(..volume.first_needed(output) - start);
        start = volume.first_needed(output);
        while start + held.len() < volume.end_needed(output) {
            let index = start + held.len();
            let Some(frame) = first_or_next(&mut first, &mut frames)? else {
                // The length is known at last, and with it where the edge rule begins.
                volume = Volume::new(&blur, shape, Some(index));
                break;
            };
            check_alike(index, frame.buffer.shape(), shape)?;
            check_held_frames(held.len() + 1, shape, session.options.max_pixels)?;
            let is_finite = session.check_finite(&frame.buffer, frame.number, true)?;
            held.push_back((Frame { original: None, ..frame }, is_finite));
        }
        let Some(slab) = volume.slab(output) else { return Ok(Vec::new()) };
        let inputs: Vec<&Buffer> =
            slab.inputs.iter().map(|(index, _)| &held[index - start].0.buffer).collect();
        let is_finite = held.iter().all(|&(_, is_finite)| is_finite);
        let results =
            session.timed("blur", |backend| blur_slab(backend, &blur, &inputs, &slab, is_finite))?;
        let frame = |(buffer, index): (Buffer, usize)| held[index - start].0.with_only(buffer);
        Ok(results.into_iter().zip(slab.outputs).map(frame).collect())
    }))
}

fn blur_slab(
    backend: &Backend,
    blur: &Blur,
    inputs: &[&Buffer],
    slab: &Slab,
    is_finite: bool,
) -> Result<Vec<Buffer>> {
    let stages = pyramid::weighted(blur, Shape { depth: slab.frame.depth, ..slab.mosaic() });
    let blurred =
        |counts_samples| convolution::run(backend, &blend(backend, inputs, slab, counts_samples)?, &stages);
    let weights = if is_finite { None } else { Some(blurred(true)?) };
    cut(backend, &blurred(false)?, weights.as_ref(), slab)
}

/// Sums the slab's input frames into its mosaic. With `counts_samples`, each finite sample counts as 1.
fn blend(backend: &Backend, frames: &[&Buffer], slab: &Slab, counts_samples: bool) -> Result<Buffer> {
    match backend {
        Backend::Cpu(isa) => {
            let frames: Vec<_> = frames.iter().map(|frame| frame.cpu_view()).collect();
            with_sample!(slab.frame.depth, T => cpu::volume::blend::<T>(*isa, &frames, slab, counts_samples))
                .map(Buffer::from)
        }
        Backend::Cuda(stream) => {
            let frames: Vec<_> = frames.iter().map(|frame| frame.gpu()).collect();
            cuda::volume::blend(stream, &frames, slab, counts_samples).map(Buffer::from)
        }
    }
}

/// Cuts the slab's frames out of such mosaics, once they are blurred.
fn cut(backend: &Backend, values: &Buffer, weights: Option<&Buffer>, slab: &Slab) -> Result<Vec<Buffer>> {
    Ok(match backend {
        Backend::Cpu(isa) => {
            let weights = weights.map(Buffer::cpu_view);
            let frames = with_sample!(slab.frame.depth, T => cpu::volume::cut::<T>(*isa, values.cpu_view(), weights, slab));
            frames?.into_iter().map(Buffer::from).collect()
        }
        Backend::Cuda(stream) => {
            let frames = cuda::volume::cut(stream, values.gpu(), weights.map(Buffer::gpu), slab);
            frames?.into_iter().map(Buffer::from).collect()
        }
    })
}

fn check_alike(index: usize, own: Shape, first: Shape) -> Result<()> {
    if own == first {
        return Ok(());
    }
    Err(Error::unsupported(message![
        Setting::RadiusZ,
        format!(" needs frames of one size and type, but frame {index} is {own} and the first is {first}")
    ]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::file_options::FileOptions;
    use crate::device::edge::Edge;
    use crate::image::{Channels, Image, Samples};
    use crate::region::placement::Placement;
    use crate::simd::Isa;
    use crate::step::plan::Plan;

    fn blurred(along_z: &Blur, count: usize, total: Option<usize>) -> Vec<Samples> {
        let options = FileOptions::new();
        let session = Session::new(Backend::Cpu(Isa::best()), &options, Default::default());
        let frames = Sequence::new(total, |index| {
            let image =
                Image::new(8, 1, Channels::Grey, Samples::U16(vec![(index * index * 997) as u16; 8]))?;
            let plan = Plan::new(&[], Placement::of_source(image.shape()), total, u64::MAX)?;
            Ok((index < count).then(|| Frame::new(image.into(), plan.into())))
        });
        let blurred = blur_lane(&session, along_z.clone(), frames).unwrap();
        blurred.map(|frame| frame.unwrap().buffer.cpu().packed().unwrap().into_samples()).collect()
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
