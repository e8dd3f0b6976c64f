//! Reads the pages of a TIFF.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use tiff::decoder::{Decoder, Limits};
use tiff::tags::{SampleFormat, Tag};
use tiff::{ColorType, TiffError};

use super::description;
use super::directory::Directory;
use crate::codec::failure::{CAMERA_RAW, corrupt, refusal, truncated, unreadable, unsupported};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Header, Reader, Stored};
use crate::codec::orientation::Orientation;
use crate::codec::{convert, exif, icc};
use crate::error::{Error, Result};
use crate::image::{Channels, Depth, Image, Shape};
use crate::memory;

const MAX_STACK_EXIF: usize = 4 << 20;
const BLACK_IS_ZERO: u64 = 1;
const PALETTE: u64 = 3;
const SIGNED: u16 = 2;
const ASSOCIATED_ALPHA: u16 = 1;
const UNASSOCIATED_ALPHA: u16 = 2;

fn tiff_error(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(what) => unsupported(Format::Tiff, format!("this layout ({what})")),
        TiffError::IoError(error) => unreadable(Format::Tiff, &error),
        error => corrupt(Format::Tiff, error),
    }
}

/// The file with a few numbers changed. The decoder starts at the first directory and refuses
/// palettes, so it is shown the wanted page as the first, and a palette's indices as greys.
struct Patched<'a> {
    file: Cursor<&'a [u8]>,
    patches: Vec<(usize, u8)>,
}

impl<'a> Patched<'a> {
    fn new(bytes: &'a [u8], page: Directory) -> Self {
        let mut patches = Vec::new();
        let mut set = |(at, len): (usize, usize), number: u64| {
            let shift = |index| 8 * if page.is_little_endian() { index } else { len - 1 - index };
            patches.extend((0..len).map(|index| (at + index, (number >> shift(index)) as u8)));
        };
        set((page.word(), page.word()), page.offset as u64);
        if let Some(place) = page.place(Tag::PhotometricInterpretation.to_u16()).filter(|_| is_palette(page))
        {
            set(place, BLACK_IS_ZERO);
        }
        Self { file: Cursor::new(bytes), patches }
    }
}

impl Read for Patched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.file.position() as usize;
        let count = self.file.read(buffer)?;
        for &(at, byte) in self.patches.iter().filter(|(at, _)| at.wrapping_sub(start) < count) {
            buffer[at - start] = byte;
        }
        Ok(count)
    }
}

impl Seek for Patched<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

fn is_palette(page: Directory) -> bool {
    page.value(Tag::PhotometricInterpretation) == Some(PALETTE)
}

pub fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let all = Directory::all(bytes).filter(|all| !all.is_empty()).ok_or_else(|| truncated(format))?;
    if all[0].is_camera_raw() {
        return Err(refusal(CAMERA_RAW));
    }
    let mut pages: Vec<Directory> = all.iter().copied().filter(|directory| directory.is_page()).collect();
    if pages.is_empty() {
        pages.push(all[0]);
    }
    // A TIFF is its own EXIF block, but the reader wants a copy. Of a stack, it gets only the start.
    let described =
        if pages.len() > 1 { bytes.len().min(all[0].offset + MAX_STACK_EXIF) } else { bytes.len() };
    let first = *pages.get(options.frame.unwrap_or(0)).unwrap_or(&pages[0]);
    let mut shape = stored_shape(&mut decoder_of(bytes, first)?, first, options)?;
    if is_palette(first) {
        shape.channels = Channels::Rgb;
    }
    let shape = orientation_of(first).displayed(shape);
    let header = Header { shape, frames: Some(pages.len()), scratch_bytes: shape.bytes() };
    Ok(Reader::new(format, header, move |index| {
        decode(
            bytes,
            pages[index],
            pages.len() == 1,
            (pages[index].offset == all[0].offset).then(|| &bytes[..described]),
            options,
        )
        .map(Some)
    }))
}

fn orientation_of(page: Directory) -> Orientation {
    Orientation::from_tag(page.value(Tag::Orientation).unwrap_or(1) as u32)
}

fn decoder_of<'a>(bytes: &'a [u8], page: Directory) -> Result<Decoder<Patched<'a>>> {
    if matches!(page.value(Tag::Compression), Some(2..=4)) {
        return Err(unsupported(Format::Tiff, "fax compression"));
    }
    let mut limits = Limits::default();
    (limits.intermediate_buffer_size, limits.ifd_value_size) = (bytes.len(), bytes.len());
    Ok(Decoder::new(Patched::new(bytes, page)).map_err(tiff_error)?.with_limits(limits))
}

