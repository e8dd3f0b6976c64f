//! Encodes strips in parallel, each as a JPEG of its own, and joins their coded data with restart
//! markers. Where they are cut depends only on the image, so the bytes do not depend on the threads.

use std::io::{self, Write};

use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};
use rayon::prelude::*;

use super::markers::{
    self, APP0, APP1, APP2, APP13, COM, DRI, EOI, EXIF_PREFIX, ICC_PREFIX, IPTC_RESOURCE, JFIF_PREFIX,
    PHOTOSHOP_PREFIX, RST0, SOI, SOS, XMP_PREFIX, segment,
};
use crate::codec::file_options::{Chroma, FileOptions};
use crate::codec::metadata::captions::PLAIN_COMMENT;
use crate::image::metadata::{Lossy, Metadata};
use crate::image::{Channels, Image, Shape};

pub const DEFAULT_QUALITY: u8 = 90;
/// With the widest rows, still fewer blocks than a restart interval can count.
const STRIP_PIXELS: usize = 1 << 18;
/// Strips encoded before any is written, which bounds the memory.
const STRIPS_AT_ONCE: usize = 256;
const MAX_SEGMENT_DATA: usize = u16::MAX as usize - 2;

/// What any encoder is to do with an image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Settings {
    pub quality: u8,
    /// Luma samples to a chroma sample, along x and y.
    pub subsampling: [u8; 2],
    pub is_progressive: bool,
}

impl Settings {
    pub fn new(shape: Shape, source: Option<Lossy>, options: &FileOptions) -> Self {
        let source = source.unwrap_or_default();
        let asked = options.chroma.map(|chroma| match chroma {
            Chroma::Quarter => [2, 2],
            Chroma::Half => [2, 1],
            Chroma::Full => [1, 1],
        });
        let subsampling = match asked.or(source.subsampling) {
            _ if shape.channels == Channels::Grey => [1, 1],
            None => [2, 2],
            Some(usual @ ([1 | 2 | 4, 1 | 2] | [1, 4])) => usual,
            Some(odd) => odd.map(|factor| factor.clamp(1, 2)),
        };
        Self {
            quality: options.quality.or(source.quality).unwrap_or(DEFAULT_QUALITY),
            subsampling,
            is_progressive: options.is_progressive,
        }
    }
}

pub fn encode(image: &Image, options: &FileOptions, out: &mut dyn Write) -> io::Result<()> {
    let shape = image.shape();
    let settings = Settings::new(shape, image.metadata().lossy, options);
    if settings.is_progressive {
        // Each scan covers the whole image, whose coefficients the encoder holds.
        crate::memory::check_available(4 * shape.bytes())?;
        let whole = encode_strip(image.data(), shape, settings)?;
        write_header(&whole, image.metadata(), Joined { shape, restart_interval: None }, out)?;
        return out.write_all(&whole[coded_data_start(&whole)?..]);
    }
    let [block_width, block_height] = settings.subsampling.map(|factor| 8 * usize::from(factor));
    let rows =
        (STRIP_PIXELS / shape.width.next_multiple_of(block_width)).max(1).next_multiple_of(block_height);
    let strips: Vec<&[u8]> = image.data().chunks(rows * shape.row_bytes()).collect();
    let mut index = 0;
    for batch in strips.chunks(STRIPS_AT_ONCE) {
        for strip in batch
            .par_iter()
            .map(|pixels| encode_strip(pixels, shape, settings))
            .collect::<io::Result<Vec<_>>>()?
        {
            if index == 0 {
                let restart_interval = shape.width.div_ceil(block_width) * (rows / block_height);
                let joined =
                    Joined { shape, restart_interval: (strips.len() > 1).then_some(restart_interval) };
                write_header(&strip, image.metadata(), joined, out)?;
            } else {
                out.write_all(&[0xff, RST0 + ((index - 1) % 8) as u8])?;
            }
            out.write_all(&strip[coded_data_start(&strip)?..strip.len() - 2])?;
            index += 1;
        }
    }
    out.write_all(&[0xff, EOI])
}

