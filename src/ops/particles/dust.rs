//! Moves and draws particles on either device.

use std::sync::Arc;

use super::abi::{Particle, ParticleParameters};
use super::swarm::Swarm;
use super::{cpu, cuda};
use crate::device::cuda::Stream;
use crate::device::cuda::queue::DeviceSlice;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::simd::Isa;

pub enum Dust {
    Cpu(Isa, Swarm<Vec<Particle>>),
    Cuda(Arc<Stream>, Swarm<DeviceSlice<Particle>>),
}

impl Dust {
    /// Makes a particle for each pixel of the coverage.
    pub fn new(backend: &Backend, parameters: ParticleParameters, coverage: &Buffer) -> Result<Self> {
        Ok(match backend {
            Backend::Cpu(isa) => Self::Cpu(*isa, cpu::seed(parameters, &coverage.cpu().packed()?)?),
            Backend::Cuda(stream) => {
                Self::Cuda(stream.clone(), cuda::seed(stream, parameters, coverage.gpu())?)
            }
        })
    }

    /// Moves the particles on by one frame.
    pub fn advance(&mut self) -> Result<()> {
        match self {
            Self::Cpu(isa, swarm) => {
                cpu::step(*isa, swarm);
                swarm.swap();
            }
            Self::Cuda(stream, swarm) => {
                cuda::step(stream, swarm)?;
                swarm.swap();
            }
        }
        Ok(())
    }

    /// Draws the particles over what is left of the source.
    pub fn draw(&self, source: &Buffer) -> Result<Buffer> {
        match self {
            Self::Cpu(_, swarm) => cpu::draw(swarm, source.cpu_view()).map(Buffer::from),
            Self::Cuda(stream, swarm) => cuda::draw(stream, swarm, source.gpu()).map(Buffer::from),
        }
    }

    pub fn download(&self) -> Result<Vec<Particle>> {
        match self {
            Self::Cpu(_, swarm) => Ok(swarm.current.clone()),
            Self::Cuda(stream, swarm) => stream.download_table(&swarm.current),
        }
    }
}
