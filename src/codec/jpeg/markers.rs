//! Walks a JPEG's segments without decoding them.

use super::stuffing::next_marker;
use crate::simd::Isa;

pub const SOF0: u8 = 0xc0;
pub const SOF1: u8 = 0xc1;
pub const DHT: u8 = 0xc4;
pub const RST0: u8 = 0xd0;
pub const SOI: u8 = 0xd8;
pub const EOI: u8 = 0xd9;
pub const SOS: u8 = 0xda;
pub const DQT: u8 = 0xdb;
pub const DRI: u8 = 0xdd;
pub const APP0: u8 = 0xe0;
pub const APP1: u8 = 0xe1;
pub const APP2: u8 = 0xe2;
pub const APP13: u8 = 0xed;
pub const APP14: u8 = 0xee;
pub const COM: u8 = 0xfe;

pub const ICC_PREFIX: &[u8] = b"ICC_PROFILE\0";
pub const EXIF_PREFIX: &[u8] = b"Exif\0\0";
pub const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
pub const PHOTOSHOP_PREFIX: &[u8] = b"Photoshop 3.0\0";
/// The signature and the number of the Photoshop resource that holds IPTC.
pub const IPTC_RESOURCE: &[u8; 6] = b"8BIM\x04\x04";
pub const JFIF_PREFIX: &[u8] = b"JFIF\0";

pub fn is_frame_header(marker: u8) -> bool {
    matches!(marker, 0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf)
}

/// Whether a segment holds application data or a comment.
pub fn is_annotation(marker: u8) -> bool {
    matches!(marker, 0xe0..=0xef | 0xfe)
}

pub struct Segment<'a> {
    pub marker: u8,
    /// What follows the length.
    pub data: &'a [u8],
    /// Where in the file it starts and ends. A scan's coded data comes after that.
    pub start: usize,
    pub end: usize,
}

/// The segments up to and with the end marker, or up to the first that is cut short. Coded data,
/// restart markers and stray bytes between segments are passed over.
pub fn segments(bytes: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    segments_past(bytes, &[])
}

/// Does the same with no search through the coded data, if it is known where each scan's ends.
pub fn segments_past<'a>(bytes: &'a [u8], scan_ends: &[usize]) -> impl Iterator<Item = Segment<'a>> {
    let mut scan_ends = scan_ends.iter().copied();
    let isa = Isa::best();
    let mut position = Some(2);
    std::iter::from_fn(move || {
        let mut start = position.take()?;
        loop {
            start += next_marker(isa, bytes.get(start..)?)?;
            if !matches!(bytes.get(start + 1)?, 1 | 0xd0..=SOI | 0xff) {
                break;
            }
            start += 1;
        }
        let marker = bytes[start + 1];
        if marker == EOI {
            return Some(Segment { marker, data: &[], start, end: start + 2 });
        }
        // The length counts itself, which some writers forget in an empty segment.
        let end = start + 2 + usize::from(u16::from_be_bytes(*bytes[start + 2..].first_chunk()?)).max(2);
        let data = bytes.get(start + 4..end)?;
        position = Some(if marker == SOS { scan_ends.next().unwrap_or(end) } else { end });
        Some(Segment { marker, data, start, end })
    })
}

/// Returns where the segment after each scan starts.
pub fn scan_ends(bytes: &[u8]) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut follows_scan = false;
    for segment in segments(bytes) {
        if follows_scan {
            ends.push(segment.start);
        }
        follows_scan = segment.marker == SOS;
    }
    ends
}

pub fn segment(marker: u8, parts: &[&[u8]]) -> Vec<u8> {
    let data = parts.concat();
    [&[0xff, marker], &(data.len() as u16 + 2).to_be_bytes(), &data[..]].concat()
}
