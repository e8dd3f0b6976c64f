//! PNG.

mod apng;
mod chunk;
mod decode;
mod encode;
mod fast_decode;
mod row_filter;
mod unfilter;

pub use decode::is_drawn_mask;

use super::interface::{Codec, Writer, integers};

pub const PNG: Codec = Codec {
    name: "PNG",
    extensions: &["png", "apng"],
    // The decoder explains a signature whose line endings were changed in transfer.
    signature: Some(|head| head.starts_with(&chunk::SIGNATURE[..4])),
    open: decode::open,
    writer: Some(Writer {
        depth: integers,
        holds_profile: true,
        holds_gamma: true,
        sequence: Some(apng::encode_frames),
        ..Writer::new(|image, _, options, out| encode::encode(image, options, out))
    }),
};
