//! Slicing a mesh into masks. It is a source of frames, and not a step.

pub mod abi;
mod cpu;
mod cuda;
mod examples;
pub mod grid;
mod parameters;
pub mod slicer;

pub use parameters::Voxelize;
