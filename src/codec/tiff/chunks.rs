//! Gathers a page's strips or tiles into rows of interleaved samples, in the machine's byte order.

use rayon::prelude::*;

use super::decompress::Decompressor;
use super::directory::Directory;
use super::layout::{Compression, Layout};
use super::tags;
use crate::codec::failure::{corrupt, unsupported};
use crate::codec::format::Format;
use crate::error::Result;
use crate::memory;

const DIFFERENCES: u64 = 2;
const FLOAT_DIFFERENCES: u64 = 3;

struct Chunks<'a> {
    page: &'a Directory<'a>,
    layout: &'a Layout,
    decompressor: Decompressor<'a>,
    offsets: Vec<u64>,
    lengths: Vec<u64>,
    predictor: u64,
    has_reversed_bits: bool,
    /// The bytes of a row as it is stored. With subsampled chroma, that is of several rows of pixels.
    row_bytes: usize,
}

/// Fills `samples`, each of which takes [`Layout::sample_bytes`]. A chunk that a sparse file leaves
/// out gets the `blank` sample.
pub fn read(page: &Directory, layout: &Layout, blank: &[u8], samples: &mut [u8]) -> Result<()> {
    let chunks = Chunks::new(page, layout)?;
    let [width, height] = layout.chunk;
    let size = layout.sample_bytes();
    let pixel_bytes = layout.samples * size;
    let own_pixel_bytes = layout.chunk_samples() * size;
    let row_bytes = layout.shape.width * pixel_bytes;
    let across = layout.shape.width.div_ceil(width);
    let down = layout.shape.height.div_ceil(height);
    let planes = layout.samples / layout.chunk_samples();
    if chunks.offsets.len() < planes * across * down {
        return Err(corrupt(Format::Tiff, "some of its strips or tiles are missing"));
    }
    samples.par_chunks_mut(height * row_bytes).enumerate().try_for_each(|(chunk_y, rows)| {
        for (plane, chunk_x) in (0..planes).flat_map(|plane| (0..across).map(move |x| (plane, x))) {
            let chunk = chunks.unpacked(
                (plane * down + chunk_y) * across + chunk_x,
                rows.len() / row_bytes,
                blank,
            )?;
            for (row, own) in rows.chunks_mut(row_bytes).zip(chunk.chunks(width * own_pixel_bytes)) {
                let row = &mut row[chunk_x * width * pixel_bytes..];
                if layout.is_planar {
                    for (pixel, sample) in row.chunks_mut(pixel_bytes).zip(own.chunks(size)) {
                        pixel[plane * size..][..size].copy_from_slice(sample);
                    }
                } else {
                    let len = row.len().min(own.len());
                    row[..len].copy_from_slice(&own[..len]);
                }
            }
        }
        Ok(())
    })
}

impl<'a> Chunks<'a> {
    fn new(page: &'a Directory, layout: &'a Layout) -> Result<Self> {
        // Some writers put their tiles under the strips' tags.
        let either = |tile, strip| page.numbers(if page.has(tile) && layout.is_tiled { tile } else { strip });
        let [width, height] = layout.chunk;
        let [across, down] = layout.subsampling;
        let row_bytes = match layout.subsampling {
            [1, 1] => (width * layout.chunk_samples() * layout.bits).div_ceil(8),
            _ => width.div_ceil(across) * (across * down + 2),
        };
        let may_predict = matches!(
            layout.compression,
            Compression::Lzw | Compression::Deflate | Compression::Lzma | Compression::Zstd
        );
        let predictor = page.number(tags::PREDICTOR)?.filter(|_| may_predict).unwrap_or(1);
        if predictor > FLOAT_DIFFERENCES || (predictor > 1 && layout.bits != 8 * layout.sample_bytes()) {
            return Err(unsupported(
                Format::Tiff,
                format_args!("predictor {predictor} for {}-bit samples", layout.bits),
            ));
        }
        // The last strip may be padded to the others' height, and a JPEG to whole blocks.
        let stated_height = page.number(tags::ROWS_A_STRIP)?.map_or(0, |rows| rows.min(1 << 16) as usize);
        let decompressor = Decompressor {
            layout,
            jpeg_tables: page.bytes(tags::JPEG_TABLES)?,
            is_fax_2d: page.number(tags::FAX_OPTIONS)?.is_some_and(|options| options & 1 == 1),
            most_bytes: row_bytes * height.max(stated_height).next_multiple_of(16),
        };
        Ok(Self {
            page,
            layout,
            decompressor,
            offsets: either(tags::TILE_OFFSETS, tags::STRIP_OFFSETS)?,
            lengths: either(tags::TILE_LENGTHS, tags::STRIP_LENGTHS)?,
            predictor,
            has_reversed_bits: page.number(tags::FILL_ORDER)? == Some(2)
                && layout.compression != Compression::Jpeg,
            row_bytes,
        })
    }

