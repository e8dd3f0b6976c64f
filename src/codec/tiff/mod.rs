//! TIFF and BigTIFF. The tiff crate writes them. It misreads or refuses too many ordinary files to read them.

mod chunks;
mod decode;
mod decompress;
pub mod description;
mod directory;
mod encode;
mod encode_tags;
pub mod geotiff;
mod layout;
mod picture;
mod tags;

use super::interface::{Codec, Open, Writer};
use super::metadata::captions::Room;

pub const TIFF: Codec = Codec {
    signature: Some(|head| matches!(head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])),
    open: Open::InParts(decode::open),
    writer: Some(Writer {
        depth: |depth| depth,
        holds_profile: true,
        holds_rasters: true,
        captions: Room { iptc_bytes: usize::MAX, ..Room::XMP },
        sequence: Some(|first, rest, _, out| encode::encode_pages(first, rest, out)),
        ..Writer::new(|image, _, _, out| encode::encode(image, out))
    }),
};
