//! Decodes and encodes PNG on the GPU.

pub mod decode;
pub mod encode;
