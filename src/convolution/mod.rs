//! TODO

pub mod filter;
pub mod kernel;
pub mod resample;
pub mod stages;
