//! Undoes the row filters of many rows at once.
//!
//! A pixel is predicted from those to its left and above, so one row cannot be vectorised. With each
//! row held a pixel behind the one above it, a diagonal depends only on the two before it, and can.

use super::row_filter::{Filter, paeth};
use crate::simd::{Isa, vectorized};

const ROWS: usize = 32;
/// Diagonals worked between copies, few enough for the first-level cache.
const DIAGONALS: usize = 96;

/// A pixel of the finished row above, then one of each row.
type Diagonal<const PIXEL: usize> = [[u8; PIXEL]; ROWS + 1];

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
        let mut filters = [[Filter::None as u8; PIXEL]; ROWS];
        let mut rows = Vec::with_capacity(ROWS);
        for (line, filter) in rest[..band.len() * line_bytes].chunks_mut(line_bytes).zip(&mut filters) {
            *filter = [Some(line[0]).filter(|&number| number <= Filter::Paeth as u8)?; PIXEL];
            rows.push(line[1..].as_chunks_mut().0);
        }
        if filters.iter().all(|filter| filter[0] <= Filter::Up as u8) {
            row_by_row(above, rows, &filters);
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
    filters: &[[u8; PIXEL]; ROWS],
) {
    let add = |bytes: &mut [u8], others: &[u8]| {
        bytes.iter_mut().zip(others).for_each(|(byte, &other)| *byte = byte.wrapping_add(other));
    };
    for (row, filter) in rows.into_iter().zip(filters) {
        if filter[0] == Filter::Up as u8 {
            add(row.as_flattened_mut(), above.as_flattened());
        } else if filter[0] == Filter::Sub as u8 {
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
fn sweep<const PIXEL: usize>(
    above: &[[u8; PIXEL]],
    rows: &mut [&mut [[u8; PIXEL]]],
    filters: &[[u8; PIXEL]; ROWS],
) {
    let width = rows[0].len();
    // Two finished diagonals, then those in hand. Whatever lies left of the image stays zero.
    let mut diagonals: [Diagonal<PIXEL>; 2 + DIAGONALS] = [[[0; PIXEL]; ROWS + 1]; 2 + DIAGONALS];
    for first in (0..width + rows.len()).step_by(DIAGONALS) {
        // The pixels of this place's row that are in hand, and the diagonal of the first.
        let span = |place: usize| {
            let [start, end] = [first, first + DIAGONALS].map(|at| at.saturating_sub(place).min(width));
            (start..end, 2 + place.saturating_sub(first))
        };
        for (place, row) in [above].into_iter().chain(rows.iter().map(|row| &**row)).enumerate() {
            let (columns, start) = span(place);
            for (diagonal, &pixel) in diagonals[start..].iter_mut().zip(row.get(columns).unwrap_or_default())
            {
                diagonal[place] = pixel;
            }
        }
        for index in 2..2 + DIAGONALS.min(width + rows.len() - first) {
            let [older, old, new] = diagonals[index - 2..].first_chunk_mut().expect("it is in the array");
            add_predictions(
                older.as_flattened(),
                old.as_flattened(),
                filters.as_flattened(),
                new.as_flattened_mut(),
            );
        }
        for (place, row) in (1..=ROWS).zip(&mut *rows) {
            let (columns, start) = span(place);
            for (pixel, diagonal) in row[columns].iter_mut().zip(&diagonals[start..]) {
                *pixel = diagonal[place];
            }
        }
        diagonals.copy_within(DIAGONALS.., 0);
    }
}

#[inline(always)]
fn add_predictions(older: &[u8], old: &[u8], filters: &[u8], new: &mut [u8]) {
    let pixel = new.len() - filters.len();
    for (index, &filter) in filters.iter().enumerate() {
        let (left, up, corner) = (old[index + pixel], old[index], older[index]);
        let by = |one: Filter, prediction: u8| if filter == one as u8 { prediction } else { 0 };
        let prediction = by(Filter::Sub, left)
            | by(Filter::Up, up)
            | by(Filter::Average, left.midpoint(up))
            | by(Filter::Paeth, paeth(left, up, corner));
        new[index + pixel] = new[index + pixel].wrapping_add(prediction);
    }
}
