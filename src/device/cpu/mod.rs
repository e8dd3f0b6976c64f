//! The CPU as a device: SIMD chosen at run time, on every core.

pub mod buffer;
pub mod pixel;
pub mod rows;
