//! EXIF is never copied, only rebuilt from tags that are known to be harmless.

use std::io::Cursor;

use exif::{Context, Exif, Field, In, Tag, Value};

use super::orientation::Orientation;
use crate::image::metadata::Metadata;

/// Room for a long comment.
const MAX_TEXT_BYTES: usize = 4096;
/// Too little for a picture.
const MAX_OTHER_VALUES: usize = 64;

/// The rest of the first directory describes how the old pixels were stored.
const DESCRIPTIVE: [Tag; 10] = [
    Tag::ImageDescription,
    Tag::Make,
    Tag::Model,
    Tag::Software,
    Tag::DateTime,
    Tag::Artist,
    Tag::Copyright,
    Tag::XResolution,
    Tag::YResolution,
    Tag::ResolutionUnit,
];

/// Returns whatever can be read, since cameras write a lot of slightly broken EXIF.
pub fn parse(bytes: &[u8]) -> Option<Exif> {
    let bytes = bytes.strip_prefix(b"Exif\0\0").unwrap_or(bytes);
    let parsed = exif::Reader::new().continue_on_error(true).read_raw(bytes.to_vec());
    parsed.or_else(|error| error.distill_partial_result(drop)).ok()
}

fn is_harmless(field: &Field) -> bool {
    let wanted = match field.tag {
        Tag::MakerNote | Tag::PixelXDimension | Tag::PixelYDimension => false,
        tag if tag.context() == Context::Tiff => DESCRIPTIVE.contains(&tag),
        tag => tag.description().is_some(),
    };
    let is_text =
        |bytes: &[u8]| bytes.len() <= MAX_TEXT_BYTES && !bytes.windows(3).any(|run| run == b"\xff\xd8\xff");
    let small = match &field.value {
        Value::Ascii(lines) => is_text(&lines.concat()),
        Value::Undefined(bytes, _) if field.tag == Tag::UserComment => is_text(bytes),
        Value::Undefined(bytes, _) | Value::Byte(bytes) => bytes.len() <= MAX_OTHER_VALUES,
        Value::Short(values) => values.len() <= MAX_OTHER_VALUES,
        Value::Long(values) => values.len() <= MAX_OTHER_VALUES,
        Value::Rational(values) => values.len() <= MAX_OTHER_VALUES,
        Value::SRational(values) => values.len() <= MAX_OTHER_VALUES,
        _ => false,
    };
    field.ifd_num == In::PRIMARY && wanted && small
}

fn orientation_tag(exif: &Exif) -> Option<u32> {
    exif.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0)
}

pub fn orientation(bytes: Option<&[u8]>) -> Orientation {
    bytes
        .and_then(parse)
        .as_ref()
        .and_then(orientation_tag)
        .map_or(Orientation::UPRIGHT, Orientation::from_tag)
}

/// Puts what may be kept into `metadata`, and returns the orientation, which is reset there.
pub fn absorb(bytes: &[u8], metadata: &mut Metadata) -> Orientation {
    let Some(exif) = parse(bytes) else { return Orientation::UPRIGHT };
    let value = |tag| exif.get_field(tag, In::PRIMARY).map(|field| &field.value);
    let tag = orientation_tag(&exif);
    let orientation = tag.map_or(Orientation::UPRIGHT, Orientation::from_tag);

    let density = |tag| match value(tag) {
        Some(Value::Rational(values)) => Some(values.first()?.to_f64()),
        _ => None,
    };
    let unit = value(Tag::ResolutionUnit).and_then(|value| value.get_uint(0));
    if let (None, Some(x), Some(y)) =
        (metadata.resolution, density(Tag::XResolution), density(Tag::YResolution))
    {
        metadata.set_resolution([x, y], units_an_inch(unit));
    }

    let mut fields: Vec<Field> = exif.fields().filter(|field| is_harmless(field)).cloned().collect();
    for field in fields.iter_mut().filter(|_| orientation.transpose) {
        field.tag = match field.tag {
            Tag::XResolution => Tag::YResolution,
            Tag::YResolution => Tag::XResolution,
            tag => tag,
        };
    }
    fields.extend(tag.map(|_| Field {
        tag: Tag::Orientation,
        ifd_num: In::PRIMARY,
        value: Value::Short(vec![1]),
    }));
    fields.sort_by_key(|field| (field.tag.context() as u8, field.tag.number()));
    fields.dedup_by_key(|field| field.tag);

    let mut writer = exif::experimental::Writer::new();
    fields.iter().for_each(|field| writer.push_field(field));
    let mut rebuilt = Cursor::new(Vec::new());
    let written = !fields.is_empty() && writer.write(&mut rebuilt, exif.little_endian()).is_ok();
    metadata.exif = written.then(|| rebuilt.into_inner());
    orientation
}

/// For TIFF's `ResolutionUnit`; 0 where it names no unit.
pub fn units_an_inch(unit: Option<u32>) -> f64 {
    match unit {
        None | Some(2) => 1.0,
        Some(3) => 2.54,
        Some(_) => 0.0,
    }
}
