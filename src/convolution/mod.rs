//! TODO

pub mod resample;
