//! Undoes the row filters of many rows at once.
//!
//! A pixel is predicted from those to its left and above, so one row cannot be vectorised. With each
//! row held a pixel behind the one above it, a diagonal depends only on the two before it, and can.

use super::row_filter::{Filter, paeth};
use crate::simd::{Isa, vectorized};

/// A vector has a lane for each row of a band, after one for the finished row above it.
const LANES: usize = 32;
const ROWS: usize = LANES - 1;
/// Diagonals worked between copies, few enough for the first-level cache.
const DIAGONALS: usize = 64;
/// A diagonal reads the two before it, and one byte before those.
const FINISHED: usize = 3;

/// Turns lines, each a filter's number and a row of residuals, into plain rows at the start of `data`.
/// Gives `None` at a number that is no filter's.
pub fn unfilter(data: &mut [u8], row_bytes: usize, pixel_bytes: usize) -> Option<()> {
    match pixel_bytes {
        1 => in_bands::<1>(data, row_bytes),
        2 => in_bands::<2>(data, row_bytes),
        3 => in_bands::<3>(data, row_bytes),
        4 => in_bands::<4>(data, row_bytes),
        6 => in_bands::<6>(data, row_bytes),
        8 => in_bands::<8>(data, row_bytes),
        _ => None,
    }
}

fn in_bands<const PIXEL: usize>(data: &mut [u8], row_bytes: usize) -> Option<()> {
    let line_bytes = row_bytes + 1;
    let height = data.len() / line_bytes;
    for top in (0..height).step_by(ROWS) {
        let band = top..height.min(top + ROWS);
        let (done, rest) = data.split_at_mut(top * line_bytes);
        let above = done[top.saturating_sub(1) * row_bytes..top * row_bytes].as_chunks().0;
        let mut filters = [Filter::None as u8; LANES];
        let mut rows = Vec::with_capacity(ROWS);
        for (line, filter) in rest[..band.len() * line_bytes].chunks_mut(line_bytes).zip(&mut filters[1..]) {
            *filter = Some(line[0]).filter(|&number| number <= Filter::Paeth as u8)?;
            rows.push(line[1..].as_chunks_mut::<PIXEL>().0);
        }
        if filters.iter().all(|&filter| filter <= Filter::Up as u8) {
            row_by_row(above, rows, &filters[1..]);
        } else {
            vectorized!(Isa::best(), sweep(above, &mut rows, &filters));
        }
        for y in band {
            data.copy_within(y * line_bytes + 1..(y + 1) * line_bytes, y * row_bytes);
        }
    }
    Some(())
}

/// Quicker where no row looks both to its left and above.
fn row_by_row<'a, const PIXEL: usize>(
    mut above: &'a [[u8; PIXEL]],
    rows: Vec<&'a mut [[u8; PIXEL]]>,
    filters: &[u8],
) {
    let add = |bytes: &mut [u8], others: &[u8]| {
        bytes.iter_mut().zip(others).for_each(|(byte, &other)| *byte = byte.wrapping_add(other));
    };
    for (row, &filter) in rows.into_iter().zip(filters) {
        if filter == Filter::Up as u8 {
            add(row.as_flattened_mut(), above.as_flattened());
        } else if filter == Filter::Sub as u8 {
            let mut left = [0; PIXEL];
            for pixel in &mut *row {
                add(&mut left, pixel);
                *pixel = left;
            }
        }
        above = row;
    }
}

