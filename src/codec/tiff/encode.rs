//! Writes strips that are deflated in parallel.

use std::borrow::Cow;
use std::io::{self, Cursor, Seek, Write};
use std::ops::Range;

use rayon::prelude::*;
use tiff::encoder::{DirectoryEncoder, TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::Tag;
use tiff::{TiffError, TiffResult};

use super::encode_tags;
use super::layout::UNASSOCIATED_ALPHA;
use crate::codec::common::deflate;
use crate::codec::interface::SeekWrite;
use crate::error::Result;
use crate::image::Image;
use crate::image::metadata::raster::Integers;
use crate::memory;
use crate::sequence::Sequence;

const STRIP_BYTES: usize = 256 << 10;
/// Strips held beside the file at once.
const STRIPS_AT_ONCE: usize = 128;
const DEFLATE: u16 = 8;

fn worst_case(image: &Image) -> usize {
    image.shape().pixels() * pixel_bytes(image) / 64 * 65 + encode_tags::most_bytes(image.metadata())
}

pub fn encode(image: &Image, out: &mut dyn Write) -> io::Result<()> {
    let mut file = Cursor::new(memory::reserved(worst_case(image))?);
    encode_pages(image.clone(), &mut Sequence::empty(), &mut file)?;
    out.write_all(file.get_ref())
}

/// Writes a BigTIFF if pages like the first could come to 4 GB, or if their number is not known.
pub fn encode_pages(first: Image, rest: &mut Sequence<Image>, out: &mut dyn SeekWrite) -> io::Result<()> {
    let pages = rest.remaining().map_or(usize::MAX, |rest| rest + 1);
    // A stack's long description stands on its first page alone.
    let described = first.metadata().raster.stack.as_ref().map_or(0, |stack| 2 * stack.description.len());
    let write =
        match u32::try_from((worst_case(&first) - described).saturating_mul(pages).saturating_add(described))
        {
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
    let mut page = encode_tags::start_page(image.metadata(), encoder)?;
    let height = image.height();
    write_layout(&mut page, image)?;
    let rows = (STRIP_BYTES / (image.width() * pixel_bytes(image))).max(1);
    let tops = (0..height).step_by(rows).collect::<Vec<_>>();
    let mut offsets = Vec::new();
    let mut counts = Vec::new();
    for batch in tops.chunks(STRIPS_AT_ONCE) {
        let strips: Vec<_> =
            batch.par_iter().map(|&top| compress(image, top..height.min(top + rows))).collect();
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

fn sample_count(image: &Image) -> usize {
    image.channels().count() + image.bands.len()
}

fn sample_bytes(image: &Image) -> usize {
    image.metadata().raster.integers.map_or(image.depth().bytes(), Integers::bytes)
}

fn pixel_bytes(image: &Image) -> usize {
    sample_count(image) * sample_bytes(image)
}

fn stores_floats(image: &Image) -> bool {
    image.depth().is_float() && image.metadata().raster.integers.is_none()
}

fn write_layout<W: Write + Seek, K: TiffKind>(
    page: &mut DirectoryEncoder<W, K>,
    image: &Image,
) -> TiffResult<()> {
    const ALPHA: u16 = UNASSOCIATED_ALPHA as u16;
    let raster = &image.metadata().raster;
    let each_sample = |value: u16| vec![value; sample_count(image)];
    let sample_format = match raster.integers {
        Some(Integers::I8 | Integers::I16 | Integers::I32) => 2,
        _ if stores_floats(image) => 3,
        _ => 1,
    };
    page.write_tag(Tag::ImageWidth, image.width() as u32)?;
    page.write_tag(Tag::ImageLength, image.height() as u32)?;
    page.write_tag(Tag::SamplesPerPixel, sample_count(image) as u16)?;
    page.write_tag(Tag::BitsPerSample, &each_sample(8 * sample_bytes(image) as u16)[..])?;
    page.write_tag(Tag::SampleFormat, &each_sample(sample_format)[..])?;
    page.write_tag(Tag::PhotometricInterpretation, 1 + u16::from(image.channels().has_colour()))?;
    page.write_tag(Tag::Compression, DEFLATE)?;
    page.write_tag(Tag::Predictor, 1 + u16::from(!stores_floats(image)))?;
    let bands = (0..image.bands.len()).map(|band| if raster.alpha_band == Some(band) { ALPHA } else { 0 });
    let extra_samples: Vec<u16> =
        image.channels().has_alpha().then_some(ALPHA).into_iter().chain(bands).collect();
    if extra_samples.is_empty() { Ok(()) } else { page.write_tag(Tag::ExtraSamples, &extra_samples[..]) }
}

/// Returns these rows as the file holds them: with the bands interleaved, and in their own sample type.
fn stored(image: &Image, rows: Range<usize>) -> Cow<'_, [u8]> {
    let pixels = rows.start * image.width()..rows.end * image.width();
    let integers = image.metadata().raster.integers;
    if image.bands.is_empty() && integers.is_none() {
        return image.data()[rows.start * image.shape().row_bytes()..rows.end * image.shape().row_bytes()]
            .into();
    }
    let mut bytes = Vec::with_capacity(pixels.len() * pixel_bytes(image));
    for (pixel, part) in
        pixels.flat_map(|pixel| [image].into_iter().chain(&image.bands).map(move |part| (pixel, part)))
    {
        let samples = &part.data::<u8>()[pixel * part.shape().pixel_bytes()..][..part.shape().pixel_bytes()];
        let Some(integers) = integers else {
            bytes.extend_from_slice(samples);
            continue;
        };
        let values = bytemuck::cast_slice::<u8, f32>(samples);
        let [least, largest] = integers.range();
        for (channel, &value) in values.iter().enumerate() {
            let scale =
                if part.channels().has_alpha() && channel + 1 == values.len() { largest } else { 1.0 };
            let whole = (f64::from(value) * scale).round().clamp(least, largest) as i64;
            match integers.bytes() {
                1 => bytes.push(whole as u8),
                2 => bytes.extend((whole as u16).to_ne_bytes()),
                _ => bytes.extend((whole as u32).to_ne_bytes()),
            }
        }
    }
    bytes.into()
}

/// Integers are stored as differences from the pixel to their left.
fn compress(image: &Image, rows: Range<usize>) -> Vec<u8> {
    fn differences<T: bytemuck::Pod>(strip: &[u8], image: &Image, subtract: impl Fn(T, T) -> T) -> Vec<u8> {
        let samples = bytemuck::pod_collect_to_vec::<u8, T>(strip);
        let count = sample_count(image);
        let mut result = Vec::with_capacity(samples.len());
        for row in samples.chunks(image.width() * count) {
            result.extend_from_slice(&row[..count]);
            result.extend(row[count..].iter().zip(row).map(|(&own, &left)| subtract(own, left)));
        }
        deflate::zlib(bytemuck::cast_slice(&result))
    }
    let strip = stored(image, rows);
    match sample_bytes(image) {
        _ if stores_floats(image) => deflate::zlib(&strip),
        1 => differences(&strip, image, u8::wrapping_sub),
        2 => differences(&strip, image, u16::wrapping_sub),
        _ => differences(&strip, image, u32::wrapping_sub),
    }
}
