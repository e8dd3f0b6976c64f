//! Linear filters along x and y, on which the blurs, resizing and sharpening are built.

pub mod abi;
pub mod cpu;
pub mod cuda;
pub mod filter;
pub mod kernel;
pub mod resample;
pub mod stages;
