//! Missing samples on the GPU.

pub mod finite;
pub mod no_data;
