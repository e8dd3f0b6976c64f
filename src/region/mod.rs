//! The part of an image that an operation works on: its shapes, its coverage, and blending within it.

pub mod abi;
pub mod cpu;
pub mod cuda;
pub mod glide;
pub mod length;
pub mod lookup;
pub mod marks;
pub mod outline;
pub mod parameters;
pub mod patch;
pub mod placement;
pub mod timeline;
