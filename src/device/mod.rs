//! TODO

pub mod coding;
pub mod edge;
