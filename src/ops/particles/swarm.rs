//! The particles of one animation.

use super::abi::ParticleParameters;
use crate::image::{Channels, Shape};

/// Returns the shape of the frames that are drawn from a source, which all have alpha.
pub fn drawn_shape(source: Shape) -> Shape {
    Shape { channels: Channels::new(source.channels.has_colour(), true), ..source }
}

/// Particles in two arrays: a step reads `current` and writes `next`, and then they change places.
pub struct Swarm<Particles> {
    pub parameters: ParticleParameters,
    pub current: Particles,
    pub next: Particles,
}

impl<Particles> Swarm<Particles> {
    pub fn swap(&mut self) {
        std::mem::swap(&mut self.current, &mut self.next);
    }
}
