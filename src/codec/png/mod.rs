//! PNG.

mod animation;
mod chunk;
mod common;
mod decode;
mod encode;
mod filter;
mod unfilter;

pub use animation::encode_frames;
pub use decode::{is_drawn_mask, open};
pub use encode::encode;

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// Besides the profile, the chunks that say what colours the samples are, and their lengths.
const COLOUR_CHUNKS: [(&[u8; 4], usize); 4] = [(b"gAMA", 4), (b"cHRM", 32), (b"sRGB", 1), (b"cICP", 4)];
/// The text chunk by which gpublur knows a mask that it drew.
const MASK_MARK: &[u8] = b"Software\0gpublur mask";
