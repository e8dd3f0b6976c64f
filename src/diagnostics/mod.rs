//! What this machine can run, and the means to check and to time it.

mod examples;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use crate::device::cuda::{GpuDescription, KernelResources};
pub use crate::step::bench::Measurement;
pub use crate::step::example::Variant;
pub use examples::{Example, examples, time};

use crate::device::cuda::{self, Gpu};
use crate::error::{Error, Result};
use crate::image::sample::{Sample, with_sample};
use crate::image::{Channels, Depth, Image, Shape};
use crate::ops::particles::Particles;
use crate::ops::particles::abi::Particle;
use crate::region::placement::Placement;
use crate::run::engine::{Device, Engine};
use crate::simd::Isa;
use crate::step::operation::Operation;

/// Describes every GPU, without starting any. With no driver there are none.
pub fn gpus() -> Vec<GpuDescription> {
    cuda::gpus().unwrap_or_default()
}

/// Whether NVIDIA's driver is installed.
pub fn has_driver() -> bool {
    cuda::is_installed()
}

/// Whether the GPU exists, and other programs could still use it while this one did. Asking starts nothing on it.
pub fn is_shareable(gpu_index: usize) -> bool {
    cuda::is_shareable(gpu_index)
}

/// Whether a panic on this thread would be reported as a damaged file, so that a panic hook need not print it.
pub fn is_decoding() -> bool {
    crate::codec::interface::DECODING.get()
}

/// Whether the GPU would decode this JPEG from its bytes.
pub fn suits_the_gpu(file: &[u8]) -> bool {
    crate::codec::jpeg::is_whole_scan(file)
}

/// Says which ONNX Runtime and which model for faces were found, on a line each, or how to get them.
pub fn detection() -> String {
    crate::detect::detector::describe()
}

/// Says which libheif was found, and what it can do.
pub fn libheif() -> String {
    crate::codec::heif::describe()
}

/// The instruction set and the number of threads.
pub fn cpu(engine: &Engine) -> String {
    engine.isa.describe()
}

/// A CPU engine for each instruction set that this processor runs, the best first.
pub fn cpu_engines() -> Vec<Engine> {
    let on = |isa| {
        let mut engine = Engine::new(Device::Cpu);
        engine.isa = isa;
        engine
    };
    Isa::all().into_iter().map(on).collect()
}

fn gpu(engine: &Engine) -> Result<&Arc<Gpu>> {
    engine.gpu()?.map(|gpu| &gpu.shared).ok_or_else(|| Error::usage("this engine is not on a GPU"))
}

/// Loads every kernel, and says what it asks of the GPU.
pub fn kernels(engine: &Engine) -> Result<Vec<KernelResources>> {
    gpu(engine)?.kernel_resources()
}

/// How many images have been copied to the GPU, and how many back.
pub fn transfers(engine: &Engine) -> Result<[u64; 2]> {
    let gpu = gpu(engine)?;
    Ok([gpu.uploads.load(Relaxed), gpu.downloads.load(Relaxed)])
}

/// How many times a kernel has been launched, on however many images.
pub fn launches(engine: &Engine) -> Result<u64> {
    Ok(gpu(engine)?.context.launches.load(Relaxed))
}

/// An image's samples as floats, in their own scale.
pub fn values(image: &Image) -> Vec<f32> {
    let mut values = vec![0.0; image.shape().samples()];
    with_sample!(image.depth(), T => T::widen(image.data(), &mut values));
    values
}

/// An image with `level(x, y, channel)`, from 0 to 1, in each sample.
pub fn paint(
    [width, height]: [usize; 2],
    channels: Channels,
    depth: Depth,
    level: impl Fn(usize, usize, usize) -> f32 + Sync,
) -> Result<Image> {
    let shape = Shape::new(width, height, channels, depth)?;
    let sample =
        |index: usize, y| level(index / channels.count(), y, index % channels.count()) * depth.full_scale();
    Image::painted(shape, &|y| (0..shape.row_samples()).map(|index| sample(index, y)).collect())
}

/// Each particle's x, y, their speeds, its wait and its life, at the start and after each step.
pub fn particle_states(engine: &Engine, image: &Image, particles: &Particles) -> Result<Vec<Vec<[f32; 6]>>> {
    let effect = particles.plan(Placement::of_source(image.shape()), Some(1))?;
    let mut dust = particles.seed_dust(&engine.own_backend()?, &effect)?;
    let numbers = |Particle { x, y, vx, vy, wait, life }| [x, y, vx, vy, wait as f32, life as f32];
    let mut states = Vec::new();
    for _ in 0..particles.frames {
        states.push(dust.download()?.into_iter().map(numbers).collect());
        dust.advance()?;
    }
    Ok(states)
}
