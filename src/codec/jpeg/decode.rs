//! Opens any JPEG. gpublur decodes the ordinary kinds itself, and leaves the rest, and any that look
//! damaged, to zune-jpeg.

use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;

use super::header::JpegHeader;
use super::layout::Layout;
use super::markers::EOI;
use super::planes::Planes;
use super::progressive::{Coefficients, MAX_SCANS};
use super::sequential::Scan;
use crate::codec::card::{Coded, Undecoded};
use crate::codec::failure::{Attempt, Declined, corrupt, truncated};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::icc;
use crate::codec::interface::{Header, Reader, Stored};
use crate::error::{Error, ErrorKind, Result};
use crate::image::{Channels, Image, Shape};
use crate::simd::Isa;

pub fn open<'a>(bytes: &'a [u8], format: Format, options: &'a FileOptions) -> Result<Reader<'a>> {
    let jpeg = JpegHeader::read(bytes, options)?;
    // With several scans the decoder holds every coefficient, in 16 bits.
    let scratch_bytes = jpeg.shape.bytes() * if jpeg.is_simple { 1 } else { 3 };
    let header = Header { shape: jpeg.orientation.displayed(jpeg.shape), frames: Some(1), scratch_bytes };
    let card_jpeg = jpeg.clone();
    let reader = Reader::new(format, header, move |_| decode(bytes, format, jpeg.clone()).map(Some));
    Ok(reader.with_card_decoder(move || for_card(bytes, card_jpeg)))
}

fn for_card(bytes: &[u8], mut header: JpegHeader) -> Attempt<Undecoded<'static>> {
    header.end.ok_or(Declined("it has no end marker"))?;
    let coded = read_ordinary(bytes, &header)?;
    header.orientation.turn_resolution(&mut header.metadata);
    Ok(Undecoded { coded, metadata: header.metadata })
}

/// Says whether the card would decode this JPEG from its bytes, by way of its twin on the CPU.
pub fn is_whole_scan(bytes: &[u8]) -> bool {
    let prepared = JpegHeader::read(bytes, &FileOptions::new().max_pixels(1 << 24))
        .map(|header| for_card(bytes, header));
    let Ok(Ok(Undecoded { coded: coded @ Coded::JpegScan(_), .. })) = prepared else { return false };
    finish(&coded).is_ok_and(|image| image.is_some())
}

/// Does the part of decoding that is the CPU's on either device.
fn read_ordinary(bytes: &[u8], header: &JpegHeader) -> Attempt<Coded<'static>> {
    let (layout, scans) = Layout::read(bytes, header)?;
    match &scans[..] {
        [scan] if header.is_simple => Scan::new(layout, scan).map(Coded::JpegScan),
        _ => Coefficients::decode(layout, &scans, header.is_progressive).map(Coded::JpegCoefficients),
    }
}

/// Does the rest on the CPU. Returns `None` if the scan is damaged.
fn finish(coded: &Coded) -> Result<Option<Image>> {
    let isa = Isa::best();
    match coded {
        Coded::JpegScan(scan) => {
            let mut planes = Planes::new(&scan.layout)?;
            scan.decode(isa, &mut planes).ok().map(|()| planes.into_image(isa)).transpose()
        }
        Coded::JpegCoefficients(Coefficients { layout, blocks }) => {
            let mut planes = Planes::new(layout)?;
            planes.put_all(isa, blocks);
            planes.into_image(isa).map(Some)
        }
        Coded::Png(_) => Ok(None),
    }
}

fn decode(bytes: &[u8], format: Format, header: JpegHeader) -> Result<Stored> {
    let ordinary = read_ordinary(bytes, &header).map_or(Ok(None), |coded| finish(&coded))?;
    let JpegHeader { shape, mut metadata, orientation, may_stop_short, end, .. } = header;
    if let Some(image) = ordinary {
        return Ok(Stored { metadata, orientation, ..Stored::new(image) });
    }
    let ended_with = |filler: &[u8]| {
        let body = &bytes[..end.map_or(bytes.len(), |end| end - 2)];
        let is_damage = |error: &Error| error.kind() == ErrorKind::Corrupt;
        decode_whole(&[body, filler, &[0xff, EOI]].concat(), shape)
            .map_err(|error| if is_damage(&error) { truncated(format) } else { error })
    };
    // Strict mode is what refuses data that ends early, but it also wants the end marker.
    let mut image = end.map_or_else(|| ended_with(&[]), |end| decode_whole(&bytes[..end], shape))?;
    // It lets a progressive scan run on into zeros. One that is whole never reads what follows it.
    if may_stop_short && ended_with(&[0xa5; 64])?.samples() != image.samples() {
        return Err(truncated(format));
    }
    let mut losses = Vec::new();
    if shape.channels == Channels::Rgba {
        image = icc::cmyk_to_rgb(&image, metadata.colour.icc.take(), &mut losses)?;
    }
    Ok(Stored { image, metadata, orientation, losses })
}

fn decode_whole(bytes: &[u8], shape: Shape) -> Result<Image> {
    let colours = match shape.channels {
        Channels::Grey => ColorSpace::Luma,
        Channels::Rgb => ColorSpace::RGB,
        _ => ColorSpace::CMYK,
    };
    let settings = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(shape.width)
        .set_max_height(shape.height)
        .jpeg_set_max_scans(MAX_SCANS)
        .jpeg_set_out_colorspace(colours);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), settings);
    Image::filled(shape, |pixels| {
        decoder.decode_into(pixels).map_err(|error| match error {
            DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_) => truncated(Format::Jpeg),
            DecodeErrors::FormatStatic(cause) => corrupt(Format::Jpeg, cause),
            error => corrupt(Format::Jpeg, error),
        })?;
        // Adobe stores ink inverted, and every program has followed.
        if colours == ColorSpace::CMYK {
            pixels.iter_mut().for_each(|ink| *ink = !*ink);
        }
        Ok(())
    })
}
