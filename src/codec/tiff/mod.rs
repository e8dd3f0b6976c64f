//! TIFF and BigTIFF.

mod decode;
mod description;
mod directory;
mod encode;

use super::interface::{Codec, Writer};

pub const TIFF: Codec = Codec {
    name: "TIFF",
    extensions: &["tif", "tiff"],
    signature: Some(|head| matches!(head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])),
    open: decode::open,
    writer: Some(Writer {
        depth: |depth| depth,
        holds_profile: true,
        sequence: Some(|first, rest, _, out| encode::encode_pages(first, rest, out)),
        ..Writer::new(|image, _, _, out| encode::encode(image, out))
    }),
};
