//! Runs a pipeline on a sequence of frames, on any back end. Each step pulls only what it needs
//! from the one before, and the frames stay on the device in between.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use super::{Backend, regions, steps};
use crate::error::{Error, ErrorKind, Result};
use crate::image::metadata::Metadata;
use crate::image::{Image, Shape};
use crate::ops::blur::Blur;
use crate::ops::blur_stages::BlurStages;
use crate::ops::outcome::Outcome;
use crate::ops::particles::Particles;
use crate::ops::pipeline::Step;
use crate::ops::region::Region;
use crate::ops::volume::Volume;
use crate::ops::voxelize::Grid;
use crate::sequence::Sequence;

pub type Frames<'a, B> = Sequence<'a, (<B as super::Buffers>::Buffer, Arc<Metadata>)>;

pub struct Run<'a, B> {
    pub backend: &'a B,
    /// For the frames that are held at once.
    pub max_pixels: u64,
    pub outcome: &'a RefCell<Outcome>,
}

impl<B> Clone for Run<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for Run<'_, B> {}

impl<'a, B: Backend> Run<'a, B> {
    pub fn through(self, steps: &'a [Step], frames: Frames<'a, B>) -> Result<Frames<'a, B>> {
        steps.iter().try_fold(frames, |frames, step| match step {
            Step::Blur(blur) if blur.radius_z > 0.0 && frames.total > 1 => self.blur_across(blur, frames),
            Step::Particles(particles) => self.dissolve(particles, frames),
            _ => {
                let is_sequence = frames.total > 1;
                Ok(frames.then(move |index, (buffer, metadata)| {
                    let mut own = Outcome::default();
                    let buffer = steps::run(self.backend, std::slice::from_ref(step), buffer, &mut own)?;
                    self.note(is_sequence.then_some(index), own);
                    Ok((buffer, metadata))
                }))
            }
        })
    }

    fn blur_across(self, blur: &'a Blur, mut frames: Frames<'a, B>) -> Result<Frames<'a, B>> {
        if blur.region.is_some() {
            return Err(Error::usage("--radius-z blurs whole frames; it cannot be used with a region"));
        }
        let (backend, total, mut first) = (self.backend, frames.total, Some(frames.pull()?));
        let (buffer, metadata) = first.as_ref().expect("it was just pulled");
        if metadata.is_hyperstack {
            return Err(Error::unsupported(
                "its pages are channels or times in turn, which --radius-z would mix; split it into plain stacks",
            ));
        }
        let shape = B::shape(buffer);
        let volume = Volume::new(blur, shape, total);
        if (volume.window() * shape.pixels()) as u64 > self.max_pixels {
            let message =
                format!("--radius-z needs {} frames at once, which is over --max-pixels", volume.window());
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        // The frames from number `start` on, each with whether all its samples are finite.
        let (mut held, mut start) = (VecDeque::new(), 0);
        Ok(Sequence::in_batches(total, move |output| {
            let slab = volume.slab(output);
            held.drain(..volume.first_needed(output) - start);
            start = volume.first_needed(output);
            for index in start + held.len()..=slab.inputs.last().map_or(0, |(last, _)| *last) {
                let (buffer, metadata) = first.take().map_or_else(|| frames.pull(), Ok)?;
                check_alike(index, B::shape(&buffer), shape)?;
                let mut own = Outcome::default();
                let is_finite = steps::check_finite(backend, &buffer, &mut own.warnings)?;
                self.note(Some(index), own);
                held.push_back((buffer, metadata, is_finite));
            }
            let inputs: Vec<&B::Buffer> =
                slab.inputs.iter().map(|(index, _)| &held[index - start].0).collect();
            let plan = BlurStages::weighted(blur, Shape { depth: shape.depth, ..slab.mosaic() });
            let blurred =
                |counts_samples| backend.blur(&backend.blend(&inputs, &slab, counts_samples)?, &plan);
            let weights = held.iter().any(|(.., is_finite)| !is_finite).then(|| blurred(true)).transpose()?;
            let results = backend.cut(&blurred(false)?, weights.as_ref(), &slab)?;
            Ok(results
                .into_iter()
                .zip(slab.outputs)
                .map(|(buffer, index)| (buffer, Arc::clone(&held[index - start].1)))
                .collect())
        }))
    }

    fn dissolve(self, particles: &'a Particles, mut frames: Frames<'a, B>) -> Result<Frames<'a, B>> {
        if frames.total > 1 {
            return Err(Error::unsupported(format!(
                "particles start from one image, not {} frames; pick one with --frame",
                frames.total
            )));
        }
        let (backend, (source, metadata)) = (self.backend, frames.pull()?);
        let metadata = Arc::new(Metadata { timing: Some(particles.timing()), ..(*metadata).clone() });
        let mut buffers = seed(backend, particles, B::shape(&source))?;
        Ok(Sequence::new(particles.frames, move |index| {
            let frame = self.timed("particles", || {
                if index > 0 {
                    backend.advance(&mut buffers)?;
                }
                backend.draw(&buffers, &source)
            })?;
            Ok((frame, metadata.clone()))
        }))
    }

    pub fn slices(self, grid: &'a Grid) -> Result<Frames<'a, B>> {
        let (backend, height) = (self.backend, grid.slice().height);
        let triangles = backend.upload_triangles(grid)?;
        let mut counts = backend.upload(&Image::zeroed(grid.slice())?)?;
        let metadata = Arc::new(Metadata { is_mask: true, ..Metadata::default() });
        Ok(Sequence::in_batches(grid.size[2], move |first| {
            let slab = self.timed("voxelize", || backend.voxelize(grid, &triangles, first, &mut counts))?;
            (0..grid.slab_depth(first))
                .map(|z| Ok((backend.copy_rows(&slab, z * height, height)?, metadata.clone())))
                .collect()
        }))
    }

    /// Adds what one step found in one frame.
    fn note(self, frame: Option<usize>, mut own: Outcome) {
        if let Some(frame) = frame {
            own.statistics.iter_mut().for_each(|statistics| statistics.frame = Some(frame));
            own.warnings
                .iter_mut()
                .for_each(|warning| *warning += &format!(" in frame {frame}, the first with any"));
        }
        self.outcome.borrow_mut().absorb(own);
    }

    pub fn timed<T>(self, stage: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut own = Outcome::default();
        let result = steps::timed(self.backend, &mut own, stage, |_| work());
        self.outcome.borrow_mut().absorb(own);
        result
    }
}

pub fn seed<B: Backend>(
    backend: &B,
    particles: &Particles,
    shape: Shape,
) -> Result<super::ParticleBuffers<B::Particles>> {
    let everything = Region::new().invert(true);
    let part = regions::cover_all(backend, particles.region.as_ref().unwrap_or(&everything), shape)?;
    let part =
        part.ok_or_else(|| Error::unsupported("the region is empty, so there is nothing to dissolve"))?;
    backend.seed(particles.parameters(shape, part.window), &part.coverage)
}

fn check_alike(index: usize, own: Shape, first: Shape) -> Result<()> {
    if own == first {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "--radius-z needs frames of one size and type, but frame {index} is {own} and the first is {first}"
    )))
}
