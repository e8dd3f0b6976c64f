//! Undoes the row filters of many rows at once.
//!
//! A pixel is predicted from those to its left and above, so one row cannot be vectorised. With each
//! row held a pixel behind the one above it, a diagonal depends only on the two before it, and can.

use std::sync::mpsc::{self, Receiver, Sender};

use rayon::prelude::*;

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
pub fn unfilter(data: &mut [u8], row_bytes: usize, pixel_bytes: usize, on_all_cores: bool) -> Option<()> {
    if data.iter().step_by(row_bytes + 1).any(|&number| number > Filter::Paeth as u8) {
        return None;
    }
    let undo = match pixel_bytes {
        1 => undo::<1>,
        2 => undo::<2>,
        3 => undo::<3>,
        4 => undo::<4>,
        6 => undo::<6>,
        _ => undo::<8>,
    };
    let mut above = mpsc::channel().1;
    let bands = data.chunks_mut(ROWS * (row_bytes + 1)).enumerate().map(|(index, lines)| {
        let (below, next_above) = mpsc::channel();
        (ROWS * index, lines, Edges { above: std::mem::replace(&mut above, next_above), below })
    });
    let finish = |(top, lines, edges): (usize, &mut [u8], Edges)| {
        undo(lines, row_bytes, edges);
        (top, close_up(lines, row_bytes, top))
    };
    // Bands are begun in order, so the one that a thread waits for is always at work.
    let heads: Vec<_> =
        if on_all_cores { bands.par_bridge().map(finish).collect() } else { bands.map(finish).collect() };
    for (top, head) in heads {
        data[top * row_bytes..][..head.len()].copy_from_slice(&head);
    }
    Some(())
}

/// A band's last row goes to the band below it in pieces, as they are finished.
struct Edges {
    above: Receiver<Vec<u8>>,
    below: Sender<Vec<u8>>,
}

impl Edges {
    /// Waits until the row above has so many bytes. The first band has none.
    fn extend(&self, above: &mut Vec<u8>, bytes: usize) {
        while above.len() < bytes
            && let Ok(piece) = self.above.recv()
        {
            above.extend(piece);
        }
    }
}

/// Moves the rows over their filters' numbers, and back by `distance`. Returns the bytes that then lie before the lines.
fn close_up(lines: &mut [u8], row_bytes: usize, distance: usize) -> Vec<u8> {
    let mut head = Vec::new();
    for y in 0..lines.len() / (row_bytes + 1) {
        let start = y * (row_bytes + 1) + 1;
        let outside = (distance - head.len()).min(row_bytes);
        head.extend_from_slice(&lines[start..][..outside]);
        lines.copy_within(start + outside..start + row_bytes, (y * row_bytes).saturating_sub(distance));
    }
    head
}

fn undo<const PIXEL: usize>(lines: &mut [u8], row_bytes: usize, edges: Edges) {
    let mut filters = [Filter::None as u8; LANES];
    let mut rows = Vec::with_capacity(ROWS);
    for (line, filter) in lines.chunks_mut(row_bytes + 1).zip(&mut filters[1..]) {
        *filter = line[0];
        rows.push(line[1..].as_chunks_mut::<PIXEL>().0);
    }
    if filters.iter().all(|&filter| filter <= Filter::Up as u8) {
        let mut above = Vec::new();
        edges.extend(&mut above, row_bytes);
        _ = edges.below.send(row_by_row(above.as_chunks().0, rows, &filters[1..]).as_flattened().into());
    } else {
        vectorized!(Isa::best(), sweep(&edges, &mut rows, &filters));
    }
}

/// Unfilters a band in which no row looks both to its left and above, faster than a sweep would. Returns its last row.
fn row_by_row<'a, const PIXEL: usize>(
    mut above: &'a [[u8; PIXEL]],
    rows: Vec<&'a mut [[u8; PIXEL]]>,
    filters: &[u8],
) -> &'a [[u8; PIXEL]] {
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
    above
}

#[inline(always)]
fn sweep<const PIXEL: usize>(edges: &Edges, rows: &mut [&mut [[u8; PIXEL]]], filters: &[u8; LANES]) {
    let width = rows[0].len();
    let mut by_row = [[[0; PIXEL]; DIAGONALS]; LANES];
    // Finished diagonals, then those in hand. Each has a vector for each byte of a pixel.
    let mut diagonals = [[[0; LANES]; PIXEL]; FINISHED + DIAGONALS];
    let filters = [*filters; PIXEL];
    let mut above = Vec::new();
    for first in (0..width + rows.len()).step_by(DIAGONALS) {
        // The pixels of this lane's row that are in hand, and the diagonal of the first.
        let span = |lane: usize| {
            let [start, end] = [first, first + DIAGONALS].map(|at| at.saturating_sub(lane).min(width));
            (start..end, lane.saturating_sub(first))
        };
        edges.extend(&mut above, PIXEL * span(0).0.end);
        for (lane, row) in [above.as_chunks().0].into_iter().chain(rows.iter().map(|row| &**row)).enumerate()
        {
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
        _ = edges.below.send(rows[rows.len() - 1][span(rows.len()).0].as_flattened().into());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_cores_give_the_rows_that_were_filtered() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        let filters = [Filter::Sub, Filter::Up, Filter::Paeth, Filter::Average];
        for ([width, height], pixel_bytes) in [([1, 400], 1), ([7, 200], 8), ([300, 130], 3)] {
            let row_bytes = width * pixel_bytes;
            let rows: Vec<u8> = (0..row_bytes * (height + 1))
                .map(|at| if at < row_bytes { 0 } else { (at * at % 251) as u8 })
                .collect();
            let mut lines = vec![0; (row_bytes + 1) * height];
            for (y, line) in lines.chunks_mut(row_bytes + 1).enumerate() {
                let (above, row) = rows[y * row_bytes..][..2 * row_bytes].split_at(row_bytes);
                filters[y / 40 % 4].apply(row, above, pixel_bytes, line);
            }
            pool.install(|| unfilter(&mut lines, row_bytes, pixel_bytes, true)).unwrap();
            assert!(lines.starts_with(&rows[row_bytes..]));
        }
    }
}
