//! Writes a JPEG's own coded data under new metadata, which loses nothing.

use std::io::{self, Write};

use super::encoding::Settings;
use super::head::write_annotations;
use super::markers::{self, DHT, DQT, DRI, EOI, SOS, segment};
use crate::codec::file_options::FileOptions;
use crate::codec::interface::Encoded;
use crate::image::Shape;
use crate::image::metadata::Metadata;

const SOF_PROGRESSIVE: u8 = 0xc2;

/// Returns the writer of a file whose pixels are unchanged, unless the options ask for another coding.
pub fn reused(file: &[u8], shape: Shape, metadata: &Metadata, options: &FileOptions) -> Option<Encoded> {
    let lossy = metadata.lossy.filter(|lossy| lossy.is_reusable)?;
    let is_progressive = markers::segments(file).any(|own| own.marker == SOF_PROGRESSIVE);
    let own = Settings { is_progressive, ..Settings::new(shape, Some(lossy), &FileOptions::new()) };
    let asked = Settings::new(shape, Some(lossy), options);
    if own != (Settings { is_progressive: is_progressive || asked.is_progressive, ..asked }) {
        return None;
    }
    let coded = coded_part(file);
    Some(Box::new(move |metadata, out: &mut dyn Write| -> io::Result<()> {
        write_annotations(metadata, out)?;
        out.write_all(&coded)
    }))
}

/// Returns the tables and the scans. Everything else could hold a preview, and is left behind.
fn coded_part(file: &[u8]) -> Vec<u8> {
    let mut coded = Vec::with_capacity(file.len());
    let mut scan_start = None;
    for own in markers::segments(file) {
        if let Some(start) = scan_start {
            coded.extend(&file[start..own.start]);
        }
        if matches!(own.marker, DQT | DHT | DRI | SOS) || markers::is_frame_header(own.marker) {
            coded.extend(segment(own.marker, &[own.data]));
        }
        scan_start = (own.marker == SOS).then_some(own.end);
    }
    coded.extend([0xff, EOI]);
    coded
}
