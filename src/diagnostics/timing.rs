//! The time of each operation on data that is already on its device.

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;

use crate::backend::{Backend, Buffers, NonFinite, Sharpness};
use crate::codec::file_options::FileOptions;
use crate::device::cuda::{self, Gpu, Stream};
use crate::error::{Error, Result};
use crate::image::Image;
use crate::ops::Step;
use crate::ops::blur::parameters::Blur;
use crate::ops::blur::{across_frames, blurring};
use crate::ops::operation::{Effect, Operation};
use crate::ops::particles::Particles;
use crate::ops::pipeline::Pipeline;
use crate::ops::plan::Plan;
use crate::ops::voxelize::Voxelize;
use crate::region::placement::Placement;
use crate::run::engine::Engine;
use crate::run::resizing;
use crate::run::role::Role;
use crate::run::session::{Frame, Session};
use crate::sequence::Sequence;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub seconds: f64,
    /// Device memory that one run needs, its input and output included.
    pub device_bytes: Option<u64>,
}

pub enum Work {
    /// One step, or with `None` a plain copy.
    Image(Option<Step>),
    Frames(FrameWork),
}

#[allow(clippy::large_enum_variant, reason = "there are only a few")]
pub enum FrameWork {
    /// Of a stack with as many copies of the image as it is wide.
    Volume(Blur),
    /// One step, while most of the image is in flight; with `true`, drawing its frame too.
    Particles(bool),
    /// Binning included.
    Voxelize(Voxelize, Vec<[[f32; 3]; 3]>),
}

/// The median time of each piece of work.
pub fn time<'a>(
    engine: &Engine,
    image: &Image,
    works: impl Iterator<Item = &'a Work>,
) -> Result<Vec<Timing>> {
    let on_card = engine.card()?.map(|card| card_timer(&card.gpu, image)).transpose()?;
    let time_one = |work: &Work| match (work, &on_card) {
        (Work::Image(step), Some(timer)) => timer(step.as_ref()),
        (Work::Image(step), None) => time_on_cpu(engine, image, step.as_ref()),
        (Work::Frames(work), _) => time_frames(engine, image, work),
    };
    works.map(time_one).collect()
}

/// Uploads the image, and gives what times a step on it by device events.
fn card_timer(gpu: &Arc<Gpu>, image: &Image) -> Result<impl Fn(Option<&Step>) -> Result<Timing>> {
    // Inputs in turn, so that no run finds its own in the cache.
    const BEYOND_ANY_CACHE: usize = 400 << 20;
    const RUNS: usize = 12;
    let stream = Stream::new(gpu.clone())?;
    let mut inputs = vec![stream.upload(image)?];
    while inputs.len() < BEYOND_ANY_CACHE.div_ceil(image.shape().bytes()).clamp(2, RUNS) {
        inputs.push(stream.copy_rows(&inputs[0], 0, image.height())?);
    }
    let spare_bytes = ((inputs.len() - 1) * image.shape().bytes()) as u64;
    Ok(move |step: Option<&Step>| {
        let effect = step
            .map(|step| step.operation().plan(Placement::of_source(image.shape()), Some(1)))
            .transpose()?;
        let effect = &effect.unwrap_or(Effect::none(Placement::of_source(image.shape()), Some(1)));
        let role = Role { metadata: image.metadata(), index: 0, frame: None };
        let is_finite = |input: &cuda::Buffer| {
            Ok::<_, Error>(!input.shape.depth.is_float() || stream.count_non_finite(input)? == 0)
        };
        let queue = |input: &cuda::Buffer| match step {
            None => stream.copy_rows(input, 0, image.height()).map(drop),
            Some(Step::Blur(op)) => {
                blurring::whole(&stream, input, op, effect, role, blurring::Finite::Scan(&is_finite))
                    .map(drop)
            }
            Some(Step::Sharpen(op)) => {
                blurring::sharpened(&stream, input, op, effect, role, is_finite(input)?).map(drop)
            }
            Some(Step::Resize(op)) => {
                resizing::resized(&stream, input, op, effect, role, is_finite(input)?).map(drop)
            }
            Some(Step::Mask(mask)) => {
                resizing::masked(&stream, input, mask, effect.patches.first(), role).map(drop)
            }
            Some(Step::Reduce(reduce)) if reduce.sharpness => stream.contrast(input, None, reduce).map(drop),
            Some(Step::Reduce(reduce)) => stream.queue_sums(input, None, reduce).map(drop),
            Some(_) => Err(Error::usage("this step works in place, and is not timed alone")),
        };
        stream.finish()?;
        gpu.context.take_peak_bytes()?;
        queue(&inputs[0])?;
        stream.finish()?;
        let device_bytes = gpu.context.take_peak_bytes()?.map(|peak| peak.saturating_sub(spare_bytes));
        let batch = || stream.time(|| inputs.iter().cycle().take(RUNS).try_for_each(queue));
        Ok(Timing { seconds: median(batch)? / RUNS as f64, device_bytes })
    })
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
                engine.run(image, &Pipeline::new().then(step.clone()))?.image.expect("`run` returns an image")
            }
        };
        Ok(start.elapsed().as_secs_f64())
    })?;
    Ok(Timing { seconds, device_bytes: None })
}

