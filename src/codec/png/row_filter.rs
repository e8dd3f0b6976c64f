//! The row filters, which leave of each byte what its neighbours do not predict.

use crate::simd::{Isa, vectorized};

#[derive(Clone, Copy)]
pub enum Filter {
    None,
    Sub,
    Up,
    Average,
    Paeth,
}

impl Filter {
    /// `line` gets the filter's number, then the row less its prediction.
    pub fn apply(self, row: &[u8], above: &[u8], pixel_bytes: usize, line: &mut [u8]) {
        line[0] = self as u8;
        let rows = Rows { row, above, pixel_bytes };
        vectorized!(
            Isa::best(),
            match self {
                Self::None => rows.subtract(&mut line[1..], |_, _, _| 0),
                Self::Sub => rows.subtract(&mut line[1..], |left, _, _| left),
                Self::Up => rows.subtract(&mut line[1..], |_, up, _| up),
                Self::Average => rows.subtract(&mut line[1..], |left, up, _| left.midpoint(up)),
                Self::Paeth => rows.subtract(&mut line[1..], paeth),
            }
        );
    }
}

struct Rows<'a> {
    row: &'a [u8],
    above: &'a [u8],
    pixel_bytes: usize,
}

impl Rows<'_> {
    #[inline(always)]
    fn subtract(&self, residuals: &mut [u8], predict: impl Fn(u8, u8, u8) -> u8) {
        let (first, rest) = residuals.split_at_mut(self.pixel_bytes);
        for (index, residual) in first.iter_mut().enumerate() {
            *residual = self.row[index].wrapping_sub(predict(0, self.above[index], 0));
        }
        let own = &self.row[self.pixel_bytes..][..rest.len()];
        let up = &self.above[self.pixel_bytes..][..rest.len()];
        let left = &self.row[..rest.len()];
        let corner = &self.above[..rest.len()];
        for index in 0..rest.len() {
            rest[index] = own[index].wrapping_sub(predict(left[index], up[index], corner[index]));
        }
    }
}

/// Returns the neighbour that is nearest to `left + up - corner`. It works in bytes, so a vector has twice the lanes.
#[inline(always)]
pub fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    // `abs_diff` widens to 32 bits.
    let apart = |a: u8, b: u8| a.saturating_sub(b) | b.saturating_sub(a);
    let to_left = apart(up, corner);
    let to_up = apart(left, corner);
    let to_corner = if (up < corner) == (left < corner) { u8::MAX } else { apart(to_left, to_up) };
    let nearer = if to_left <= to_up { left } else { up };
    if to_left.min(to_up) <= to_corner { nearer } else { corner }
}
