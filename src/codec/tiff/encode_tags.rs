//! Writes a page's metadata as tags.

use std::io::{Seek, Write};

use exif::{Context, Exif, Value};
use tiff::encoder::{DirectoryEncoder, Rational, TiffEncoder, TiffKind};
use tiff::tags::{Tag, Type};
use tiff::{Directory, TiffResult};

use super::tags;
use crate::codec::metadata::exif::{fraction, parse};
use crate::image::metadata::Metadata;

/// Returns a generous bound on the bytes of the tags.
pub fn most_bytes(metadata: &Metadata) -> usize {
    let captions = &metadata.captions;
    let raster = &metadata.raster;
    let binary = [&metadata.colour.icc, &metadata.exif, &captions.iptc].into_iter().flatten().map(Vec::len);
    let texts =
        captions.xmp.iter().chain(&raster.gdal_items).chain(raster.stack.iter().map(|own| &own.description));
    let points = raster.georeference.as_ref().map_or(0, |place| size_of_val(&place.tie_points[..]));
    2 * binary.chain(texts.map(String::len)).sum::<usize>() + points + 4096
}

/// Starts a page's directory, with all its metadata.
pub fn start_page<'a, W: Write + Seek, K: TiffKind>(
    metadata: &Metadata,
    encoder: &'a mut TiffEncoder<W, K>,
) -> TiffResult<DirectoryEncoder<'a, W, K>> {
    let exif = metadata.exif.as_deref().and_then(parse);
    let raster = &metadata.raster;
    let mut links = Vec::new();
    for (context, tag) in [(Context::Exif, Tag::ExifDirectory), (Context::Gps, Tag::GpsDirectory)] {
        if let Some(exif) =
            exif.as_ref().filter(|exif| exif.fields().any(|field| field.tag.context() == context))
        {
            let mut directory = encoder.extra_directory()?;
            write_fields(&mut directory, exif, context)?;
            links.push((tag, directory.finish_with_offsets()?.offset));
        }
    }
    let mut page = encoder.image_directory()?;
    if let Some(exif) = &exif {
        write_fields(&mut page, exif, Context::Tiff)?;
    }
    links.into_iter().try_for_each(|(tag, offset)| page.write_tag(tag, offset))?;

    let (density, unit) = raster.scale.or(metadata.resolution.map(|dots| (dots, 2))).unwrap_or(([1.0; 2], 1));
    let [x, y] = density.map(fraction).map(|(n, d)| Rational { n, d });
    page.write_tag(Tag::XResolution, x)?;
    page.write_tag(Tag::YResolution, y)?;
    page.write_tag(Tag::ResolutionUnit, unit)?;

    let place = raster.georeference.as_deref().cloned().unwrap_or_default();
    let text = |text: Option<&String>| text.map(|text| [text.as_bytes(), &[0]].concat()).unwrap_or_default();
    let reals = |reals: &[f64]| bytemuck::cast_slice(reals).to_vec();
    // The shortest spelling of a large or a tiny number needs an exponent.
    let nodata = raster.nodata.map(|value| format!("{value:?}").trim_end_matches(".0").to_lowercase());
    let fields = [
        (tags::PROFILE, Type::UNDEFINED, metadata.colour.icc.clone().unwrap_or_default()),
        (tags::XMP, Type::BYTE, metadata.captions.xmp.clone().unwrap_or_default().into()),
        (tags::IPTC, Type::UNDEFINED, metadata.captions.iptc.clone().unwrap_or_default()),
        (tags::DESCRIPTION, Type::ASCII, text(raster.stack.as_ref().map(|stack| &stack.description))),
        (tags::GDAL_ITEMS, Type::ASCII, text(raster.gdal_items.as_ref())),
        (tags::NODATA, Type::ASCII, text(nodata.as_ref())),
        (tags::PIXEL_SCALE, Type::DOUBLE, reals(&place.pixel_scale)),
        (tags::TIE_POINTS, Type::DOUBLE, reals(&place.tie_points)),
        (tags::TRANSFORMATION, Type::DOUBLE, reals(&place.transformation)),
        (tags::CAMERA_MODEL, Type::DOUBLE, reals(&place.camera_model)),
        (tags::GEO_KEYS, Type::SHORT, bytemuck::cast_slice(&place.keys).to_vec()),
        (tags::GEO_NUMBERS, Type::DOUBLE, reals(&place.key_numbers)),
        (tags::GEO_TEXT, Type::ASCII, place.key_text),
    ];
    for (tag, kind, bytes) in fields.into_iter().filter(|(.., bytes)| !bytes.is_empty()) {
        write_bytes(&mut page, Tag::from_u16_exhaustive(tag), kind, &bytes)?;
    }
    Ok(page)
}

fn write_bytes<W: Write + Seek, K: TiffKind>(
    directory: &mut DirectoryEncoder<W, K>,
    tag: Tag,
    kind: Type,
    bytes: &[u8],
) -> TiffResult<()> {
    let entry = directory.write_entry_bytes(kind, bytes)?;
    directory.extend_from(&Directory::from_iter([(tag, entry)]));
    Ok(())
}

fn write_fields<W: Write + Seek, K: TiffKind>(
    directory: &mut DirectoryEncoder<W, K>,
    exif: &Exif,
    context: Context,
) -> TiffResult<()> {
    for field in exif.fields().filter(|field| field.tag.context() == context) {
        let (kind, bytes): (Type, Vec<u8>) = match &field.value {
            Value::Byte(bytes) => (Type::BYTE, bytes.clone()),
            Value::Undefined(bytes, _) => (Type::UNDEFINED, bytes.clone()),
            Value::Ascii(lines) => {
                (Type::ASCII, lines.iter().flat_map(|line| line.iter().chain(&[0])).copied().collect())
            }
            Value::Short(values) => (Type::SHORT, bytemuck::cast_slice(values).to_vec()),
            Value::Long(values) => (Type::LONG, bytemuck::cast_slice(values).to_vec()),
            Value::Rational(values) => (
                Type::RATIONAL,
                values.iter().flat_map(|v| [v.num, v.denom]).flat_map(u32::to_ne_bytes).collect(),
            ),
            Value::SRational(values) => (
                Type::SRATIONAL,
                values.iter().flat_map(|v| [v.num, v.denom]).flat_map(i32::to_ne_bytes).collect(),
            ),
            _ => continue,
        };
        write_bytes(directory, Tag::from_u16_exhaustive(field.tag.number()), kind, &bytes)?;
    }
    Ok(())
}
