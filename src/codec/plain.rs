//! The formats with one frame and next to no metadata: BMP, Netpbm, QOI, TGA and Radiance HDR.

use std::io::{self, Cursor, Write};

use image::codecs::{bmp::BmpEncoder, hdr::HdrEncoder, qoi::QoiEncoder, tga::TgaEncoder};
use image::error::UnsupportedErrorKind;
use image::{ColorType, ImageDecoder, ImageEncoder, ImageError, ImageFormat, ImageReader};

use super::format::Format;
use super::options::FileOptions;
use super::{Frames, Stored, corrupt, samples, unsupported};
use crate::error::{Error, Result};
use crate::image::metadata::METRES_AN_INCH;
use crate::image::{Channels, Depth, Image, Shape};
use crate::memory;

const COLOUR_TYPES: [(ColorType, Channels, Depth); 9] = [
    (ColorType::L8, Channels::Grey, Depth::U8),
    (ColorType::La8, Channels::GreyAlpha, Depth::U8),
    (ColorType::Rgb8, Channels::Rgb, Depth::U8),
    (ColorType::Rgba8, Channels::Rgba, Depth::U8),
    (ColorType::L16, Channels::Grey, Depth::U16),
    (ColorType::La16, Channels::GreyAlpha, Depth::U16),
    (ColorType::Rgb16, Channels::Rgb, Depth::U16),
    (ColorType::Rgba16, Channels::Rgba, Depth::U16),
    (ColorType::Rgb32F, Channels::Rgb, Depth::F32),
];

/// Where every BMP header but the oldest has its pixels a metre, along x and then y.
const BMP_DENSITY: std::ops::Range<usize> = 38..46;

pub fn image_error(format: Format, error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(what) => match what.kind() {
            UnsupportedErrorKind::GenericFeature(feature) => unsupported(format, feature),
            _ => unsupported(format, "this pixel type"),
        },
        error => {
            corrupt(format, std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
        }
    }
}

pub fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Frames<'a>> {
    // Netpbm images may follow each other, and only decoding one tells where the next starts.
    let (first, mut rest) = decode(bytes, format, options)?;
    let (mut first, mut starts) = (Some(first), vec![bytes]);
    while format.family() == Format::Pnm
        && Format::sniff(rest, None).is_ok_and(|next| next.family() == Format::Pnm)
    {
        starts.push(rest);
        (_, rest) = decode(rest, format, options)?;
    }
    Ok(Frames::new(format, starts.len(), move |index| match first.take() {
        Some(first) if index == 0 => Ok(first),
        _ => Ok(decode(starts[index], format, options)?.0),
    }))
}

/// The image, and what follows it.
fn decode<'a>(bytes: &'a [u8], format: Format, options: &FileOptions) -> Result<(Stored, &'a [u8])> {
    let kind = match format {
        Format::Bmp => ImageFormat::Bmp,
        Format::Qoi => ImageFormat::Qoi,
        Format::Tga => ImageFormat::Tga,
        Format::Hdr => ImageFormat::Hdr,
        _ => ImageFormat::Pnm,
    };
    let mut cursor = Cursor::new(bytes);
    let mut reader = ImageReader::with_format(&mut cursor, kind);
    reader.no_limits();
    let mut decoder = reader.into_decoder().map_err(|error| image_error(format, error))?;
    let found = COLOUR_TYPES.iter().find(|(kind, ..)| *kind == decoder.color_type());
    let &(_, channels, depth) = found.ok_or_else(|| unsupported(format, "this pixel type"))?;
    let (width, height) = decoder.dimensions();
    let shape = Shape::new(width as usize, height as usize, channels, depth)?.within(options.max_pixels)?;
    // Some of these decoders work in a copy of their own.
    memory::check_available(if kind == ImageFormat::Pnm { 0 } else { 2 * shape.bytes() })?;
    let icc = decoder.icc_profile().ok().flatten();
    let image = Image::filled(shape, |pixels| {
        decoder.read_image(pixels).map_err(|error| image_error(format, error))
    })?;

    let mut stored = Stored::new(image);
    stored.metadata.colour.icc = icc;
    stored.metadata.shared_exponent = format == Format::Hdr;
    if let Some(density) = bytes.get(BMP_DENSITY).filter(|_| format == Format::Bmp && bytes[14] >= 40) {
        let density = [0, 1].map(|axis| i32::from_le_bytes(density.as_chunks().0[axis]).into());
        stored.metadata.set_resolution(density, METRES_AN_INCH);
    }
    Ok((stored, bytes.get(cursor.position() as usize..).unwrap_or_default().trim_ascii_start()))
}

pub fn encode(image: &Image, format: Format, out: &mut dyn Write) -> io::Result<()> {
    if format.family() == Format::Pnm {
        return encode_netpbm(image, format, out);
    }
    let found = COLOUR_TYPES
        .iter()
        .find(|&&(_, channels, depth)| (channels, depth) == (image.channels(), image.depth()));
    let colour = found.expect("the image was fitted to the format").0.into();
    let (pixels, width, height) = (image.view(), image.width() as u32, image.height() as u32);
    // With room for the padding of a BMP's rows, or the codes of a QOI that does not compress.
    let mut file =
        memory::reserved(image.shape().bytes() + image.shape().pixels() + 3 * image.height() + 2048)?;
    memory::check_available(if format == Format::Qoi { file.capacity() } else { 0 })?;
    match format {
        Format::Bmp => BmpEncoder::new(&mut file).write_image(pixels, width, height, colour),
        Format::Qoi => QoiEncoder::new(&mut file).write_image(pixels, width, height, colour),
        // The encoder's runs go on from one row into the next, which readers such as Pillow refuse.
        Format::Tga => TgaEncoder::new(&mut file).disable_rle().write_image(pixels, width, height, colour),
        _ => HdrEncoder::new(&mut file).write_image(pixels, width, height, colour),
    }
    .map_err(io::Error::other)?;
    if let Some(resolution) = image.metadata().resolution.filter(|_| format == Format::Bmp) {
        let density = resolution.map(|dots| ((dots / METRES_AN_INCH).round() as i32).to_le_bytes());
        file[BMP_DENSITY].copy_from_slice(density.as_flattened());
    }
    out.write_all(&file)
}

/// A header and the samples as they are, which is why these files time a run without a codec.
fn encode_netpbm(image: &Image, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let Shape { width, height, channels, depth } = image.shape();
    let (count, white) = (channels.count(), depth.full_scale());
    if format == Format::Pam {
        let kind = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"][count - 1];
        write!(
            out,
            "P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {count}\nMAXVAL {white}\nTUPLTYPE {kind}\nENDHDR\n"
        )?;
    } else {
        write!(out, "P{}\n{width} {height}\n{white}\n", if channels.has_colour() { 6 } else { 5 })?;
    }
    if depth == Depth::U8 {
        return out.write_all(image.view());
    }
    image.view::<u8>().chunks(1 << 18).try_for_each(|piece| {
        let mut piece = piece.to_vec();
        samples::swap_big_endian(&mut piece);
        out.write_all(&piece)
    })
}
