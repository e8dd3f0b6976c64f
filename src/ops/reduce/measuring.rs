//! Measures a frame, on any back end.

use rayon::prelude::*;

use super::abi::{Contrast, HISTOGRAM_BINS};
use super::focus::{self, LONGER_SIDE};
use super::parameters::Reduce;
use super::sums::Sums;
use super::{classes, cpu, cuda};
use crate::channel::abi::Binning;
use crate::channel::{Channel, counts};
use crate::color::yuv;
use crate::convolution::resample::ResizeFilter;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::sample::with_sample;
use crate::image::{Image, Shape};
use crate::missing::{self, NoData};
use crate::outcome::statistics::{Percentile, Statistics};
use crate::region;
use crate::region::covered::Covered;
use crate::region::patch::Patch;
use crate::simd::Isa;
use crate::step::frame::Frame;

/// Returns the statistics of all a frame's bands. A video's frame is measured as RGB.
pub fn frame(backend: &Backend, frame: &Frame, reduce: &Reduce, patches: &[Patch]) -> Result<Statistics> {
    if frame.metadata.planar_clip().is_some() {
        let rgb = backend.upload(&yuv::to_rgb(&frame.download(backend)?)?)?;
        return with_ranks(backend, &rgb, None, reduce, patches);
    }
    all_bands(backend, &frame.buffer, &frame.bands, frame.metadata.raster.nodata, reduce, patches)
}

fn all_bands(
    backend: &Backend,
    picture: &Buffer,
    bands: &[Buffer],
    no_data: Option<f64>,
    reduce: &Reduce,
    patches: &[Patch],
) -> Result<Statistics> {
    let mut statistics = with_ranks(backend, picture, no_data, reduce, patches)?;
    for band in bands {
        let unrated = Reduce { sharpness: false, focus: false, ..reduce.clone() };
        statistics.add_band(with_ranks(backend, band, no_data, &unrated, patches)?);
    }
    Ok(statistics)
}

/// Returns the statistics of each class, in order. The cores measure them, since there may be very many small ones.
pub fn each_class(
    backend: &Backend,
    frame: &Frame,
    reduce: &Reduce,
    patches: &[Patch],
) -> Result<Vec<Statistics>> {
    let is_let_through = reduce.labels.as_ref().is_some_and(|labels| labels.is_let_through);
    if is_let_through || (reduce.region.is_some() && patches.is_empty()) {
        return Ok(Vec::new());
    }
    let no_data = frame.metadata.raster.nodata;
    let given =
        given_labels(reduce, frame.buffer.shape())?.map(|labels| backend.upload(labels)).transpose()?;
    let labels = match &given {
        Some(labels) => Channel::new(labels, 0, None),
        None => Channel::new(&frame.buffer, 0, no_data).skipping_hidden(reduce.skip_transparent),
    };
    if labels.image.shape().channels.has_colour() {
        return Err(Error::unsupported(
            "classes are grey values or a palette's indices, and these labels have colours",
        ));
    }
    let part = patches.first().map(|patch| region::cover(backend, patch)).transpose()?;
    let mut members = classes::members(backend, labels, part.as_ref())?;
    if !reduce.classes.is_empty() {
        members.retain(|class, _| reduce.classes.contains(class));
    } else if given.is_some() {
        members.remove(&0);
    }

    let image = frame.download(backend)?;
    let host = Backend::Cpu(Isa::best());
    let whole = Reduce { sharpness: false, focus: false, region: None, ..reduce.clone() };
    let measure = |(&value, members): (&i64, &classes::Members)| {
        let bands = image.bands.iter().map(|band| members.gathered(band)).collect::<Result<Vec<_>>>()?;
        let found = all_bands(&host, &members.gathered(&image)?, &bands, no_data, &whole, &[])?;
        Ok(Statistics {
            width: image.width(),
            height: image.height(),
            class: Some(members.class(value)),
            ..found
        })
    };
    members.par_iter().map(measure).collect()
}

fn given_labels(reduce: &Reduce, image: Shape) -> Result<Option<&Image>> {
    let Some(holder) = &reduce.labels else { return Ok(None) };
    let Some(labels) = holder.annotations.iter().find_map(|annotations| annotations.mask.as_ref()) else {
        return Err(Error::usage("mask files go by an input file's name, and this image has none"));
    };
    if [labels.width(), labels.height()] != [image.width, image.height] {
        let sizes = format!(
            "{}×{}, and the image is {}×{}",
            labels.width(),
            labels.height(),
            image.width,
            image.height
        );
        return Err(Error::unsupported(format!("its labels are {sizes}")));
    }
    Ok(Some(labels))
}

/// Returns the statistics of one plane, with those that take a pass of their own over each channel.
fn with_ranks(
    backend: &Backend,
    buffer: &Buffer,
    no_data: Option<f64>,
    reduce: &Reduce,
    patches: &[Patch],
) -> Result<Statistics> {
    let mut statistics = without_no_data(backend, buffer, no_data, reduce, patches)?;
    if reduce.percents.is_empty() && reduce.span.is_none() {
        return Ok(statistics);
    }
    let part = patches.first().map(|patch| region::cover(backend, patch)).transpose()?;
    for (index, found) in statistics.channels.iter_mut().enumerate() {
        found.percentiles =
            reduce.percents.iter().map(|&percent| Percentile { percent, value: None }).collect();
        if statistics.count == 0 {
            continue;
        }
        let channel = Channel::new(buffer, index, no_data).skipping_hidden(reduce.skip_transparent);
        let values = channel.values(backend, part.as_ref())?;
        if let Some(span) = reduce.span {
            found.histogram = Some(Binning::across(span, HISTOGRAM_BINS).count(backend, &values)?);
        }
        if !reduce.percents.is_empty() {
            let exact = counts::percentiles(backend, &values, buffer.shape().depth, &reduce.percents)?;
            for (percentile, value) in found.percentiles.iter_mut().zip(exact) {
                percentile.value = value;
            }
        }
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
