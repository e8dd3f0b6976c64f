//! Finds faces, or what a user's own model finds, through ONNX Runtime.

pub mod detector;
mod found;
mod locating;
mod model;
mod picture;
mod runtime;
mod tiles;
pub mod tracking;
