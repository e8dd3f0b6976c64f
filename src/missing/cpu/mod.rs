//! Missing samples on the CPU.

pub mod finite;
pub mod no_data;