fn decode(
    bytes: &[u8],
    page: Directory,
    is_alone: bool,
    exif: Option<&[u8]>,
    options: &FileOptions,
) -> Result<Stored> {
    let mut decoder = decoder_of(bytes, page)?;
    let mut losses = Vec::new();
    let mut image = read_samples(&mut decoder, page, bytes.len(), options, &mut losses)?;

    let described_as = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let slices = description::imagej_slices(&described_as);
    if is_alone
        && slices > 1
        && page.value(Tag::Compression).unwrap_or(1) == 1
        && bytes.len() / slices >= image.shape().bytes()
    {
        return Err(unsupported(Format::Tiff, format!("{slices} ImageJ slices on one page")));
    }
    let is_hyperstack = description::is_hyperstack(&described_as, image.channels().has_colour());
    let mut profile = decoder.get_tag_u8_vec(Tag::IccProfile).ok();
    match decoder.colortype().map_err(tiff_error)? {
        ColorType::CMYK(_) => image = icc::cmyk_to_rgb(&image, profile.take(), &mut losses)?,
        ColorType::YCbCr(_) => {
            image = convert::map_pixels(&image, Channels::Rgb, image.depth(), &ycbcr_to_rgb)?
        }
        ColorType::Gray(bits) if is_palette(page) => {
            image = look_up(&image, bits, &decoder.get_tag_u16_vec(Tag::ColorMap).map_err(tiff_error)?)?;
        }
        _ if extra_samples(&mut decoder).first() == Some(&ASSOCIATED_ALPHA) => {
            image = convert::unpremultiplied(image, &mut losses)?
        }
        _ => {}
    }

    let mut stored = Stored { losses, ..Stored::new(image) };
    (stored.metadata.colour.icc, stored.metadata.is_hyperstack) = (profile, is_hyperstack);
    let mut density = |tag| {
        decoder
            .get_tag_u32_vec(tag)
            .ok()
            .and_then(|ratio| Some(f64::from(*ratio.first()?) / f64::from(*ratio.get(1)?)))
    };
    if let (Some(x), Some(y)) = (density(Tag::XResolution), density(Tag::YResolution)) {
        stored.metadata.set_resolution(
            [x, y],
            exif::units_an_inch(page.value(Tag::ResolutionUnit).map(|unit| unit as u32)),
        );
    }
    let described = [
        Tag::ExifDirectory,
        Tag::GpsDirectory,
        Tag::Artist,
        Tag::Copyright,
        Tag::Make,
        Tag::ImageDescription,
    ];
    if let Some(exif) = exif.filter(|_| described.into_iter().any(|tag| page.value(tag).is_some())) {
        memory::check_available(exif.len())?;
        stored = stored.with_exif(Some(exif));
    }
    stored.orientation = orientation_of(page);
    Ok(stored)
}

fn extra_samples(decoder: &mut Decoder<Patched>) -> Vec<u16> {
    decoder.find_tag_unsigned_vec(Tag::ExtraSamples).ok().flatten().unwrap_or_default()
}

/// Returns the shape of the samples as they are stored, in whole bytes. Inks stand as RGBA.
fn stored_shape(decoder: &mut Decoder<Patched>, page: Directory, options: &FileOptions) -> Result<Shape> {
    let refuse = |what: &str| Err(unsupported(Format::Tiff, what));
    let (colour, (width, height)) =
        (decoder.colortype().map_err(tiff_error)?, decoder.dimensions().map_err(tiff_error)?);
    let channels = match colour {
        _ if decoder.get_tag_u16_vec(Tag::SampleFormat).is_ok_and(|formats| formats.contains(&SIGNED)) => {
            return refuse("signed samples");
        }
        ColorType::Gray(_) => Channels::Grey,
        ColorType::Multiband { num_samples: 2, .. } if !is_palette(page) => Channels::new(
            false,
            matches!(extra_samples(decoder)[..], [] | [ASSOCIATED_ALPHA | UNASSOCIATED_ALPHA]),
        ),
        // Unless it is inside JPEG, its range and coefficients are the file's own.
        ColorType::YCbCr(8) if page.value(Tag::Compression) == Some(7) => Channels::Rgb,
        ColorType::RGB(_) => Channels::Rgb,
        ColorType::RGBA(_) | ColorType::CMYK(_) => Channels::Rgba,
        ColorType::Multiband { num_samples, .. } => {
            return refuse(&format!("{num_samples} channels that are not colours"));
        }
        _ => return refuse(&format!("{colour:?} pixels")),
    };
    let shape =
        Shape::new(width as usize, height as usize, channels, Depth::U8)?.within(options.max_pixels)?;
    let layout = decoder.image_buffer_layout().map_err(tiff_error)?;
    let bits = usize::from(colour.bit_depth());
    let depth = match (layout.sample_format, bits) {
        (SampleFormat::Uint, 1 | 2 | 4 | 8) => Depth::U8,
        (SampleFormat::Uint, 16) => Depth::U16,
        (SampleFormat::IEEEFP, 16) => Depth::F16,
        (SampleFormat::IEEEFP, 32 | 64) => Depth::F32,
        _ => return refuse(&format!("{bits}-bit samples")),
    };
    Ok(Shape { depth, ..shape })
}

