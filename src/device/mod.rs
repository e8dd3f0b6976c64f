//! The two devices: their memory, streams and launches. No operation is named here.

pub mod abi;
mod backend;
mod buffer;
pub mod coding;
pub mod cpu;
pub mod cuda;
pub mod declare;
pub mod edge;
pub mod strided;

pub use backend::Backend;
pub use buffer::Buffer;
