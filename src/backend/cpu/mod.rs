//! The CPU back end: SIMD chosen at run time, on every core.

pub mod blur;
#[cfg(target_arch = "x86_64")]
pub mod blur_bytes;
pub mod blur_finite;
pub mod coverage;
#[cfg(target_arch = "x86_64")]
pub mod margins;
pub mod pixel;
pub mod processor;
pub mod region;
pub mod shrink_bytes;
pub mod tile;
pub mod weighted_sum;

pub use processor::Cpu;