    /// Returns the first so many rows of a chunk, with whole bytes for each sample.
    fn unpacked(&self, index: usize, rows: usize, blank: &[u8]) -> Result<Vec<u8>> {
        let layout = self.layout;
        let file = self.page.file;
        let offset = self.offsets[index];
        let stated = self.lengths.get(index).copied();
        let row_samples = layout.chunk[0] * layout.chunk_samples();
        if offset == 0 && stated == Some(0) {
            let mut samples = memory::zeroed(rows * row_samples * blank.len())?;
            samples.chunks_mut(blank.len()).for_each(|sample| sample.copy_from_slice(blank));
            return Ok(samples);
        }
        let needed = rows.div_ceil(layout.subsampling[1]) * self.row_bytes;
        let len = match (layout.compression, stated) {
            // The length of a lone strip is often wrong, and libtiff works it out as well.
            (Compression::None, Some(stated)) if self.offsets.len() > 1 => stated.min(needed as u64),
            (Compression::None, _) => needed as u64,
            // A length that runs past the file's end is wrong, or else decompressing will show the cut.
            (Compression::Lzw | Compression::Deflate | Compression::PackBits, Some(stated @ 1..)) => {
                stated.min(file.parts.len().saturating_sub(offset))
            }
            (_, Some(stated @ 1..)) => stated,
            _ => file.parts.len().saturating_sub(offset).min(2 * self.decompressor.most_bytes as u64 + 4096),
        };
        let mut data = file.bytes(offset, len)?;
        if self.has_reversed_bits {
            data.to_mut().iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        let mut stored = memory::zeroed(needed)?;
        self.decompressor.fill(&data, &mut stored, self.row_bytes)?;
        if layout.bits != 8 * layout.sample_bytes() {
            return self.widened(&stored, row_samples);
        }
        stored.chunks_mut(self.row_bytes).for_each(|row| self.restore(row));
        if layout.subsampling == [1, 1] { Ok(stored) } else { self.with_all_chroma(&stored, rows) }
    }

    /// Undoes the predictor and the byte order of a row.
    fn restore(&self, row: &mut [u8]) {
        let size = self.layout.sample_bytes();
        let step = self.layout.chunk_samples();
        if self.predictor == FLOAT_DIFFERENCES {
            // The row holds all its samples' top bytes first, whatever the file's order.
            add_up::<1>(row, step);
            let planes = row.to_vec();
            let count = row.len() / size;
            for (index, sample) in row.chunks_mut(size).enumerate() {
                (0..size).for_each(|byte| sample[size - 1 - byte] = planes[byte * count + index]);
            }
        } else if !self.page.file.is_little_endian && size > 1 {
            row.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        if self.predictor == DIFFERENCES {
            [add_up::<1>, add_up::<2>, add_up::<4>, add_up::<8>][size.ilog2() as usize](row, step);
        }
        if cfg!(target_endian = "big") {
            row.chunks_mut(size).for_each(<[u8]>::reverse);
        }
    }

    /// Unpacks samples that do not fill their bytes.
    fn widened(&self, stored: &[u8], row_samples: usize) -> Result<Vec<u8>> {
        let bits = self.layout.bits;
        let size = self.layout.sample_bytes();
        let mut samples = memory::zeroed(stored.len() / self.row_bytes * row_samples * size)?;
        for (row, packed) in samples.chunks_mut(row_samples * size).zip(stored.chunks(self.row_bytes)) {
            for (index, sample) in row.chunks_mut(size).enumerate() {
                let start = index * bits;
                let end = (index + 1) * bits;
                let bytes = &packed[start / 8..end.div_ceil(8)];
                let value = bytes.iter().fold(0, |value, &byte| value << 8 | u32::from(byte));
                let value = value >> (end.next_multiple_of(8) - end) & ((1 << bits) - 1);
                match size {
                    1 => sample[0] = value as u8,
                    2 => sample.copy_from_slice(&(value as u16).to_ne_bytes()),
                    _ => sample.copy_from_slice(&(self.page.file.number(bytes) as u32).to_ne_bytes()),
                }
            }
        }
        Ok(samples)
    }

    /// Gives each pixel of a block the chroma that follows the block's luma samples.
    fn with_all_chroma(&self, stored: &[u8], rows: usize) -> Result<Vec<u8>> {
        let width = self.layout.chunk[0];
        let [across, down] = self.layout.subsampling;
        let mut pixels = memory::zeroed::<[u8; 3]>(width * rows)?;
        for (index, pixel) in pixels.iter_mut().enumerate() {
            let x = index % width;
            let y = index / width;
            let block = &stored[y / down * self.row_bytes + x / across * (across * down + 2)..];
            *pixel = [y % down * across + x % across, across * down, across * down + 1].map(|at| block[at]);
        }
        Ok(pixels.into_flattened())
    }
}

/// Adds to each little-endian number of `BYTES` the one that is `step` before it.
fn add_up<const BYTES: usize>(row: &mut [u8], step: usize) {
    let number =
        |bytes: [u8; BYTES]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let samples = row.as_chunks_mut::<BYTES>().0;
    for index in step..samples.len() {
        let sum = number(samples[index]).wrapping_add(number(samples[index - step]));
        samples[index].copy_from_slice(&sum.to_le_bytes()[..BYTES]);
    }
}
