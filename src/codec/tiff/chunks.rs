//! Gathers a page's strips or tiles into rows of interleaved samples, in the machine's byte order.

use std::ops::Range;

use rayon::prelude::*;

use super::abi::{PREDICTS_FLOATS, PREDICTS_INTEGERS};
use super::decompress::Decompressor;
use super::directory::{Directory, TiffFile};
use super::layout::{Compression, Layout};
use super::tags;
use crate::codec::failure::{corrupt, unsupported};
use crate::codec::format::Format;
use crate::error::Result;
use crate::image::window::Window;
use crate::memory;

pub const DIFFERENCES: u64 = PREDICTS_INTEGERS as u64;
pub const FLOAT_DIFFERENCES: u64 = PREDICTS_FLOATS as u64;
/// Longer strips that are not compressed are read as several of about this size.
const PLAIN_STRIP_BYTES: usize = 256 << 10;

pub struct Chunks<'a> {
    pub file: TiffFile<'a>,
    pub directory: Directory<'a>,
    pub layout: Layout,
    decompressor: Decompressor,
    offsets: Vec<u64>,
    lengths: Vec<u64>,
    pub predictor: u64,
    pub has_reversed_bits: bool,
    /// The bytes of a row as it is stored. With subsampled chroma, that is of several rows of pixels.
    pub row_bytes: usize,
}

