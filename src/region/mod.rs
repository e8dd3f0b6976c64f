//! The part of an image that an operation works on: its shapes, its coverage, and blending within it.

pub mod abi;
pub mod anchor;
pub mod annotations;
mod blend;
mod coverage;
pub mod covered;
mod cpu;
mod cuda;
pub mod glide;
pub mod length;
mod limit;
pub mod lookup;
pub mod outline;
pub mod parameters;
pub mod patch;
pub mod placement;
mod timeline;

pub use blend::{mix, smooth, split};
pub use coverage::{cover, cover_plane};
pub use limit::limit;
