//! Coverage and blending on the CPU.

pub mod blend;
pub mod coverage;
