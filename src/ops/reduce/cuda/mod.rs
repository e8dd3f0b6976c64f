//! The measurements on the GPU.

pub mod sharpness;
pub mod sums;
