//! The instruction set, chosen once.

use pulp::Arch;

#[derive(Clone, Copy, Debug)]
pub struct Isa(pub Arch);

impl Isa {
    pub fn best() -> Self {
        Self(Arch::new())
    }

    /// Every set that this processor runs, the best first.
    pub fn all() -> Vec<Self> {
        let mut all = vec![Self::best()];
        #[cfg(target_arch = "x86_64")]
        all.extend(pulp::x86::V3::try_new().map(|avx2| Self(Arch::V3(avx2))));
        all.push(Self(Arch::Scalar));
        all.dedup_by_key(|isa| isa.name());
        all
    }

    /// Runs the body of `vectorized!`. Without `FnOnce` a closure may be inferred as `Fn`, and be called through a
    /// shim that is not inlined, so that it is compiled for the baseline alone.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.dispatch(work)
    }

    /// Returns the proof that AVX2 may be used, if it may.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn avx2(self) -> Option<pulp::x86::V3> {
        match self.0 {
            Arch::V4(simd) => Some(*simd),
            Arch::V3(simd) => Some(simd),
            _ => None,
        }
    }

    /// Returns a bit for each of these bytes that has this value.
    #[inline(always)]
    pub fn places_of(self, value: u8, bytes: &[u8; 32]) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if let Some(pulp::x86::V3 { avx2, .. }) = self.avx2() {
            let equal = avx2._mm256_cmpeq_epi8(bytemuck::cast(*bytes), bytemuck::cast([value; 32]));
            return avx2._mm256_movemask_epi8(equal) as u32;
        }
        bytes.iter().rev().fold(0, |places, &byte| places << 1 | u32::from(byte == value))
    }

    /// Spreads the low bits of `bits` over the places that are set in `places`, as BMI2's `pdep` does.
    #[inline(always)]
    pub fn deposit_bits(self, mut bits: u64, mut places: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self.avx2().is_some() {
            // SAFETY: the proof of AVX2 is one of the whole x86-64-v3 level, which has BMI2.
            return unsafe { std::arch::x86_64::_pdep_u64(bits, places) };
        }
        let mut result = 0;
        while bits != 0 && places != 0 {
            result |= (places & places.wrapping_neg()) * (bits & 1);
            bits >>= 1;
            places = places & (places - 1);
        }
        result
    }

    /// Names it and the number of threads, for people to read.
    pub fn describe(self) -> String {
        let threads = rayon::current_num_threads();
        format!("{}, {threads} thread{}", self.name(), if threads == 1 { "" } else { "s" })
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Arch::V3(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => "NEON",
            _ => "portable",
        }
    }
}

/// Compiles `$body`, and what it inlines, once for each instruction set and runs the one for `$isa`.
macro_rules! vectorized {
    ($isa:expr, $body:expr) => {
        $isa.run(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorized;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_finds_the_same_places() {
        let bytes = std::array::from_fn(|index| if matches!(index, 0 | 9 | 31) { 0xff } else { 0x7f });
        for isa in Isa::all() {
            assert_eq!(isa.places_of(0xff, &bytes), 1 << 31 | 1 << 9 | 1);
        }
    }

    #[test]
    fn every_instruction_set_deposits_bits_alike() {
        for isa in Isa::all() {
            assert_eq!(isa.deposit_bits(0b1_1101, 1 << 63 | 0b1011_0000), 1 << 63 | 0b1001_0000);
        }
    }
}
