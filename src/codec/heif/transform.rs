//! Crops, turns and mirrors a picture as its properties say.
//!
//! libheif does that to the colour and the alpha each by its own properties, and older files give the alpha none.

use crate::codec::common::boxes::{Fields, Kind};
use crate::error::Result;
use crate::image::orientation::Orientation;
use crate::image::{Image, Shape};

pub fn apply(mut image: Image, properties: &[(Kind, &[u8])]) -> Result<Image> {
    for (kind, contents) in properties {
        image = match (kind, contents) {
            (b"clap", _) => cropped(image, contents)?,
            (b"irot", [quarter_turns, ..]) => {
                Orientation::from_tag([1, 8, 3, 6][usize::from(quarter_turns & 3)]).apply(image)?
            }
            (b"imir", [axis, ..]) => Orientation::from_tag(if axis & 1 == 0 { 4 } else { 2 }).apply(image)?,
            _ => image,
        };
    }
    Ok(image)
}

/// A clean aperture has a width and a height, and how far its centre lies from the picture's, all as fractions.
fn cropped(image: Image, aperture: &[u8]) -> Result<Image> {
    let mut fields = Fields(aperture);
    let mut fraction = || Some(f64::from(fields.number(4)? as i32) / fields.number(4)? as f64);
    let (Some(width), Some(height), Some(right), Some(down)) =
        (fraction(), fraction(), fraction(), fraction())
    else {
        return Ok(image);
    };
    let span = |whole: usize, len: f64, offset: f64| {
        let len = (len.round() as usize).clamp(1, whole);
        let start = (((whole - len) as f64 / 2.0 + offset) as usize).min(whole - len);
        start..start + len
    };
    let columns = span(image.width(), width, right);
    let rows = span(image.height(), height, down);
    let shape = Shape { width: columns.len(), height: rows.len(), ..image.shape() };
    Image::filled(shape, |pixels: &mut [u8]| {
        for (row, y) in pixels.chunks_mut(shape.row_bytes()).zip(rows) {
            let start = y * image.shape().row_bytes() + columns.start * shape.pixel_bytes();
            row.copy_from_slice(&image.data()[start..][..row.len()]);
        }
        Ok(())
    })
}
