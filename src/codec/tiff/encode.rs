//! Writes strips that are deflated in parallel.

use std::io::{self, Cursor, Seek, Write};

use exif::{Context, Exif, Value};
use rayon::prelude::*;
use tiff::encoder::{DirectoryEncoder, Rational, TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::{Tag, Type};
use tiff::{Directory, TiffError, TiffResult};

use crate::codec::deflate;
use crate::codec::interface::SeekWrite;
use crate::error::Result;
use crate::image::{Depth, Image, Shape};
use crate::memory;
use crate::sequence::Sequence;

const STRIP_BYTES: usize = 256 << 10;
/// Strips held beside the file at once.
const STRIPS_AT_ONCE: usize = 128;
const DEFLATE: u16 = 8;

fn worst_case(image: &Image) -> usize {
    let profile_bytes = image.metadata().colour.icc.as_ref().map_or(0, Vec::len);
    let exif_bytes = image.metadata().exif.as_ref().map_or(0, |exif| 2 * exif.len());
    image.shape().bytes() / 64 * 65 + profile_bytes + exif_bytes + 4096
}

pub fn encode(image: &Image, out: &mut dyn Write) -> io::Result<()> {
    let mut file = Cursor::new(memory::reserved(worst_case(image))?);
    encode_pages(image.clone(), &mut Sequence::empty(), &mut file)?;
    out.write_all(file.get_ref())
}

/// Writes a BigTIFF if pages like the first could come to 4 GB, or if their number is not known.
pub fn encode_pages(first: Image, rest: &mut Sequence<Image>, out: &mut dyn SeekWrite) -> io::Result<()> {
    let pages = rest.remaining().map_or(usize::MAX, |rest| rest + 1);
    let write = match u32::try_from(worst_case(&first).saturating_mul(pages)) {
        Ok(_) => write_pages::<TiffKindStandard>,
        Err(_) => write_pages::<TiffKindBig>,
    };
    write(&mut [Ok(first)].into_iter().chain(rest), out)
}

fn write_pages<K: TiffKind>(
    pages: &mut dyn Iterator<Item = Result<Image>>,
    out: &mut dyn SeekWrite,
) -> io::Result<()> {
    let failed = |error| match error {
        TiffError::IoError(error) => error,
        error => io::Error::other(error),
    };
    let mut encoder = TiffEncoder::<_, K>::new_generic(out).map_err(failed)?;
    for page in pages {
        write_page(&page?, &mut encoder).map_err(failed)?;
    }
    Ok(())
}

fn write_page<W: Write + Seek, K: TiffKind>(
    image: &Image,
    encoder: &mut TiffEncoder<W, K>,
) -> TiffResult<()> {
    let (shape, metadata) = (image.shape(), image.metadata());
    let exif = metadata.exif.as_deref().and_then(crate::codec::exif::parse);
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
    if let Some(profile) = &metadata.colour.icc {
        write_bytes(&mut page, Tag::IccProfile, Type::UNDEFINED, profile)?;
    }
    // A resolution with no unit is in the EXIF alone; ImageJ keeps its scale that way.
    let has_own =
        exif.as_ref().is_some_and(|exif| exif.get_field(exif::Tag::XResolution, exif::In::PRIMARY).is_some());
    if metadata.resolution.is_some() || !has_own {
        let [x, y] = metadata
            .resolution
            .unwrap_or([1.0; 2])
            .map(|dots| Rational { n: (dots * 1e3).round() as u32, d: 1000 });
        page.write_tag(Tag::XResolution, x)?;
        page.write_tag(Tag::YResolution, y)?;
        page.write_tag(Tag::ResolutionUnit, 1 + u16::from(metadata.resolution.is_some()))?;
    }
    write_layout(&mut page, shape)?;

    let rows = (STRIP_BYTES / shape.row_bytes()).max(1);
    let (mut offsets, mut counts) = (Vec::new(), Vec::new());
    for batch in image.view::<u8>().chunks(STRIPS_AT_ONCE * rows * shape.row_bytes()) {
        let strips: Vec<_> =
            batch.par_chunks(rows * shape.row_bytes()).map(|strip| compress(strip, shape)).collect();
        for strip in strips {
            offsets.push(K::convert_offset(page.write_data(&strip[..])?)?);
            counts.push(K::convert_offset(strip.len() as u64)?);
        }
    }
    page.write_tag(Tag::RowsPerStrip, rows as u32)?;
    page.write_tag(Tag::StripOffsets, K::convert_slice(&offsets))?;
    page.write_tag(Tag::StripByteCounts, K::convert_slice(&counts))?;
    page.finish()
}

fn write_layout<W: Write + Seek, K: TiffKind>(
    page: &mut DirectoryEncoder<W, K>,
    shape: Shape,
) -> TiffResult<()> {
    let each_channel = |value: u16| vec![value; shape.channels.count()];
    page.write_tag(Tag::ImageWidth, shape.width as u32)?;
    page.write_tag(Tag::ImageLength, shape.height as u32)?;
    page.write_tag(Tag::SamplesPerPixel, shape.channels.count() as u16)?;
    page.write_tag(Tag::BitsPerSample, &each_channel(8 * shape.depth.bytes() as u16)[..])?;
    page.write_tag(Tag::SampleFormat, &each_channel(if shape.depth.is_float() { 3 } else { 1 })[..])?;
    page.write_tag(Tag::PhotometricInterpretation, 1 + u16::from(shape.channels.has_colour()))?;
    page.write_tag(Tag::Compression, DEFLATE)?;
    page.write_tag(Tag::Predictor, 1 + u16::from(!shape.depth.is_float()))?;
    if shape.channels.has_alpha() {
        page.write_tag(Tag::ExtraSamples, tiff::tags::ExtraSamples::UnassociatedAlpha.to_u16())?;
    }
    Ok(())
}

/// Integers are stored as differences from the pixel to their left.
fn compress(strip: &[u8], shape: Shape) -> Vec<u8> {
    fn differences<T: bytemuck::Pod>(strip: &[u8], shape: Shape, subtract: impl Fn(T, T) -> T) -> Vec<u8> {
        let (channels, mut result) = (shape.channels.count(), Vec::with_capacity(strip.len()));
        for row in bytemuck::cast_slice::<u8, T>(strip).chunks(shape.row_samples()) {
            result.extend_from_slice(&row[..channels]);
            result.extend(row[channels..].iter().zip(row).map(|(&own, &left)| subtract(own, left)));
        }
        deflate::zlib(bytemuck::cast_slice(&result))
    }
    match shape.depth {
        Depth::U8 => differences(strip, shape, u8::wrapping_sub),
        Depth::U16 => differences(strip, shape, u16::wrapping_sub),
        Depth::F16 | Depth::F32 => deflate::zlib(strip),
    }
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
