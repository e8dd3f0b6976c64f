//! An image that dissolves into dust.

pub mod abi;
mod cpu;
mod cuda;
pub mod dust;
mod swarm;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::device::Backend;
use crate::error::{Error, Result};
use crate::image::Shape;
use crate::image::metadata::Timing;
use crate::image::metadata::loss::Loss;
use crate::image::window::Window;
use crate::message::{Setting, message};
use crate::region;
use crate::region::length::Length;
use crate::region::parameters::Region;
use crate::region::patch::Grouping;
use crate::region::placement::Placement;
use crate::sequence::Sequence;
use crate::step::bench::{Bench, Measurement, median};
use crate::step::example::OwnExample;
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::plan::Effect;
use crate::step::stage::Stage;
use abi::{Particle, ParticleParameters};
use dust::Dust;

const MAX_FRAMES: usize = 100_000;

/// An animation in which an image dissolves into dust, a particle for each pixel. The first frame
/// is the image, and in the last the dissolved part is transparent.
///
/// It makes frames, so it is for [`Engine::run_file`](crate::Engine::run_file) and a
/// [`Batch`](crate::Batch). A seed gives the same pixels on every run and on either device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Particles {
    pub(crate) frames: usize,
    pub(crate) seed: u64,
    pub(crate) fps: f64,
    pub(crate) gravity: Length,
    pub(crate) wind: Length,
    pub(crate) region: Option<Region>,
}

impl Particles {
    /// With this many frames, 25 a second, in which the dust drifts up and to the right.
    ///
    /// # Errors
    /// If that is not from 2 to 100,000.
    pub fn new(frames: usize) -> Result<Self> {
        if !(2..=MAX_FRAMES).contains(&frames) {
            return Err(Error::usage(format!("there can be 2 to {MAX_FRAMES} frames, not {frames}")));
        }
        Ok(Self {
            frames,
            seed: 0,
            fps: 25.0,
            gravity: Length::Percent(-35.0),
            wind: Length::Percent(70.0),
            region: None,
        })
    }

    /// Sets the seed; 0 by default.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the frames a second.
    ///
    /// # Errors
    /// If that is not from 0.1 to 1,000.
    pub fn fps(self, fps: f64) -> Result<Self> {
        if !(0.1..=1000.0).contains(&fps) {
            return Err(Error::usage(format!("there can be 0.1 to 1000 frames a second, not {fps}")));
        }
        Ok(Self { fps, ..self })
    }

    /// Sets the acceleration downwards, as a length a second squared.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn gravity(self, gravity: impl Into<Length>) -> Result<Self> {
        Ok(Self { gravity: gravity.into().coordinate("the gravity")?, ..self })
    }

    /// Sets the acceleration to the right, likewise. It brings eddies, and the image crumbles from
    /// the side that it blows towards.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn wind(self, wind: impl Into<Length>) -> Result<Self> {
        Ok(Self { wind: wind.into().coordinate("the wind")?, ..self })
    }

    /// Dissolves only this part. Where it is feathered, only some of the pixels go.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[
        OwnExample::of_frames("particles", |own, bench| own.time_step(bench, false), |_| Self::new(100)),
        OwnExample::of_frames("particles drawn", |own, bench| own.time_step(bench, true), |_| Self::new(100)),
    ];

    /// Times one step while most of the image is in flight, and if it `draws` the step's frame too.
    fn time_step(&self, bench: &Bench, draws: bool) -> Result<Measurement> {
        let mut dust = self.seed_dust(&bench.session.backend(), &bench.plan(self, 1)?.effects[0])?;
        for _ in 0..45 {
            dust.advance()?;
        }
        median(&mut || {
            bench.clock(&mut || {
                dust.advance()?;
                if draws { dust.draw(bench.input()).map(drop) } else { Ok(()) }
            })
        })
    }

    /// Makes the particles of a step that was planned to have this effect.
    pub(crate) fn seed_dust(&self, backend: &Backend, effect: &Effect) -> Result<Dust> {
        let part = region::cover(backend, &effect.patches[0])?;
        Dust::new(backend, self.parameters(effect.output.shape, part.window), &part.coverage)
    }

    fn timing(&self) -> Timing {
        Timing { delay: Duration::from_secs_f64(1.0 / self.fps), plays: 0 }
    }

    fn parameters(&self, image: Shape, window: Window) -> ParticleParameters {
        let side = image.width.min(image.height) as f64;
        let a_frame = |length: Length| (length.resolve(side) / (self.fps * self.fps)) as f32;
        let [width, height] = window.size();
        ParticleParameters {
            seed: (self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32,
            last_frame: self.frames as i32 - 1,
            left: window.start[0] as i32,
            top: window.start[1] as i32,
            width: width as i32,
            height: height as i32,
            gravity: a_frame(self.gravity),
            wind: a_frame(self.wind),
            scatter: (0.06 * side / self.fps) as f32,
            grain: (8.0 / width.max(height) as f64) as f32,
        }
    }
}

impl Operation for Particles {
    fn name(&self) -> &'static str {
        "particles"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        if frames != Some(1) {
            let frames = frames.map_or("a sequence".to_owned(), |frames| format!("{frames} frames"));
            return Err(Error::unsupported(message![
                format!("particles start from one image, not {frames}; pick one with "),
                Setting::Frame
            ]));
        }
        let everything = Region::new().invert(true);
        let patches = self.region.as_ref().unwrap_or(&everything).patches(input, false, Grouping::All)?;
        if patches.is_empty() {
            return Err(Error::unsupported("the region is empty, so there is nothing to dissolve"));
        }
        let shape = swarm::drawn_shape(input.shape);
        let mut effect = Effect::new_image(shape, input, Some(self.frames));
        // The dust is summed in four 32-bit numbers a pixel.
        effect.scratch_bytes += 16 * shape.pixels();
        Ok(effect.with_patches(patches, 2 * size_of::<Particle>()))
    }

    fn run<'a>(&'a self, stage: Stage<'a>, mut frames: Frames<'a>) -> Result<Frames<'a>> {
        let Some(mut source) = frames.pull()? else { return Ok(frames) };
        let session = stage.session;
        session.note_losses((!source.bands.is_empty()).then_some(Loss::BandsInParticles));
        Arc::make_mut(&mut source.metadata).timing = Some(self.timing());
        let mut dust = self.seed_dust(&session.backend(), &source.plan.effects[stage.index])?;
        Ok(Sequence::new(Some(self.frames), move |index| {
            let buffer = session.timed(stage.name, |_| {
                if index > 0 {
                    dust.advance()?;
                }
                dust.draw(&source.buffer)
            })?;
            Ok(Some(Frame { number: Some(index), ..source.with_only(buffer) }))
        }))
    }

    fn look_back(&self) -> usize {
        usize::MAX
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().collect()
    }
}
