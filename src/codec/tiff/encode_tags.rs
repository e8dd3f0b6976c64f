//! Makes a page's directory, from how it is stored and from its metadata.

use exif::{Context, Exif, Value};

use super::chunks::FLOAT_DIFFERENCES;
use super::directory::{ASCII, BYTE, DOUBLE, LONG, RATIONAL, SHORT, SIGNED_RATIONAL, UNDEFINED};
use super::fields::Fields;
use super::grid::Grid;
use super::layout::UNASSOCIATED_ALPHA;
use super::storage::Storage;
use super::tags;
use crate::codec::metadata::exif::{fraction, parse};
use crate::image::metadata::Metadata;
use crate::image::metadata::raster::Raster;

const DEFLATE: u16 = 8;
/// These are values of `RESOLUTION_UNIT`.
const NO_UNIT: u16 = 1;
const INCH: u16 = 2;

/// Returns the directory of a page, and that of its mask if it has one. Their chunks have no places yet.
pub fn directories(storage: Storage, metadata: &Metadata) -> Vec<Fields> {
    let mut page = Fields::default();
    set_metadata(&mut page, metadata);
    set_grid(&mut page, storage.grid);
    set_samples(&mut page, storage, metadata);
    let mut all = vec![page];
    if metadata.raster.has_mask {
        let mut mask = Fields::default();
        set_grid(&mut mask, storage.grid);
        mask.set_long(tags::NEW_SUBFILE_TYPE, tags::MASK as usize);
        mask.set_short(tags::BITS, 1);
        mask.set_short(tags::SAMPLES, 1);
        mask.set_short(tags::PHOTOMETRIC, 4);
        all.push(mask);
    }
    all
}

fn set_grid(page: &mut Fields, grid: Grid) {
    page.set_long(tags::WIDTH, grid.size[0]);
    page.set_long(tags::HEIGHT, grid.size[1]);
    if grid.is_tiled {
        page.set_long(tags::TILE_WIDTH, grid.chunk[0]);
        page.set_long(tags::TILE_HEIGHT, grid.chunk[1]);
    } else {
        page.set_long(tags::ROWS_A_STRIP, grid.chunk[1]);
    }
    page.set_short(tags::COMPRESSION, DEFLATE);
    page.set_short(tags::PLANAR, 1);
    page.set_chunks(&vec![0..0; grid.len()]);
}

fn set_samples(page: &mut Fields, storage: Storage, metadata: &Metadata) {
    const ALPHA: u16 = UNASSOCIATED_ALPHA as u16;
    let raster = &metadata.raster;
    let sample_format: u16 = match storage.integers {
        Some(integers) if integers.is_signed() => 2,
        _ if storage.predictor() == FLOAT_DIFFERENCES => 3,
        _ => 1,
    };
    let palette = metadata.palette.as_ref().filter(|_| sample_format == 1 && !storage.channels.has_colour());
    let photometric = match palette {
        Some(_) => 3,
        None if storage.channels.has_colour() => 2,
        None => u16::from(!raster.is_inverted),
    };
    if let Some(palette) = palette {
        let entries = 1 << (8 * storage.sample_bytes());
        let level = |place: usize| palette.get(place % entries).map_or(0, |entry| entry[place / entries]);
        page.set(tags::PALETTE, SHORT, &(0..3 * entries).map(level).collect::<Vec<_>>());
    }
    page.set_short(tags::SAMPLES, storage.samples() as u16);
    page.set(tags::BITS, SHORT, &vec![8 * storage.sample_bytes() as u16; storage.samples()]);
    page.set(tags::SAMPLE_FORMAT, SHORT, &vec![sample_format; storage.samples()]);
    page.set_short(tags::PHOTOMETRIC, photometric);
    page.set_short(tags::PREDICTOR, storage.predictor() as u16);
    let mut extra_samples = Vec::new();
    if storage.channels.has_alpha() {
        extra_samples.push(ALPHA);
    }
    for band in 0..storage.bands {
        extra_samples.push(if raster.alpha_band == Some(band) { ALPHA } else { 0 });
    }
    page.set(tags::EXTRA_SAMPLES, SHORT, &extra_samples);
}

