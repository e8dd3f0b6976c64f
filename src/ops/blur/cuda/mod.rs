//! The blurs that do not separate into a filter along x and one along y, on the GPU.

pub mod gather;
pub mod ladder;
mod pattern_mma;
pub mod volume;