impl<'a> Chunks<'a> {
    pub fn new(page: Directory<'a>, layout: Layout) -> Result<Self> {
        // Some writers put their tiles under the strips' tags.
        let either =
            |tile, strip| page.numbers(if page.has(tile) && layout.grid.is_tiled { tile } else { strip });
        let [width, height] = layout.grid.chunk;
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
            jpeg_tables: page.bytes(tags::JPEG_TABLES)?,
            is_fax_2d: page.number(tags::FAX_OPTIONS)?.is_some_and(|options| options & 1 == 1),
            most_bytes: row_bytes.saturating_mul(height.max(stated_height).next_multiple_of(16)),
        };
        let mut chunks = Self {
            file: page.file,
            decompressor,
            offsets: either(tags::TILE_OFFSETS, tags::STRIP_OFFSETS)?,
            lengths: either(tags::TILE_LENGTHS, tags::STRIP_LENGTHS)?,
            predictor,
            has_reversed_bits: page.number(tags::FILL_ORDER)? == Some(2)
                && layout.compression != Compression::Jpeg,
            row_bytes,
            layout,
            directory: page,
        };
        if chunks.offsets.len() / chunks.planes() < chunks.layout.grid.len() {
            return Err(corrupt(Format::Tiff, "some of its strips or tiles are missing"));
        }
        chunks.split_plain_strips();
        Ok(chunks)
    }

    /// Returns the number of grids that follow each other in the file.
    pub fn planes(&self) -> usize {
        self.layout.samples / self.layout.chunk_samples()
    }

    /// Many programs write a page as one strip, of which a window is to read only its own rows.
    fn split_plain_strips(&mut self) {
        let Layout { grid, compression, subsampling, .. } = self.layout;
        let starts = &self.offsets[..self.planes() * grid.len()];
        let plane_bytes = (grid.size[1] as u64).saturating_mul(self.row_bytes as u64);
        let fits = |&start: &u64| start > 0 && start.saturating_add(plane_bytes) <= self.file.parts.len();
        let is_plain = compression == Compression::None && subsampling == [1, 1];
        if !is_plain || grid.is_tiled || grid.len() > 1 || !starts.iter().all(fits) {
            return;
        }
        let rows = (PLAIN_STRIP_BYTES / self.row_bytes).clamp(1, grid.size[1]);
        self.offsets = starts
            .iter()
            .flat_map(|&start| (start..start + plane_bytes).step_by(rows * self.row_bytes))
            .collect();
        self.lengths.clear();
        self.layout.grid.chunk[1] = rows;
    }

    /// Refuses a page whose chunks are too short to hold what its header claims.
    pub fn check_claim(&self) -> Result<()> {
        // A sparse file's tile of 512×512 floats takes only its eight bytes in the tables.
        const ANY_RATIO: u64 = 1 << 17;
        let ratio = match self.layout.compression {
            Compression::None => 1,
            Compression::PackBits => 64,
            Compression::Deflate => 1032,
            Compression::Lzw => 4096,
            _ => ANY_RATIO,
        };
        let file_bytes = self.file.parts.len();
        let holds = |index: usize| {
            self.extent(index).is_none_or(|own| {
                own.end <= file_bytes
                    && (own.end - own.start).saturating_mul(ratio) >= self.needed_bytes(index) as u64
            })
        };
        let is_possible = self.layout.bytes() as u64 / ANY_RATIO <= file_bytes;
        if is_possible && (0..self.planes() * self.layout.grid.len()).all(holds) {
            return Ok(());
        }
        let [width, height] = self.layout.grid.size;
        Err(corrupt(
            Format::Tiff,
            format_args!("it claims {width}×{height} pixels, which is more than the file holds"),
        ))
    }

    /// Returns the bytes that a chunk must come to, for the rows of it that lie in the page.
    pub fn needed_bytes(&self, index: usize) -> usize {
        let grid = self.layout.grid;
        let rows = grid.window(index % grid.len()).size()[1];
        rows.div_ceil(self.layout.subsampling[1]).saturating_mul(self.row_bytes)
    }

    /// Returns where a chunk's pixels lie in the file, or `None` if a sparse file leaves it out.
    pub fn extent(&self, index: usize) -> Option<Range<u64>> {
        let offset = self.offsets[index];
        let stated = self.lengths.get(index).copied();
        let needed = self.needed_bytes(index) as u64;
        let rest = self.file.parts.len().saturating_sub(offset);
        let len = match (self.layout.compression, stated) {
            (_, Some(0)) if offset == 0 => return None,
            // The length of a lone strip is often wrong, and libtiff works it out as well.
            (Compression::None, Some(stated)) if self.offsets.len() > 1 => stated.min(needed),
            (Compression::None, _) => needed,
            // A length that runs past the file's end is wrong, or else decompressing will show the cut.
            (Compression::Lzw | Compression::Deflate | Compression::PackBits, Some(stated @ 1..)) => {
                stated.min(rest)
            }
            (_, Some(stated @ 1..)) => stated,
            _ => rest.min((self.decompressor.most_bytes as u64).saturating_mul(2).saturating_add(4096)),
        };
        Some(offset..offset.saturating_add(len))
    }

    /// Fills `samples` with a window's, each of which takes [`Layout::sample_bytes`]. A chunk that a sparse file leaves
    /// out gets the `blank` sample.
    pub fn read(&self, window: Window, blank: &[u8], mut samples: &mut [u8]) -> Result<()> {
        let grid = self.layout.grid;
        let pixel_bytes = self.layout.samples * self.layout.sample_bytes();
        let part_of = |index: usize| grid.window(index).within(window).expect("the window touches it");
        // Each chunk gets its own pieces of the rows, so that all can be filled at once.
        let mut work: Vec<(usize, Vec<&mut [u8]>)> =
            grid.indices(window).map(|index| (index, Vec::new())).collect();
        for beside in work.chunks_mut(grid.touched(window).size()[0]) {
            for _ in 0..part_of(beside[0].0).size()[1] {
                for (index, rows) in beside.iter_mut() {
                    rows.extend(samples.split_off_mut(..part_of(*index).size()[0] * pixel_bytes));
                }
            }
        }
        work.into_par_iter().try_for_each(|(index, mut rows)| {
            let corner = part_of(index).relative_to(grid.window(index).start).start;
            for plane in 0..self.planes() {
                let chunk = self.unpacked(plane * grid.len() + index, blank)?;
                self.copy_out(&chunk, plane, corner, &mut rows);
            }
            Ok(())
        })
    }

    /// Fills these rows from a chunk of one plane, from this pixel of it on.
    fn copy_out(&self, chunk: &[u8], plane: usize, [left, top]: [usize; 2], rows: &mut [&mut [u8]]) {
        let layout = &self.layout;
        let size = layout.sample_bytes();
        let own_pixel_bytes = layout.chunk_samples() * size;
        for (row, own) in rows.iter_mut().zip(chunk.chunks(layout.grid.chunk[0] * own_pixel_bytes).skip(top))
        {
            let own = &own[left * own_pixel_bytes..];
            if !layout.is_planar {
                row.copy_from_slice(&own[..row.len()]);
                continue;
            }
            for (pixel, sample) in row.chunks_mut(layout.samples * size).zip(own.chunks(size)) {
                pixel[plane * size..][..size].copy_from_slice(sample);
            }
        }
    }

    /// Returns the rows of a chunk that lie in the page, with whole bytes for each sample.
    fn unpacked(&self, index: usize, blank: &[u8]) -> Result<Vec<u8>> {
        let layout = &self.layout;
        let rows = layout.grid.window(index % layout.grid.len()).size()[1];
        let row_samples = layout.grid.chunk[0] * layout.chunk_samples();
        let Some(extent) = self.extent(index) else {
            let mut samples = memory::zeroed(rows * row_samples * blank.len())?;
            samples.chunks_mut(blank.len()).for_each(|sample| sample.copy_from_slice(blank));
            return Ok(samples);
        };
        let mut data = self.file.bytes(extent.start, extent.end - extent.start)?;
        if self.has_reversed_bits {
            data.to_mut().iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        let mut stored = memory::zeroed(self.needed_bytes(index))?;
        self.decompressor.fill(layout, &data, &mut stored, self.row_bytes)?;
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
            for (byte, plane) in planes.chunks(row.len() / size).rev().enumerate() {
                for (own, &value) in row[byte..].iter_mut().step_by(size).zip(plane) {
                    *own = value;
                }
            }
        } else if !self.file.is_little_endian && size > 1 {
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
                    _ if self.file.is_little_endian == self.layout.has_gdals_order => {
                        sample.copy_from_slice(&value.to_ne_bytes())
                    }
                    _ => sample.copy_from_slice(&(value.swap_bytes() >> 8).to_ne_bytes()),
                }
            }
        }
        Ok(samples)
    }

    /// Gives each pixel of a block the chroma that follows the block's luma samples.
    fn with_all_chroma(&self, stored: &[u8], rows: usize) -> Result<Vec<u8>> {
        let width = self.layout.grid.chunk[0];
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
    if step == 1 {
        // A sum in a register does not wait for the last one's store.
        let mut sum = 0_u64;
        for sample in samples {
            sum = sum.wrapping_add(number(*sample));
            sample.copy_from_slice(&sum.to_le_bytes()[..BYTES]);
        }
        return;
    }
    for index in step..samples.len() {
        let sum = number(samples[index]).wrapping_add(number(samples[index - step]));
        samples[index].copy_from_slice(&sum.to_le_bytes()[..BYTES]);
    }
}
