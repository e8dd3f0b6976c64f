//! A JPEG's settings, and the tables with which both devices encode it. The tables are read out of a file from
//! libjpeg-turbo-rs, so that they match those of the progressive and unusual JPEGs, which that library encodes.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock, Mutex};

use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

use super::abi::{JPEG_AC_CODES, JPEG_ALL_CODES, JPEG_CODES, JpegEncodeTables, McuLayout};
use super::head::{Joined, write_header};
use super::header::quantisation_table;
use super::huffman::codes;
use super::layout::{ROW_ORDER, UNUSUAL_SAMPLING, huffman_tables, mcu_layout};
use super::markers::{self, DHT, DQT, SOS};
use crate::codec::failure::{Attempt, Declined};
use crate::codec::file_options::{Chroma, FileOptions};
use crate::device::abi::BLOCK_THREADS;
use crate::image::metadata::{Lossy, Metadata};
use crate::image::{Channels, Shape};

pub const DEFAULT_QUALITY: u8 = 90;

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

pub struct JpegEncoding {
    pub subsampling: [usize; 2],
    pub tables: JpegEncodeTables,
    /// A JPEG of one pixel, whose tables the header copies.
    pub model: Vec<u8>,
}

impl JpegEncoding {
    pub fn of(shape: Shape, settings: Settings) -> Attempt<Arc<Self>> {
        type Known = HashMap<(Settings, usize), Arc<JpegEncoding>>;
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        if settings.subsampling.iter().any(|&factor| factor > 2) {
            return Err(UNUSUAL_SAMPLING);
        }
        let mut known = KNOWN.lock().unwrap();
        let key = (settings, shape.channels.count());
        if let Some(encoding) = known.get(&key) {
            return Ok(encoding.clone());
        }
        let encoding = Self::new(shape, settings).ok_or(Declined("its tables could not be made"))?;
        Ok(known.entry(key).or_insert(Arc::new(encoding)).clone())
    }

    fn new(shape: Shape, settings: Settings) -> Option<Self> {
        let model = model_of(shape, settings).ok()?;
        // A grey image has no chroma table, and the kernel must not divide by zero for it.
        let mut quantisation = [1; 128];
        let mut all_codes = [0; JPEG_ALL_CODES];
        for segment in markers::segments(&model) {
            if segment.marker == DQT {
                for number in 0..2 {
                    let Some(steps) = quantisation_table(segment.data, number) else { continue };
                    for (&index, step) in ROW_ORDER.iter().zip(steps) {
                        quantisation[64 * usize::from(number) + usize::from(index)] = step as u8;
                    }
                }
            } else if segment.marker == DHT {
                huffman_tables(segment.data, |name, table| {
                    let first =
                        usize::from(name & 1) * JPEG_CODES + if name >> 4 == 0 { JPEG_AC_CODES } else { 0 };
                    for (length, start, symbol) in codes(table.0) {
                        let index = first + usize::from(symbol >> 4) * 11 + usize::from(symbol & 15);
                        all_codes[index] = (start >> (16 - length) | length << 16) as u32;
                    }
                })?;
            }
        }
        let subsampling =
            if shape.channels == Channels::Grey { [1, 1] } else { settings.subsampling.map(usize::from) };
        Some(Self { subsampling, tables: JpegEncodeTables { quantisation, codes: all_codes }, model })
    }

    /// Returns an image's MCUs, and how many of them a block of threads makes into one restart interval.
    pub fn layout(&self, shape: Shape) -> (McuLayout, usize) {
        let layout = mcu_layout(shape, self.subsampling);
        (layout, BLOCK_THREADS / layout.blocks as usize)
    }

    /// Writes all that comes before the scan of an image of this shape.
    pub fn write_header(&self, shape: Shape, metadata: &Metadata, out: &mut dyn Write) -> io::Result<()> {
        let (layout, restart_interval) = self.layout(shape);
        let restart_interval = (layout.count as usize > restart_interval).then_some(restart_interval);
        write_header(&self.model, metadata, Joined { shape, restart_interval }, out)
    }
}

/// Returns a JPEG of one pixel with these channels and settings.
pub fn model_of(shape: Shape, settings: Settings) -> io::Result<Vec<u8>> {
    let pixel = Shape { width: 1, height: 1, ..shape };
    with_library(&[0; 3][..pixel.bytes()], pixel, settings)
}

/// Returns a whole JPEG of these rows of an image.
pub fn with_library(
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

/// Returns what lies between such a file's first scan header and its end marker.
pub fn coded_data(jpeg: &[u8]) -> io::Result<&[u8]> {
    let scan = markers::segments(jpeg).find(|segment| segment.marker == SOS);
    scan.map(|scan| &jpeg[scan.end..jpeg.len() - 2])
        .ok_or_else(|| io::Error::other("the JPEG encoder made no scan"))
}
