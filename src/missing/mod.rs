//! Samples that averages leave out: NaN, infinities and a map's no-data value.

pub mod abi;
pub mod cpu;
mod cuda;
mod finite;
mod no_data;

pub use finite::{Finite, convolve_if_finite, count_non_finite, merge_finite, resample, split_finite};
pub use no_data::{NoData, other_than, sample_or_nan};
