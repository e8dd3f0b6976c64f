//! JPEG. Libraries do the coding; the segments round it are read and written here.

mod decode;
mod encode;
mod header;
mod markers;

pub use decode::decode;
pub use encode::encode;

pub const DEFAULT_QUALITY: u8 = 90;

const ICC_PREFIX: &[u8] = b"ICC_PROFILE\0";
const EXIF_PREFIX: &[u8] = b"Exif\0\0";
const JFIF_PREFIX: &[u8] = b"JFIF\0";
