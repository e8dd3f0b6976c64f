//! Launches `kernels/particles/particles.cu`.

use super::abi::{
    PARTICLES_RESOLVE, PARTICLES_SEED, PARTICLES_SPLAT, PARTICLES_STEP, Particle, ParticleArgs,
    ParticleParameters,
};
use super::swarm::{Swarm, drawn_shape};
use crate::device::abi::{BLOCK_THREADS, Plane};
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::declare::KernelHandle;
use crate::error::Result;
use crate::image::Depth;

type OnGpu = Swarm<DeviceSlice<Particle>>;

fn arguments(buffers: &OnGpu) -> ParticleArgs {
    let unused = Plane { address: 0, pitch: 0, width: 0, height: 0 };
    ParticleArgs {
        current: buffers.current.address(),
        next: buffers.next.address(),
        sums: 0,
        coverage: unused,
        source: unused,
        target: unused,
        parameters: buffers.parameters,
        channels: 0,
    }
}

/// # Safety
/// The arguments must have every plane that this kernel uses, of the sizes that the parameters imply.
unsafe fn launch(
    stream: &Stream,
    kernel: &KernelHandle<ParticleArgs, 0>,
    depth: Depth,
    threads: usize,
    args: &ParticleArgs,
) -> Result<()> {
    // SAFETY: both buffers have a particle for each pixel of the window; the caller vouches for the rest.
    unsafe { stream.kernel(kernel, depth, [])?.launch(threads.div_ceil(BLOCK_THREADS), args) }
}

pub fn seed(stream: &Stream, parameters: ParticleParameters, coverage: &GpuBuffer) -> Result<OnGpu> {
    let count = coverage.shape.pixels();
    let plane = coverage.plane();
    assert_eq!(
        (plane.width, plane.height, coverage.shape.pixel_bytes()),
        (parameters.width, parameters.height, 2)
    );
    let buffers = Swarm { parameters, current: stream.allocate(count)?, next: stream.allocate(count)? };
    let args = ParticleArgs { next: buffers.current.address(), coverage: plane, ..arguments(&buffers) };
    // SAFETY: the coverage is the window's.
    unsafe { launch(stream, &PARTICLES_SEED, Depth::U8, count, &args) }?;
    Ok(buffers)
}

pub fn step(stream: &Stream, buffers: &OnGpu) -> Result<()> {
    // SAFETY: that kernel uses only the two buffers.
    unsafe { launch(stream, &PARTICLES_STEP, Depth::U8, buffers.current.len(), &arguments(buffers)) }
}

pub fn draw(stream: &Stream, buffers: &OnGpu, source: &GpuBuffer) -> Result<GpuBuffer> {
    let shape = source.shape;
    let plane = source.plane();
    let parameters = buffers.parameters;
    assert!(
        parameters.left + parameters.width <= plane.width
            && parameters.top + parameters.height <= plane.height
    );
    let target = GpuBuffer::new(stream, drawn_shape(shape))?;
    let sums = stream.zeroed::<u64>(2 * shape.pixels())?;
    let args = ParticleArgs {
        sums: sums.address(),
        source: plane,
        target: target.plane(),
        channels: shape.channels.count() as i32,
        ..arguments(buffers)
    };
    for (kernel, threads) in [(PARTICLES_SPLAT, buffers.current.len()), (PARTICLES_RESOLVE, shape.pixels())] {
        // SAFETY: the window lies inside the source, and the sums and the target are the source's size.
        unsafe { launch(stream, &kernel, shape.depth, threads, &args) }?;
    }
    Ok(target)
}
