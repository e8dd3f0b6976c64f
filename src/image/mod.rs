//! Pixels, their shape, and the metadata that goes with them.

pub mod codes;
pub mod convert;
pub mod metadata;
pub mod orientation;
mod pixels;
pub mod reframing;
pub mod sample;
pub mod serial;
mod shape;
pub mod transform;
pub mod view;
pub mod window;

pub use pixels::{Image, Samples};
pub(crate) use shape::Shape;
pub use shape::{Channels, Depth};
