//! The passes on the GPU.

mod enlarge_mma;
pub mod mma;
mod passes;
mod resample;
mod resize;
mod resize_tables;
mod segments;
pub mod stages;
mod tile;
mod wide_box;
