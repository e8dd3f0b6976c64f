//! The zlib streams of PNG and TIFF, on the GPU.

pub mod abi;
pub mod cuda;
