//! JPEG.

mod decode;
mod encode;
mod header;
mod markers;

pub use encode::DEFAULT_QUALITY;

use super::interface::{Codec, Writer};
use crate::image::Channels;

pub const JPEG: Codec = Codec {
    name: "JPEG",
    extensions: &["jpg", "jpeg", "jpe", "jfif"],
    signature: Some(|head| head.starts_with(&[0xff, markers::SOI, 0xff])),
    open: decode::open,
    writer: Some(Writer {
        channels: &[Channels::Grey, Channels::Rgb],
        max_side: 65_500,
        holds_profile: true,
        ..Writer::new(|image, _, options, out| encode::encode(image, options, out))
    }),
};
