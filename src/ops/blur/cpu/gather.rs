//! Discs and lines; the twin of `kernels/blur/gather.cu`. Each tile is decoded and extended by the edge
//! rule, and its pixels are sums of taps of that.

use std::ops::Range;

use rayon::prelude::*;

use super::column_taps::ColumnTaps;
use super::ladder::decoded;
use crate::color::rgb::luma;
use crate::device::cpu::pixel;
use crate::device::cpu::rows::Aligned;
use crate::error::Result;
use crate::image::Image;
use crate::image::sample::{Sample, with_sample};
use crate::image::view::ImageView;
use crate::memory;
use crate::ops::blur::abi::{GATHER_RUN, GATHER_TAP_ROWS, Highlights};
use crate::ops::blur::pattern::Pattern;
use crate::ops::blur::sampling::Sampling;
use crate::simd::Isa;

/// A tile's side, unless the pattern is wider.
const TILE_SIDE: usize = 256;
/// Running sums are kept this much smaller, so that the largest floats do not overflow them.
const HEADROOM: f32 = 4096.0;
const LINE: usize = Aligned::<f32>::LINE;

struct Gather<'a> {
    isa: Isa,
    source: ImageView<'a>,
    pattern: &'a Pattern,
    highlights: Highlights,
    how: &'a Sampling<'a>,
    /// The floats from one row of an extended tile to the next.
    pitch: usize,
    taps: ColumnTaps,
}

pub fn gather(
    isa: Isa,
    source: ImageView,
    pattern: &Pattern,
    highlights: Highlights,
    how: &Sampling,
) -> Result<Image> {
    let shape = source.shape();
    let count = source.channels().count();
    let reach = pattern.reach;
    let side = TILE_SIDE.max(2 * reach);
    let own_floats = (side.min(shape.width) * count).next_multiple_of(LINE);
    // An odd number of cache lines puts a column's rows in different sets of the cache.
    let pitch = (own_floats + 2 * reach * count).next_multiple_of(LINE) | LINE;
    let taps = ColumnTaps::new(pattern, pitch, count, HEADROOM);
    let gather = Gather { isa, source, pattern, highlights, how, pitch, taps };
    with_sample!(shape.depth, T => Image::filled(shape, |target: &mut [T]| {
        target.par_chunks_mut(side * shape.row_samples()).enumerate().try_for_each(|(band, samples)| {
            let mut tiles: Vec<Vec<&mut [T]>> = (0..shape.width.div_ceil(side)).map(|_| Vec::new()).collect();
            for row in samples.chunks_mut(shape.row_samples()) {
                for (tile, part) in tiles.iter_mut().zip(row.chunks_mut(side * count)) {
                    tile.push(part);
                }
            }
            tiles.into_par_iter().enumerate().try_for_each(|(index, rows)| gather.tile([index * side, band * side], rows))
        })
    }))
}

