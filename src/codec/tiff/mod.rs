//! TIFF and BigTIFF.

mod decode;
mod directory;
mod encode;

pub use decode::decode;
pub use encode::encode;
