//! Runs a blur's stages tile by tile. A tile's rows pass through a ring that stays in the cache,
//! so each stage reads its source once and writes its target once.

use std::ops::Range;

use rayon::prelude::*;

use super::pixel;
use super::simd::Isa;
use super::weighted_sum::{BLOCK, Tap, weighted_sum};
use crate::error::Result;
use crate::image::{Depth, Image};
use crate::ops::blur_plan::{Pass, Plan};
use crate::ops::filter::Filter;
use crate::sample::{Sample, with_sample};

/// Samples across a tile, at full resolution.
const TILE_SAMPLES: usize = 1536;
/// The least rows down a tile, at full resolution.
const TILE_ROWS: usize = 128;
/// Output rows summed together, so that each row of the ring is loaded once for all of them.
const ROWS_AT_ONCE: usize = 4;

pub fn blur(isa: Isa, source: &Image, plan: &Plan) -> Result<Image> {
    plan.passes(source.shape()).try_fold(source.clone(), |source, pass| {
        with_sample!(pass.target.depth, T => Image::filled(pass.target, |target: &mut [T]| {
            run_pass(isa, &source, pass, target);
            Ok(())
        }))
    })
}

struct Tile<'a, T> {
    columns: Range<usize>,
    top: usize,
    rows: Vec<&'a mut [T]>,
}

fn run_pass<T: Sample>(isa: Isa, source: &Image, pass: Pass, target: &mut [T]) {
    let (shape, channels) = (pass.target, pass.target.channels.count());
    let width = (TILE_SAMPLES / channels / pass.x.step).max(1);
    // Tall enough that the rows above and below it are a small share of the work.
    let height = (TILE_ROWS.max(8 * pass.y.taps) / pass.y.step).next_multiple_of(ROWS_AT_ONCE);
    target.par_chunks_mut(height * shape.row_samples()).enumerate().for_each(|(band, samples)| {
        let mut tiles: Vec<Tile<T>> = (0..shape.width)
            .step_by(width)
            .map(|left| Tile {
                columns: left..shape.width.min(left + width),
                top: band * height,
                rows: Vec::new(),
            })
            .collect();
        for row in samples.chunks_mut(shape.row_samples()) {
            for (tile, part) in tiles.iter_mut().zip(row.chunks_mut(width * channels)) {
                tile.rows.push(part);
            }
        }
        tiles.into_par_iter().for_each(|Tile { columns, top, mut rows }| {
            let height = rows.len();
            filter_tile(isa, source, pass, columns, top..top + height, &mut |y, values| {
                pixel::encode(isa, values, channels, pass.write_as, rows[y - top]);
            });
        });
    });
}

/// Zeroed floats that start on a cache line, where no vector load is split between two.
struct Floats(Vec<f32>);

impl Floats {
    const LINE: usize = 16;

    fn new(len: usize) -> Self {
        Self(vec![0.0; len + Self::LINE])
    }

    fn get(&mut self) -> &mut [f32] {
        let len = self.0.len() - Self::LINE;
        let start = self.0.as_ptr().align_offset(4 * Self::LINE);
        &mut self.0[start..][..len]
    }
}

fn filter_tile(
    isa: Isa,
    source: &Image,
    pass: Pass,
    columns: Range<usize>,
    rows: Range<usize>,
    write: &mut dyn FnMut(usize, &mut [f32]),
) {
    let along_x = RowFilter::new(isa, pass.x, columns, source.channels().count());
    // Filter along x where there are fewer rows: after a shrink along y, otherwise before.
    let x_first = pass.y.step == 1;
    let (ring_width, spare_width) = if x_first {
        (along_x.output_len, along_x.input_len)
    } else {
        (along_x.input_len, along_x.output_len)
    };
    // The extra line keeps the rows from all falling into the same few sets of the cache.
    let pitch = ring_width + Floats::LINE;
    let slots = pass.y.taps + (ROWS_AT_ONCE - 1) * pass.y.step;
    let mut buffers = [slots * pitch, ROWS_AT_ONCE * ring_width, spare_width].map(Floats::new);
    let [ring, sums, spare] = buffers.each_mut().map(Floats::get);
    let slot = |input: isize| input.rem_euclid(slots as isize) as usize * pitch;

    let keep_finite = |row: &mut [f32]| {
        if source.depth() == Depth::F32 {
            pixel::limit(isa, row, f32::MAX);
        }
    };
    let read = with_sample!(source.depth(), T => read_row::<T>);
    let mut taps: Vec<Tap<ROWS_AT_ONCE>> = Vec::with_capacity(slots);
    let mut next_input = pass.y.first_input(rows.start);
    for top in rows.clone().step_by(ROWS_AT_ONCE) {
        let group = top..rows.end.min(top + ROWS_AT_ONCE);
        let inputs = pass.y.first_input(top)..pass.y.first_input(group.end - 1) + pass.y.taps as isize;
        for input in next_input..inputs.end {
            let row = &mut ring[slot(input)..][..ring_width];
            match pass.y.border.resolve(input, pass.y.inputs) {
                Some(y) if x_first => {
                    read(isa, source, pass, y, along_x.inputs.clone(), spare);
                    along_x.apply(spare, row);
                }
                Some(y) => read(isa, source, pass, y, along_x.inputs.clone(), row),
                None => row.fill(0.0),
            }
            keep_finite(row);
        }
        next_input = inputs.end;

        taps.clear();
        let starts = (0..slots).map(|slot| slot * pitch).cycle().skip(slot(inputs.start) / pitch);
        taps.extend(starts.take(inputs.len()).map(|start| (start, [0.0; ROWS_AT_ONCE])));
        for y in group.clone() {
            let first = (pass.y.first_input(y) - inputs.start) as usize;
            for (tap, &weight) in taps[first..].iter_mut().zip(pass.y.weights_for(y)) {
                tap.1[y - top] = weight;
            }
        }
        weighted_sum(isa, ring, &taps, sums);
        for (y, row) in group.zip(sums.chunks_mut(ring_width)) {
            if x_first {
                write(y, row);
            } else {
                keep_finite(row);
                along_x.apply(row, spare);
                write(y, spare);
            }
        }
    }
}

