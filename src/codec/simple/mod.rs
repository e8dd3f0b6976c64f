//! The formats with one frame and next to no metadata: BMP, Netpbm, QOI, TGA and Radiance HDR.

mod mend;
mod unread;

use std::io::{self, Cursor, Write};

use image::codecs::bmp::{BmpDecoder, BmpEncoder};
use image::codecs::hdr::{HdrDecoder, HdrEncoder};
use image::codecs::pnm::PnmDecoder;
use image::codecs::qoi::{QoiDecoder, QoiEncoder};
use image::codecs::tga::{TgaDecoder, TgaEncoder};
use image::error::UnsupportedErrorKind;
use image::{ColorType, ImageDecoder, ImageEncoder, ImageError, ImageResult};

use super::failure::{corrupt, unreadable, unsupported};
use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{Codec, Header, Open, Reader, Remarks, Stored, Writer, integers};
use super::sniff::sniff;
use crate::error::{Error, Result};
use crate::image::metadata::METRES_AN_INCH;
use crate::image::metadata::loss::Loss;
use crate::image::{Channels, Depth, Image, Shape, convert};
use crate::memory;

pub const BMP: Codec = Codec {
    // The signature is short, so the length of the second header must be a known one too.
    signature: Some(|head| {
        head.starts_with(b"BM")
            && matches!(head.get(14..18), Some([12 | 16 | 40 | 52 | 56 | 64 | 108 | 124, 0, 0, 0]))
    }),
    open: Open::Whole(open),
    writer: Some(Writer {
        channels: &[Channels::Grey, Channels::Rgb, Channels::Rgba],
        ..Writer::new(encode)
    }),
};

pub const QOI: Codec = Codec {
    signature: Some(|head| head.starts_with(b"qoif")),
    open: Open::Whole(open),
    writer: Some(Writer { channels: &[Channels::Rgb, Channels::Rgba], ..Writer::new(encode) }),
};

pub const TGA: Codec = Codec {
    signature: None,
    open: Open::Whole(open),
    writer: Some(Writer { max_side: u16::MAX as usize, ..Writer::new(encode) }),
};

pub const HDR: Codec = Codec {
    signature: Some(|head| head.starts_with(b"#?RADIANCE") || head.starts_with(b"#?RGBE")),
    open: Open::Whole(open),
    writer: Some(Writer {
        channels: &[Channels::Rgb],
        depth: |_| Depth::F32,
        adapt: Some(note_shared_exponent),
        ..Writer::new(encode)
    }),
};

const NETPBM: Writer = Writer { depth: integers, ..Writer::new(encode_netpbm) };

pub const PNM: Codec = Codec {
    signature: Some(
        |head| matches!(head, [b'P', b'1'..=b'6', next, ..] if next.is_ascii_whitespace() || *next == b'#'),
    ),
    open: Open::Whole(open_netpbm),
    writer: Some(Writer { channels: &[Channels::Grey, Channels::Rgb], ..NETPBM }),
};

pub const PGM: Codec = Codec { writer: Some(Writer { channels: &[Channels::Grey], ..NETPBM }), ..PNM };

pub const PPM: Codec = Codec { writer: Some(Writer { channels: &[Channels::Rgb], ..NETPBM }), ..PNM };

pub const PAM: Codec = Codec {
    signature: Some(|head| head.starts_with(b"P7\n")),
    open: Open::Whole(open_netpbm),
    writer: Some(NETPBM),
};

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
        ImageError::IoError(error) => unreadable(format, &error),
        error => {
            corrupt(format, std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
        }
    }
}

fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let file = mend::mended(bytes, format)?;
    let (_, shape) = read_header(&mut Cursor::new(&*file), format, options)?;
    // Some of these decoders work in a copy of their own.
    let header = Header { shape, frames: Some(1), scratch_bytes: 2 * shape.bytes() };
    Ok(Reader::new(format, header, move |_| Ok(Some(decode(&file, format, options)?.0))))
}

fn open_netpbm<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let mut starts = vec![bytes];
    while let Some(next) = following_image(starts[starts.len() - 1], format, options)? {
        starts.push(next);
    }
    let first = starts.get(options.frame.unwrap_or(0)).unwrap_or(&bytes);
    let (_, shape) = read_header(&mut Cursor::new(*first), format, options)?;
    let header = Header { shape, frames: Some(starts.len()), scratch_bytes: 0 };
    Ok(Reader::new(format, header, move |index| Ok(Some(decode(starts[index], format, options)?.0))))
}

