//! The CPU back end: SIMD chosen at run time, on every core.

pub mod blur;
#[cfg(target_arch = "x86_64")]
pub mod blur_bytes;
pub mod blur_finite;
pub mod column_taps;
pub mod coverage;
pub mod gather;
pub mod ladder;
#[cfg(target_arch = "x86_64")]
pub mod margins;
pub mod pixel;
pub mod processor;
pub mod region;
pub mod shrink_bytes;
pub mod tile;
pub mod volume;
pub mod weighted_sum;

pub use processor::Cpu;
