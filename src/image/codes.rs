//! Samples that stand for something else: a palette's indices, or places among a raster's distinct integers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::metadata::Metadata;
use super::pixels::Image;
use super::shape::{Channels, Depth, Shape};
use super::window::Window;
use crate::error::{Error, Result};

/// What a step does with samples, which decides whether they can stay codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Handling {
    /// It only moves or counts them.
    Moves,
    /// It also needs their order, or what each stands for.
    Compares,
    /// It makes new ones.
    #[default]
    Computes,
}

/// Returns the image with what its samples stand for in their place.
pub fn expanded(image: &Image) -> Result<Image> {
    let mut metadata = Metadata::clone(image.metadata());
    let raster = &image.metadata().raster;
    if let Some(palette) = metadata.palette.take() {
        if image.channels().has_colour() {
            return Ok(image.clone().with_metadata(metadata));
        }
        metadata.raster.nodata = None;
        let mut result = coloured(image, &palette, raster.nodata)?;
        result.bands = image.bands.clone();
        return Ok(result.with_metadata(metadata));
    }
    if raster.distinct.is_none() {
        return Ok(image.clone());
    }
    metadata.raster.distinct = None;
    metadata.raster.nodata = raster.nodata.map(|sample| raster.value_of(sample));
    let values = |plane: &Image| {
        let value = |&sample: &f32| raster.value_of(sample.into()) as f32;
        Image::painted(plane.shape(), &|y| plane.row(y).iter().map(value).collect())
    };
    let mut result = values(image)?;
    result.bands = image.bands.iter().map(values).collect::<Result<_>>()?;
    Ok(result.with_metadata(metadata))
}

/// Gives one table of distinct integers to an image whose windows have each had their own, or none.
pub fn with_one_table(mut image: Image, tables: &[(Window, Option<Arc<[i128]>>)]) -> Result<Image> {
    if tables.len() == 1 || tables.iter().all(|(_, table)| table.is_none()) {
        return Ok(image);
    }
    let mut metadata = Metadata::clone(image.metadata());
    let raster = &mut metadata.raster;
    let no_data = raster.nodata.map(|sample| raster.value_of(sample)).filter(|value| !value.is_nan());
    let [least, largest] = raster.integers.expect("only integers have a table").limits();
    let mut bands = std::mem::take(&mut image.bands);
    // Calls `visit` with each sample, and the integer that it stands for.
    let mut each = |visit: &mut dyn FnMut(&mut f32, i128)| {
        for plane in [&mut image].into_iter().chain(&mut bands) {
            let shape = plane.shape();
            let count = shape.channels.count();
            let samples = plane.data_mut::<f32>()?;
            for (Window { start, end }, table) in tables {
                let rows = samples.chunks_mut(shape.row_samples()).take(end[1]).skip(start[1]);
                let inside = rows.flat_map(|row| &mut row[start[0] * count..end[0] * count]);
                for sample in inside.filter(|own| !own.is_nan()) {
                    let value = match table {
                        Some(table) => table[*sample as usize],
                        None => (*sample as i128).clamp(least, largest),
                    };
                    visit(sample, value);
                }
            }
        }
        Ok::<_, Error>(())
    };
    let no_data = no_data.map(|value| (value as i128).clamp(least, largest));
    let mut distinct = vec![0, 1, no_data.unwrap_or(0)];
    each(&mut |_, value| {
        if distinct.last() != Some(&value) {
            distinct.push(value);
        }
    })?;
    distinct.sort_unstable();
    distinct.dedup();
    let place = |value: i128| distinct.partition_point(|&other| other < value) as f32;
    each(&mut |sample, value| *sample = place(value))?;
    raster.nodata = no_data.map(|value| place(value).into()).or(raster.nodata);
    raster.distinct = Some(distinct.into());
    image.bands = bands;
    Ok(image.with_metadata(metadata))
}

/// Looks up each index. One that is no-data becomes transparent, and one past the palette's end black.
pub fn coloured(indices: &Image, palette: &[[u16; 4]], no_data: Option<f64>) -> Result<Image> {
    let shape = indices.shape();
    let is_translucent = palette.iter().any(|entry| entry[3] != u16::MAX);
    let channels = Channels::new(true, is_translucent || no_data.is_some() || shape.channels.has_alpha());
    let white = shape.depth.full_scale();
    // Programs multiply 8-bit levels by 256 or by 257, so the top byte counts.
    let level = |own: u16| f32::from(if shape.depth == Depth::U8 { own >> 8 } else { own });
    Image::painted(Shape { channels, ..shape }, &|y| {
        let mut row = Vec::with_capacity(shape.width * channels.count());
        for pixel in indices.view().widened_row(y).chunks(shape.channels.count()) {
            let mut entry = palette.get(pixel[0] as usize).unwrap_or(&[0, 0, 0, u16::MAX]).map(level);
            entry[3] *= pixel.get(1).map_or(1.0, |alpha| alpha / white);
            if no_data == Some(pixel[0].into()) {
                entry[3] = 0.0;
            }
            row.extend(&entry[..channels.count()]);
        }
        row
    })
}
