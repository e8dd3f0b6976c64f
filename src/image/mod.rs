//! Pixels, their shape, and the metadata that goes with them.

pub mod metadata;
mod pixels;
pub mod sample;
mod shape;

pub use pixels::{Image, Samples};
pub(crate) use shape::Shape;
pub use shape::{Channels, Depth};
