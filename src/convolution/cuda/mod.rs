//! The passes on the GPU.

pub mod enlarge_mma;
pub mod mma;
pub mod passes;
pub mod resample;
pub mod resize;
pub mod resize_tables;
pub mod segments;
pub mod stages;
pub mod tile;
pub mod wide_box;
