//! JPEG.

mod decode;
mod encode;
mod encoding;
mod header;
mod huffman;
mod idct;
mod intervals;
mod layout;
mod markers;
mod planes;
mod progressive;
mod sequential;

pub use decode::is_whole_scan;
pub use encode::DEFAULT_QUALITY;
pub use encoding::JpegEncoding;
pub use layout::Layout;
pub use progressive::Coefficients;
pub use sequential::Scan;

use super::card::Encoding;
use super::interface::{CardWriter, Codec, Writer};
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
        on_card: Some(CardWriter {
            encoding: |shape, metadata, options| {
                JpegEncoding::of(shape, encode::Settings::new(shape, metadata.lossy, options.quality))
                    .map(Encoding::Jpeg)
            },
            write: |encoding, shape, metadata, scan, out| {
                let Encoding::Jpeg(encoding) = encoding else { unreachable!("it is this writer's own") };
                encoding.write_header(shape, metadata, out)?;
                out.write_all(scan)
            },
        }),
        ..Writer::new(|image, _, options, out| encode::encode(image, options, out))
    }),
};
