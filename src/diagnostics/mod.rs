//! What `devices`, `verify`, `bench` and the tests see of the library's insides.
//!
//! Not part of the library's stable interface: anything here may change in any release.

mod examples;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use crate::device::cuda::{CardDescription, KernelResources};
pub use crate::step::bench::Measurement;
pub use crate::step::example::Variant;
pub use examples::{Example, examples, time};

use crate::batch::one_file::CallersWriter;
use crate::codec::file_options::{CardCodecs, FileOptions};
use crate::codec::format::Format;
use crate::codec::input::Input;
use crate::codec::sniff::sniff;
use crate::device::cuda::{self, Gpu};
use crate::error::{Error, Result};
use crate::image::sample::{Sample, with_sample};
use crate::image::{Channels, Depth, Image, Shape};
use crate::ops::particles::Particles;
use crate::ops::particles::abi::Particle;
use crate::ops::reduce::Reduce;
use crate::ops::voxelize::Voxelize;
use crate::outcome::Outcome;
use crate::region::placement::Placement;
use crate::run::engine::{Device, Engine};
use crate::run::pipeline::Pipeline;
use crate::run::sink::Sink;
use crate::run::source::Source;
use crate::run::task::Task;
use crate::simd::Isa;
use crate::step::operation::Operation;
use crate::video::{self, Joined};

/// Every card, or why none can be used.
pub fn cards() -> std::result::Result<Vec<CardDescription>, String> {
    cuda::cards().map_err(|why| why.reason.to_string())
}

/// Whether the card would decode this JPEG from its bytes.
pub fn suits_the_card(file: &[u8]) -> bool {
    crate::codec::jpeg::is_whole_scan(file)
}

/// Converts a file with the card's codecs wherever they can, however small it is. With no format the
/// outcome has its image. The outcome's stages say which codecs did the work.
pub fn convert(
    engine: &Engine,
    file: &[u8],
    format: Option<Format>,
    options: &FileOptions,
) -> Result<(Outcome, Vec<u8>)> {
    let options = FileOptions { card_codecs: CardCodecs::Always, ..options.clone() };
    let source = Source::File(Input::of_bytes(file.into(), Some(sniff(file, None)?)));
    let written = CallersWriter(Vec::new().into());
    let sink = format.map_or(Sink::Memory, |format| Sink::File(format, &written));
    let outcome = engine.execute(&Task::new(source, Pipeline::new(), &options), sink)?;
    Ok((outcome, written.0.into_inner()))
}

/// Takes every frame of a small image, or of a mesh, through the executor, and returns how many there are.
pub fn read_everything(bytes: &[u8], mesh: Option<&Voxelize>) -> Result<usize> {
    let source = match mesh {
        Some(voxelize) => Source::Mesh(Input::of_bytes(bytes.into(), None), voxelize.clone()),
        None => Source::File(Input::of_bytes(bytes.into(), Some(sniff(bytes, None)?))),
    };
    let options = FileOptions::new().max_pixels(1 << 13);
    let task = Task::new(source, Pipeline::new().then(Reduce::new()), &options);
    Ok(Engine::new(Device::Cpu).execute(&task, Sink::Nowhere)?.statistics.len())
}

/// Takes every frame of a small stream through its reader, and returns how many there are.
pub fn read_stream(bytes: &[u8]) -> Result<usize> {
    let (name, reader, options) = (
        std::path::Path::new(""),
        std::io::Cursor::new(bytes.to_vec()),
        FileOptions::new().max_pixels(1 << 13),
    );
    let source = match sniff(bytes, None)? {
        Format::Y4m => Source::Stream(video::open_y4m(name, reader, options.max_pixels)?),
        format => match video::open_joined(name, format, reader, &options)? {
            Joined::Still(input) => Source::File(input),
            Joined::Stream(stream) => Source::Stream(stream),
        },
    };
    let task = Task::new(source, Pipeline::new().then(Reduce::new()), &options);
    Ok(Engine::new(Device::Cpu).execute(&task, Sink::Nowhere)?.statistics.len())
}

/// Says which libheif was found, and what it can do.
pub fn libheif() -> String {
    crate::codec::heif::describe()
}

/// Whether these bytes are a sound label file of any kind.
pub fn labels_parse(bytes: &[u8]) -> bool {
    crate::labels::parses(bytes)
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

fn card(engine: &Engine) -> Result<&Arc<Gpu>> {
    engine.card()?.map(|card| &card.gpu).ok_or_else(|| Error::usage("this engine is not on a GPU"))
}

pub fn kernels(engine: &Engine) -> Result<Vec<KernelResources>> {
    card(engine)?.kernel_resources()
}

/// How many images have been copied to the card, and how many back.
pub fn transfers(engine: &Engine) -> Result<[u64; 2]> {
    let gpu = card(engine)?;
    Ok([gpu.uploads.load(Relaxed), gpu.downloads.load(Relaxed)])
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
