//! How gpublur stores a page's samples: interleaved, predicted and deflated.

use std::ops::Range;

use super::chunks::{DIFFERENCES, FLOAT_DIFFERENCES};
use super::grid::Grid;
use crate::image::metadata::raster::{Integers, Raster};
use crate::image::{Channels, Depth, Shape};

const STRIP_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Storage {
    pub grid: Grid,
    /// The pixel type in which the picture is held.
    pub channels: Channels,
    pub depth: Depth,
    pub bands: usize,
    pub integers: Option<Integers>,
}

/// Deflated chunks, in the order of their grid.
#[derive(Default)]
pub struct Deflated {
    buffers: Vec<Vec<u8>>,
    /// Each has the index of its buffer.
    spans: Vec<(usize, Range<usize>)>,
}

/// The samples of a page or of a window, ready to be written.
pub struct Coded {
    pub storage: Storage,
    pub pixels: Deflated,
    /// It has no chunks unless the page has a mask.
    pub mask: Deflated,
}

impl Storage {
    /// A window's chunks must have the size of its page's.
    pub fn new(shape: Shape, bands: usize, raster: &Raster, chunk: Option<[usize; 2]>) -> Self {
        let row_bytes = shape.row_bytes() + bands * shape.width * shape.depth.bytes();
        let strip = [shape.width, (STRIP_BYTES / row_bytes).clamp(1, shape.height)];
        let grid = Grid {
            size: [shape.width, shape.height],
            chunk: chunk.or(raster.tile).unwrap_or(strip),
            is_tiled: raster.tile.is_some(),
        };
        Self { grid, channels: shape.channels, depth: shape.depth, bands, integers: raster.integers }
    }

    pub fn shape(self) -> Shape {
        self.grid.whole().shape(self.channels, self.depth)
    }

    pub fn samples(self) -> usize {
        self.channels.count() + self.bands
    }

    /// Whether its low and its high bytes alternate, which one Huffman code serves badly.
    pub fn needs_matches(self) -> bool {
        self.sample_bytes() > 1 && (self.integers.is_some() || !self.depth.is_float())
    }

    pub fn sample_bytes(self) -> usize {
        self.integers.map_or(self.depth.bytes(), Integers::bytes)
    }

    /// Returns the bytes of a chunk's row.
    pub fn row_bytes(self) -> usize {
        self.grid.chunk[0] * self.samples() * self.sample_bytes()
    }

    pub fn predictor(self) -> u64 {
        if self.depth.is_float() && self.integers.is_none() { FLOAT_DIFFERENCES } else { DIFFERENCES }
    }

    /// Returns a bound on the bytes of all the chunks, with those of a mask and of their tables.
    pub fn most_bytes(self) -> u64 {
        let [width, height] = self.grid.chunk;
        let chunk_bytes = (self.row_bytes() + width.div_ceil(8)) * height;
        (self.grid.len() as u64).saturating_mul(chunk_bytes as u64 / 64 * 65 + 1024)
    }
}

impl Deflated {
    /// Takes chunks that lie in one buffer.
    pub fn of_spans(bytes: Vec<u8>, spans: Vec<Range<usize>>) -> Self {
        Self { buffers: vec![bytes], spans: spans.into_iter().map(|span| (0, span)).collect() }
    }

    pub fn of_each(buffers: Vec<Vec<u8>>) -> Self {
        Self { spans: buffers.iter().map(|own| 0..own.len()).enumerate().collect(), buffers }
    }

    pub fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|(buffer, span)| &self.buffers[*buffer][span.clone()])
    }
}
