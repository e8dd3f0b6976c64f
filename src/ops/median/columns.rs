//! The rank of a large window of bytes on the CPU, at a cost that hardly depends on the radius.
//!
//! Each column has a histogram, and a window gains one and loses one at each step (Perreault and Hébert, 2007).
//! They are cumulative, so a rank is found by counting entries, with no branch.

use super::window::RankWindow;
use crate::channel::bands::each_band;
use crate::device::Buffer;
use crate::error::Result;
use crate::memory;
use crate::simd::{Isa, vectorized};

/// A window's counts fit 16 bits up to here.
pub const MAX_RADIUS: usize = 127;
/// The histograms of so many columns, and of their margins, fit the second cache.
const TILE_WIDTH: usize = 1024;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Column([u8; 256]);

/// A value's own cumulative histogram is a slice of this: zeros below it, and ones from it on.
static STEP: [u8; 512] = {
    let mut step = [0; 512];
    let mut at = 256;
    while at < 512 {
        step[at] = 1;
        at += 1;
    }
    step
};

impl Column {
    /// NaN counts as no value.
    #[inline(always)]
    fn exchange(&mut self, leaving: f32, entering: f32) {
        let step =
            |value: f32| &STEP[if value.is_nan() { 0 } else { 256 - usize::from(value as u8) }..][..256];
        for ((count, less), more) in self.0.iter_mut().zip(step(leaving)).zip(step(entering)) {
            *count = *count - less + more;
        }
    }
}

#[inline(always)]
fn fill_row(row: &mut [f32], columns: &[Column], window: RankWindow) {
    let side = window.side();
    let whole_rank = window.whole_rank();
    let mut counts = [0_u16; 256];
    for column in &columns[..side - 1] {
        for (count, &own) in counts.iter_mut().zip(&column.0) {
            *count += u16::from(own);
        }
    }
    let mut leaving = &Column([0; 256]);
    for (own, columns) in row.iter_mut().zip(columns.windows(side)) {
        let entering = &columns[side - 1];
        let total = usize::from(counts[255] - u16::from(leaving.0[255]) + u16::from(entering.0[255]));
        let rank = if total == side * side { whole_rank } else { window.rank_among(total.max(1)) } as u16;
        let mut below = 0_u16;
        for (bin, count) in counts.iter_mut().enumerate() {
            *count = *count - u16::from(leaving.0[bin]) + u16::from(entering.0[bin]);
            below += u16::from(*count <= rank);
        }
        *own = if total == 0 { f32::NAN } else { below.into() };
        leaving = &columns[0];
    }
}

/// Filters a plane of values that were bytes.
pub fn filter(isa: Isa, values: &Buffer, window: RankWindow) -> Result<Buffer> {
    let side = window.side();
    let width = values.shape().width;
    each_band(values, window.radius, window.edge, &|band, result| {
        let samples: &[f32] = bytemuck::cast_slice(band.bytes());
        let result: &mut [f32] = bytemuck::cast_slice_mut(result);
        let mut columns = memory::reserved(TILE_WIDTH + side)?;
        for left in (0..width).step_by(TILE_WIDTH) {
            let outputs = TILE_WIDTH.min(width - left);
            columns.clear();
            columns.resize(outputs + side - 1, Column([0; 256]));
            let row = |y: usize| &samples[y * (width + side - 1) + left..];
            vectorized!(isa, {
                for y in 0..band.rows + side - 1 {
                    for (x, column) in columns.iter_mut().enumerate() {
                        column.exchange(if y >= side { row(y - side)[x] } else { f32::NAN }, row(y)[x]);
                    }
                    if let Some(top) = y.checked_sub(side - 1) {
                        fill_row(&mut result[top * width + left..][..outputs], &columns, window);
                    }
                }
            });
        }
        Ok(())
    })
}
