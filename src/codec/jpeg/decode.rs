//! Opens any JPEG. gpublur decodes the ordinary kinds itself, and leaves the rest, and any that look
//! damaged, to zune-jpeg.

use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;

use super::block_starts::BlockStarts;
use super::cuda::decode::{decode_progressive, decode_scan};
use super::header::JpegHeader;
use super::intervals::Intervals;
use super::layout::{Layout, UNUSUAL_SAMPLING};
use super::markers::{self, EOI, SOS};
use super::planes::Planes;
use super::progressive::{Coefficients, MAX_SCANS};
use super::sequential::Scan;
use crate::codec::failure::{Attempt, Declined, corrupt, truncated};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::interface::{Header, Landmarks, Reader, Stored, Undecoded};
use crate::color::icc;
use crate::device::cuda::Stream;
use crate::error::{Error, ErrorKind, Result};
use crate::image::metadata::loss::Loss;
use crate::image::{Channels, Image, Shape};
use crate::memory;
use crate::simd::Isa;

pub fn open<'a>(bytes: &'a [u8], scan_ends: &Landmarks, options: &'a FileOptions) -> Result<Reader<'a>> {
    let jpeg =
        JpegHeader::read_searched(bytes, scan_ends.get_or_init(|| markers::scan_ends(bytes)), options)?;
    // With several scans the decoder holds every coefficient, in 16 bits.
    let scratch_bytes = jpeg.shape.bytes() * if jpeg.is_simple { 1 } else { 3 };
    let header = Header { shape: jpeg.orientation.displayed(jpeg.shape), frames: Some(1), scratch_bytes };
    let gpu_jpeg = jpeg.clone();
    let reader = Reader::new(Format::Jpeg, header, move |_| decode(bytes, jpeg.clone()).map(Some));
    Ok(reader.turned(gpu_jpeg.orientation).with_gpu_decoder(move || for_gpu(bytes, gpu_jpeg)))
}

/// A JPEG that the CPU has made ready for the GPU.
enum Coded<'a> {
    Sequential(Scan<'a>),
    Progressive(BlockStarts),
}

fn for_gpu(bytes: &[u8], mut header: JpegHeader) -> Attempt<Undecoded<'_>> {
    let coded = read_for_gpu(bytes, &header)?;
    // If the scans are not sound, the GPU declines the file and this metadata is not used.
    header.note_sound_scans();
    header.orientation.turn_resolution(&mut header.metadata);
    let unchecked = match &coded {
        Coded::Sequential(scan) => Some((scan.segment.clone(), scan.layout.mcus.count as usize)),
        Coded::Progressive(_) => None,
    };
    let looks_sound = move || match &unchecked {
        Some((scan, mcus)) => Intervals::new(scan, *mcus, false).is_ok(),
        None => true,
    };
    let decode = move |stream: &Stream| match coded {
        Coded::Sequential(scan) => decode_scan(stream, &scan),
        Coded::Progressive(starts) => decode_progressive(stream, &starts).map(Ok),
    };
    Ok(Undecoded { decode: Box::new(decode), looks_sound: Box::new(looks_sound), metadata: header.metadata })
}

fn read_for_gpu<'a>(bytes: &'a [u8], header: &JpegHeader) -> Attempt<Coded<'a>> {
    if header.end.is_none() {
        return Err(Declined("it has no end marker"));
    }
    if header.has_other_picture {
        return Err(Declined("it holds several pictures"));
    }
    if header.components[0].sampling.iter().any(|&factor| factor > 2) {
        return Err(UNUSUAL_SAMPLING);
    }
    let (layout, scans) = Layout::read(bytes, header)?;
    match &scans[..] {
        [scan] if header.is_simple => Scan::new(layout, scan).map(Coded::Sequential),
        _ if header.is_progressive => BlockStarts::find(layout, &scans).map(Coded::Progressive),
        _ => Err(Declined("it has a scan for each component")),
    }
}

/// Says whether the GPU would decode this JPEG from its bytes, by way of its twin on the CPU.
pub fn is_whole_scan(bytes: &[u8]) -> bool {
    let Ok(header) = JpegHeader::read(bytes, &FileOptions::new().max_pixels(1 << 24)) else { return false };
    let Ok(Coded::Sequential(scan)) = read_for_gpu(bytes, &header) else { return false };
    scan.decode(Isa::best(), false).is_ok_and(|image| image.is_some())
}

/// Returns `None` if the file is unusual or damaged.
fn decode_ordinary(bytes: &[u8], header: &JpegHeader) -> Result<Option<Image>> {
    let isa = Isa::best();
    let Ok((layout, scans)) = Layout::read(bytes, header) else { return Ok(None) };
    if let [scan] = &scans[..]
        && header.is_simple
    {
        let Ok(scan) = Scan::new(layout, scan) else { return Ok(None) };
        return scan.decode(isa, false);
    }
    let Ok(Coefficients(blocks)) = Coefficients::decode(&layout, &scans, header.is_progressive) else {
        return Ok(None);
    };
    let mut planes = Planes::new(&layout)?;
    planes.put_all(isa, &blocks);
    planes.into_image(isa).map(Some)
}

