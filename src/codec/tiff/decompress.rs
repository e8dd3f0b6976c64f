//! Decompresses one strip or tile, and checks whatever checksum it has.

use std::io::{self, Cursor, Read};

use hayro_ccitt::{DecodeSettings, DecoderContext, EncodingMode};
use weezl::{BitOrder, LzwStatus};

use super::layout::{Compression, Layout, Photometric};
use crate::codec::failure::{corrupt, truncated};
use crate::codec::format::Format;
use crate::codec::jpeg;
use crate::error::{Error, Result};
use crate::memory;

/// What a page's strips or tiles share.
pub struct Decompressor {
    pub jpeg_tables: Vec<u8>,
    pub is_fax_2d: bool,
    /// The most bytes that a whole strip or tile can come to.
    pub most_bytes: usize,
}

fn damaged<Cause>(_: Cause) -> Error {
    corrupt(Format::Tiff, "its compressed pixels are damaged")
}

impl Decompressor {
    /// Fills `rows`, which are `row_bytes` long, from the start of the chunk.
    pub fn fill(&self, layout: &Layout, data: &[u8], rows: &mut [u8], row_bytes: usize) -> Result<()> {
        match layout.compression {
            Compression::None => {
                rows.copy_from_slice(data.get(..rows.len()).ok_or_else(|| truncated(Format::Tiff))?)
            }
            Compression::FaxRuns | Compression::Fax3 | Compression::Fax4 => {
                self.fax(layout, data, rows, row_bytes)?
            }
            Compression::Lzw => lzw(data, rows)?,
            Compression::PackBits => pack_bits(data, rows).ok_or_else(|| damaged(()))?,
            // libdeflate is twice as fast, but takes only a stream that is sound and has just these rows.
            Compression::Deflate
                if libdeflater::Decompressor::new().zlib_decompress(data, rows) == Ok(rows.len()) => {}
            Compression::Deflate => self.stream(&mut flate2::bufread::ZlibDecoder::new(data), rows)?,
            Compression::Lzma => self.stream(&mut lzma_rust2::XzReader::new(data, false), rows)?,
            Compression::Zstd => {
                let mut reader = ruzstd::decoding::StreamingDecoder::new(data).map_err(damaged)?;
                self.stream(&mut reader, rows)?;
                let stored = reader.decoder.get_checksum_from_data();
                if stored.is_some() && stored != reader.decoder.get_calculated_checksum() {
                    return Err(damaged(()));
                }
            }
            Compression::Jpeg => {
                let file = match (self.jpeg_tables.split_last_chunk::<2>(), data.get(2..)) {
                    (Some((tables, _)), Some(rest)) => &[tables, rest].concat(),
                    _ => data,
                };
                let is_ycbcr = layout.photometric == Photometric::YCbCr && !layout.is_planar;
                let (pixels, own_row_bytes) =
                    jpeg::decode_part(file, is_ycbcr, self.most_bytes).map_err(damaged)?;
                copy_rows(&pixels, own_row_bytes, rows, row_bytes)?;
            }
            Compression::WebP => {
                let mut decoder = image_webp::WebPDecoder::new(Cursor::new(data)).map_err(damaged)?;
                let len = decoder.output_buffer_size().filter(|&len| len <= self.most_bytes);
                let mut pixels = memory::zeroed(len.ok_or_else(|| damaged(()))?)?;
                decoder.read_image(&mut pixels).map_err(damaged)?;
                // The encoder leaves out alpha where a tile is opaque.
                if layout.chunk_samples() == 4 && !decoder.has_alpha() {
                    pixels = pixels.as_chunks().0.iter().flat_map(|&[r, g, b]| [r, g, b, u8::MAX]).collect();
                }
                copy_rows(&pixels, pixels.len() / decoder.dimensions().1 as usize, rows, row_bytes)?;
            }
        }
        Ok(())
    }