/// Decodes `columns` of row `y`, extended by the border rule.
fn read_row<T: Sample>(
    isa: Isa,
    source: &Image,
    pass: Pass,
    y: usize,
    columns: Range<isize>,
    values: &mut [f32],
) {
    let (shape, channels) = (source.shape(), source.channels().count());
    let row = source.row::<T>(y);
    let inside = columns.start.clamp(0, shape.width as isize)..columns.end.clamp(0, shape.width as isize);
    let samples = &row[inside.start as usize * channels..inside.end as usize * channels];
    if inside == columns {
        return pixel::decode(isa, samples, channels, pass.read_as, values);
    }
    let mut extended = Vec::with_capacity(columns.len() * channels);
    let extend = |extended: &mut Vec<T>, outside: Range<isize>| {
        for x in outside.map(|x| pass.x.border.resolve(x, shape.width)) {
            extended.extend((0..channels).map(|c| x.map_or(T::zeroed(), |x| row[x * channels + c])));
        }
    };
    extend(&mut extended, columns.start..columns.end.min(0));
    extended.extend_from_slice(samples);
    extend(&mut extended, columns.start.max(shape.width as isize)..columns.end);
    pixel::decode(isa, &extended, channels, pass.read_as, values);
}

/// A filter along x, prepared for one tile's columns.
struct RowFilter<'a> {
    isa: Isa,
    channels: usize,
    inputs: Range<isize>,
    /// The floats that `apply` needs on either side, slack included.
    input_len: usize,
    output_len: usize,
    method: Method<'a>,
}

enum Method<'a> {
    /// The same weights everywhere: whole vectors, whatever the channels.
    Shifted(Vec<Tap<1>>),
    /// Each pixel's first input and weights: one four-lane vector a pixel.
    ByPixel(Vec<(usize, &'a [f32])>),
}

impl<'a> RowFilter<'a> {
    fn new(isa: Isa, filter: &'a Filter, columns: Range<usize>, channels: usize) -> Self {
        let inputs =
            filter.first_input(columns.start)..filter.first_input(columns.end - 1) + filter.taps as isize;
        let (samples, reach) = (columns.len() * channels, inputs.len() * channels);
        let (method, input_len, output_len) = if filter.radius().is_some() {
            let taps = filter.weights.iter().enumerate().map(|(tap, &weight)| (tap * channels, [weight]));
            (Method::Shifted(taps.collect()), reach + samples.next_multiple_of(BLOCK) - samples, samples)
        } else {
            let start = |x| (filter.first_input(x) - inputs.start) as usize * channels;
            (
                Method::ByPixel(columns.map(|x| (start(x), filter.weights_for(x))).collect()),
                reach + 4,
                samples + 4,
            )
        };
        let [input_len, output_len] = [input_len, output_len].map(|len| len.next_multiple_of(BLOCK));
        Self { isa, channels, inputs, input_len, output_len, method }
    }

    fn apply(&self, input: &[f32], output: &mut [f32]) {
        match &self.method {
            Method::Shifted(taps) => weighted_sum(self.isa, input, taps, output),
            Method::ByPixel(pixels) => match self.channels {
                1 => by_pixel::<1>(pixels, input, output),
                2 => by_pixel::<2>(pixels, input, output),
                3 => by_pixel::<3>(pixels, input, output),
                _ => by_pixel::<4>(pixels, input, output),
            },
        }
    }
}

/// With fewer than four channels the spare lanes hold rubbish, which the next pixel overwrites.
fn by_pixel<const C: usize>(pixels: &[(usize, &[f32])], input: &[f32], output: &mut [f32]) {
    for (x, &(start, weights)) in pixels.iter().enumerate() {
        let mut total = [0.0; 4];
        let (fours, rest) = weights.as_chunks::<4>();
        for (index, w) in fours.iter().enumerate() {
            let run = &input[start + 4 * index * C..][..3 * C + 4];
            for lane in 0..4 {
                let at = |tap: usize| w[tap] * run[tap * C + lane];
                total[lane] += (at(0) + at(1)) + (at(2) + at(3));
            }
        }
        for (index, weight) in rest.iter().enumerate() {
            let run = &input[start + (4 * fours.len() + index) * C..][..4];
            for lane in 0..4 {
                total[lane] += weight * run[lane];
            }
        }
        output[x * C..][..4].copy_from_slice(&total);
    }
}