fn decode(bytes: &[u8], mut header: JpegHeader) -> Result<Stored> {
    let mut losses = Vec::new();
    if header.has_other_picture {
        losses.push(Loss::MorePictures);
    }
    let mut image = decode_pixels(bytes, &mut header)?;
    let JpegHeader { shape, mut metadata, orientation, .. } = header;
    if shape.channels == Channels::Rgba {
        image = icc::cmyk_to_rgb(&image, metadata.colour.icc.take(), &mut losses)?;
    }
    Ok(Stored { image, metadata, orientation, losses })
}

/// Returns the pixels as they are stored, and notes in the header's metadata what decoding them has shown.
fn decode_pixels(bytes: &[u8], header: &mut JpegHeader) -> Result<Image> {
    // Zeros decode as pixels, and are what a file that was never finished has for the rest of its length.
    let zeros = bytes.iter().rev().take_while(|&&byte| byte == 0).count();
    let bytes = if header.end.is_none() && zeros >= 16 { &bytes[..bytes.len() - zeros] } else { bytes };
    if let Some(image) = decode_ordinary(bytes, header)? {
        header.note_sound_scans();
        return Ok(image);
    }
    match decode_unusual(bytes, header) {
        Err(error) if error.kind() == ErrorKind::Corrupt => {
            let image = decode_with_excess(bytes, header)?.ok_or(error)?;
            header.metadata.left_out.push(Loss::RowsPastEnd);
            Ok(image)
        }
        result => result,
    }
}

/// Decodes a scan that runs on after its last row, as cameras' do that were stopped early or append data.
fn decode_with_excess(bytes: &[u8], header: &JpegHeader) -> Result<Option<Image>> {
    if header.is_progressive {
        return Ok(None);
    }
    let data_start =
        markers::segments(bytes).find(|segment| segment.marker == SOS).map_or(0, |scan| scan.end);
    let is_marker = |pair: &[u8]| matches!(pair, [0xff, 0x01..0xd0 | 0xd8..=0xfe]);
    let end = bytes[data_start..].windows(2).position(is_marker).map_or(bytes.len(), |len| data_start + len);
    let Ok((layout, scans)) = Layout::read(&bytes[..end], header) else { return Ok(None) };
    let Some(first) = scans.first() else { return Ok(None) };
    let Ok(scan) = Scan::new(layout, first) else { return Ok(None) };
    scan.decode(Isa::best(), true)
}

fn decode_unusual(bytes: &[u8], header: &JpegHeader) -> Result<Image> {
    let JpegHeader { shape, may_stop_short, end, .. } = *header;
    let ended_with = |filler: &[u8]| {
        let body = &bytes[..end.map_or(bytes.len(), |end| end - 2)];
        let is_damage = |error: &Error| error.kind() == ErrorKind::Corrupt;
        decode_whole(&[body, filler, &[0xff, EOI]].concat(), shape)
            .map_err(|error| if is_damage(&error) { truncated(Format::Jpeg) } else { error })
    };
    // Strict mode is what refuses data that ends early, but it also wants the end marker.
    let image = match end {
        Some(end) => decode_whole(&bytes[..end], shape)?,
        None => ended_with(&[])?,
    };
    // Strict mode lets a progressive scan run on into zeros. A whole scan never reads what follows it.
    if may_stop_short && ended_with(&[0xa5; 64])?.samples() != image.samples() {
        return Err(truncated(Format::Jpeg));
    }
    Ok(image)
}

/// Decodes a strip or a tile of a TIFF, of up to `most_bytes`, and returns its samples and the bytes of a row.
/// They stay as they are stored unless the TIFF says that they are YCbCr.
pub fn decode_part(bytes: &[u8], is_ycbcr: bool, most_bytes: usize) -> Result<(Vec<u8>, usize)> {
    if is_ycbcr {
        let mut header = JpegHeader::read(bytes, &FileOptions::new().max_pixels(most_bytes as u64))?;
        let image = decode_pixels(bytes, &mut header)?;
        return Ok((image.data().to_vec(), image.shape().row_bytes()));
    }
    let settings =
        DecoderOptions::default().set_strict_mode(true).set_max_width(1 << 16).set_max_height(1 << 16);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), settings);
    decoder.decode_headers().map_err(zune_error)?;
    decoder.set_options(
        settings.jpeg_set_out_colorspace(decoder.input_colorspace().unwrap_or(ColorSpace::Luma)),
    );
    let len = decoder.output_buffer_size().filter(|&len| len <= most_bytes);
    let mut samples =
        memory::zeroed(len.ok_or_else(|| corrupt(Format::Jpeg, "it is larger than its tile"))?)?;
    decoder.decode_into(&mut samples).map_err(zune_error)?;
    let row_bytes = samples.len() / decoder.dimensions().map_or(1, |(_, height)| height.max(1));
    Ok((samples, row_bytes))
}

fn zune_error(error: DecodeErrors) -> Error {
    match error {
        DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_) => truncated(Format::Jpeg),
        DecodeErrors::FormatStatic(cause) => corrupt(Format::Jpeg, cause),
        DecodeErrors::Format(cause) => corrupt(Format::Jpeg, cause),
        error => corrupt(Format::Jpeg, error),
    }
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
        decoder.decode_into(pixels).map_err(zune_error)?;
        // Adobe stores ink inverted, and every program has followed.
        if colours == ColorSpace::CMYK {
            pixels.iter_mut().for_each(|ink| *ink = !*ink);
        }
        Ok(())
    })
}
