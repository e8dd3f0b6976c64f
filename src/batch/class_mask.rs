//! Moves a class mask as its photo has moved. Each pixel takes the nearest, so no class is invented.

use std::path::Path;

use super::data_set::SetOptions;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::codec::interface::Decoded;
use crate::error::{Error, Result};
use crate::image::codes::Handling;
use crate::image::metadata::Metadata;
use crate::image::orientation::Orientation;
use crate::image::reframing::Reframing;
use crate::image::{Depth, Image, Shape};
use crate::message::{Setting, message};
use crate::region::annotations::Coordinates;

/// Returns the format that a mask of this name is written in, which loses nothing.
fn format_of(path: &Path) -> Format {
    let is_lossless = |format: &Format| {
        format.writer().is_ok() && !matches!(format, Format::Jpeg | Format::Avif | Format::WebP)
    };
    Format::of_path(path).filter(is_lossless).unwrap_or(Format::Png)
}

/// Returns the options for a mask, to which those that change a photo's pixels do not apply.
pub fn options(mask: &Path, photos: &FileOptions) -> FileOptions {
    let FileOptions { compression, metadata, max_pixels, no_clobber, allows_loss, codecs, .. } = *photos;
    FileOptions {
        compression,
        metadata,
        max_pixels,
        no_clobber,
        allows_loss,
        codecs,
        format: Some(format_of(mask)),
        keeps_indices: true,
        handling: Handling::Moves,
        ..FileOptions::new()
    }
}

/// Reads a mask, and returns it on its photo's new frame.
pub fn moved(path: &Path, photo: Reframing, set: &SetOptions, options: &FileOptions) -> Result<Image> {
    let input = InputFile::image(path, None)?;
    let is_turned_itself = input.reader(options)?.orientation != Orientation::UPRIGHT;
    let Decoded { mut image, losses } = input.decoded(options)?;
    let mut metadata = Metadata::clone(image.metadata());
    metadata.left_out.extend(losses);

    // A mask has no EXIF orientation as a rule, and was drawn on the stored pixels unless its size says otherwise.
    let size = [image.width(), image.height()];
    let may_be_stored = !is_turned_itself && set.coordinates != Coordinates::Displayed;
    if size == photo.stored_size() && (may_be_stored || size != photo.source) {
        image = photo.orientation.apply(image)?;
    } else if size != photo.source {
        return Err(Error::unsupported(format!(
            "this class mask is {}×{}, and its photo is {}×{}",
            size[0], size[1], photo.source[0], photo.source[1]
        )));
    }
    if photo.is_still() {
        return Ok(image.with_metadata(metadata));
    }

    let [columns, rows] = [0, 1].map(|axis| sources_along(&photo, axis));
    let ignore_index = set.ignore_index;
    if columns.contains(&None) || rows.contains(&None) {
        if ignore_index > 255 && image.depth() == Depth::U8 {
            return Err(Error::unsupported(message!["its 8 bits cannot hold this ", Setting::IgnoreIndex]));
        }
        if let Some(palette) = &mut metadata.palette
            && palette.len() <= usize::from(ignore_index)
        {
            let mut entries = palette.to_vec();
            entries.resize(usize::from(ignore_index) + 1, [u16::MAX; 4]);
            *palette = entries.into();
        }
    }
    let padding = metadata.raster.sample_for(ignore_index.into()) as f32;
    let gathered = |plane: &Image| {
        let count = plane.channels().count();
        let padding = &vec![padding; count];
        Image::painted(Shape { width: columns.len(), height: rows.len(), ..plane.shape() }, &|y| {
            let Some(source) = rows[y].map(|y| plane.view().widened_row(y)) else {
                return padding.repeat(columns.len());
            };
            let pixel = |x: &Option<usize>| x.map_or(&padding[..], |x| &source[x * count..][..count]);
            columns.iter().flat_map(pixel).copied().collect()
        })
    };
    let mut result = gathered(&image)?;
    result.bands = image.bands.iter().map(gathered).collect::<Result<_>>()?;
    Ok(result.with_metadata(Metadata { transform: photo.transform, ..metadata }))
}

/// Returns the source's column or row under the centre of each of the result's, or `None` in the padding.
fn sources_along(photo: &Reframing, axis: usize) -> Vec<Option<usize>> {
    let source = |at: usize| {
        let centre = at as f64 + 0.5;
        let under = (photo.transform.undo([centre; 2])[axis] + 1e-9) as usize;
        let shown = photo.shown[axis]..photo.shown[axis + 2];
        shown.contains(&centre).then(|| under.min(photo.source[axis] - 1))
    };
    (0..photo.size[axis]).map(source).collect()
}
