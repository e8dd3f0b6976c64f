//! Measures a frame, on any back end.

use super::focus::{self, LONGER_SIDE};
use super::parameters::Reduce;
use super::sums::Sums;
use crate::backend::{Backend, Covered};
use crate::color::yuv;
use crate::convolution::resample::ResizeFilter;
use crate::error::Result;
use crate::image::Shape;
use crate::outcome::statistics::Statistics;
use crate::region::patch::Patch;
use crate::run::holes::Holes;
use crate::run::session::{self, Frame};
use crate::run::{regions, resizing};

/// Returns the statistics of all a frame's bands. A video's frame is measured as RGB.
pub fn frame<B: Backend>(
    backend: &B,
    frame: &Frame<B>,
    reduce: &Reduce,
    patches: &[Patch],
) -> Result<Statistics> {
    if frame.metadata.planar_clip().is_some() {
        let planar =
            session::download(backend, &frame.buffer, &frame.bands)?.with_metadata(frame.metadata.clone());
        return plane(backend, &backend.upload(&yuv::to_rgb(&planar)?)?, reduce, patches);
    }
    let without_holes = |buffer: &B::Buffer, reduce: &Reduce| {
        let Some(nodata) = frame.metadata.raster.nodata else {
            return plane(backend, buffer, reduce, patches);
        };
        let holes = Holes::new(backend.download(buffer)?, nodata, false, false);
        Ok(plane(backend, &backend.upload(&holes.opened()?)?, reduce, patches)?
            .of_samples(holes.depth(), holes.scale().into()))
    };
    let mut statistics = without_holes(&frame.buffer, reduce)?;
    for band in &frame.bands {
        statistics
            .add_band(without_holes(band, &Reduce { sharpness: false, focus: false, ..reduce.clone() })?);
    }
    Ok(statistics)
}

fn plane<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    reduce: &Reduce,
    patches: &[Patch],
) -> Result<Statistics> {
    let shape = B::shape(source);
    if reduce.region.is_some() && patches.is_empty() {
        return Ok(Statistics::new(reduce, shape, &Sums::of_nothing(shape, reduce), None));
    }
    let part = patches.first().map(|patch| regions::cover(backend, patch)).transpose()?;
    let contrast = reduce.sharpness.then(|| backend.contrast(source, part.as_ref(), reduce)).transpose()?;
    let mut statistics =
        Statistics::new(reduce, shape, &backend.sums(source, part.as_ref(), reduce)?, contrast);
    if reduce.focus {
        let is_finite = statistics.channels.iter().all(|channel| channel.non_finite == 0)
            && (part.is_none() || !shape.depth.is_float());
        statistics.focus = focus_of(backend, source, part.as_ref(), is_finite)?;
    }
    Ok(statistics)
}

fn focus_of<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    part: Option<&Covered<B::Buffer>>,
    is_finite: bool,
) -> Result<Option<f64>> {
    let Shape { width, height, .. } = B::shape(source);
    // A region is rated at the scale of the whole image.
    let step = (width.max(height) as f64 / LONGER_SIDE as f64).max(1.0);
    let shrunk = |buffer: &B::Buffer, is_finite: bool| {
        let shape = B::shape(buffer);
        let filters = [shape.width, shape.height]
            .map(|len| ResizeFilter::Cubic.along(len, 0.0, step, ((len as f64 / step) as usize).max(1)));
        backend.download(&resizing::resample(backend, buffer, filters, false, is_finite)?)
    };
    Ok(match part {
        Some(part) => focus::rate(
            &shrunk(&backend.crop(source, part.window)?, is_finite)?,
            Some(&shrunk(&part.coverage, true)?),
        ),
        None => focus::rate(&shrunk(source, is_finite)?, None),
    })
}
