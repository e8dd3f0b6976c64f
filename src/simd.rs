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

    /// For `vectorized!`. Without this bound a closure may be inferred as `Fn`, and be called through a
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
