//! Launches `kernels/particles.cu`.

use cudarc::driver::CudaSlice;

use super::buffer::Buffer;
use super::lane::Lane;
use crate::abi::{BLOCK_THREADS, Particle, ParticleArgs, Plane, Weather};
use crate::backend::Swarm;
use crate::error::Result;
use crate::image::{Channels, Depth, Shape};

type OnCard = Swarm<CudaSlice<Particle>>;

fn arguments(lane: &Lane, swarm: &OnCard) -> ParticleArgs {
    let unused = Plane { address: 0, pitch: 0, width: 0, height: 0 };
    ParticleArgs {
        current: lane.address(&swarm.current),
        next: lane.address(&swarm.next),
        sums: 0,
        coverage: unused,
        source: unused,
        target: unused,
        weather: swarm.weather,
        channels: 0,
    }
}

/// # Safety
/// The arguments must have every plane that this kernel uses, of the sizes that the weather implies.
unsafe fn launch(lane: &Lane, name: &str, depth: Depth, threads: usize, args: &ParticleArgs) -> Result<()> {
    // SAFETY: both buffers have a particle for each pixel of the window; the caller vouches for the rest.
    unsafe { lane.launch(&*lane.kernel("particles", depth, name)?, threads.div_ceil(BLOCK_THREADS), args) }
}

pub fn seed(lane: &Lane, weather: Weather, coverage: &Buffer) -> Result<OnCard> {
    let (count, plane) = (coverage.shape.pixels(), coverage.view().plane());
    assert_eq!((plane.width, plane.height, coverage.shape.pixel_bytes()), (weather.width, weather.height, 2));
    let swarm = Swarm { weather, current: lane.allocate(count)?, next: lane.allocate(count)? };
    let args =
        ParticleArgs { next: lane.address(&swarm.current), coverage: plane, ..arguments(lane, &swarm) };
    // SAFETY: the coverage is the window's.
    unsafe { launch(lane, "particles_seed", Depth::U8, count, &args) }?;
    Ok(swarm)
}

pub fn step(lane: &Lane, swarm: &mut OnCard) -> Result<()> {
    // SAFETY: that kernel uses only the two buffers.
    unsafe { launch(lane, "particles_step", Depth::U8, swarm.current.len(), &arguments(lane, swarm)) }
}

pub fn draw(lane: &Lane, swarm: &OnCard, source: &Buffer) -> Result<Buffer> {
    let (shape, plane, weather) = (source.shape, source.view().plane(), swarm.weather);
    assert!(weather.left + weather.width <= plane.width && weather.top + weather.height <= plane.height);
    let target =
        Buffer::new(lane, Shape { channels: Channels::new(shape.channels.has_colour(), true), ..shape })?;
    let sums = lane.stream.alloc_zeros::<u64>(2 * shape.pixels())?;
    let args = ParticleArgs {
        sums: lane.address(&sums),
        source: plane,
        target: target.view().plane(),
        channels: shape.channels.count() as i32,
        ..arguments(lane, swarm)
    };
    for (name, threads) in [("particles_splat", swarm.current.len()), ("particles_resolve", shape.pixels())] {
        // SAFETY: the window lies inside the source, and the sums and the target are the source's size.
        unsafe { launch(lane, name, shape.depth, threads, &args) }?;
    }
    Ok(target)
}

pub fn download_particles(particles: &CudaSlice<Particle>) -> Result<Vec<Particle>> {
    Ok(particles.stream().clone_dtoh(particles)?)
}