fn median(mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut times = (0..7).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

/// The median time by the host's clock, so that on the card it includes making the launches.
fn time_frames(engine: &Engine, image: &Image, work: &FrameWork) -> Result<Timing> {
    let seconds = match engine.card()? {
        Some(card) => time_frames_on(&*card.stream()?, image, work),
        None => time_frames_on(&engine.cpu, image, work),
    };
    Ok(Timing { seconds: seconds?, device_bytes: None })
}

fn time_frames_on<B: Backend>(backend: &B, image: &Image, work: &FrameWork) -> Result<f64> {
    let clocked = |work: &mut dyn FnMut() -> Result<()>| {
        backend.finish()?;
        let start = Instant::now();
        work().and_then(|()| backend.finish()).map(|()| start.elapsed().as_secs_f64())
    };
    let source = backend.upload(image)?;
    match work {
        FrameWork::Volume(blur) => {
            let (options, total) = (FileOptions::new().max_pixels(u64::MAX), Some(image.width()));
            let session = Session::new(backend, &options, Default::default());
            let plan =
                Arc::new(Plan::new(&Pipeline::new(), Placement::of_source(image.shape()), total, u64::MAX)?);
            median(|| {
                // A first blur leaves the stack in a few large blocks, as an array would be, so
                // that freeing hundreds of uploads is not taken for the blur's time.
                let copies = Sequence::new(total, |_| {
                    let buffer = backend.copy_rows(&source, 0, image.height())?;
                    Ok(Some(Frame {
                        buffer,
                        bands: Vec::new(),
                        number: None,
                        original: None,
                        metadata: Arc::default(),
                        plan: plan.clone(),
                    }))
                });
                let mut stack =
                    across_frames::blur_lane(&session, blur.clone(), copies)?.collect::<Result<Vec<_>>>()?;
                clocked(&mut || {
                    let mut frames = std::mem::take(&mut stack).into_iter();
                    let stack = Sequence::new(total, move |_| Ok(frames.next()));
                    across_frames::blur_lane(&session, blur.clone(), stack)?
                        .try_for_each(|frame| frame.map(drop))
                })
            })
        }
        FrameWork::Particles(draws) => {
            let particles = Particles::new(100)?;
            let effect = particles.plan(Placement::of_source(image.shape()), Some(1))?;
            let mut buffers = across_frames::seed(backend, &particles, &effect)?;
            (0..45).try_for_each(|_| backend.advance(&mut buffers))?;
            median(|| {
                clocked(&mut || {
                    backend.advance(&mut buffers)?;
                    if *draws { backend.draw(&buffers, &source).map(drop) } else { Ok(()) }
                })
            })
        }
        FrameWork::Voxelize(voxelize, mesh) => {
            let grid = voxelize.grid(mesh, u64::MAX, &mut Vec::new())?;
            let (triangles, blank) = (backend.upload_triangles(&grid)?, Image::zeroed(grid.slice())?);
            median(|| {
                let mut counts = backend.upload(&blank)?;
                let mut firsts = (0..grid.size[2]).step_by(grid.slab_depth(0));
                clocked(&mut || {
                    firsts.try_for_each(|first| {
                        backend.voxelize(&grid, &triangles, first, &mut counts).map(drop)
                    })
                })
            })
        }
    }
}
