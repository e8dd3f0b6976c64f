//! The inner loop of every blur: sums of shifted runs of floats, with the totals kept in registers.

use pulp::{Simd, WithSimd};

use crate::simd::Isa;

/// Runs are worked in whole blocks of this many floats, so buffers are rounded up to it.
pub const BLOCK: usize = 128;

/// Long sums are taken in pieces, or the rounding of 20,000 taps would add up past the tolerance.
const PIECE: usize = 128;

/// Where a run starts in the input, and its weight in each of `ROWS` outputs.
pub type Tap<const ROWS: usize> = (usize, [f32; ROWS]);

/// Fills `output`, `ROWS` rows of a multiple of `BLOCK` floats, with the weighted sums of the runs.
pub fn weighted_sum<const ROWS: usize>(isa: Isa, input: &[f32], taps: &[Tap<ROWS>], output: &mut [f32]) {
    isa.0.dispatch(WeightedSum { input, taps, output });
}

struct WeightedSum<'a, const ROWS: usize> {
    input: &'a [f32],
    taps: &'a [Tap<ROWS>],
    output: &'a mut [f32],
}

impl<const ROWS: usize> WithSimd for WeightedSum<'_, ROWS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // Eight sums hide the latency of a multiply-add; only AVX-512 has registers for sixteen.
        // With one lane, longer rows let the compiler find the baseline's vectors.
        match (ROWS, size_of::<S::f32s>() / 4) {
            (1, 1) => self.run::<S, 32>(simd),
            (1, _) | (_, 1) => self.run::<S, 8>(simd),
            (_, 16) => self.run::<S, 4>(simd),
            _ => self.run::<S, 2>(simd),
        }
    }
}

impl<const ROWS: usize> WeightedSum<'_, ROWS> {
    #[inline(always)]
    fn run<S: Simd, const VECTORS: usize>(self, simd: S) {
        let width = VECTORS * size_of::<S::f32s>() / 4;
        let len = self.output.len() / ROWS;
        for (index, piece) in self.taps.chunks(PIECE).enumerate() {
            for column in (0..len).step_by(width) {
                let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
                for (start, weights) in piece {
                    let (inputs, _) = S::as_simd_f32s(&self.input[start + column..][..width]);
                    for row in 0..ROWS {
                        let weight = simd.splat_f32s(weights[row]);
                        for vector in 0..VECTORS {
                            sums[row][vector] =
                                simd.mul_add_e_f32s(weight, inputs[vector], sums[row][vector]);
                        }
                    }
                }
                for (row, sums) in sums.into_iter().enumerate() {
                    let (outputs, _) = S::as_mut_simd_f32s(&mut self.output[row * len + column..][..width]);
                    for (output, sum) in outputs.iter_mut().zip(sums) {
                        *output = if index == 0 { sum } else { simd.add_f32s(*output, sum) };
                    }
                }
            }
        }
    }
}
