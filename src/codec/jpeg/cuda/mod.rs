//! Decodes and encodes JPEG on the GPU.

pub mod decode;
pub mod encode;
