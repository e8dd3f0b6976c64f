//! libjpeg's integer inverse DCT; the twin of `kernels/codec/jpeg/format.cuh`. The sums wrap on a
//! damaged file, as they do there.

use std::num::Wrapping;

use crate::simd::Isa;

/// The constants have this many fractional bits, and the first pass keeps a few.
pub const BITS: usize = 13;
pub const KEPT_BITS: usize = 2;

type Rows = [[i32; 8]; 8];

/// Returns a block's samples, in rows.
#[inline(always)]
pub fn inverse_dct(isa: Isa, coefficients: &[i16; 64], quantisation: &[u16; 64]) -> [[u8; 8]; 8] {
    let mut rows: Rows = [[0; 8]; 8];
    for (index, value) in rows.as_flattened_mut().iter_mut().enumerate() {
        *value = i32::from(coefficients[index]) * i32::from(quantisation[index]);
    }
    let columns = transposed(isa, transform_columns::<{ BITS - KEPT_BITS }>(&rows));
    let rows = transposed(isa, transform_columns::<{ BITS + KEPT_BITS + 3 }>(&columns));
    let mut samples = [[0; 8]; 8];
    for (sample, &value) in samples.as_flattened_mut().iter_mut().zip(rows.as_flattened()) {
        *sample = (value + 128).clamp(0, 255) as u8;
    }
    samples
}

/// Returns what `inverse_dct` gives for every sample of a block that has only its DC.
#[inline(always)]
pub fn flat_sample(dc: i16, step: u16) -> u8 {
    let pass = |value: i32, shift: usize| (value << BITS).wrapping_add(1 << (shift - 1)) >> shift;
    (pass(pass(i32::from(dc) * i32::from(step), BITS - KEPT_BITS), BITS + KEPT_BITS + 3) + 128).clamp(0, 255)
        as u8
}

/// Transforms all eight columns, which the compiler makes into one vector, and drops `SHIFT` bits.
#[inline(always)]
fn transform_columns<const SHIFT: usize>(input: &Rows) -> Rows {
    let mut output = [[0; 8]; 8];
    for column in 0..8 {
        let at = |row: usize| Wrapping(input[row][column]);
        let times = |value: Wrapping<i32>, factor: i32| value * Wrapping(factor);
        let both = times(at(2) + at(6), 4433);
        let second = both + times(at(2), 6270);
        let sixth = both - times(at(6), 15137);
        let half = Wrapping(1 << (SHIFT - 1));
        let sum = ((at(0) + at(4)) << BITS) + half;
        let difference = ((at(0) - at(4)) << BITS) + half;
        let even = [sum + second, difference + sixth, difference - sixth, sum - second];

        let all = times(at(1) + at(3) + at(5) + at(7), 9633);
        let outer = times(at(1) + at(7), 7373);
        let inner = times(at(3) + at(5), 20995);
        let upper = all - times(at(3) + at(7), 16069);
        let lower = all - times(at(1) + at(5), 3196);
        let odd = [
            times(at(1), 12299) - outer + lower,
            times(at(3), 25172) - inner + upper,
            times(at(5), 16819) - inner + lower,
            times(at(7), 2446) - outer + upper,
        ];
        for row in 0..4 {
            output[row][column] = ((even[row] + odd[row]) >> SHIFT).0;
            output[7 - row][column] = ((even[row] - odd[row]) >> SHIFT).0;
        }
    }
    output
}

#[inline(always)]
fn transposed(isa: Isa, rows: Rows) -> Rows {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = isa.avx2() {
        let [a, b, c, d, e, f, g, h]: [std::arch::x86_64::__m256i; 8] = bytemuck::cast(rows);
        let avx2 = simd.avx2;
        let words = |x, y| [avx2._mm256_unpacklo_epi32(x, y), avx2._mm256_unpackhi_epi32(x, y)];
        let pairs = |x, y| [avx2._mm256_unpacklo_epi64(x, y), avx2._mm256_unpackhi_epi64(x, y)];
        let halves = |x, y| {
            [avx2._mm256_permute2x128_si256::<0x20>(x, y), avx2._mm256_permute2x128_si256::<0x31>(x, y)]
        };
        let ab = words(a, b);
        let cd = words(c, d);
        let ef = words(e, f);
        let gh = words(g, h);
        let top = [pairs(ab[0], cd[0]), pairs(ab[1], cd[1])];
        let bottom = [pairs(ef[0], gh[0]), pairs(ef[1], gh[1])];
        let [c0, c4] = halves(top[0][0], bottom[0][0]);
        let [c1, c5] = halves(top[0][1], bottom[0][1]);
        let [c2, c6] = halves(top[1][0], bottom[1][0]);
        let [c3, c7] = halves(top[1][1], bottom[1][1]);
        return bytemuck::cast([c0, c1, c2, c3, c4, c5, c6, c7]);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = isa;
    std::array::from_fn(|row| std::array::from_fn(|column| rows[column][row]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flat_block_is_the_same_by_either_way_on_every_instruction_set() {
        for (dc, step) in
            [(0, 1), (-1024, 1), (37, 3), (-5, 16), (1023, 2), (i16::MAX, u16::MAX), (i16::MIN, 999)]
        {
            let block = std::array::from_fn(|index| if index == 0 { dc } else { 0 });
            for isa in Isa::all() {
                assert_eq!(inverse_dct(isa, &block, &[step; 64]), [[flat_sample(dc, step); 8]; 8]);
            }
        }
    }
}
