//! EXIF is never copied, only rebuilt from tags that are known to be harmless.

use std::io::Cursor;

use exif::{Context, Exif, Field, In, Tag, Value};

use crate::color::icc;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::orientation::Orientation;

/// A text of this length has room for a long comment.
const MAX_TEXT_BYTES: usize = 4096;
/// This many values are too few to hold a picture.
const MAX_OTHER_VALUES: usize = 64;

/// The rest of the first directory describes how the old pixels were stored.
const DESCRIPTIVE: [Tag; 15] = [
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
    // These are the document's and the page's names, the computer, and Windows's two ratings.
    Tag(Context::Tiff, 269),
    Tag(Context::Tiff, 285),
    Tag(Context::Tiff, 316),
    Tag(Context::Tiff, 0x4746),
    Tag(Context::Tiff, 0x4749),
];
/// Windows keeps a title, a comment, an author, keywords and a subject here, as UTF-16.
pub const WINDOWS_TEXTS: std::ops::RangeInclusive<u16> = 0x9c9b..=0x9c9f;

/// Returns whatever can be read, since cameras write a lot of slightly broken EXIF.
pub fn parse(bytes: &[u8]) -> Option<Exif> {
    let bytes = bytes.strip_prefix(b"Exif\0\0").unwrap_or(bytes);
    let parsed = exif::Reader::new().continue_on_error(true).read_raw(bytes.to_vec());
    parsed.or_else(|error| error.distill_partial_result(drop)).ok()
}

fn is_descriptive(tag: Tag) -> bool {
    match tag {
        Tag::MakerNote | Tag::PixelXDimension | Tag::PixelYDimension => false,
        Tag(Context::Tiff, number) => DESCRIPTIVE.contains(&tag) || WINDOWS_TEXTS.contains(&number),
        _ => tag.description().is_some(),
    }
}

/// Returns what is lost with a field that is not harmless, unless it only says how the old pixels were stored.
fn loss_of(field: &Field) -> Option<Loss> {
    let is_private = field.tag.description().is_none() && field.tag.number() >= 0x8000;
    if field.ifd_num != In::PRIMARY {
        Some(Loss::Thumbnail)
    } else if is_descriptive(field.tag) {
        Some(Loss::Description("long EXIF fields"))
    } else {
        (field.tag == Tag::MakerNote || is_private).then_some(Loss::MakerNotes)
    }
}

fn is_harmless(field: &Field) -> bool {
    let is_text =
        |bytes: &[u8]| bytes.len() <= MAX_TEXT_BYTES && !bytes.windows(3).any(|run| run == b"\xff\xd8\xff");
    let small = match &field.value {
        Value::Ascii(lines) => is_text(&lines.concat()),
        Value::Undefined(bytes, _) if field.tag == Tag::UserComment => is_text(bytes),
        Value::Byte(bytes) if WINDOWS_TEXTS.contains(&field.tag.number()) => is_text(bytes),
        Value::Undefined(bytes, _) | Value::Byte(bytes) => bytes.len() <= MAX_OTHER_VALUES,
        Value::Short(values) => values.len() <= MAX_OTHER_VALUES,
        Value::Long(values) => values.len() <= MAX_OTHER_VALUES,
        Value::Rational(values) => values.len() <= MAX_OTHER_VALUES,
        Value::SRational(values) => values.len() <= MAX_OTHER_VALUES,
        _ => false,
    };
    field.ifd_num == In::PRIMARY && is_descriptive(field.tag) && small
}

pub fn orientation(bytes: Option<&[u8]>) -> Orientation {
    let tag = || parse(bytes?)?.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0);
    tag().map_or(Orientation::UPRIGHT, Orientation::from_tag)
}

/// Puts what may be kept into `metadata`, and returns the orientation, which is reset there.
pub fn absorb(bytes: &[u8], metadata: &mut Metadata) -> Orientation {
    let Some(exif) = parse(bytes) else { return Orientation::UPRIGHT };
    absorb_fields(&exif.fields().collect::<Vec<_>>(), exif.little_endian(), metadata)
}

/// Absorbs the EXIF box of a HEIF or a JPEG XL, which starts with the offset of its TIFF header. Its orientation is
/// ignored, since their decoders turn the picture as the file itself says.
pub fn absorb_box(contents: &[u8], metadata: &mut Metadata) {
    if let Some((&offset, rest)) = contents.split_first_chunk() {
        absorb(rest.get(u32::from_be_bytes(offset) as usize..).unwrap_or_default(), metadata);
    }
}

