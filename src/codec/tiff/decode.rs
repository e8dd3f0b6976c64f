//! Finds the pages of a TIFF, and reads each with its metadata.

use std::sync::Arc;

use exif::{Context, Field, In, Value};

use super::directory::{ASCII, Directory, Entry, RATIONAL, SIGNED_RATIONAL, TiffFile};
use super::layout::{ASSOCIATED_ALPHA, Compression, Layout, Photometric, UNASSOCIATED_ALPHA};
use super::{description, geotiff, picture, tags};
use crate::codec::common::parts::Parts;
use crate::codec::failure::{CAMERA_RAW, refusal, truncated, unsupported};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Header, Reader, Stored};
use crate::codec::metadata::exif::{absorb_fields, units_an_inch};
use crate::codec::metadata::{captions, photoshop};
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::orientation::Orientation;

/// The bits of `NEW_SUBFILE_TYPE` for a thumbnail or a level of a pyramid, and for a mask.
const REDUCED: u64 = 1;
const MASK: u64 = 4;
/// A longer entry is not read as EXIF.
const MAX_FIELD_BYTES: u64 = 8192;

#[derive(Default)]
struct Survey {
    /// The offset of each page's directory.
    pages: Vec<u64>,
    has_reduced_copies: bool,
    has_masks: bool,
}

fn subfile_type(directory: &Directory) -> Result<u64> {
    let is_reduced_the_old_way = directory.number(tags::SUBFILE_TYPE)? == Some(2);
    Ok(directory.number(tags::NEW_SUBFILE_TYPE)?.unwrap_or(0) & (REDUCED | MASK)
        | u64::from(is_reduced_the_old_way))
}

/// A raw file's first directory is a preview, which must not be taken for the photo.
fn is_camera_raw(first: &Directory) -> Result<bool> {
    const SENSOR_DATA: [u64; 2] = [32803, 34892];
    Ok(first.has(tags::DNG_VERSION)
        || (subfile_type(first)? != 0 && first.has(tags::SUBDIRECTORIES))
        || first.number(tags::PHOTOMETRIC)?.is_some_and(|kind| SENSOR_DATA.contains(&kind)))
}

fn survey(file: TiffFile) -> Result<Survey> {
    let mut survey = Survey::default();
    let mut first = None;
    file.each_directory(|offset, directory| {
        if *first.get_or_insert(offset) == offset && is_camera_raw(directory)? {
            return Err(refusal(CAMERA_RAW));
        }
        survey.has_reduced_copies |= directory.has(tags::SUBDIRECTORIES);
        match subfile_type(directory)? {
            0 => survey.pages.push(offset),
            MASK => survey.has_masks = true,
            _ => survey.has_reduced_copies = true,
        }
        Ok(())
    })?;
    if survey.pages.is_empty() {
        return Ok(Survey {
            pages: vec![first.ok_or_else(|| truncated(Format::Tiff))?],
            ..Survey::default()
        });
    }
    Ok(survey)
}

pub fn open<'a>(parts: Parts<'a>, options: &'a FileOptions) -> Result<Reader<'a>> {
    let file = TiffFile::new(parts)?;
    let survey = survey(file)?;
    let first = file.directory(*survey.pages.get(options.frame.unwrap_or(0)).unwrap_or(&survey.pages[0]))?;
    let layout = Layout::read(&first, options.max_pixels)?;
    let bands =
        (layout.samples - layout.picture_samples) * layout.shape.pixels() * layout.shape.depth.bytes();
    let header = Header {
        shape: orientation_of(&first)?.displayed(layout.shape),
        frames: Some(survey.pages.len()),
        // Each band is held before and after a step.
        scratch_bytes: layout.bytes() + 2 * bands,
    };
    let read = move |index: usize| decode(&file.directory(survey.pages[index])?, &survey, options).map(Some);
    Ok(Reader::new(Format::Tiff, header, read).turned(orientation_of(&first)?))
}

