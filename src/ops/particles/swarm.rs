//! The particles of one animation.

use super::abi::ParticleParameters;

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
