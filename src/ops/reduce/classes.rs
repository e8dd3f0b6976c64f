//! Sorts a frame's pixels by their classes, so that each class can be measured as an image of its own.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rayon::prelude::*;

use super::measuring;
use super::parameters::Reduce;
use super::pieces::{Piece, Pieces};
use crate::channel::Channel;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::metadata::raster::Raster;
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::memory;
use crate::outcome::statistics::{Class, Statistics};
use crate::region::covered::Covered;
use crate::region::placement::Placement;
use crate::simd::Isa;

/// The pixels of one class, as runs along rows.
#[derive(Default)]
struct Members {
    runs: Vec<Window>,
}

/// Returns the statistics of each class in an area of a frame, in order.
pub fn each_class(
    pieces: &impl Pieces,
    area: Window,
    frame: Placement,
    reduce: &Reduce,
) -> Result<Vec<Statistics>> {
    let labels = given_labels(reduce, frame)?;
    let mut classes = BTreeMap::<i64, Statistics>::new();
    pieces.each(area, 0, &|piece, core| of_piece(piece, core, labels, reduce), &mut |found| {
        for (value, statistics) in found {
            match classes.entry(value) {
                Entry::Occupied(known) => known.into_mut().pool(statistics),
                Entry::Vacant(room) => _ = room.insert(statistics),
            }
        }
    })?;
    let Shape { width, height, .. } = frame.shape;
    Ok(classes.into_values().map(|own| Statistics { width, height, ..own }).collect())
}

fn given_labels(reduce: &Reduce, frame: Placement) -> Result<Option<&Image>> {
    let Some(holder) = &reduce.labels else { return Ok(None) };
    let Some(labels) = holder.annotations_on(frame.frame).find_map(|annotations| annotations.mask.as_ref())
    else {
        return Err(Error::usage("mask files go by an input file's name, and this image has none"));
    };
    let Shape { width, height, .. } = frame.shape;
    if [labels.width(), labels.height()] != [width, height] {
        let sizes = format!("{}×{}, and the image is {width}×{height}", labels.width(), labels.height());
        return Err(Error::unsupported(format!("its labels are {sizes}")));
    }
    Ok(Some(labels))
}

/// Returns the statistics of each class in a piece's core. The CPU measures them, as there may be very many small ones.
fn of_piece(
    piece: &Piece,
    core: Window,
    labels: Option<&Image>,
    reduce: &Reduce,
) -> Result<Vec<(i64, Statistics)>> {
    let host = &Backend::Cpu(Isa::best());
    let download = |plane: &Buffer| {
        piece.backend.download(&piece.backend.crop(plane, core.relative_to(piece.seen.start))?)
    };
    let planes = piece.planes.iter().map(download).collect::<Result<Vec<_>>>()?;
    let part = match piece.counted(&piece.planes[0], core)?.part {
        Some(part) => Some(Covered {
            window: core.relative_to(core.start),
            coverage: piece.backend.download(&part.coverage)?.into(),
        }),
        None => None,
    };
    let own = match labels {
        Some(labels) => host.crop(&labels.clone().into(), core)?,
        None => planes[0].clone().into(),
    };
    if own.shape().channels.has_colour() {
        return Err(Error::unsupported(
            "classes are grey values or a palette's indices, and this image has colours",
        ));
    }
    let (channel, meaning) = match labels {
        Some(labels) => (Channel::new(&own, 0, None), &labels.metadata().raster),
        None => (
            Channel::new(&own, 0, piece.raster.nodata).skipping_hidden(reduce.skip_transparent),
            piece.raster,
        ),
    };
    let mut members = members(&channel.values(host, part.as_ref())?.cpu().packed()?, meaning)?;
    if !reduce.classes.is_empty() {
        members.retain(|class, _| reduce.classes.contains(class));
    } else if labels.is_some() {
        members.remove(&0);
    }

    let unrated = Reduce { sharpness: false, focus: false, region: None, labels: None, ..reduce.clone() };
    let raster = piece.raster;
    let measure = |(&value, members): (&i64, &Members)| {
        let gathered = planes.iter().map(|plane| members.gathered(plane)).collect::<Result<Vec<_>>>()?;
        let shape = gathered[0].shape();
        let row = Window::whole(shape);
        let found = measuring::area(&Piece::new(host, gathered, raster, row, None), row, shape, &unrated)?;
        Ok((value, Statistics { class: Some(members.class(value, core.start)), ..found }))
    };
    members.par_iter().map(measure).collect()
}

/// Returns the classes that a plane of values names.
fn members(values: &Image, meaning: &Raster) -> Result<BTreeMap<i64, Members>> {
    let mut classes = BTreeMap::<i64, Members>::new();
    for y in 0..values.height() {
        let mut end = 0;
        for alike in values.row::<f32>(y).chunk_by(|a, b| a == b) {
            let run = Window { start: [end, y], end: [end + alike.len(), y + 1] };
            end += alike.len();
            let value = alike[0];
            if value.is_nan() {
                continue;
            }
            if value.fract() != 0.0 {
                return Err(Error::unsupported(format!(
                    "a class is a whole number, and one pixel's is {value}"
                )));
            }
            let class =
                meaning.distinct.as_ref().map_or(value as i64, |distinct| distinct[value as usize] as i64);
            memory::push(&mut classes.entry(class).or_default().runs, run)?;
        }
    }
    Ok(classes)
}

impl Members {
    fn area(&self) -> usize {
        self.runs.iter().map(|run| run.size()[0]).sum()
    }

    /// Returns its area, centre and bounds in the frame. Its runs are counted from `corner`.
    fn class(&self, value: i64, corner: [usize; 2]) -> Class {
        let bounds = self.runs.iter().copied().fold(self.runs[0], Window::joined).shifted(corner);
        let [width, height] = bounds.size();
        let center = [0, 1].map(|axis| {
            let twice_the_sum =
                |run: &Window| ((run.start[axis] + run.end[axis] - 1) * run.size()[0]) as u128;
            corner[axis] as f64
                + self.runs.iter().map(twice_the_sum).sum::<u128>() as f64 / (2 * self.area()) as f64
        });
        Class {
            value,
            area: self.area() as u64,
            center,
            bounds: [bounds.start[0], bounds.start[1], width, height],
        }
    }

    /// Returns its pixels of this image, as one row.
    fn gathered(&self, image: &Image) -> Result<Buffer> {
        let shape = Shape { width: self.area(), height: 1, ..image.shape() };
        let row = Image::filled(shape, |mut bytes: &mut [u8]| {
            for &run in &self.runs {
                let own: &[u8] = image.view().window(run).row(0);
                bytes.split_off_mut(..own.len()).expect("it has room for every run").copy_from_slice(own);
            }
            Ok(())
        });
        row.map(Buffer::from)
    }
}
