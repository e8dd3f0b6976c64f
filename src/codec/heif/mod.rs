//! HEIC and AVIF, through the system's libheif.

mod decode;
mod encode;
mod items;
mod library;
mod transform;

pub use library::describe;

use super::common::boxes::has_brand;
use super::interface::{Codec, Open, Writer};
use super::metadata::captions::Room;
use crate::image::Channels;

pub const AVIF: Codec = Codec {
    signature: Some(|head| has_brand(head, &[b"avif", b"avis"])),
    open: Open::Whole(decode::open),
    writer: Some(Writer {
        channels: &[Channels::Rgb, Channels::Rgba],
        max_side: 16_384,
        holds_profile: true,
        captions: Room::XMP,
        ..Writer::new(|image, _, options, out| out.write_all(&encode::encode(image, options)?))
    }),
};

pub const HEIC: Codec = Codec {
    signature: Some(|head| has_brand(head, &[b"heic", b"heix", b"hevc", b"mif1", b"msf1"])),
    open: Open::Whole(decode::open),
    writer: None,
};
