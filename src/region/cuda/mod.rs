//! Coverage and blending on the GPU.

pub mod blend;
pub mod coverage;