/// Reads the samples as they are stored, and interleaves them.
fn read_samples(
    decoder: &mut Decoder<Patched>,
    page: Directory,
    file_bytes: usize,
    options: &FileOptions,
    losses: &mut Vec<String>,
) -> Result<Image> {
    let shape @ Shape { height, channels, depth, .. } = stored_shape(decoder, page, options)?;
    let (colour, layout) =
        (decoder.colortype().map_err(tiff_error)?, decoder.image_buffer_layout().map_err(tiff_error)?);
    let bits = usize::from(colour.bit_depth());
    if bits == 64 {
        losses.push("its 64-bit floats were rounded to f32".into());
    }
    if page.value(Tag::SamplesPerPixel).is_some_and(|count| count as usize > channels.count()) {
        losses.push("its channels besides colour and alpha were dropped".into());
    }
    check_extent(decoder, file_bytes)?;
    let (chunk_width, chunk_height) = decoder.chunk_dimensions();
    Shape::new(chunk_width as usize, height.min(chunk_height as usize), channels, depth)?
        .within(options.max_pixels)?;

    if layout.planes == 1 && layout.complete_len == shape.bytes() && bits == 8 * depth.bytes() {
        return Image::filled(shape, |pixels| decoder.read_image_bytes(pixels).map_err(tiff_error));
    }
    let mut raw = memory::zeroed(layout.complete_len)?;
    decoder.read_image_bytes(&mut raw).map_err(tiff_error)?;
    let [row_stride, plane_stride] =
        [layout.row_stride, layout.plane_stride].map(|stride| stride.map_or(0, usize::from));
    let interleaved = if layout.planes > 1 { 1 } else { usize::from(colour.num_samples()) };
    Image::filled(shape, |pixels: &mut [u8]| {
        for (y, row) in pixels.chunks_mut(shape.row_bytes()).enumerate() {
            for (index, sample) in row.chunks_mut(depth.bytes()).enumerate() {
                let (x, channel) = (index / channels.count(), index % channels.count());
                let bit = (x * interleaved + channel % interleaved) * bits;
                let source = &raw[channel / interleaved * plane_stride + y * row_stride + bit / 8..]
                    [..bits.div_ceil(8)];
                match bits {
                    1..8 => sample[0] = (source[0] << (bit % 8) >> (8 - bits)) * (255 / ((1 << bits) - 1)),
                    64 => sample
                        .copy_from_slice(&(bytemuck::pod_read_unaligned::<f64>(source) as f32).to_ne_bytes()),
                    _ => sample.copy_from_slice(source),
                }
            }
        }
        Ok(())
    })
}

/// JPEG data that ends early would decode, as grey.
fn check_extent(decoder: &mut Decoder<Patched>, file_bytes: usize) -> Result<()> {
    for (offsets, counts) in
        [(Tag::StripOffsets, Tag::StripByteCounts), (Tag::TileOffsets, Tag::TileByteCounts)]
    {
        let [offsets, counts] = [offsets, counts].map(|tag| decoder.get_tag_u64_vec(tag).unwrap_or_default());
        if offsets.iter().zip(counts).any(|(offset, count)| offset.saturating_add(count) > file_bytes as u64)
        {
            return Err(truncated(Format::Tiff));
        }
    }
    Ok(())
}

fn ycbcr_to_rgb(pixel: &mut [f32; 4]) {
    let (luma, blue, red) = (pixel[0], pixel[1] - 128.0 / 255.0, pixel[2] - 128.0 / 255.0);
    *pixel = [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue, 1.0];
}

/// `greys` holds the indices, stretched to its whole range.
fn look_up(greys: &Image, bits: u8, map: &[u16]) -> Result<Image> {
    let entries = map.len() / 3;
    if greys.depth().is_float() || entries != 1 << bits {
        return Err(corrupt(Format::Tiff, "its palette does not fit its samples"));
    }
    // Old programs wrote 8-bit levels here.
    let white = if map.iter().all(|&level| level < 256) { 255.0 } else { 65535.0 };
    convert::map_pixels(greys, Channels::Rgb, greys.depth(), &|pixel| {
        let index = (pixel[0] * (entries - 1) as f32).round() as usize;
        (0..3).for_each(|channel| pixel[channel] = f32::from(map[channel * entries + index]) / white);
    })
}
