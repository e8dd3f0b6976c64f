//! A resize's filters as the kernels read them.

use std::ops::Range;

use half::f16;

use crate::convolution::abi::{MMA_ROW_SCALE, MMA_SIDE, RESIZE_ROWS, TILE_RUN, TILE_SAMPLES};
use crate::convolution::filter::Filter;
use crate::device::abi::{BLOCK_THREADS, ROW_ALIGNMENT};
use crate::device::cuda::queue::DeviceSlice;
use crate::error::Result;

/// How a kernel sums along y.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Plain,
    TensorCores,
}

pub struct ResizeTables {
    pub filters: [Filter; 2],
    pub method: Method,
    /// One array holds the four tables, since each copy to the GPU takes as long as a small kernel.
    memory: DeviceSlice<f32>,
    /// Where the rows' weights and starts, and the columns' weights and starts, lie in it.
    offsets: [usize; 4],
    pub groups: usize,
    pub row_taps: usize,
}

/// The units in which a kernel's block works.
struct Sizes {
    /// The rows that it makes.
    group_rows: usize,
    /// The rows that it loads at once.
    load_rows: usize,
    /// Its inputs start at a multiple of this many pixels.
    align: usize,
}

impl Method {
    fn sizes(self) -> Sizes {
        match self {
            Self::Plain => Sizes { group_rows: RESIZE_ROWS, load_rows: 4, align: 4 },
            Self::TensorCores => Sizes { group_rows: TILE_RUN, load_rows: MMA_SIDE, align: ROW_ALIGNMENT },
        }
    }

    /// Returns the outputs across a tile. Its inputs fit one chunk of shared memory, though they start early. If
    /// the filter is too wide for that to be worth it, a tile has several chunks, and at most a pixel for each thread.
    pub fn tile_width(self, x: &Filter, channels: usize) -> usize {
        let Sizes { group_rows, align, .. } = self.sizes();
        let room = TILE_SAMPLES / channels / align * align - (align - 1);
        let fits = |&width: &usize| {
            (0..x.outputs).step_by(width).all(|left| x.reach(left..x.outputs.min(left + width)).len() <= room)
        };
        let widest =
            (room.saturating_sub(x.taps) * x.outputs / x.reach(0..x.outputs).len() + 1).min(TILE_SAMPLES);
        if 2 * x.taps < room
            && let Some(width) = (1..=widest).rev().find(fits)
        {
            return width;
        }
        BLOCK_THREADS / group_rows / 8
    }
}

impl ResizeTables {
    pub fn new(
        x: &Filter,
        y: &Filter,
        method: Method,
        upload: impl FnOnce(&[f32]) -> Result<DeviceSlice<f32>>,
    ) -> Result<Self> {
        let Sizes { group_rows, load_rows, .. } = method.sizes();
        let groups: Vec<Range<usize>> =
            (0..y.outputs).step_by(group_rows).map(|top| top..y.outputs.min(top + group_rows)).collect();
        let row_taps = groups
            .iter()
            .map(|rows| y.reach(rows.clone()).len())
            .fold(1, usize::max)
            .next_multiple_of(load_rows);
        let mut table = vec![0.0_f32; groups.len() * row_taps * group_rows];
        for (rows, weights) in groups.iter().zip(table.chunks_mut(row_taps * group_rows)) {
            for (index, row) in rows.clone().enumerate() {
                let first_tap = (y.starts[row] - y.starts[rows.start]) as usize;
                for (tap, &weight) in (first_tap..).zip(y.weights_for(row)) {
                    match method {
                        Method::Plain => weights[tap * group_rows + index] = weight,
                        Method::TensorCores => {
                            put_in_fragment(bytemuck::cast_slice_mut(weights), tap, index, weight)
                        }
                    }
                }
            }
        }
        let row_starts = table.len();
        table.extend(groups.iter().map(|rows| bytemuck::cast::<i32, f32>(y.starts[rows.start])));
        let column_weights = table.len();
        table.extend((0..x.taps).flat_map(|tap| x.weights[tap..].iter().step_by(x.taps)));
        let column_starts = table.len();
        table.extend(bytemuck::cast_slice::<i32, f32>(&x.starts));
        Ok(Self {
            filters: [x.clone(), y.clone()],
            method,
            memory: upload(&table)?,
            offsets: [0, row_starts, column_weights, column_starts],
            groups: groups.len(),
            row_taps,
        })
    }

    /// Returns the addresses of the rows' weights and starts, and of the columns' weights and starts.
    pub fn addresses(&self) -> [u64; 4] {
        self.offsets.map(|offset| self.memory.address() + (size_of::<f32>() * offset) as u64)
    }
}

/// Gives a weight's high and low parts to the lane that `kernels/convolution/byte_columns.cuh` has for them.
fn put_in_fragment(lanes: &mut [[[f16; 4]; 2]], tap: usize, row: usize, weight: f32) {
    let step = tap / MMA_SIDE;
    let lane = 4 * (row % 4 * 2 + row / 4) + tap % 4;
    let high = f16::from_f32(weight * MMA_ROW_SCALE as f32);
    let low = f16::from_f32(weight * MMA_ROW_SCALE as f32 - high.to_f32());
    let [highs, lows] = &mut lanes[step * 32 + lane];
    highs[tap % MMA_SIDE / 4] = high;
    lows[tap % MMA_SIDE / 4] = low;
}
