//! The measurements on the CPU.

pub mod sharpness;
pub mod sums;
