//! PNG.

mod apng;
mod chunk;
mod decode;
mod deflated;
mod encode;
mod row_filter;
mod unfilter;

pub use decode::is_drawn_mask;
pub use deflated::Deflated;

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
        on_card: Some(encode::ON_CARD),
        sequence: Some(apng::encode_frames),
        ..Writer::new(|image, _, options, out| encode::encode(image, options, out))
    }),
};
