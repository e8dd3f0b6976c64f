//! GeoTIFF's and GDAL's tags, and how they change when the pixels move.

use std::sync::Arc;

use super::directory::Directory;
use super::tags;
use crate::error::Result;
use crate::image::metadata::raster::{Georeference, Raster};
use crate::image::transform::Transform;
use crate::xml;

pub fn read(page: &Directory, raster: &mut Raster) -> Result<()> {
    let place = Georeference {
        pixel_scale: page.reals(tags::PIXEL_SCALE)?,
        tie_points: page.reals(tags::TIE_POINTS)?,
        transformation: page.reals(tags::TRANSFORMATION)?,
        camera_model: page.reals(tags::CAMERA_MODEL)?,
        keys: page.numbers(tags::GEO_KEYS)?.into_iter().map(|key| key as u16).collect(),
        key_numbers: page.reals(tags::GEO_NUMBERS)?,
        key_text: page.bytes(tags::GEO_TEXT)?,
    };
    raster.georeference = (place != Georeference::default()).then(|| Arc::new(place));
    raster.nodata = page.text(tags::NODATA)?.trim().parse().ok();
    // GDAL caches the samples' statistics among its items, and would trust them afterwards.
    raster.gdal_items = parsed_without(&page.text(tags::GDAL_ITEMS)?, "STATISTICS_");
    Ok(())
}

/// Returns the georeferencing of the same ground, once the pixels have moved this way.
pub fn moved(place: &Georeference, transform: Transform) -> Georeference {
    const PIXEL_IS_POINT: [u16; 4] = [1025, 0, 1, 2];
    let mut place = place.clone();
    if transform == Transform::SAME {
        return place;
    }
    // Where coordinates count from the first pixel's centre, they lie half a pixel off the transform's.
    let from_centres = Transform { shift: transform.apply([0.5; 2]).map(|at| at - 0.5), ..transform };
    let is_point = place.keys.as_chunks().0.iter().skip(1).any(|key| *key == PIXEL_IS_POINT);
    let own = if is_point { from_centres } else { transform };
    let corner = own.undo([0.0; 2]);
    if let ([i, j, _, x, y, _], [width, height, ..]) = (&mut place.tie_points[..], &mut place.pixel_scale[..])
    {
        *x += (corner[0] - *i) * *width;
        *y -= (corner[1] - *j) * *height;
        *i = 0.0;
        *j = 0.0;
        *width /= own.scale[0];
        *height /= own.scale[1];
    } else {
        for [i, j, ..] in place.tie_points.as_chunks_mut::<6>().0 {
            [*i, *j] = own.apply([*i, *j]);
        }
    }
    for [along_x, along_y, _, offset] in place.transformation.as_chunks_mut().0 {
        *offset += *along_x * corner[0] + *along_y * corner[1];
        *along_x /= own.scale[0];
        *along_y /= own.scale[1];
    }
    if let [_, _, line, sample, _, _, _, line_scale, sample_scale, ..] = &mut place.camera_model[..] {
        [*sample, *line] = from_centres.apply([*sample, *line]);
        [*sample_scale, *line_scale] = transform.density([*sample_scale, *line_scale]);
    }
    place
}

/// Returns GDAL's XML without the items whose names start this way.
pub fn without_items(items: &str, prefix: &str) -> Option<String> {
    if !items.contains(prefix) {
        return Some(items.into());
    }
    parsed_without(items, prefix)
}

/// Does the same, but always parses the text, and so returns `None` for any that is not XML.
fn parsed_without(items: &str, prefix: &str) -> Option<String> {
    let document = xml::parse(items).ok()?;
    let is_dropped =
        |item: &roxmltree::Node| item.attribute("name").is_some_and(|name| name.starts_with(prefix));
    let edits =
        document.root_element().children().filter(is_dropped).map(|item| (item.range(), String::new()));
    Some(xml::edited(items, edits.collect()))
}
