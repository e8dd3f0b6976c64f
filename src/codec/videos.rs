//! The signatures of the video formats. `video/` reads and writes them, a frame at a time.

use std::io;

use super::common::boxes::has_brand;
use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{Codec, Open, Writer, integers};
use crate::error::Error;
use crate::image::{Channels, Image};

fn not_a_still(_: &Image, _: Format, _: &FileOptions, _: &mut dyn io::Write) -> io::Result<()> {
    Err(Error::usage("a video is written to a file or a pipe").into())
}

const OPAQUE: Writer = Writer {
    channels: &[Channels::Grey, Channels::Rgb],
    depth: integers,
    max_side: 32_768,
    holds_gamma: true,
    ..Writer::new(not_a_still)
};
const WITH_ALPHA: Writer = Writer { channels: &[Channels::Grey, Channels::Rgb, Channels::Rgba], ..OPAQUE };
const UNTAGGED: Writer = Writer { holds_gamma: false, ..OPAQUE };

const fn video(writer: Option<Writer>, signature: fn(&[u8]) -> bool) -> Codec {
    Codec { signature: Some(signature), open: Open::AsStream, writer }
}

fn is_matroska(head: &[u8]) -> bool {
    head.starts_with(b"\x1a\x45\xdf\xa3")
}

/// A transport stream has no signature but the byte that starts each of its packets.
fn has_packets(head: &[u8], first: usize, len: usize) -> bool {
    (0..4).all(|packet| head.get(first + packet * len) == Some(&0x47))
}

pub const Y4M: Codec = video(Some(UNTAGGED), |head| head.starts_with(b"YUV4MPEG2 "));
pub const MOV: Codec = video(Some(WITH_ALPHA), |head| {
    has_brand(head, &[b"qt  "]) || matches!(head.get(4..8), Some(b"moov" | b"mdat" | b"wide"))
});
// Apple's videos list the brand of its sound files too, so only the first brand counts.
pub const MP4: Codec = video(Some(OPAQUE), |head| {
    matches!(head.get(4..8), Some(b"ftyp" | b"styp")) && !matches!(head.get(8..12), Some(b"M4A " | b"M4B "))
});
pub const WEBM: Codec =
    video(Some(WITH_ALPHA), |head| is_matroska(head) && head.windows(4).take(64).any(|name| name == b"webm"));
pub const MATROSKA: Codec = video(Some(WITH_ALPHA), is_matroska);
pub const AVI: Codec =
    video(Some(UNTAGGED), |head| head.starts_with(b"RIFF") && head.get(8..12) == Some(b"AVI "));
pub const MPEG_TS: Codec = video(Some(OPAQUE), |head| has_packets(head, 0, 188));
pub const M2TS: Codec = video(Some(OPAQUE), |head| has_packets(head, 4, 192));
pub const MPEG_PS: Codec = video(None, |head| head.starts_with(b"\0\0\x01\xba"));
pub const FLV: Codec = video(None, |head| head.starts_with(b"FLV\x01"));
pub const WMV: Codec = video(None, |head| head.starts_with(b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"));
pub const OGG: Codec =
    video(None, |head| head.starts_with(b"OggS") && head.windows(7).any(|name| name == b"\x80theora"));
pub const MXF: Codec = video(None, |head| head.starts_with(b"\x06\x0e\x2b\x34\x02\x05\x01\x01"));