fn set_metadata(page: &mut Fields, metadata: &Metadata) {
    let raster = &metadata.raster;
    if let Some(exif) = metadata.exif.as_deref().and_then(parse) {
        *page = of_exif(&exif, Context::Tiff);
        for (context, tag) in [(Context::Exif, tags::EXIF), (Context::Gps, tags::GPS)] {
            let child = of_exif(&exif, context);
            if !child.is_empty() {
                page.set_children(tag, vec![child]);
            }
        }
    }
    let (density, unit) = match (raster.scale, metadata.resolution) {
        (Some(scale), _) => scale,
        (None, Some(dots)) => (dots, INCH),
        (None, None) => ([1.0; 2], NO_UNIT),
    };
    for (tag, dots) in [tags::X_RESOLUTION, tags::Y_RESOLUTION].into_iter().zip(density) {
        page.set(tag, RATIONAL, &[<[u32; 2]>::from(fraction(dots))]);
    }
    page.set_short(tags::RESOLUTION_UNIT, unit);
    page.set(tags::PROFILE, UNDEFINED, metadata.colour.icc.as_deref().unwrap_or_default());
    page.set(tags::XMP, BYTE, metadata.captions.xmp.as_deref().unwrap_or_default().as_bytes());
    page.set(tags::IPTC, UNDEFINED, metadata.captions.iptc.as_deref().unwrap_or_default());
    let texts = [
        (tags::DESCRIPTION, raster.stack.as_ref().map(|stack| stack.description.clone())),
        (tags::GDAL_ITEMS, raster.gdal_items.clone()),
        (tags::NODATA, no_data_text(raster)),
    ];
    for (tag, text) in texts {
        page.set(tag, ASCII, text.map(|text| text + "\0").unwrap_or_default().as_bytes());
    }
    if let Some(place) = &raster.georeference {
        page.set(tags::PIXEL_SCALE, DOUBLE, &place.pixel_scale);
        page.set(tags::TIE_POINTS, DOUBLE, &place.tie_points);
        page.set(tags::TRANSFORMATION, DOUBLE, &place.transformation);
        page.set(tags::CAMERA_MODEL, DOUBLE, &place.camera_model);
        page.set(tags::GEO_KEYS, SHORT, &place.keys);
        page.set(tags::GEO_NUMBERS, DOUBLE, &place.key_numbers);
        page.set(tags::GEO_TEXT, ASCII, &place.key_text);
    }
}

fn no_data_text(raster: &Raster) -> Option<String> {
    let value = raster.value_of(raster.nodata?);
    Some(match raster.integers {
        // The NaN that stands for a mask is not the file's.
        _ if value.is_nan() && raster.has_mask => return None,
        Some(integers) if value.fract() == 0.0 && integers.bytes() == 8 => {
            (value as i128).min(integers.limits()[1]).to_string()
        }
        // The shortest spelling of a large or a tiny number needs an exponent.
        _ => format!("{value:?}").trim_end_matches(".0").to_lowercase(),
    })
}

fn of_exif(exif: &Exif, context: Context) -> Fields {
    let mut fields = Fields::default();
    for field in exif.fields().filter(|field| field.tag.context() == context) {
        let tag = field.tag.number();
        match &field.value {
            Value::Byte(bytes) => fields.set(tag, BYTE, bytes),
            Value::Undefined(bytes, _) => fields.set(tag, UNDEFINED, bytes),
            Value::Ascii(lines) => fields.set(tag, ASCII, &[lines.join(&0), vec![0]].concat()),
            Value::Short(values) => fields.set(tag, SHORT, values),
            Value::Long(values) => fields.set(tag, LONG, values),
            Value::Rational(values) => {
                fields.set(tag, RATIONAL, &values.iter().map(|own| [own.num, own.denom]).collect::<Vec<_>>())
            }
            Value::SRational(values) => fields.set(
                tag,
                SIGNED_RATIONAL,
                &values.iter().map(|own| [own.num, own.denom]).collect::<Vec<_>>(),
            ),
            _ => {}
        }
    }
    fields
}
