//! Predicts and deflates strips or tiles on the CPU.

use std::borrow::Cow;

use bytemuck::Pod;
use rayon::prelude::*;

use super::chunks::FLOAT_DIFFERENCES;
use super::grid::Grid;
use super::storage::{Coded, Deflated, Storage};
use crate::codec::common::deflate;
use crate::image::Image;
use crate::image::metadata::raster::Raster;
use crate::image::view::ImageView;

/// The storage must be for an image of this size and pixel type.
pub fn code(image: &Image, storage: Storage) -> Coded {
    let each_chunk = |make: &(dyn Fn(usize) -> Vec<u8> + Sync)| {
        let indices = (0..storage.grid.len()).into_par_iter();
        Deflated::of_each(indices.map(make).collect())
    };
    let pixels = each_chunk(&|index| {
        deflate::zlib_of_residuals(&predicted(image, storage, index), storage.needs_matches())
    });
    let mask = if image.metadata().raster.has_mask {
        each_chunk(&|index| deflate::zlib(&mask_bits(image, storage.grid, index)))
    } else {
        Deflated::default()
    };
    Coded { storage, pixels, mask }
}

fn predicted(image: &Image, storage: Storage, index: usize) -> Vec<u8> {
    let window = storage.grid.window(index);
    let row_bytes = storage.row_bytes();
    let size = storage.sample_bytes();
    let mut chunk = vec![0; row_bytes * storage.grid.stored_rows(index)];
    let mut row = vec![0; row_bytes];
    let mut planes = vec![0; row_bytes];
    for (y, result) in chunk.chunks_mut(row_bytes).take(window.size()[1]).enumerate() {
        let mut first = 0;
        for plane in [image].into_iter().chain(&image.bands) {
            let own = stored(plane.view().window(window), y, &image.metadata().raster);
            let own_bytes = plane.channels().count() * size;
            if storage.bands == 0 {
                row[..own.len()].copy_from_slice(&own);
                break;
            }
            for (pixel, own) in row.chunks_mut(storage.samples() * size).zip(own.chunks(own_bytes)) {
                pixel[first..][..own_bytes].copy_from_slice(own);
            }
            first += own_bytes;
        }
        if storage.predictor() == FLOAT_DIFFERENCES {
            by_significance(&row, size, &mut planes);
            differences(&planes, storage.samples(), result, u8::wrapping_sub);
            continue;
        }
        match size {
            1 => differences(&row, storage.samples(), result, u8::wrapping_sub),
            2 => differences(&row, storage.samples(), result, u16::wrapping_sub),
            4 => differences(&row, storage.samples(), result, u32::wrapping_sub),
            _ => differences(&row, storage.samples(), result, u64::wrapping_sub),
        }
    }
    chunk
}

/// Returns a row of a plane in the file's own sample type.
fn stored<'a>(plane: ImageView<'a>, y: usize, raster: &Raster) -> Cow<'a, [u8]> {
    let Some(integers) = raster.integers else { return plane.row(y).into() };
    let [least, largest] = integers.limits();
    let mut values = plane.row::<f32>(y).to_vec();
    if plane.channels().has_alpha() {
        let count = plane.channels().count();
        values[count - 1..].iter_mut().step_by(count).for_each(|alpha| *alpha *= largest as f32);
    }
    let whole = |&value: &f32| match &raster.distinct {
        Some(distinct) if !value.is_nan() => distinct[value as usize],
        _ => (value.round() as i128).clamp(least, largest),
    };
    let short = |&value: &f32| (value.round() as i32).clamp(least as i32, largest as i32);
    Cow::Owned(match integers.bytes() {
        1 => values.iter().map(|value| short(value) as u8).collect(),
        2 => values.iter().flat_map(|value| (short(value) as u16).to_ne_bytes()).collect(),
        4 => values.iter().flat_map(|value| (whole(value) as u32).to_ne_bytes()).collect(),
        _ => values.iter().flat_map(|value| (whole(value) as u64).to_ne_bytes()).collect(),
    })
}

/// Puts the top bytes of all the samples first, then the next ones, and so on.
fn by_significance(row: &[u8], size: usize, planes: &mut [u8]) {
    for (rank, plane) in planes.chunks_mut(row.len() / size).enumerate() {
        let byte = if cfg!(target_endian = "big") { rank } else { size - 1 - rank };
        for (own, &value) in plane.iter_mut().zip(row[byte..].iter().step_by(size)) {
            *own = value;
        }
    }
}

/// Takes from each number the one that is `step` before it.
fn differences<T: Pod>(row: &[u8], step: usize, result: &mut [u8], subtract: impl Fn(T, T) -> T) {
    let size = size_of::<T>();
    let (first, rest) = result.split_at_mut(step * size);
    first.copy_from_slice(&row[..step * size]);
    let pairs = row[step * size..].chunks_exact(size).zip(row.chunks_exact(size));
    for (result, (own, left)) in rest.chunks_exact_mut(size).zip(pairs) {
        let difference = subtract(bytemuck::pod_read_unaligned(own), bytemuck::pod_read_unaligned(left));
        result.copy_from_slice(bytemuck::bytes_of(&difference));
    }
}

/// Returns a chunk of the mask, in which a pixel's bit is set unless all its colours are no-data.
fn mask_bits(image: &Image, grid: Grid, index: usize) -> Vec<u8> {
    let window = grid.window(index);
    let hole = image.metadata().raster.nodata.unwrap_or(f64::NAN) as f32;
    let count = image.channels().count();
    let colours = count - usize::from(image.channels().has_alpha());
    let row_bytes = grid.chunk[0].div_ceil(8);
    let mut bits = vec![0; row_bytes * grid.stored_rows(index)];
    for (y, row) in bits.chunks_mut(row_bytes).take(window.size()[1]).enumerate() {
        for (x, pixel) in image.view().window(window).widened_row(y).chunks(count).enumerate() {
            let is_data = pixel[..colours].iter().any(|&own| !own.is_nan() && own != hole);
            row[x / 8] |= u8::from(is_data) << (7 - x % 8);
        }
    }
    bits
}
