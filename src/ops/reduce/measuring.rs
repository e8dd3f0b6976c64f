//! Measures a frame, on any back end.

use super::abi::{Contrast, SHARPNESS_SPAN};
use super::parameters::Reduce;
use super::pieces::{Counted, Piece, Pieces};
use super::shrinking::{Shrinking, Shrunk};
use super::sums::{Sums, sharpness};
use super::{cpu, cuda, distributions};
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::metadata::raster::{Integers, Raster};
use crate::image::sample::with_sample;
use crate::image::window::Window;
use crate::image::{Depth, Shape};
use crate::missing::NoData;
use crate::outcome::statistics::Statistics;
use crate::region::covered::Covered;
use crate::region::patch::Patch;

/// What one pass finds in a piece.
struct Found {
    statistics: Statistics,
    contrast: Option<Contrast>,
    /// Its parts for the focus, and for the fingerprint.
    shrunk: [Vec<Shrunk>; 2],
    depth: Depth,
    raster: Raster,
}

impl Found {
    /// Takes in what was found in another piece.
    fn pool(&mut self, other: Self) {
        self.statistics.pool(other.statistics);
        self.contrast = self.contrast.into_iter().chain(other.contrast).reduce(Contrast::add);
        for (own, more) in self.shrunk.iter_mut().zip(other.shrunk) {
            own.extend(more);
        }
    }
}

/// Returns the statistics of all the bands in an area of a frame.
pub fn area(pieces: &impl Pieces, area: Window, frame: Shape, reduce: &Reduce) -> Result<Statistics> {
    let for_focus = reduce.focus.then(|| Shrinking::for_focus(area, frame));
    let for_fingerprint = reduce.fingerprint.then(|| Shrinking::for_fingerprint(area));
    let shrinkings = [for_focus, for_fingerprint];
    let least_margin = if reduce.sharpness { SHARPNESS_SPAN } else { 0 };
    let margin = shrinkings.into_iter().flatten().map(Shrinking::margin).fold(least_margin, usize::max);
    let mut all = None::<Found>;
    let work = |piece: &Piece, core| survey(piece, core, area, shrinkings, reduce);
    pieces.each(area, margin, &work, &mut |found| match &mut all {
        Some(all) => all.pool(found),
        None => all = Some(found),
    })?;
    let Found { mut statistics, contrast, shrunk, depth, raster } = all.expect("an area has pixels");
    statistics.sharpness = contrast.filter(|contrast| contrast.count > 0.0).map(sharpness);
    if let Some(shrinking) = for_focus {
        statistics.focus = shrinking.focus(&shrunk[0])?;
    }
    if let Some(shrinking) = for_fingerprint {
        statistics.fingerprint = shrinking.fingerprint(&shrunk[1])?;
    }
    distributions::add(&mut statistics, pieces, area, depth, &raster, reduce)?;
    match raster.masked_depth() {
        Some(own) => statistics = statistics.of_samples(own, 1.0),
        None => statistics.integers = raster.integers.map(Integers::name),
    }
    if raster.nodata.is_some() {
        statistics.leave_out_no_data();
    }
    Ok(Statistics { width: frame.width, height: frame.height, ..statistics })
}

fn survey(
    piece: &Piece,
    core: Window,
    area: Window,
    shrinkings: [Option<Shrinking>; 2],
    reduce: &Reduce,
) -> Result<Found> {
    let (picture, statistics) = of_plane(piece, &piece.planes[0], core, reduce)?;
    let depth = piece.planes[0].shape().depth;
    let mut found =
        Found { statistics, contrast: None, shrunk: Default::default(), depth, raster: piece.raster.clone() };
    if reduce.sharpness {
        // A patch counts towards the core that has its top left.
        let end = core.grown([SHARPNESS_SPAN; 2], area).end;
        let Counted { plane, part } = piece.counted(&picture, Window { end, ..core })?;
        found.contrast = Some(contrast(piece.backend, &plane, part.as_ref(), reduce)?);
    }
    for (shrinking, shrunk) in shrinkings.into_iter().zip(&mut found.shrunk) {
        let Some(shrinking) = shrinking else { continue };
        let is_all_seen = core == piece.seen && found.statistics.count == core.pixels() as u64;
        let has_none = is_all_seen && found.statistics.channels.iter().all(|channel| channel.non_finite == 0);
        let is_finite = has_none || !picture.shape().depth.is_float();
        shrunk.extend(shrinking.of_piece(piece, &picture, core, is_finite)?);
    }
    for band in &piece.planes[1..] {
        let (_, of_band) = of_plane(piece, band, core, reduce)?;
        found.statistics.add_band(of_band);
    }
    if let Some(distinct) = &piece.raster.distinct {
        for (index, channel) in found.statistics.channels.iter_mut().enumerate() {
            let values = piece.backend.download(&piece.values(index, core, false)?)?;
            channel.take_values(values.data(), distinct);
        }
    }
    Ok(found)
}

/// Returns a plane with NaN for any no-data, and the statistics of its core.
fn of_plane(piece: &Piece, plane: &Buffer, core: Window, reduce: &Reduce) -> Result<(Buffer, Statistics)> {
    let no_data = piece.raster.nodata.map(|value| NoData::new(plane.clone(), value, false, false));
    let opened = match &no_data {
        Some(no_data) => no_data.opened(piece.backend)?,
        None => plane.clone(),
    };
    let counted = piece.counted(&opened, core)?;
    let sums = sums(piece.backend, &counted.plane, counted.part.as_ref(), reduce)?;
    let mut statistics = Statistics::new(reduce, opened.shape(), &sums);
    if let Some(no_data) = no_data {
        statistics = statistics.of_samples(plane.shape().depth, no_data.scale().into());
    }
    Ok((opened, statistics))
}

/// Returns the statistics of one plane within any patch, with its samples of this value left out.
pub fn plane(
    backend: &Backend,
    plane: &Buffer,
    nodata: Option<f64>,
    patch: Option<&Patch>,
    reduce: &Reduce,
) -> Result<Statistics> {
    let raster = Raster { nodata, ..Raster::default() };
    let whole = Window::whole(plane.shape());
    let piece = Piece::new(backend, vec![plane.clone()], &raster, whole, patch);
    area(&piece, patch.map_or(whole, |patch| patch.window), plane.shape(), reduce)
}

/// Sums the samples of the part, or with no part of the whole image.
fn sums(backend: &Backend, source: &Buffer, part: Option<&Covered>, reduce: &Reduce) -> Result<Sums> {
    match backend {
        Backend::Cpu(isa) => Ok(cpu::sums::sums(*isa, &source.cpu().packed()?, part, reduce)),
        Backend::Cuda(stream) => cuda::sums::sums(stream, source.gpu(), part, reduce),
    }
}

/// Sums the contrasts that sharpness is made of.
fn contrast(backend: &Backend, source: &Buffer, part: Option<&Covered>, reduce: &Reduce) -> Result<Contrast> {
    match backend {
        Backend::Cpu(isa) => Ok(
            with_sample!(source.shape().depth, T => cpu::sharpness::contrast::<T>(*isa, source.cpu_view(), part, reduce)),
        ),
        Backend::Cuda(stream) => cuda::sharpness::contrast(stream, source.gpu(), part, reduce),
    }
}
