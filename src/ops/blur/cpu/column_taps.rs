//! The inner loop of a disc or a line. Loads are its limit, so each serves all the rows of a tap.

use pulp::{Simd, WithSimd};

use crate::ops::blur::abi::{GATHER_RUN, GATHER_TAP_ROWS};
use crate::ops::blur::pattern::Pattern;
use crate::simd::Isa;

/// The rows that a run of outputs reads for one tap.
const INPUT_ROWS: usize = GATHER_RUN + GATHER_TAP_ROWS - 1;

/// A pattern's taps, in rows of floats that have been extended by its reach on every side.
pub struct ColumnTaps {
    pitch: usize,
    /// A disc's two halves are added before they are weighted.
    is_mirrored: bool,
    /// Where each tap and its mirror image start, and their weights from the top down.
    taps: Vec<([usize; 2], [f32; GATHER_TAP_ROWS])>,
}

impl ColumnTaps {
    pub fn new(pattern: &Pattern, pitch: usize, channels: usize, scale: f32) -> Self {
        let is_mirrored = pattern.sums_columns;
        let start = |x, y| {
            pattern.reach.wrapping_add_signed(y) * pitch + pattern.reach.wrapping_add_signed(x) * channels
        };
        let mut taps = Vec::new();
        for ([x, y], weights) in pattern.taps().into_iter().filter(|([x, _], _)| !is_mirrored || *x >= 0) {
            let scale = if is_mirrored && x == 0 { scale / 2.0 } else { scale };
            taps.push(([start(x, y), start(-x, y)], weights.map(|weight| weight * scale)));
        }
        Self { pitch, is_mirrored, taps }
    }

    /// Fills `GATHER_RUN` rows of whole vectors with the weighted sums.
    pub fn sum(&self, isa: Isa, input: &[f32], output: &mut [f32]) {
        isa.0.dispatch(Sum { own: self, input, output });
    }
}

struct Sum<'a> {
    own: &'a ColumnTaps,
    input: &'a [f32],
    output: &'a mut [f32],
}

impl WithSimd for Sum<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if self.own.is_mirrored { self.run::<S, true>(simd) } else { self.run::<S, false>(simd) }
    }
}

impl Sum<'_> {
    #[inline(always)]
    fn run<S: Simd, const IS_MIRRORED: bool>(self, simd: S) {
        // Long sums are taken in pieces, to bound their rounding.
        const PIECE: usize = 64;
        let pitch = self.own.pitch;
        let lanes = size_of::<S::f32s>() / 4;
        let len = self.output.len() / GATHER_RUN;
        let last_start = self.own.taps.iter().flat_map(|tap| tap.0).max().unwrap_or(0);
        assert!(len.is_multiple_of(lanes) && last_start + (INPUT_ROWS - 1) * pitch + len <= self.input.len());
        // SAFETY: every index is a tap's start plus a row and a column within the bounds that were just
        // asserted. Checking each would take as long as the load.
        let load =
            |index: usize| unsafe { self.input.as_ptr().add(index).cast::<S::f32s>().read_unaligned() };
        self.output.fill(0.0);
        for piece in self.own.taps.chunks(PIECE) {
            for column in (0..len).step_by(lanes) {
                let mut sums = [simd.splat_f32s(0.0); GATHER_RUN];
                for ([start, mirror], weights) in piece {
                    let mut inputs = [simd.splat_f32s(0.0); INPUT_ROWS];
                    for (row, input) in inputs.iter_mut().enumerate() {
                        *input = load(start + column + row * pitch);
                        if IS_MIRRORED {
                            *input = simd.add_f32s(*input, load(mirror + column + row * pitch));
                        }
                    }
                    for (row, sum) in sums.iter_mut().enumerate() {
                        for (&weight, &input) in weights.iter().zip(&inputs[row..]) {
                            *sum = simd.mul_add_e_f32s(simd.splat_f32s(weight), input, *sum);
                        }
                    }
                }
                for (row, sum) in sums.into_iter().enumerate() {
                    let total =
                        &mut S::as_mut_simd_f32s(&mut self.output[row * len + column..][..lanes]).0[0];
                    *total = simd.add_f32s(*total, sum);
                }
            }
        }
    }
}
