//! libjpeg's integer DCT and quantisation, on a block in each lane; the twin of `kernels/codec/jpeg/format.cuh`.

use super::idct::{BITS, KEPT_BITS};
use super::layout::ROW_ORDER;

/// The blocks that lie side by side in one vector, so that nothing is transposed.
pub const LANES: usize = 16;

pub struct Blocks {
    /// They are in zigzag order.
    pub coefficients: [[i16; LANES]; 64],
    /// Each half of a block's zigzag has a bit for each coefficient that is not zero.
    pub used: [[u32; LANES]; 2],
}

impl Blocks {
    pub const EMPTY: Self = Self { coefficients: [[0; LANES]; 64], used: [[0; LANES]; 2] };

    /// Takes the blocks at the start of eight rows, with the reciprocals of their steps.
    #[inline(always)]
    pub fn transform(&mut self, samples: &[u8], pitch: usize, reciprocals: &[f32; 64]) {
        /// Adding this rounds a float to an integer, in its low bits.
        const ROUNDER: f32 = 12_582_912.0;
        let mut values = [[0; LANES]; 64];
        for row in 0..8 {
            let runs: &[[u8; 8]; LANES] =
                samples[row * pitch..].as_chunks().0.first_chunk().expect("rows are padded");
            for (lane, run) in runs.iter().enumerate() {
                let halves: [u32; 2] = bytemuck::cast(*run);
                let inputs =
                    std::array::from_fn(|x| (u32::from_le(halves[x / 4]) >> (x % 4 * 8) & 255) as i32 - 128);
                for (x, value) in transform::<{ BITS - KEPT_BITS }>(inputs).into_iter().enumerate() {
                    values[8 * row + x][lane] = value;
                }
            }
        }
        let mut levels = [[0; LANES]; 64];
        for x in 0..8 {
            for lane in 0..LANES {
                let inputs = std::array::from_fn(|y| values[8 * y + x][lane]);
                for (y, value) in transform::<{ BITS + KEPT_BITS }>(inputs).into_iter().enumerate() {
                    levels[8 * y + x][lane] =
                        (value as f32 * reciprocals[8 * y + x] + ROUNDER).to_bits() as i16;
                }
            }
        }
        for half in 0..2 {
            let mut used = [0; LANES];
            for bit in 0..32 {
                let own = levels[usize::from(ROW_ORDER[32 * half + bit]) % 64];
                self.coefficients[32 * half + bit] = own;
                for (used, level) in used.iter_mut().zip(own) {
                    *used |= if level == 0 { 0 } else { 1 << bit };
                }
            }
            self.used[half] = used;
        }
    }
}

/// The transform leaves its results eight times too large. The excess rounds halves away from zero, and moves nothing else.
pub fn reciprocal(step: u8) -> f32 {
    (1.0 + 1e-6) / (8.0 * f32::from(step))
}

#[inline(always)]
fn transform<const SHIFT: usize>(at: [i32; 8]) -> [i32; 8] {
    let even: [i32; 4] = std::array::from_fn(|index| at[index] + at[7 - index]);
    let [d, c, b, a] = std::array::from_fn(|index| at[index] - at[7 - index]);
    let outer_sum = even[0] + even[3];
    let inner_sum = even[1] + even[2];
    let second = even[0] - even[3];
    let sixth = even[1] - even[2];
    let half = 1 << (SHIFT - 1);
    let both = (second + sixth) * 4433 + half;
    let all = (a + b + c + d) * 9633 + half;
    let outer = (a + d) * 7373;
    let inner = (b + c) * 20995;
    let upper = all - (a + c) * 16069;
    let lower = all - (b + d) * 3196;
    [
        (((outer_sum + inner_sum) << BITS) + half) >> SHIFT,
        (d * 12299 - outer + lower) >> SHIFT,
        (both + second * 6270) >> SHIFT,
        (c * 25172 - inner + upper) >> SHIFT,
        (((outer_sum - inner_sum) << BITS) + half) >> SHIFT,
        (b * 16819 - inner + lower) >> SHIFT,
        (both - sixth * 15137) >> SHIFT,
        (a * 2446 - outer + upper) >> SHIFT,
    ]
}
