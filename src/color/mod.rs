//! Colours and colour spaces: sRGB, ICC profiles, HDR, and a video's luma and chroma.

pub mod hdr;
pub mod icc;
pub mod matching;
pub mod rgb;
pub mod srgb;
pub mod typed;
pub mod yuv;
