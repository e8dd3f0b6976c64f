//! What several formats' readers and writers share.

pub mod abi;
pub mod boxes;
pub mod cuda;
pub mod deflate;
pub mod frame_writing;
pub mod idle_cores;
pub mod parts;
