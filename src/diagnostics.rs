//! What `gpublur devices`, `gpublur bench` and the tests need to see of the back ends.
//!
//! Not part of the library's stable interface: anything here may change in any release.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rayon::prelude::*;

use crate::backend::cpu::Isa;
use crate::backend::cuda::nvjpeg::NvJpeg;
use crate::backend::cuda::{self, Gpu, Lane};
pub use crate::backend::cuda::{Card, KernelResources};
use crate::backend::{Backend, steps};
use crate::engine::{Device, Engine};
use crate::error::{Error, Result};
use crate::image::{Channels, Depth, Image, Shape};
use crate::ops::pipeline::Step;
use crate::sample::{Sample, with_sample};

/// Every card, or why none can be used.
pub fn cards() -> std::result::Result<Vec<Card>, String> {
    cuda::cards().map_err(|why| why.reason)
}

/// nvJPEG's version and place, and what it finds on this engine's card; or why it is not used.
pub fn nvjpeg(engine: &Engine) -> String {
    let Some(library) = cuda::nvjpeg::library() else {
        return "not found, so JPEGs are decoded and encoded on the CPU; scripts/install-nvcc or \
                `pip install nvidia-nvjpeg` fetches it"
            .into();
    };
    let state = match card(engine)
        .and_then(|gpu| NvJpeg::start(gpu.clone(), true))
        .map(|nvjpeg| nvjpeg.has_hardware_decoder())
    {
        Ok(true) => "with a hardware decoder",
        Ok(false) => "with no hardware decoder",
        Err(_) => "but it does not start on this card",
    };
    format!("{}, {state}", library.description)
}

/// Whether the card would decode this JPEG.
pub fn suits_the_card(file: &[u8]) -> bool {
    crate::codec::jpeg::Baseline::read(file.to_vec(), &Default::default())
        .is_some_and(|(_, scan)| scan.runs(&[]).is_some())
}

/// Whether these bytes are a sound label file of any kind.
pub fn labels_parse(bytes: &[u8]) -> bool {
    crate::labels::parses(bytes)
}

/// The instruction set and the number of threads.
pub fn cpu(engine: &Engine) -> String {
    engine.cpu.to_string()
}

/// Whether a panic on this thread will be reported as a damaged file.
pub fn is_decoding() -> bool {
    crate::codec::DECODING.get()
}

/// A CPU engine for each instruction set that this processor runs, the best first.
pub fn cpu_engines() -> Vec<Engine> {
    let on = |isa| {
        let mut engine = Engine::new(Device::Cpu);
        engine.cpu.isa = isa;
        engine
    };
    Isa::all().into_iter().map(on).collect()
}

fn card(engine: &Engine) -> Result<&Arc<Gpu>> {
    engine.gpu()?.ok_or_else(|| Error::usage("this engine is not on a GPU"))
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
    with_sample!(image.depth(), T => T::widen(image.view(), &mut values));
    values
}

/// An image with `level(x, y, channel)`, from 0 to 1, in each sample.
pub fn paint(
    [width, height]: [usize; 2],
    channels: Channels,
    depth: Depth,
    level: impl Fn(usize, usize, usize) -> f32 + Sync,
) -> Result<Image> {
    let (shape, count) = (Shape::new(width, height, channels, depth)?, channels.count());
    with_sample!(depth, T => Image::filled(shape, |samples: &mut [T]| {
        samples.par_chunks_mut(shape.row_samples()).enumerate().for_each(|(y, row)| {
            let values: Vec<f32> = (0..row.len()).map(|i| level(i / count, y, i % count) * depth.full_scale()).collect();
            T::narrow(&values, row);
        });
        Ok(())
    }))
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub seconds: f64,
    /// Device memory that one run needs, its input and output included.
    pub device_bytes: Option<u64>,
}

/// The median time of each step on data that is already on the device; `None` times a plain copy.
pub fn time(engine: &Engine, image: &Image, steps: &[Option<Step>]) -> Result<Vec<Timing>> {
    let Some(gpu) = engine.gpu()? else {
        return steps.iter().map(|step| time_on_cpu(engine, image, step.as_ref())).collect();
    };
    // Inputs in turn, so that no run finds its own in the cache.
    const BEYOND_ANY_CACHE: usize = 400 << 20;
    const RUNS: usize = 12;
    let lane = Lane::new(gpu.clone())?;
    let mut inputs = vec![lane.upload(image)?];
    while inputs.len() < BEYOND_ANY_CACHE.div_ceil(image.shape().bytes()).clamp(2, RUNS) {
        inputs.push(inputs[0].duplicate(&lane)?);
    }
    let spare_bytes = ((inputs.len() - 1) * image.shape().bytes()) as u64;
    let time_one = |step: &Option<Step>| {
        let queue = |input: &cuda::Buffer| match step {
            None => input.duplicate(&lane).map(drop),
            Some(Step::Blur(blur)) => steps::blur(&lane, input, blur, &mut Vec::new()).map(drop),
            Some(Step::Mask(mask)) => lane.mask(Some(input), &mask.plan(input.shape)?).map(drop),
            Some(Step::Reduce(reduce)) if reduce.sharpness => lane.contrast(input, None, reduce).map(drop),
            Some(Step::Reduce(reduce)) => lane.queue_sums(input, None, reduce).map(drop),
            Some(_) => Err(Error::usage("this step works in place, and is not timed alone")),
        };
        lane.finish()?;
        gpu.take_peak_bytes()?;
        queue(&inputs[0])?;
        lane.finish()?;
        let device_bytes = gpu.take_peak_bytes()?.map(|peak| peak.saturating_sub(spare_bytes));
        let batch = || lane.time(|| inputs.iter().cycle().take(RUNS).try_for_each(queue));
        Ok(Timing { seconds: median(batch)? / RUNS as f64, device_bytes })
    };
    steps.iter().map(time_one).collect()
}

fn time_on_cpu(engine: &Engine, image: &Image, step: Option<&Step>) -> Result<Timing> {
    let copy = |bytes: &mut [u8]| {
        let pieces = bytes.par_chunks_mut(1 << 20).zip(image.view::<u8>().par_chunks(1 << 20));
        pieces.for_each(|(to, from)| to.copy_from_slice(from));
        Ok(())
    };
    let seconds = median(|| {
        let start = Instant::now();
        let _result = match step {
            None => Image::filled(image.shape(), copy)?,
            Some(step) => {
                steps::run(&engine.cpu, std::slice::from_ref(step), image.clone(), &mut Default::default())?
            }
        };
        Ok(start.elapsed().as_secs_f64())
    })?;
    Ok(Timing { seconds, device_bytes: None })
}

fn median(measure: impl Fn() -> Result<f64>) -> Result<f64> {
    let mut times = (0..7).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
