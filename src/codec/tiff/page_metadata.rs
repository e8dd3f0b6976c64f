//! Reads a page's tags as metadata.

use exif::{Context, Field, In, Value};

use super::directory::{ASCII, BYTE, Directory, Entry, LONG, RATIONAL, SHORT, SIGNED_RATIONAL, UNDEFINED};
use super::layout::{ASSOCIATED_ALPHA, Layout, UNASSOCIATED_ALPHA};
use super::{geotiff, tags};
use crate::codec::metadata::exif::{absorb_fields, units_an_inch};
use crate::codec::metadata::{captions, photoshop};
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;

/// A longer entry is not read as EXIF.
const MAX_FIELD_BYTES: u64 = 8192;

pub fn read(page: &Directory, layout: &Layout, metadata: &mut Metadata) -> Result<()> {
    let bytes = |tag| page.bytes(tag).ok().filter(|bytes| !bytes.is_empty());
    metadata.colour.icc = bytes(tags::PROFILE);
    if let Some(xmp) = bytes(tags::XMP) {
        captions::absorb_xmp(&xmp, metadata);
    }
    if let Some(iptc) = bytes(tags::IPTC) {
        captions::absorb_iptc(&iptc, metadata);
    }
    if let Some(resources) = bytes(tags::PHOTOSHOP_RESOURCES) {
        photoshop::absorb(&resources, metadata);
    }
    let density = |tag| page.reals(tag).ok()?.first().copied().filter(|dots| dots.is_normal());
    if let (Some(x), Some(y)) = (density(tags::X_RESOLUTION), density(tags::Y_RESOLUTION)) {
        let unit = page.number(tags::RESOLUTION_UNIT)?;
        metadata.set_resolution([x, y], units_an_inch(unit.map(|unit| unit as u32)));
        metadata.raster.scale = Some(([x, y], unit.unwrap_or(2) as u16));
    }
    let is_alpha = |kind: &u64| matches!(*kind, ASSOCIATED_ALPHA | UNASSOCIATED_ALPHA);
    let mut bands = layout.extra_samples.iter().skip(layout.picture_samples - layout.colours);
    metadata.raster.integers = layout.integers();
    metadata.raster.alpha_band = bands.position(is_alpha);
    geotiff::read(page, &mut metadata.raster)?;

    if page.entries.iter().any(|entry| tags::is_descriptive(entry.tag)) {
        let is_too_long = |entry: &Entry| tags::is_descriptive(entry.tag) && entry.len() > MAX_FIELD_BYTES;
        if page.entries.iter().any(is_too_long) && metadata.raster.stack.is_none() {
            metadata.leave_out(Loss::Description("long description"));
        }
        let mut fields = exif_fields(page, Context::Tiff);
        // The page's private tags are reported by `Page::new`, and must not count as maker notes too.
        fields.retain(|field| field.tag.number() < 0x8000 || tags::is_descriptive(field.tag.number()));
        // A stack's description is rewritten by `description.rs`, and so is not carried as EXIF.
        fields.retain(|field| metadata.raster.stack.is_none() || field.tag != exif::Tag::ImageDescription);
        for (tag, context) in [(tags::EXIF, Context::Exif), (tags::GPS, Context::Gps)] {
            let directory = page.number(tag)?.and_then(|offset| page.file.directory(offset).ok());
            fields.extend(directory.iter().flat_map(|directory| exif_fields(directory, context)));
        }
        absorb_fields(&fields.iter().collect::<Vec<_>>(), page.file.is_little_endian, metadata);
    }
    Ok(())
}

/// Returns a directory's short entries as the fields of an EXIF block.
fn exif_fields(directory: &Directory, context: Context) -> Vec<Field> {
    let field = |tag: u16, kind: u16| {
        let bytes = directory.bytes(tag).ok()?;
        let word = |bytes: &[u8]| directory.file.number(bytes) as u32;
        let pairs = || bytes.chunks_exact(8).map(|pair| (word(&pair[..4]), word(&pair[4..])));
        let value = match kind {
            BYTE => Value::Byte(bytes),
            ASCII => Value::Ascii(
                bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0).map(Vec::from).collect(),
            ),
            SHORT => Value::Short(bytes.chunks(2).map(|short| word(short) as u16).collect()),
            LONG => Value::Long(bytes.chunks(4).map(word).collect()),
            RATIONAL => Value::Rational(pairs().map(Into::into).collect()),
            UNDEFINED => Value::Undefined(bytes, 0),
            SIGNED_RATIONAL => {
                Value::SRational(pairs().map(|(top, bottom)| (top as i32, bottom as i32).into()).collect())
            }
            _ => return None,
        };
        Some(Field { tag: exif::Tag(context, tag), ifd_num: In::PRIMARY, value })
    };
    let short = directory.entries.iter().filter(|entry| (1..=MAX_FIELD_BYTES).contains(&entry.len()));
    short.filter_map(|entry| field(entry.tag, entry.kind)).collect()
}
