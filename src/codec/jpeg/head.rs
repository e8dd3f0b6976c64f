//! Writes all that comes before the coded data.

use std::io::{self, Write};

use super::markers::{
    self, APP0, APP1, APP2, APP13, COM, DRI, EXIF_PREFIX, ICC_PREFIX, IPTC_RESOURCE, JFIF_PREFIX,
    PHOTOSHOP_PREFIX, SOI, SOS, XMP_PREFIX, segment,
};
use crate::codec::metadata::captions::PLAIN_COMMENT;
use crate::image::Shape;
use crate::image::metadata::Metadata;

const MAX_SEGMENT_DATA: usize = u16::MAX as usize - 2;

/// What the header of a part of an image must say to stand for the whole.
#[derive(Clone, Copy)]
pub struct Joined {
    pub shape: Shape,
    /// The MCUs between restart markers, if there are any.
    pub restart_interval: Option<usize>,
}

/// Writes the start of a file, up to its tables.
pub fn write_annotations(metadata: &Metadata, out: &mut dyn Write) -> io::Result<()> {
    let density =
        metadata.resolution.unwrap_or([1.0; 2]).map(|dots| (dots.round() as u16).max(1).to_be_bytes());
    let version_and_unit = [1, 1, metadata.resolution.is_some().into()];
    out.write_all(&[0xff, SOI])?;
    out.write_all(&segment(APP0, &[JFIF_PREFIX, &version_and_unit, density.as_flattened(), &[0, 0]]))?;
    if let Some(exif) = &metadata.exif
        && EXIF_PREFIX.len() + exif.len() <= MAX_SEGMENT_DATA
    {
        out.write_all(&segment(APP1, &[EXIF_PREFIX, exif]))?;
    }
    let parts =
        metadata.colour.icc.as_deref().unwrap_or_default().chunks(MAX_SEGMENT_DATA - ICC_PREFIX.len() - 2);
    let count = u8::try_from(parts.len())
        .map_err(|_| io::Error::other("the colour profile is too large for JPEG"))?;
    for (number, part) in (1..=count).zip(parts) {
        out.write_all(&segment(APP2, &[ICC_PREFIX, &[number, count], part]))?;
    }
    if let Some(xmp) = &metadata.captions.xmp {
        out.write_all(&segment(APP1, &[XMP_PREFIX, xmp.as_bytes()]))?;
    }
    if let Some(iptc) = &metadata.captions.iptc {
        let no_name = [0; 2];
        let len = (iptc.len() as u32).to_be_bytes();
        let padding = &[0][..iptc.len() % 2];
        out.write_all(&segment(APP13, &[PHOTOSHOP_PREFIX, IPTC_RESOURCE, &no_name, &len, iptc, padding]))?;
    }
    for (keyword, text) in &metadata.captions.comments {
        let named = if keyword == PLAIN_COMMENT { String::new() } else { format!("{keyword}: ") };
        out.write_all(&segment(COM, &[named.as_bytes(), text.as_bytes()]))?;
    }
    Ok(())
}

/// Writes the tables of `jpeg`, with this metadata in place of its own.
pub fn write_header(jpeg: &[u8], metadata: &Metadata, joined: Joined, out: &mut dyn Write) -> io::Result<()> {
    write_annotations(metadata, out)?;
    for own in markers::segments(jpeg).filter(|own| !markers::is_annotation(own.marker)) {
        if let Some(interval) = joined.restart_interval
            && own.marker == SOS
        {
            out.write_all(&segment(DRI, &[&(interval as u16).to_be_bytes()]))?;
        }
        if markers::is_frame_header(own.marker) {
            let size = [joined.shape.height, joined.shape.width].map(|side| (side as u16).to_be_bytes());
            out.write_all(&segment(own.marker, &[&own.data[..1], size.as_flattened(), &own.data[5..]]))?;
        } else {
            out.write_all(&segment(own.marker, &[own.data]))?;
        }
        if own.marker == SOS {
            break;
        }
    }
    Ok(())
}