/// Returns the rest of the file, if another Netpbm image follows this one.
fn following_image<'a>(bytes: &'a [u8], format: Format, options: &FileOptions) -> Result<Option<&'a [u8]>> {
    let mut cursor = Cursor::new(bytes);
    let (_, shape) = read_header(&mut cursor, format, options)?;
    let body = bytes.get(cursor.position() as usize..).unwrap_or_default();
    let rest = match bytes[1] {
        b'5'..=b'7' => body.get(shape.bytes()..).unwrap_or_default(),
        b'4' => body.get(shape.width.div_ceil(8) * shape.height..).unwrap_or_default(),
        // Only decoding tells where samples in text end.
        _ if body.contains(&b'P') => decode(bytes, format, options)?.1,
        _ => &[],
    };
    let is_netpbm = |next: &&[u8]| sniff(next, None).is_ok_and(|next| next.family() == Format::Pnm);
    Ok(Some(rest.trim_ascii_start()).filter(is_netpbm))
}

fn decoder<'a>(cursor: &'a mut Cursor<&[u8]>, format: Format) -> ImageResult<Box<dyn ImageDecoder + 'a>> {
    Ok(match format {
        Format::Bmp => Box::new(BmpDecoder::new(cursor)?),
        Format::Qoi => Box::new(QoiDecoder::new(cursor)?),
        Format::Tga => Box::new(TgaDecoder::new(cursor)?),
        // The strict one refuses `#?RGBE`, and any header line that it cannot parse.
        Format::Hdr => Box::new(HdrDecoder::new_nonstrict(cursor)?),
        _ => Box::new(PnmDecoder::new(cursor)?),
    })
}

fn read_header<'a>(
    cursor: &'a mut Cursor<&[u8]>,
    format: Format,
    options: &FileOptions,
) -> Result<(Box<dyn ImageDecoder + 'a>, Shape)> {
    let decoder = decoder(cursor, format).map_err(|error| image_error(format, error))?;
    let found = COLOUR_TYPES.iter().find(|(kind, ..)| *kind == decoder.color_type());
    let &(_, channels, depth) = found.ok_or_else(|| unsupported(format, "this pixel type"))?;
    let (width, height) = decoder.dimensions();
    let shape = Shape::new(width as usize, height as usize, channels, depth)?.within(options.max_pixels)?;
    Ok((decoder, shape))
}

/// Returns the image, and what follows it.
fn decode<'a>(bytes: &'a [u8], format: Format, options: &FileOptions) -> Result<(Stored, &'a [u8])> {
    let mut cursor = Cursor::new(bytes);
    let (mut decoder, shape) = read_header(&mut cursor, format, options)?;
    let icc = decoder.icc_profile().ok().flatten();
    let image = Image::filled(shape, |pixels| {
        decoder.read_image(pixels).map_err(|error| image_error(format, error))
    })?;

    let mut stored = Stored::new(image);
    stored.metadata.colour.icc = icc;
    stored.metadata.shared_exponent = format == Format::Hdr;
    if format == Format::Bmp
        && let Some(density) = bytes.get(BMP_DENSITY)
        && bytes[14] >= 40
    {
        let density = [0, 1].map(|axis| i32::from_le_bytes(density.as_chunks().0[axis]).into());
        stored.metadata.set_resolution(density, METRES_AN_INCH);
    }
    let rest = bytes.get(cursor.position() as usize..).unwrap_or_default();
    // Netpbm's next picture is the next frame.
    if format.family() != Format::Pnm && sniff(rest, None).is_ok() {
        stored.losses.push(Loss::MorePictures);
    }
    stored.losses.extend(unread::losses(bytes, format, rest));
    Ok((stored, rest))
}

fn note_shared_exponent(
    source: &Image,
    fitted: Image,
    _: &FileOptions,
    remarks: &mut Remarks,
) -> Result<Image> {
    if !source.metadata().shared_exponent && source.depth() != Depth::U8 {
        remarks.losses.push(Loss::SharedExponent(source.depth()));
    }
    Ok(fitted)
}

fn encode(image: &Image, format: Format, _: &FileOptions, out: &mut dyn Write) -> io::Result<()> {
    let found = COLOUR_TYPES
        .iter()
        .find(|&&(_, channels, depth)| (channels, depth) == (image.channels(), image.depth()));
    let colour = found.expect("the image was fitted to the format").0.into();
    let pixels = image.data();
    let width = image.width() as u32;
    let height = image.height() as u32;
    // The file has room for the padding of a BMP's rows, or the codes of a QOI that does not compress.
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
    if format == Format::Bmp
        && let Some(resolution) = image.metadata().resolution
    {
        let density = resolution.map(|dots| ((dots / METRES_AN_INCH).round() as i32).to_le_bytes());
        file[BMP_DENSITY].copy_from_slice(density.as_flattened());
    }
    out.write_all(&file)
}

/// Writes a header and the samples as they are, which is why these files time a run without a codec.
fn encode_netpbm(image: &Image, format: Format, _: &FileOptions, out: &mut dyn Write) -> io::Result<()> {
    let Shape { width, height, channels, depth } = image.shape();
    let count = channels.count();
    let white = depth.full_scale();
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
        return out.write_all(image.data());
    }
    for piece in image.data::<u8>().chunks(1 << 18) {
        let mut piece = piece.to_vec();
        convert::swap_big_endian(&mut piece);
        out.write_all(&piece)?;
    }
    Ok(())
}
