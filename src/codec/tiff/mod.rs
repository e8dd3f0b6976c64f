//! TIFF and BigTIFF.

mod decode;
mod description;
mod directory;
mod encode;

pub use decode::open;
pub use encode::{encode, encode_pages};
