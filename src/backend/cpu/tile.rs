//! Cuts a pass's target into tiles whose rows stay in the cache, and fetches what each one reads.

use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use crate::convolution::stages::Pass;
use crate::device::edge::Border;
use crate::image::sample::Sample;
use crate::image::{Image, Shape};

pub const CACHE_LINE: usize = 64;
/// A tile's height is a multiple of this, unless it is the last.
pub const ROW_GROUP: usize = 8;
/// Samples across a tile, at full resolution.
const TILE_SAMPLES: usize = 1536;
/// The least rows down a tile, at full resolution.
const TILE_ROWS: usize = 128;
/// How many rows below the one in hand are asked for.
pub const ROWS_AHEAD: usize = 2;

pub struct Tile<'a, T> {
    pub columns: Range<usize>,
    pub top: usize,
    pub rows: Vec<&'a mut [T]>,
}

/// The size of the tiles of a pass's target.
#[derive(Clone, Copy)]
pub struct Tiling {
    shape: Shape,
    width: usize,
    height: usize,
}

impl Tiling {
    pub fn new(pass: Pass) -> Self {
        let width = (TILE_SAMPLES / pass.target.channels.count() / pass.x.step).max(1);
        // A tile is tall enough that the rows above and below it are a small share of the work.
        let height = (TILE_ROWS.max(8 * pass.y.taps) / pass.y.step).next_multiple_of(ROW_GROUP);
        Self { shape: pass.target, width, height }
    }

    pub fn for_each<T: Sample>(self, target: &mut [T], fill: impl Fn(Tile<T>) + Sync) {
        let Self { shape, width, height } = self;
        target.par_chunks_mut(height * shape.row_samples()).enumerate().for_each(|(band, samples)| {
            let mut tiles: Vec<Tile<T>> = cut(shape.width, width)
                .map(|columns| Tile { columns, top: band * height, rows: Vec::new() })
                .collect();
            for row in samples.chunks_mut(shape.row_samples()) {
                for (tile, part) in tiles.iter_mut().zip(row.chunks_mut(width * shape.channels.count())) {
                    tile.rows.push(part);
                }
            }
            tiles.into_par_iter().for_each(&fill);
        });
    }
}

/// Only the blur of bytes in place uses these methods.
#[cfg(target_arch = "x86_64")]
impl Tiling {
    /// Returns tiles with less margin: twice as wide, and as tall as still leaves two for each thread.
    pub fn coarse(self) -> Self {
        let width = 2 * self.width;
        let bands = (2 * rayon::current_num_threads()).div_ceil(self.shape.width.div_ceil(width));
        let height = self.shape.height.div_ceil(bands).next_multiple_of(ROW_GROUP).max(self.height);
        Self { width, height, ..self }
    }

    /// Returns the columns and the rows of each tile, in reading order.
    pub fn spans(self) -> Vec<[Range<usize>; 2]> {
        let band = |rows: Range<usize>| {
            cut(self.shape.width, self.width).map(move |columns| [columns, rows.clone()])
        };
        cut(self.shape.height, self.height).flat_map(band).collect()
    }

    /// Returns a tile's place in that order.
    pub fn index_of<T>(self, tile: &Tile<T>) -> usize {
        tile.top / self.height * self.shape.width.div_ceil(self.width) + tile.columns.start / self.width
    }
}

fn cut(len: usize, piece: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(piece).map(move |start| start..len.min(start + piece))
}

/// Returns `columns` of row `y` of an image that the pass's edge rules extend both ways.
#[cfg(target_arch = "x86_64")]
pub fn extended_row<'a>(
    source: &'a Image,
    pass: Pass,
    y: isize,
    columns: Range<isize>,
    spare: &'a mut Vec<u8>,
) -> &'a [u8] {
    let y = pass.y.border.resolve(y, pass.y.inputs).expect("an image's edge rule always gives a row");
    source_row(source, pass.x.border, y, columns, spare)
}

/// `columns` of row `y`, extended by the border rule. `spare` holds them if they cross an edge.
pub fn source_row<'a, T: Sample>(
    source: &'a Image,
    border: Border,
    y: usize,
    columns: Range<isize>,
    spare: &'a mut Vec<T>,
) -> &'a [T] {
    let (width, channels) = (source.width(), source.channels().count());
    let inside = columns.start.clamp(0, width as isize)..columns.end.clamp(0, width as isize);
    let span = inside.start as usize * channels..inside.end as usize * channels;
    if y + ROWS_AHEAD < source.height() {
        prefetch(&source.row::<T>(y + ROWS_AHEAD)[span.clone()]);
    }
    let row = source.row::<T>(y);
    if inside == columns {
        return &row[span];
    }
    let extend = |extended: &mut Vec<T>, outside: Range<isize>| {
        for x in outside.map(|x| border.resolve(x, width)) {
            extended.extend((0..channels).map(|c| x.map_or(T::zeroed(), |x| row[x * channels + c])));
        }
    };
    spare.clear();
    spare.reserve(columns.len() * channels);
    extend(spare, columns.start..columns.end.min(0));
    spare.extend_from_slice(&row[span]);
    extend(spare, columns.start.max(width as isize)..columns.end);
    spare
}

/// A tile's rows are too short, and too far apart, for the processor to see them coming.
#[cfg(target_arch = "x86_64")]
pub fn prefetch<T: Pod>(samples: &[T]) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    for line in bytemuck::cast_slice::<T, i8>(samples).chunks(CACHE_LINE) {
        // SAFETY: every x86-64 has SSE, and the address is inside `samples`.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr()) };
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn prefetch<T: Pod>(_: &[T]) {}

/// Zeros that start on a cache line, where no vector load is split between two.
pub struct Aligned<T>(Vec<T>);

impl<T: Pod> Aligned<T> {
    pub const LINE: usize = CACHE_LINE / size_of::<T>();

    pub fn new(len: usize) -> Self {
        Self(vec![T::zeroed(); len + Self::LINE])
    }

    pub fn get(&mut self) -> &mut [T] {
        let len = self.0.len() - Self::LINE;
        let start = self.0.as_ptr().align_offset(CACHE_LINE);
        &mut self.0[start..][..len]
    }
}
