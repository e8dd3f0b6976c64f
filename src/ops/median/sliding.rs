//! The rank of a large window on the CPU, by Huang's sliding histogram.

use super::window::RankWindow;
use crate::channel::bands::each_band;
use crate::channel::counts::{key_of, value_of};
use crate::device::Buffer;
use crate::error::Result;
use crate::image::Depth;
use crate::memory;

/// The bin of a value that is left out.
const NO_BIN: u32 = u32::MAX;

/// Counts in groups of bins, and keeps its place among those from one window to the next.
struct Histogram {
    /// With a shift of 0 the groups are the bins, and this is empty.
    bins: Vec<u32>,
    groups: Vec<u32>,
    shift: u32,
    total: u32,
    /// The group of the last result, and the count of all before it.
    group: usize,
    below: u32,
}

impl Histogram {
    fn new(bins: usize) -> Result<Self> {
        let shift = if bins <= 256 { 0 } else { bins.ilog2() / 2 - 2 };
        let fine = memory::zeroed(if shift == 0 { 0 } else { bins })?;
        Ok(Self { bins: fine, groups: vec![0; (bins >> shift) + 1], shift, total: 0, group: 0, below: 0 })
    }

    #[inline(always)]
    fn count(&mut self, column: &[u32], change: i32) {
        // In locals, these stay in registers.
        let mut total = self.total;
        let mut below = self.below;
        for &bin in column.iter().filter(|&&bin| bin != NO_BIN) {
            let group = (bin >> self.shift) as usize;
            self.groups[group] = self.groups[group].wrapping_add_signed(change);
            if let Some(count) = self.bins.get_mut(bin as usize) {
                *count = count.wrapping_add_signed(change);
            }
            total = total.wrapping_add_signed(change);
            below = below.wrapping_add_signed(change * i32::from(group < self.group));
        }
        self.total = total;
        self.below = below;
    }

    fn bin_of_rank(&mut self, rank: u32) -> usize {
        while self.below > rank {
            self.group -= 1;
            self.below -= self.groups[self.group];
        }
        while self.below + self.groups[self.group] <= rank {
            self.below += self.groups[self.group];
            self.group += 1;
        }
        let mut bin = self.group << self.shift;
        let mut passed = self.below;
        while self.shift > 0 && passed + self.bins[bin] <= rank {
            passed += self.bins[bin];
            bin += 1;
        }
        bin
    }
}

/// A part of a band as bins, column by column.
struct Tile {
    bins: Vec<u32>,
    /// The value of each bin.
    values: Vec<f32>,
}

impl Tile {
    /// Integers are their own bins. Floats are too many, so each gets its place among the tile's distinct ones.
    fn new(samples: impl ExactSizeIterator<Item = f32>, depth: Depth) -> Result<Self> {
        let mut bins = memory::reserved(samples.len())?;
        if !depth.is_float() {
            bins.extend(samples.map(|value| if value.is_nan() { NO_BIN } else { value as u32 }));
            return Ok(Self {
                bins,
                values: (0..=depth.full_scale() as u32).map(|whole| whole as f32).collect(),
            });
        }
        bins.resize(samples.len(), NO_BIN);
        let known = samples.enumerate().filter(|(_, value)| !value.is_nan());
        let mut sorted: Vec<u64> =
            known.map(|(index, value)| u64::from(key_of(value)) << 32 | index as u64).collect();
        sorted.sort_unstable();
        let mut values = Vec::new();
        for alike in sorted.chunk_by(|a, b| a >> 32 == b >> 32) {
            for &entry in alike {
                bins[entry as u32 as usize] = values.len() as u32;
            }
            values.push(value_of((alike[0] >> 32) as u32));
        }
        Ok(Self { bins, values })
    }
}

/// Filters a plane of values that were samples of this depth.
pub fn filter(values: &Buffer, depth: Depth, window: RankWindow) -> Result<Buffer> {
    let side = window.side();
    let width = values.shape().width;
    // Each row of a tile starts with a whole window, and floats are slower in a larger tile.
    let tile_width = (4 * side).max(if depth.is_float() { 256 } else { 2048 });
    each_band(values, window.radius, window.edge, &|band, result| {
        let samples: &[f32] = bytemuck::cast_slice(band.bytes());
        let result: &mut [f32] = bytemuck::cast_slice_mut(result);
        let pitch = width + side - 1;
        let height = band.rows + side - 1;
        for left in (0..width).step_by(tile_width) {
            let outputs = tile_width.min(width - left);
            let sample = |index: usize| samples[index % height * pitch + left + index / height];
            let tile = Tile::new((0..(outputs + side - 1) * height).map(sample), depth)?;
            let mut histogram = Histogram::new(tile.values.len())?;
            for y in 0..band.rows {
                let column = |x: usize| &tile.bins[x * height + y..][..side];
                for x in 0..side - 1 {
                    histogram.count(column(x), 1);
                }
                for (x, own) in result[y * width + left..][..outputs].iter_mut().enumerate() {
                    histogram.count(column(x + side - 1), 1);
                    *own = match histogram.total as usize {
                        0 => f32::NAN,
                        count => tile.values[histogram.bin_of_rank(window.rank_among(count) as u32)],
                    };
                    histogram.count(column(x), -1);
                }
                for x in outputs..outputs + side - 1 {
                    histogram.count(column(x), -1);
                }
            }
        }
        Ok(())
    })
}
