//! The CPU as a device: SIMD chosen at run time, on every core.

pub mod pixel;
pub mod processor;
pub mod rows;
