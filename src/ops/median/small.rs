//! The median of 3×3 or 5×5 samples on the CPU, in vector registers.
//!
//! Once a window's columns and then its rows are sorted, its median is the middle one of three: the median of the
//! rising diagonal, and the nearest values of the diagonals beside that (Kolte, Smith and Su, 1999).

use std::array::from_fn;

use bytemuck::Pod;

use super::window::RankWindow;
use crate::channel::bands::{Band, each_band};
use crate::device::Buffer;
use crate::error::Result;
use crate::image::Depth;
use crate::simd::{Isa, vectorized};

pub fn takes(window: RankWindow) -> bool {
    window.radius <= 2 && window.is_median()
}

#[inline(always)]
fn ordered<T: PartialOrd + Copy>(a: T, b: T) -> [T; 2] {
    if b < a { [b, a] } else { [a, b] }
}

/// The compiler drops the exchanges that a caller's ranks do not need.
#[inline(always)]
fn sorted<T: PartialOrd + Copy, const N: usize>(mut values: [T; N]) -> [T; N] {
    macro_rules! exchange {
        ($($low:literal $high:literal),*) => {
            $(if $high < N {
                [values[$low], values[$high % N]] = ordered(values[$low], values[$high % N]);
            })*
        };
    }
    exchange!(0 1, 3 4, 2 4, 2 3, 0 3, 0 2, 1 4, 1 3, 1 2);
    values
}

#[inline(always)]
fn median<T: PartialOrd + Copy, const SIDE: usize>(window: [[T; SIDE]; SIDE]) -> T {
    let mut columns = window;
    for column in &mut columns {
        *column = sorted(*column);
    }
    let mut rows: [[T; SIDE]; SIDE] = from_fn(|y| from_fn(|x| columns[x][y]));
    for row in &mut rows {
        *row = sorted(*row);
    }
    let mut before = rows[0][SIDE - 2];
    let mut after = rows[1][SIDE - 1];
    for y in 1..SIDE - 1 {
        before = ordered(before, rows[y][SIDE - 2 - y])[1];
        after = ordered(after, rows[y + 1][SIDE - 1 - y])[0];
    }
    let diagonal: [T; SIDE] = from_fn(|y| rows[y][SIDE - 1 - y]);
    sorted([before, sorted(diagonal)[SIDE / 2], after])[1]
}

fn fill<T: Pod + PartialOrd, const SIDE: usize>(isa: Isa, band: &Band, result: &mut [u8]) {
    for (y, row) in result.chunks_mut(band.row_bytes).enumerate() {
        let row: &mut [T] = bytemuck::cast_slice_mut(row);
        let tap = |across: usize, down: usize| -> &[T] {
            let start = (y + down) * band.pitch + across * band.pixel_bytes;
            bytemuck::cast_slice(&band.bytes()[start..][..band.row_bytes])
        };
        let taps: [[&[T]; SIDE]; SIDE] = from_fn(|across| from_fn(|down| tap(across, down)));
        vectorized!(isa, fill_row(row, taps));
    }
}

#[inline(always)]
fn fill_row<T: Pod + PartialOrd, const SIDE: usize>(row: &mut [T], taps: [[&[T]; SIDE]; SIDE]) {
    for (x, own) in row.iter_mut().enumerate() {
        let mut window = [[T::zeroed(); SIDE]; SIDE];
        for across in 0..SIDE {
            for down in 0..SIDE {
                // SAFETY: every tap is as long as the row. With 25 checks, the loop is not vectorised.
                window[across][down] = unsafe { *taps[across][down].get_unchecked(x) };
            }
        }
        *own = median(window);
    }
}

/// The source has integers or 32-bit floats, and none is left out.
pub fn filter(isa: Isa, source: &Buffer, window: RankWindow) -> Result<Buffer> {
    let fill = match (source.shape().depth, window.side()) {
        (Depth::U8, 3) => fill::<u8, 3>,
        (Depth::U8, _) => fill::<u8, 5>,
        (Depth::U16, 3) => fill::<u16, 3>,
        (Depth::U16, _) => fill::<u16, 5>,
        (_, 3) => fill::<f32, 3>,
        (_, _) => fill::<f32, 5>,
    };
    each_band(source, window.radius, window.edge, &|band, result| {
        fill(isa, &band, result);
        Ok(())
    })
}
