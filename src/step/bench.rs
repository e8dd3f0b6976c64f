//! Times work on an image that is already on its device.

use std::sync::Arc;
use std::time::Instant;

use super::frame::Frame;
use super::operation::Operation;
use super::plan::Plan;
use super::session::Session;
use super::stage::Stage;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Image;
use crate::region::placement::Placement;
use crate::sequence::Sequence;

/// How long one run of some work takes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// The median time.
    pub seconds: f64,
    /// The GPU memory that one run needs, its input and output included, if that is known.
    pub device_bytes: Option<u64>,
}

/// The runs between two of the GPU's clock readings.
const RUNS: usize = 12;

pub struct Bench<'a> {
    pub session: &'a Session<'a>,
    /// Copies of the image, which on the GPU take turns so that no run finds its own in the cache.
    inputs: Vec<Buffer>,
}

impl<'a> Bench<'a> {
    pub fn new(session: &'a Session<'a>, image: &Image) -> Result<Self> {
        const BEYOND_ANY_CACHE: usize = 400 << 20;
        let backend = session.backend();
        let mut inputs = vec![backend.upload(image)?];
        let copies = if backend.is_gpu() {
            BEYOND_ANY_CACHE.div_ceil(image.shape().bytes()).clamp(2, RUNS)
        } else {
            1
        };
        while inputs.len() < copies {
            inputs.push(backend.copy(&inputs[0])?);
        }
        Ok(Self { session, inputs })
    }

    pub fn input(&self) -> &Buffer {
        &self.inputs[0]
    }

    /// Returns the plan of one operation on so many frames like the input.
    pub fn plan(&self, operation: &dyn Operation, frames: usize) -> Result<Arc<Plan>> {
        Plan::new(&[operation], Placement::of_source(self.input().shape()), Some(frames), u64::MAX)
            .map(Arc::new)
    }

    /// Times an operation on the image as a still.
    pub fn time_operation(&self, operation: &dyn Operation) -> Result<Measurement> {
        let plan = self.plan(operation, 1)?;
        let replan = &|plan: &Plan, index, finding| plan.having_found(&[operation], index, finding, u64::MAX);
        let stage = Stage { session: self.session, index: 0, name: operation.name(), replan };
        self.time_on_inputs(&|input| {
            let still = Sequence::new(Some(1), |_| Ok(Some(Frame::new(input.clone(), plan.clone()))));
            Ok(operation.run(stage, still)?.pull()?.map(|frame| frame.buffer))
        })
    }

    /// Times what `work` does with an input: on the GPU by its own clock, and on the CPU without freeing the result.
    pub fn time_on_inputs(&self, work: &dyn Fn(&Buffer) -> Result<Option<Buffer>>) -> Result<Measurement> {
        let Backend::Cuda(stream) = self.session.backend() else {
            return median(&mut || {
                let start = Instant::now();
                let _result = work(self.input())?;
                Ok(start.elapsed().as_secs_f64())
            });
        };
        stream.wait()?;
        stream.gpu.context.take_peak_bytes()?;
        work(self.input())?;
        stream.wait()?;
        let spare_bytes = ((self.inputs.len() - 1) * self.input().shape().bytes()) as u64;
        let device_bytes = stream.gpu.context.take_peak_bytes()?.map(|peak| peak.saturating_sub(spare_bytes));
        let batch = || self.inputs.iter().cycle().take(RUNS).try_for_each(|input| work(input).map(drop));
        let timing = median(&mut || Ok(stream.time(batch)? / RUNS as f64))?;
        Ok(Measurement { device_bytes, ..timing })
    }

    /// Returns the seconds that `work` takes by the host's clock, which includes making the launches.
    pub fn clock(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        let backend = self.session.backend();
        backend.finish()?;
        let start = Instant::now();
        work()?;
        backend.finish()?;
        Ok(start.elapsed().as_secs_f64())
    }
}

/// Takes the median of the seconds that several calls of `measure` return.
pub fn median(measure: &mut dyn FnMut() -> Result<f64>) -> Result<Measurement> {
    let mut times = (0..7).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(Measurement { seconds: times[times.len() / 2], device_bytes: None })
}