impl Gather<'_> {
    fn radius_at(&self, x: usize, y: usize) -> Option<f32> {
        self.how.field.map(|field| field.radius_at([self.how.corner[0] + x, self.how.corner[1] + y]))
    }

    fn tile<T: Sample>(&self, [left, top]: [usize; 2], rows: Vec<&mut [T]>) -> Result<()> {
        let count = self.source.channels().count();
        let reach = self.pattern.reach;
        let isa = self.isa;
        let width = rows[0].len() / count;
        let extended = self.extended(left..left + width, top..top + rows.len())?;
        let len = (width * count).next_multiple_of(LINE);
        let mut run = vec![0.0; GATHER_RUN * len];
        for (y, row) in rows.into_iter().enumerate() {
            let radii: Vec<f32> = (left..left + width).map_while(|x| self.radius_at(x, top + y)).collect();
            if radii.is_empty() && y.is_multiple_of(GATHER_RUN) {
                self.taps.sum(isa, &extended[y * self.pitch..], &mut run);
            }
            let sums = &mut run[y % GATHER_RUN * len..][..len];
            let disc = [Self::disc::<1>, Self::disc::<2>, Self::disc::<3>, Self::disc::<4>][count - 1];
            for (x, (sums, &radius)) in
                sums.chunks_mut(count).zip(&radii).enumerate().filter(|(_, (_, radius))| **radius > 0.0)
            {
                disc(self, &extended, (y + reach) * self.pitch + (x + reach) * count, radius, sums);
            }
            pixel::encode(isa, sums, count, self.how.coding, row);
            for x in (0..radii.len()).filter(|&x| radii[x] == 0.0) {
                row[x * count..][..count]
                    .copy_from_slice(&self.source.row(top + y)[(left + x) * count..][..count]);
            }
        }
        Ok(())
    }

    fn extended(&self, columns: Range<usize>, rows: Range<usize>) -> Result<Vec<f32>> {
        let reach = self.pattern.reach as isize;
        let shape = self.source.shape();
        let pitch = self.pitch;
        let [columns, rows] =
            [columns, rows].map(|range| range.start as isize - reach..range.end as isize + reach);
        let resolve = |at: isize, len: usize| {
            self.how.border.resolve(at, len).expect("an image's edge rule gives a pixel")
        };
        // The last run of outputs reads for all its rows and the whole of each tap.
        let mut extended = memory::zeroed::<f32>((rows.len() + GATHER_RUN + GATHER_TAP_ROWS) * pitch)?;
        for (index, y) in rows.map(|y| resolve(y, shape.height)).enumerate() {
            let mut values = decoded(self.isa, self.source, y, columns.clone(), self.how);
            if self.highlights.gain > 1.0 {
                for (pixel, x) in values.chunks_mut(shape.channels.count()).zip(columns.clone()) {
                    self.brighten(pixel, self.radius_at(resolve(x, shape.width), y));
                }
            }
            let (own, next) = extended[index * pitch..].split_at_mut(pitch);
            if self.pattern.sums_columns {
                next.iter_mut()
                    .zip(own)
                    .zip(values)
                    .for_each(|((next, sum), value)| *next = *sum + value / HEADROOM);
            } else {
                own.iter_mut().zip(values).for_each(|(own, value)| *own = value / HEADROOM);
            }
        }
        Ok(extended)
    }

    fn brighten(&self, pixel: &mut [f32], radius: Option<f32>) {
        let Highlights { gain, least, white, has_alpha } = self.highlights;
        let (level, colours) =
            if let [red, green, blue, ..] = *pixel { (luma([red, green, blue]), 3) } else { (pixel[0], 1) };
        let alpha = if has_alpha != 0 { pixel[pixel.len() - 1] } else { 1.0 };
        // What is in focus has nothing to spread its light over.
        let spread = radius.map_or(1.0, |radius| (radius / 4.0).min(1.0));
        let nearness = (level / alpha - least) / (white - least);
        if nearness > 0.0 {
            pixel[..colours]
                .iter_mut()
                .for_each(|value| *value *= 1.0 + (gain - 1.0) * (nearness.min(1.0) * spread).powi(2));
        }
    }

    /// Averages a disc from the running sums, of which the one above its centre is at this index.
    fn disc<const CHANNELS: usize>(&self, extended: &[f32], centre: usize, radius: f32, result: &mut [f32]) {
        let mut sums = [0.0; CHANNELS];
        let mut total = 0.0;
        let inner = radius - 0.5;
        let weight_at =
            |dx: usize, dy: usize| (radius + 0.5 - ((dx * dx + dy * dy) as f32).sqrt()).clamp(0.0, 1.0);
        for dx in (0..=self.pattern.reach).take_while(|&dx| (dx as f32) < radius + 0.5) {
            // The column is whole out to `dy`. Each step down in weight from there is a run of rows from −dy to dy.
            let mut dy =
                if dx as f32 <= inner { (inner * inner - (dx * dx) as f32).sqrt() as usize } else { 0 };
            let mut weight = weight_at(dx, dy);
            while weight > 0.0 && dy <= self.pattern.reach {
                let next = weight_at(dx, dy + 1);
                let step = (weight - next) * if dx == 0 { 0.5 } else { 1.0 };
                for column in [centre - dx * CHANNELS, centre + dx * CHANNELS] {
                    let [below, above] = [column + (dy + 1) * self.pitch, column - dy * self.pitch]
                        .map(|at| &extended[at..][..CHANNELS]);
                    (0..CHANNELS)
                        .for_each(|channel| sums[channel] += step * (below[channel] - above[channel]));
                }
                total += 2.0 * step * (2 * dy + 1) as f32;
                weight = next;
                dy += 1;
            }
        }
        result.copy_from_slice(&sums.map(|sum| sum * (HEADROOM / total)));
    }
}