    /// Reads on past the rows to the stream's end, where its checksum is.
    fn stream(&self, reader: &mut dyn Read, rows: &mut [u8]) -> Result<()> {
        reader.read_exact(rows).map_err(damaged)?;
        let rest = io::copy(&mut reader.take(self.most_bytes as u64), &mut io::sink()).map_err(damaged)?;
        if rest as usize + rows.len() > self.most_bytes { Err(damaged(())) } else { Ok(()) }
    }

    fn fax(&self, layout: &Layout, data: &[u8], rows: &mut [u8], row_bytes: usize) -> Result<()> {
        let compression = layout.compression;
        let count = rows.len() / row_bytes;
        let mut context = DecoderContext::new(DecodeSettings {
            columns: layout.grid.chunk[0] as u32,
            rows: count as u32,
            end_of_block: true,
            end_of_line: compression == Compression::Fax3,
            rows_are_byte_aligned: compression == Compression::FaxRuns,
            encoding: match compression {
                Compression::Fax4 => EncodingMode::Group4,
                Compression::Fax3 if self.is_fax_2d => EncodingMode::Group3_2D { k: 1 },
                _ => EncodingMode::Group3_1D,
            },
            invert_black: false,
        });
        rows.fill(0);
        let mut bits = FaxRows { rows, row_bytes, row: 0, column: 0 };
        hayro_ccitt::decode(data, &mut bits, &mut context).map_err(damaged)?;
        if bits.row < count { Err(truncated(Format::Tiff)) } else { Ok(()) }
    }
}

/// Sets a bit for each black pixel.
struct FaxRows<'a> {
    rows: &'a mut [u8],
    row_bytes: usize,
    row: usize,
    column: usize,
}

impl hayro_ccitt::Decoder for FaxRows<'_> {
    fn push_pixel(&mut self, is_white: bool) {
        if let Some(byte) = self.rows.get_mut(self.row * self.row_bytes + self.column / 8) {
            *byte |= u8::from(!is_white) << (7 - self.column % 8);
        }
        self.column += 1;
    }

    fn push_pixel_chunk(&mut self, is_white: bool, bytes: u32) {
        if is_white {
            self.column += 8 * bytes as usize;
        } else {
            for _ in 0..8 * bytes {
                self.push_pixel(false);
            }
        }
    }

    fn next_line(&mut self) {
        self.row += 1;
        self.column = 0;
    }
}

fn copy_rows(source: &[u8], source_row_bytes: usize, rows: &mut [u8], row_bytes: usize) -> Result<()> {
    if source_row_bytes != row_bytes {
        return Err(damaged(()));
    }
    rows.copy_from_slice(source.get(..rows.len()).ok_or_else(|| truncated(Format::Tiff))?);
    Ok(())
}

fn lzw(mut data: &[u8], mut rows: &mut [u8]) -> Result<()> {
    // Before TIFF 5, libtiff packed the codes from the other end.
    let settings = match data {
        [0, second, ..] if second & 1 == 1 => weezl::decode::Configuration::new(BitOrder::Lsb, 8),
        _ => weezl::decode::Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    let mut decoder = settings.with_yield_on_full_buffer(true).build();
    while !rows.is_empty() {
        let result = decoder.decode_bytes(data, rows);
        data = &data[result.consumed_in..];
        rows = &mut rows[result.consumed_out..];
        let goes_on =
            matches!(result.status, Ok(LzwStatus::Ok)) && result.consumed_in + result.consumed_out > 0;
        if !goes_on && !rows.is_empty() {
            return Err(damaged(()));
        }
    }
    Ok(())
}

fn pack_bits(mut data: &[u8], mut rows: &mut [u8]) -> Option<()> {
    while !rows.is_empty() {
        match usize::from(*data.split_off_first()?) {
            128 => {}
            count @ ..128 => {
                let literals = data.split_off(..=count)?;
                let len = rows.len().min(count + 1);
                rows.split_off_mut(..len)?.copy_from_slice(&literals[..len]);
            }
            count => rows.split_off_mut(..rows.len().min(257 - count))?.fill(*data.split_off_first()?),
        }
    }
    Some(())
}