fn orientation_of(page: &Directory) -> Result<Orientation> {
    Ok(Orientation::from_tag(page.number(tags::ORIENTATION)?.unwrap_or(1) as u32))
}

fn decode(page: &Directory, survey: &Survey, options: &FileOptions) -> Result<Stored> {
    let mut layout = Layout::read(page, options.max_pixels)?;
    let orientation = orientation_of(page)?;
    if options.keeps_indices && layout.photometric == Photometric::Palette && layout.bits >= 8 {
        layout.photometric = Photometric::BlackIsZero;
    }
    let described_as = page.text(tags::DESCRIPTION).unwrap_or_default();
    let slices = description::imagej_slices(&described_as);
    let has_room = page.file.parts.len() / slices as u64 >= layout.bytes() as u64;
    if survey.pages.len() == 1 && slices > 1 && layout.compression == Compression::None && has_room {
        return Err(unsupported(Format::Tiff, format!("{slices} ImageJ slices on one page")));
    }
    let mut metadata = Metadata::default();
    let mut losses = Vec::new();
    metadata.raster.stack = description::read(described_as, layout.shape, survey.pages.len()).map(Arc::new);
    read_metadata(page, &layout, &mut metadata)?;
    if orientation != Orientation::UPRIGHT && metadata.raster.georeference.take().is_some() {
        losses.push(Loss::TurnedGeoreference);
    }
    let image = picture::decode(page, &layout, &mut metadata, &mut losses)?;
    if layout.photometric == Photometric::Palette && metadata.raster.nodata.take().is_some() {
        losses.push(Loss::PaletteNodata);
    }
    if survey.has_masks {
        losses.push(Loss::TransparencyMask);
    }
    let has_private_tags = page.entries.iter().any(|entry| tags::is_private(entry.tag));
    let is_stretched = !layout.shape.depth.is_float() && ![1, 8, 16].contains(&layout.bits);
    let dropped = [
        (survey.has_reduced_copies, Loss::Pyramid),
        (page.has(tags::PHOTOSHOP_LAYERS), Loss::PhotoshopLayers),
        (page.has(tags::IMAGEJ_EXTRAS), Loss::ImageJExtras),
        (has_private_tags, Loss::PrivateData("private tags")),
        (layout.photometric == Photometric::Palette, Loss::Palette),
        (is_stretched, Loss::SampleScale(layout.bits as u32)),
    ];
    metadata.left_out.extend(dropped.into_iter().filter(|(is_there, _)| *is_there).map(|(_, loss)| loss));
    Ok(Stored { image, metadata, orientation, losses })
}

fn read_metadata(page: &Directory, layout: &Layout, metadata: &mut Metadata) -> Result<()> {
    let bytes = |tag| page.bytes(tag).ok().filter(|bytes| !bytes.is_empty());
    metadata.colour.icc = bytes(tags::PROFILE);
    bytes(tags::XMP).inspect(|xmp| captions::absorb_xmp(xmp, metadata));
    bytes(tags::IPTC).inspect(|iptc| captions::absorb_iptc(iptc, metadata));
    bytes(tags::PHOTOSHOP_RESOURCES).inspect(|resources| photoshop::absorb(resources, metadata));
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
        // The page's own tags have been weighed already.
        fields.retain(|field| field.tag.number() < 0x8000 || tags::is_descriptive(field.tag.number()));
        // A stack's description is kept true by itself.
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
            1 => Value::Byte(bytes),
            ASCII => Value::Ascii(
                bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0).map(Vec::from).collect(),
            ),
            3 => Value::Short(bytes.chunks(2).map(|short| word(short) as u16).collect()),
            4 => Value::Long(bytes.chunks(4).map(word).collect()),
            RATIONAL => Value::Rational(pairs().map(Into::into).collect()),
            7 => Value::Undefined(bytes, 0),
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