/// Returns a whole JPEG of these rows of an image.
pub fn encode_strip(
    pixels: &[u8],
    shape: Shape,
    Settings { quality, subsampling, is_progressive }: Settings,
) -> io::Result<Vec<u8>> {
    let layout = if shape.channels == Channels::Grey { PixelFormat::Grayscale } else { PixelFormat::Rgb };
    let subsampling = match subsampling {
        [1, 1] => Subsampling::S444,
        [2, 1] => Subsampling::S422,
        [1, 2] => Subsampling::S440,
        [4, 1] => Subsampling::S411,
        [1, 4] => Subsampling::S441,
        [4, 2] => Subsampling::S410,
        _ => Subsampling::S420,
    };
    let encoder = Encoder::new(pixels, shape.width, pixels.len() / shape.row_bytes(), layout);
    encoder
        .progressive(is_progressive)
        .quality(quality)
        .force_baseline(true)
        .subsampling(subsampling)
        .encode()
        .map_err(io::Error::other)
}

fn coded_data_start(jpeg: &[u8]) -> io::Result<usize> {
    let scan = markers::segments(jpeg).find(|segment| segment.marker == SOS);
    scan.map(|scan| scan.end).ok_or_else(|| io::Error::other("the JPEG encoder made no scan"))
}

/// What the first strip's header must say to stand for them all.
#[derive(Clone, Copy)]
pub struct Joined {
    pub shape: Shape,
    /// The MCUs between restart markers, if there are any.
    pub restart_interval: Option<usize>,
}

/// Writes the start of a file, up to its tables.
pub fn write_annotations(metadata: &Metadata, out: &mut dyn Write) -> io::Result<()> {
    let density =
        metadata.resolution.unwrap_or([1.0; 2]).map(|dots| (dots.round() as u16).max(1).to_be_bytes());
    let version_and_unit = [1, 1, metadata.resolution.is_some().into()];
    out.write_all(&[0xff, SOI])?;
    out.write_all(&segment(APP0, &[JFIF_PREFIX, &version_and_unit, density.as_flattened(), &[0, 0]]))?;
    if let Some(exif) =
        metadata.exif.as_ref().filter(|exif| EXIF_PREFIX.len() + exif.len() <= MAX_SEGMENT_DATA)
    {
        out.write_all(&segment(APP1, &[EXIF_PREFIX, exif]))?;
    }
    let parts =
        metadata.colour.icc.as_deref().unwrap_or_default().chunks(MAX_SEGMENT_DATA - ICC_PREFIX.len() - 2);
    let count = u8::try_from(parts.len())
        .map_err(|_| io::Error::other("the colour profile is too large for JPEG"))?;
    for (number, part) in (1..=count).zip(parts) {
        out.write_all(&segment(APP2, &[ICC_PREFIX, &[number, count], part]))?;
    }
    if let Some(xmp) = &metadata.captions.xmp {
        out.write_all(&segment(APP1, &[XMP_PREFIX, xmp.as_bytes()]))?;
    }
    if let Some(iptc) = &metadata.captions.iptc {
        let no_name = [0; 2];
        let len = (iptc.len() as u32).to_be_bytes();
        let padding = &[0][..iptc.len() % 2];
        out.write_all(&segment(APP13, &[PHOTOSHOP_PREFIX, IPTC_RESOURCE, &no_name, &len, iptc, padding]))?;
    }
    for (keyword, text) in &metadata.captions.comments {
        let named = if keyword == PLAIN_COMMENT { String::new() } else { format!("{keyword}: ") };
        out.write_all(&segment(COM, &[named.as_bytes(), text.as_bytes()]))?;
    }
    Ok(())
}

/// Writes the tables of `jpeg`, with this metadata in place of its own.
pub fn write_header(jpeg: &[u8], metadata: &Metadata, joined: Joined, out: &mut dyn Write) -> io::Result<()> {
    write_annotations(metadata, out)?;
    for own in markers::segments(jpeg).filter(|own| !markers::is_annotation(own.marker)) {
        if let Some(interval) = joined.restart_interval.filter(|_| own.marker == SOS) {
            out.write_all(&segment(DRI, &[&(interval as u16).to_be_bytes()]))?;
        }
        if markers::is_frame_header(own.marker) {
            let size = [joined.shape.height, joined.shape.width].map(|side| (side as u16).to_be_bytes());
            out.write_all(&segment(own.marker, &[&own.data[..1], size.as_flattened(), &own.data[5..]]))?;
        } else {
            out.write_all(&segment(own.marker, &[own.data]))?;
        }
        if own.marker == SOS {
            break;
        }
    }
    Ok(())
}
