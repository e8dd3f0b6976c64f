//! Samples that averages leave out: NaN, infinities and a map's no-data value.

pub mod abi;
pub mod cpu;
pub mod cuda;
