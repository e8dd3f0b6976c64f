//! The two devices: their memory, streams and launches. No operation is named here.

pub mod abi;
pub mod coding;
pub mod cpu;
pub mod cuda;
pub mod declare;
pub mod edge;
