//! The tables with which the GPU encodes a JPEG. They are read out of a file from the CPU's encoder,
//! so the two cannot differ.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock, Mutex};

use super::abi::{JPEG_AC_CODES, JPEG_ALL_CODES, JPEG_CODES, JpegEncodeTables, McuLayout};
use super::encode::{Joined, Settings, encode_strip, write_header};
use super::header::quantisation_table;
use super::huffman::codes;
use super::layout::{ROW_ORDER, huffman_tables, mcu_layout};
use super::markers::{self, DHT, DQT};
use crate::codec::failure::{Attempt, Declined};
use crate::device::abi::BLOCK_THREADS;
use crate::image::metadata::Metadata;
use crate::image::{Channels, Shape};

pub struct JpegEncoding {
    subsampling: [usize; 2],
    pub tables: JpegEncodeTables,
    /// A JPEG of one pixel with the same settings.
    model: Vec<u8>,
}

impl JpegEncoding {
    pub fn of(shape: Shape, settings: Settings) -> Attempt<Arc<Self>> {
        type Known = HashMap<(Settings, usize), Arc<JpegEncoding>>;
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        if settings.subsampling.iter().any(|&factor| factor > 2) {
            return Err(Declined("its chroma sampling is unusual"));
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
        let pixel = Shape { width: 1, height: 1, ..shape };
        let model = encode_strip(&[0; 3][..pixel.bytes()], pixel, settings).ok()?;
        // A grey image has no chroma table, and the kernel must not divide by zero for it.
        let mut quantisation = [1; 128];
        let mut all_codes = [0; JPEG_ALL_CODES];
        for segment in markers::segments(&model) {
            for number in (0..2).filter(|_| segment.marker == DQT) {
                for (&index, step) in
                    ROW_ORDER.iter().zip(quantisation_table(segment.data, number).into_iter().flatten())
                {
                    quantisation[64 * usize::from(number) + usize::from(index)] = step as u8;
                }
            }
            if segment.marker == DHT {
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
