//! Makes a map's samples look right in a format that has no place for what they mean.

use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::metadata::raster::Raster;
use crate::image::{Channels, Image, Shape, codes};

/// Returns the image as plain colours or greys. What a mask had left out becomes transparent.
pub fn as_it_looks(image: &Image, keeps_palette: bool) -> Result<Image> {
    let image = with_own_depth(image)?;
    let can_keep = keeps_palette && image.channels() == Channels::Grey && image.metadata().palette.is_some();
    if can_keep { Ok(image) } else { codes::expanded(&image) }
}

fn with_own_depth(image: &Image) -> Result<Image> {
    let raster = &image.metadata().raster;
    let from = image.shape();
    let depth = raster.masked_depth().unwrap_or(from.depth);
    if depth.is_float() || depth == from.depth && raster.bits.is_none() && !raster.is_inverted {
        return Ok(image.clone());
    }
    let white = depth.full_scale();
    let gain = raster.bits.map_or(1.0, |bits| white / ((1 << bits) - 1) as f32);
    let hole = raster.nodata.unwrap_or(f64::NAN) as f32;
    let channels = Channels::new(from.channels.has_colour(), from.channels.has_alpha() || raster.has_mask);
    let colours = channels.count() - usize::from(channels.has_alpha());
    let opaque = if from.depth.is_float() { white } else { gain };
    let mut plain = Image::painted(Shape { channels, depth, ..from }, &|y| {
        let mut row = Vec::with_capacity(from.width * channels.count());
        for pixel in image.view().widened_row(y).chunks(from.channels.count()) {
            let is_hole = raster.has_mask && pixel[..colours].iter().all(|&own| own.is_nan() || own == hole);
            row.extend(
                pixel[..colours]
                    .iter()
                    .map(|own| if raster.is_inverted { white - own * gain } else { own * gain }),
            );
            if channels.has_alpha() {
                row.push(if is_hole {
                    0.0
                } else {
                    pixel.get(colours).map_or(white, |alpha| alpha * opaque)
                });
            }
        }
        row
    })?;
    plain.bands = image.bands.clone();
    let mut metadata = Metadata::clone(image.metadata());
    metadata.raster =
        Raster { integers: None, has_mask: false, bits: None, is_inverted: false, ..metadata.raster };
    metadata.raster.nodata = raster.nodata.filter(|_| !raster.has_mask);
    Ok(plain.with_metadata(metadata))
}
