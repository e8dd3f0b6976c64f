//! Measures a frame, on any back end.

use super::abi::Contrast;
use super::focus::{self, LONGER_SIDE};
use super::parameters::Reduce;
use super::sums::Sums;
use super::{cpu, cuda};
use crate::color::yuv;
use crate::convolution::resample::ResizeFilter;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Shape;
use crate::image::sample::with_sample;
use crate::missing::{self, NoData};
use crate::outcome::statistics::Statistics;
use crate::region;
use crate::region::covered::Covered;
use crate::region::patch::Patch;
use crate::step::frame::Frame;

/// Returns the statistics of all a frame's bands. A video's frame is measured as RGB.
pub fn frame(backend: &Backend, frame: &Frame, reduce: &Reduce, patches: &[Patch]) -> Result<Statistics> {
    if frame.metadata.planar_clip().is_some() {
        return plane(backend, &backend.upload(&yuv::to_rgb(&frame.download(backend)?)?)?, reduce, patches);
    }
    let without_no_data = |buffer: &Buffer, reduce: &Reduce| {
        without_no_data(backend, buffer, frame.metadata.raster.nodata, reduce, patches)
    };
    let mut statistics = without_no_data(&frame.buffer, reduce)?;
    for band in &frame.bands {
        statistics
            .add_band(without_no_data(band, &Reduce { sharpness: false, focus: false, ..reduce.clone() })?);
    }
    Ok(statistics)
}

/// Returns the statistics of one plane, whose samples of this value are left out.
pub fn without_no_data(
    backend: &Backend,
    buffer: &Buffer,
    no_data: Option<f64>,
    reduce: &Reduce,
    patches: &[Patch],
) -> Result<Statistics> {
    let Some(value) = no_data else { return plane(backend, buffer, reduce, patches) };
    let no_data = NoData::new(buffer.clone(), value, false, false);
    let statistics = plane(backend, &no_data.opened(backend)?, reduce, patches)?;
    Ok(statistics.of_samples(buffer.shape().depth, no_data.scale().into()))
}

fn plane(backend: &Backend, source: &Buffer, reduce: &Reduce, patches: &[Patch]) -> Result<Statistics> {
    let shape = source.shape();
    if reduce.region.is_some() && patches.is_empty() {
        return Ok(Statistics::new(reduce, shape, &Sums::of_nothing(shape, reduce), None));
    }
    let part = patches.first().map(|patch| region::cover(backend, patch)).transpose()?;
    let contrast = reduce.sharpness.then(|| contrast(backend, source, part.as_ref(), reduce)).transpose()?;
    let mut statistics =
        Statistics::new(reduce, shape, &sums(backend, source, part.as_ref(), reduce)?, contrast);
    if reduce.focus {
        let is_finite = statistics.channels.iter().all(|channel| channel.non_finite == 0)
            && (part.is_none() || !shape.depth.is_float());
        statistics.focus = focus_of(backend, source, part.as_ref(), is_finite)?;
    }
    Ok(statistics)
}

fn focus_of(
    backend: &Backend,
    source: &Buffer,
    part: Option<&Covered>,
    is_finite: bool,
) -> Result<Option<f64>> {
    let Shape { width, height, .. } = source.shape();
    // A region is rated at the scale of the whole image.
    let step = (width.max(height) as f64 / LONGER_SIDE as f64).max(1.0);
    let shrunk = |buffer: &Buffer, is_finite: bool| {
        let shape = buffer.shape();
        let filters = [shape.width, shape.height]
            .map(|len| ResizeFilter::Cubic.along(len, 0.0, step, ((len as f64 / step) as usize).max(1)));
        backend.download(&missing::resample(backend, buffer, filters, false, is_finite)?)
    };
    Ok(match part {
        Some(part) => focus::rate(
            &shrunk(&backend.crop(source, part.window)?, is_finite)?,
            Some(&shrunk(&part.coverage, true)?),
        ),
        None => focus::rate(&shrunk(source, is_finite)?, None),
    })
}

/// Sums the samples of the part, or with no part of the whole image.
pub fn sums(backend: &Backend, source: &Buffer, part: Option<&Covered>, reduce: &Reduce) -> Result<Sums> {
    match backend {
        Backend::Cpu(isa) => Ok(cpu::sums::sums(*isa, &source.cpu().packed()?, part, reduce)),
        Backend::Cuda(stream) => cuda::sums::sums(stream, source.gpu(), part, reduce),
    }
}

/// Sums the contrasts that sharpness is made of.
pub fn contrast(
    backend: &Backend,
    source: &Buffer,
    part: Option<&Covered>,
    reduce: &Reduce,
) -> Result<Contrast> {
    match backend {
        Backend::Cpu(isa) => Ok(
            with_sample!(source.shape().depth, T => cpu::sharpness::contrast::<T>(*isa, source.cpu_view(), part, reduce)),
        ),
        Backend::Cuda(stream) => cuda::sharpness::contrast(stream, source.gpu(), part, reduce),
    }
}
