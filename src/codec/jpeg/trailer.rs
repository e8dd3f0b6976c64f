//! What follows a JPEG's end marker: a gain map, a video, previews, or pictures in their own right.

use memchr::memmem;

use super::markers::{self, APP1, APP2, EXIF_PREFIX, SOI};
use crate::codec::common::parts::without_padding;
use crate::codec::metadata::exif;

#[derive(Default)]
pub struct Trailer {
    pub has_gain_map: bool,
    pub has_video: bool,
    /// Whether it has a picture that is not made from the first, as in a stereo pair or joined files.
    pub has_other_picture: bool,
    pub has_preview: bool,
    /// How many of its bytes are none of those, nor padding.
    pub other_bytes: usize,
}

/// What a picture's headers say of its place in a file.
struct Picture {
    pixels: usize,
    names_a_camera: bool,
    /// Whether it has a Multi-Picture Format index.
    lists_others: bool,
    is_gain_map: bool,
}

fn picture(bytes: &[u8]) -> Option<Picture> {
    const GAIN_MAP_MARKS: [&[u8]; 3] = [b"hdr-gain-map", b"hdrgainmap", b"urn:iso:std:iso:ts:21496"];
    let mut names_a_camera = false;
    let mut lists_others = false;
    let mut is_gain_map = false;
    let mut end = 2;
    for segment in markers::segments(bytes) {
        // Three bytes of other data can look like a start, but not go on as segments do.
        if segment.start != end {
            return None;
        }
        if markers::is_frame_header(segment.marker)
            && let &[_, h0, h1, w0, w1, ..] = segment.data
        {
            let pixels =
                usize::from(u16::from_be_bytes([h0, h1])) * usize::from(u16::from_be_bytes([w0, w1]));
            return Some(Picture { pixels, names_a_camera, lists_others, is_gain_map });
        }
        names_a_camera |= segment.marker == APP1
            && segment.data.strip_prefix(EXIF_PREFIX).is_some_and(exif::names_a_camera);
        lists_others |= segment.marker == APP2 && segment.data.starts_with(b"MPF\0");
        is_gain_map |= GAIN_MAP_MARKS.iter().any(|mark| memmem::find(segment.data, mark).is_some());
        end = segment.end;
    }
    None
}

impl Trailer {
    /// Looks at what follows the first picture of a file, which ends at this offset.
    pub fn read(file: &[u8], end: usize) -> Self {
        let mut trailer = Self::default();
        let mut rest = &file[end..];
        if rest.is_empty() {
            return trailer;
        }
        trailer.has_video =
            [b"ftypmp4", b"ftypiso", b"ftypqt "].iter().any(|mark| memmem::find(rest, *mark).is_some());
        let first = picture(file);
        let mut other_bytes = without_padding(rest).len();
        while let Some(start) = memmem::find(rest, &[0xff, SOI, 0xff]) {
            let Some(own) = picture(&rest[start..]) else {
                rest = &rest[start + 2..];
                continue;
            };
            // A photo that has a gain map of its own carries the marks too.
            let is_gain_map = own.is_gain_map && !own.names_a_camera;
            let is_preview = first.as_ref().is_some_and(|first| {
                own.pixels < first.pixels
                    && (first.lists_others || first.names_a_camera && !own.names_a_camera)
            });
            trailer.has_gain_map |= is_gain_map;
            trailer.has_other_picture |=
                !is_gain_map && (!is_preview || own.names_a_camera && own.lists_others);
            trailer.has_preview |= is_preview && !is_gain_map;
            let len = markers::segments(&rest[start..]).last().map_or(2, |last| last.end);
            let padding = start - without_padding(&rest[..start]).len();
            other_bytes = other_bytes.saturating_sub(padding + len);
            rest = &rest[start + len..];
        }
        trailer.other_bytes = if trailer.has_video { 0 } else { other_bytes };
        trailer
    }
}

/// Whether a picture is a camera's, so that what follows it is a part of its file and not the next frame.
pub fn may_have_trailer(bytes: &[u8]) -> bool {
    picture(bytes).is_some_and(|own| own.lists_others || own.is_gain_map)
}
