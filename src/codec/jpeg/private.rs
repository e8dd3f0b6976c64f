//! Weighs what a JPEG holds in segments that gpublur does not read, and after its end.

use memchr::memmem;

use super::markers::{APP0, APP1, EXIF_PREFIX, ICC_PREFIX, JFIF_PREFIX, PHOTOSHOP_PREFIX, XMP_PREFIX};
use crate::codec::common::parts::without_padding;
use crate::codec::metadata::exif;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;

const APP15: u8 = APP0 + 15;
const EXTENDED_XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";
/// These segments are read, or say only how the pixels and the previews are stored.
const KNOWN_PREFIXES: [&[u8]; 10] = [
    JFIF_PREFIX,
    EXIF_PREFIX,
    XMP_PREFIX,
    ICC_PREFIX,
    PHOTOSHOP_PREFIX,
    b"Adobe",
    b"Ducky",
    b"AVI1",
    b"MPF\0",
    b"urn:iso:std:iso:ts:21496",
];
/// A camera's notes to itself stay under these sizes. More is data, such as a thermal image or a sound.
const MAX_NOTES_IN_SEGMENTS: usize = 256 << 10;
const MAX_NOTES_AFTER_END: usize = 4 << 10;

#[derive(Default)]
pub struct PrivateSegments {
    unknown_bytes: usize,
    has_thermal_image: bool,
    has_extended_xmp: bool,
    /// Google's cameras keep their notes and depth maps in the extended XMP.
    has_notes_in_xmp: bool,
}

impl PrivateSegments {
    pub fn note(&mut self, marker: u8, data: &[u8]) {
        if marker == APP1 && data.starts_with(EXTENDED_XMP_PREFIX) {
            self.has_extended_xmp = true;
            self.has_notes_in_xmp |= memmem::find(data, b"ns.google.com/photos").is_some();
        } else if (APP0..=APP15).contains(&marker)
            && !KNOWN_PREFIXES.iter().any(|known| data.starts_with(known))
        {
            self.unknown_bytes += without_padding(data).len();
            self.has_thermal_image |= data.starts_with(b"FLIR\0");
        }
    }

    /// `trailing_bytes` follow the end marker, and are no picture.
    pub fn add_losses(&self, trailing_bytes: usize, exif: Option<&[u8]>, metadata: &mut Metadata) {
        if self.has_notes_in_xmp {
            metadata.leave_out(Loss::MakerNotes);
        } else if self.has_extended_xmp {
            metadata.leave_out(Loss::Description("extended XMP"));
        }
        if self.has_thermal_image {
            metadata.leave_out(Loss::PrivateData("thermal image"));
        }
        let places = [
            (self.unknown_bytes, MAX_NOTES_IN_SEGMENTS, "private segments"),
            (trailing_bytes, MAX_NOTES_AFTER_END, "trailing data"),
        ];
        for (bytes, most_in_notes, what) in places {
            if bytes > 0 {
                let is_notes = bytes <= most_in_notes && exif.is_some_and(exif::names_a_camera);
                metadata.leave_out(if is_notes { Loss::MakerNotes } else { Loss::PrivateData(what) });
            }
        }
    }
}
