//! The names and signatures of the video formats. `video/` reads and writes them, a frame at a time.

use std::io;

use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{Codec, Open, Writer, integers};
use super::sniff::has_brand;
use crate::error::Error;
use crate::image::{Channels, Image};

fn not_a_still(_: &Image, _: Format, _: &FileOptions, _: &mut dyn io::Write) -> io::Result<()> {
    Err(Error::usage("a video is written to a file or a pipe").into())
}

const fn video(
    name: &'static str,
    extensions: &'static [&'static str],
    signature: fn(&[u8]) -> bool,
) -> Codec {
    let writer = Writer {
        channels: &[Channels::Grey, Channels::Rgb],
        depth: integers,
        max_side: 32_768,
        ..Writer::new(not_a_still)
    };
    Codec { name, extensions, signature: Some(signature), open: Open::AsStream, writer: Some(writer) }
}

fn is_matroska(head: &[u8]) -> bool {
    head.starts_with(b"\x1a\x45\xdf\xa3")
}

pub const Y4M: Codec = video("Y4M", &["y4m"], |head| head.starts_with(b"YUV4MPEG2 "));
pub const MOV: Codec = video("QuickTime", &["mov"], |head| {
    has_brand(head, &[b"qt  "]) || matches!(head.get(4..8), Some(b"moov" | b"mdat" | b"wide"))
});
pub const MP4: Codec = video("MP4", &["mp4", "m4v"], |head| {
    head.get(4..8) == Some(b"ftyp") && !has_brand(head, &[b"M4A ", b"M4B "])
});
pub const WEBM: Codec =
    video("WebM", &["webm"], |head| is_matroska(head) && head.windows(4).any(|name| name == b"webm"));
pub const MATROSKA: Codec = video("Matroska", &["mkv"], is_matroska);
pub const AVI: Codec =
    video("AVI", &["avi"], |head| head.starts_with(b"RIFF") && head.get(8..12) == Some(b"AVI "));
