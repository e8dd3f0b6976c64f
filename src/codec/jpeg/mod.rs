//! JPEG. Libraries do the coding; the segments round it are read and written here.

mod baseline;
mod decode;
mod encode;
mod header;
mod markers;
mod scan;

pub use baseline::Baseline;
pub use decode::decode;
pub use encode::{Settings, encode, write_with_metadata};
pub use header::Header;
pub use scan::Scan;

pub const DEFAULT_QUALITY: u8 = 90;

const ICC_PREFIX: &[u8] = b"ICC_PROFILE\0";
const EXIF_PREFIX: &[u8] = b"Exif\0\0";
const JFIF_PREFIX: &[u8] = b"JFIF\0";
