//! Cuts a pass's target into tiles whose rows stay in the cache, and fetches what each one reads.

use std::ops::Range;

use rayon::prelude::*;

use crate::convolution::stages::Pass;
use crate::device::cpu::rows::source_row;
use crate::image::Shape;
use crate::image::sample::Sample;
use crate::image::view::ImageView;

/// A tile's height is a multiple of this, unless it is the last.
pub const ROW_GROUP: usize = 8;
/// Samples across a tile, at full resolution.
const TILE_SAMPLES: usize = 1536;
/// The least rows down a tile, at full resolution.
const TILE_ROWS: usize = 128;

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

    /// Widens the tiles for a pass that keeps no ring of rows, and so gains from reading longer runs of memory.
    pub fn wide(self) -> Self {
        Self { width: 3 * self.width, ..self }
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
    source: ImageView<'a>,
    pass: Pass,
    y: isize,
    columns: Range<isize>,
    spare: &'a mut Vec<u8>,
) -> &'a [u8] {
    let y = pass.y.border.resolve(y, pass.y.inputs).expect("an image's edge rule always gives a row");
    source_row(source, pass.x.border, y, columns, spare)
}