pub fn absorb_fields(all: &[&Field], is_little_endian: bool, metadata: &mut Metadata) -> Orientation {
    let value =
        |tag| all.iter().find(|own| (own.tag, own.ifd_num) == (tag, In::PRIMARY)).map(|own| &own.value);
    let tag = value(Tag::Orientation).and_then(|value| value.get_uint(0));
    let orientation = tag.map_or(Orientation::UPRIGHT, Orientation::from_tag);
    // Cameras say Adobe RGB this way alone, so the colours would shift wherever the EXIF is dropped.
    if matches!(value(Tag::InteroperabilityIndex), Some(Value::Ascii(lines)) if lines.concat() == b"R03") {
        metadata.colour.icc.get_or_insert_with(icc::adobe_rgb);
    }

    let density = |tag| match value(tag) {
        Some(Value::Rational(values)) => Some(values.first()?.to_f64()),
        _ => None,
    };
    let unit = value(Tag::ResolutionUnit).and_then(|value| value.get_uint(0));
    if metadata.resolution.is_none()
        && let Some(x) = density(Tag::XResolution)
        && let Some(y) = density(Tag::YResolution)
    {
        metadata.set_resolution([x, y], units_an_inch(unit));
    }

    let mut fields = Vec::new();
    for &field in all {
        if is_harmless(field) {
            fields.push(field.clone());
        } else if let Some(loss) = loss_of(field) {
            metadata.leave_out(loss);
        }
    }
    if orientation.transpose {
        for field in &mut fields {
            field.tag = match field.tag {
                Tag::XResolution => Tag::YResolution,
                Tag::YResolution => Tag::XResolution,
                tag => tag,
            };
        }
    }
    if tag.is_some() {
        fields.push(Field { tag: Tag::Orientation, ifd_num: In::PRIMARY, value: Value::Short(vec![1]) });
    }
    fields.sort_by_key(|field| (field.tag.context() as u8, field.tag.number()));
    fields.dedup_by_key(|field| field.tag);

    metadata.exif = rebuilt(&fields, is_little_endian);
    orientation
}

pub fn rebuilt(fields: &[Field], is_little_endian: bool) -> Option<Vec<u8>> {
    let mut writer = exif::experimental::Writer::new();
    let mut bytes = Cursor::new(Vec::new());
    for field in fields {
        writer.push_field(field);
    }
    let is_written = !fields.is_empty() && writer.write(&mut bytes, is_little_endian).is_ok();
    is_written.then(|| bytes.into_inner())
}

/// Returns only the creator and the copyright.
pub fn credits(bytes: &[u8]) -> Option<Vec<u8>> {
    let exif = parse(bytes)?;
    let fields = exif.fields().filter(|field| matches!(field.tag, Tag::Artist | Tag::Copyright));
    rebuilt(&fields.cloned().collect::<Vec<_>>(), exif.little_endian())
}

/// Returns it with the resolution of a picture that was resized by these factors.
pub fn rescaled(bytes: &[u8], scale: [f64; 2]) -> Option<Vec<u8>> {
    let exif = parse(bytes)?;
    let mut fields: Vec<Field> = exif.fields().cloned().collect();
    for field in &mut fields {
        let factor = match field.tag {
            Tag::XResolution | Tag::FocalPlaneXResolution => scale[0],
            Tag::YResolution | Tag::FocalPlaneYResolution => scale[1],
            _ => continue,
        };
        if let Value::Rational(values) = &mut field.value {
            for value in values {
                *value = fraction(value.to_f64() * factor).into();
            }
        }
    }
    rebuilt(&fields, exif.little_endian())
}

/// Returns a numerator and a denominator, with as many digits as 32 bits hold.
pub fn fraction(number: f64) -> (u32, u32) {
    let mut denominator = 1;
    while (number * f64::from(denominator)).fract() != 0.0 && number.max(1.0) * f64::from(denominator) < 4e8 {
        denominator *= 10;
    }
    ((number * f64::from(denominator)).round() as u32, denominator)
}

pub fn names_a_camera(bytes: &[u8]) -> bool {
    parse(bytes).is_some_and(|exif| exif.get_field(Tag::Make, In::PRIMARY).is_some())
}

/// Returns how many of TIFF's `ResolutionUnit` make an inch, or 0 where it names no unit.
pub fn units_an_inch(unit: Option<u32>) -> f64 {
    match unit {
        None | Some(2) => 1.0,
        Some(3) => 2.54,
        Some(_) => 0.0,
    }
}