#[inline(always)]
fn sweep<const PIXEL: usize>(above: &[[u8; PIXEL]], rows: &mut [&mut [[u8; PIXEL]]], filters: &[u8; LANES]) {
    let width = rows[0].len();
    let mut by_row = [[[0; PIXEL]; DIAGONALS]; LANES];
    // Finished diagonals, then those in hand. Each has a vector for each byte of a pixel.
    let mut diagonals = [[[0; LANES]; PIXEL]; FINISHED + DIAGONALS];
    let filters = [*filters; PIXEL];
    for first in (0..width + rows.len()).step_by(DIAGONALS) {
        // The pixels of this lane's row that are in hand, and the diagonal of the first.
        let span = |lane: usize| {
            let [start, end] = [first, first + DIAGONALS].map(|at| at.saturating_sub(lane).min(width));
            (start..end, lane.saturating_sub(first))
        };
        for (lane, row) in [above].into_iter().chain(rows.iter().map(|row| &**row)).enumerate() {
            let (columns, start) = span(lane);
            let pixels = row.get(columns).unwrap_or_default();
            match pixels.first_chunk() {
                Some(whole) => by_row[lane] = *whole,
                // Whatever lies left of the image, or above it, is zero.
                None => {
                    by_row[lane].fill([0; PIXEL]);
                    by_row[lane][start..][..pixels.len()].copy_from_slice(pixels);
                }
            }
        }
        transpose(bytes_of(&mut by_row), bytes_of(&mut diagonals[FINISHED..]), interleave);
        for index in 0..DIAGONALS {
            add_predictions(bytes_of(&mut diagonals[index..=index + FINISHED]), filters.as_flattened());
        }
        diagonals.copy_within(DIAGONALS.., 0);
        transpose(bytes_of(&mut diagonals[FINISHED..]), bytes_of(&mut by_row), deinterleave);
        for (lane, row) in (1..LANES).zip(&mut *rows) {
            let (columns, start) = span(lane);
            let pixels = &mut row[columns];
            match pixels.first_chunk_mut() {
                Some(whole) => *whole = by_row[lane],
                None => pixels.copy_from_slice(&by_row[lane][start..][..pixels.len()]),
            }
        }
    }
}

#[inline(always)]
fn bytes_of<const A: usize, const B: usize>(arrays: &mut [[[u8; A]; B]]) -> &mut [u8] {
    arrays.as_flattened_mut().as_flattened_mut()
}

/// Five perfect shuffles turn 32 rows into columns, or back, and each is vectorised. They spoil the source.
#[inline(always)]
fn transpose<'a>(mut source: &'a mut [u8], mut target: &'a mut [u8], shuffle: impl Fn(&[u8], &mut [u8])) {
    const { assert!(LANES.ilog2() % 2 == 1, "the last shuffle must end in the target") };
    for _ in 0..LANES.ilog2() {
        shuffle(source, target);
        std::mem::swap(&mut source, &mut target);
    }
}

#[inline(always)]
fn interleave(source: &[u8], target: &mut [u8]) {
    let (front, back) = source.split_at(source.len() / 2);
    for ((pair, &even), &odd) in target.as_chunks_mut().0.iter_mut().zip(front).zip(back) {
        *pair = [even, odd];
    }
}

#[inline(always)]
fn deinterleave(source: &[u8], target: &mut [u8]) {
    let (front, back) = target.split_at_mut(source.len() / 2);
    for ((&pair, even), odd) in source.as_chunks().0.iter().zip(front).zip(back) {
        [*even, *odd] = pair;
    }
}

/// Finishes the last of these diagonals. The first lane has no filter, so it ignores what it reads from the
/// vector before its own.
#[inline(always)]
fn add_predictions(diagonals: &mut [u8], filters: &[u8]) {
    let (done, bytes) = diagonals.split_at_mut(FINISHED * filters.len());
    let [old, older] = [1, 2].map(|back| (FINISHED - back) * filters.len());
    for (index, &filter) in filters.iter().enumerate() {
        let left = done[old + index];
        let up = done[old + index - 1];
        let corner = done[older + index - 1];
        let by = |one: Filter, prediction: u8| if filter == one as u8 { prediction } else { 0 };
        let prediction = by(Filter::Sub, left)
            | by(Filter::Up, up)
            | by(Filter::Average, left.midpoint(up))
            | by(Filter::Paeth, paeth(left, up, corner));
        bytes[index] = bytes[index].wrapping_add(prediction);
    }
}
