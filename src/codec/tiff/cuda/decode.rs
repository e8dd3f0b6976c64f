//! Decodes all the strips or tiles that a window touches at once.

use std::ops::Range;

use super::{MOST_CHUNK_BYTES, stored_as};
use crate::codec::common::abi::CODED_SLACK;
use crate::codec::failure::{Attempt, Declined};
use crate::codec::tiff::abi::{
    ChunkFormat, DecompressArgs, PlaceArgs, RestoreArgs, TIFF_INFLATE, TIFF_LZW, TIFF_PLACE, TIFF_RESTORE,
    TiffChunk,
};
use crate::codec::tiff::chunks::Chunks;
use crate::codec::tiff::layout::{ASSOCIATED_ALPHA, Compression, Photometric};
use crate::codec::tiff::page::Page;
use crate::codec::zlib::cuda::is_sound_header;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::stream::WARP_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::orientation::Orientation;
use crate::image::window::Window;
use crate::image::{Channels, Depth};

const ODD: Declined = Declined("it looks damaged, or has integers that f32 would round");

/// Some chunks' bytes on the GPU.
struct Uploaded {
    bytes: DeviceSlice<u8>,
    /// Where each chunk lies in the bytes. The span of one that a sparse file leaves out is empty.
    spans: Vec<Range<usize>>,
}

impl Page<'_> {
    /// Declines a page unless its samples are held as they are stored, or as the same numbers in f32.
    pub fn offer_to_gpu(&self) -> Attempt<()> {
        let Chunks { layout, has_reversed_bits, row_bytes, .. } = &self.chunks;
        let is_plain = matches!(layout.photometric, Photometric::BlackIsZero | Photometric::Rgb)
            && [8, 16, 32].contains(&layout.bits)
            && layout.extra_samples.first() != Some(&ASSOCIATED_ALPHA)
            && !(layout.integers().is_some() && layout.shape.channels.has_alpha())
            && !has_reversed_bits
            && self.mask.is_none()
            && self.orientation == Orientation::UPRIGHT;
        if !matches!(layout.compression, Compression::None | Compression::Deflate | Compression::Lzw) {
            Err(Declined("it has no decoder for this compression"))
        } else if !is_plain {
            Err(Declined("its samples must be converted"))
        } else if row_bytes.saturating_mul(layout.grid.chunk[1]) > MOST_CHUNK_BYTES {
            Err(Declined("its strips are too long"))
        } else {
            Ok(())
        }
    }

    /// Returns a window's picture, and then its bands.
    pub fn read_on_gpu(&self, stream: &Stream, window: Window) -> Result<Attempt<Vec<GpuBuffer>>> {
        if let Err(declined) = self.offer_to_gpu() {
            return Ok(Err(declined));
        }
        let chunks = &self.chunks;
        let grid = chunks.layout.grid;
        let indices: Vec<usize> = (0..chunks.planes())
            .flat_map(|plane| grid.indices(window).map(move |index| plane * grid.len() + index))
            .collect();
        let Some(uploaded) = upload(stream, chunks, &indices)? else { return Ok(Err(ODD)) };
        let is_compressed = chunks.layout.compression != Compression::None;
        let most_bytes = (chunks.row_bytes * grid.chunk[1]).next_multiple_of(16);
        let rows = stream.allocate::<u8>(if is_compressed { indices.len() * most_bytes } else { 1 })?;
        let mut table = Vec::new();
        for (&index, span) in indices.iter().zip(&uploaded.spans) {
            let coded = uploaded.bytes.address() + span.start as u64;
            let own_rows =
                if is_compressed { rows.address() + (table.len() * most_bytes) as u64 } else { coded };
            table.push(TiffChunk {
                coded,
                rows: if span.is_empty() { 0 } else { own_rows },
                coded_bytes: span.len() as u32,
                needed_bytes: chunks.needed_bytes(index) as u32,
            });
        }
        let table = stream.upload_table(&table)?;
        let is_declined = stream.zeroed::<u32>(1)?;
        if is_compressed {
            let links = stream.allocate::<u32>(rows.len())?;
            let args = DecompressArgs {
                chunks: table.address(),
                links: links.address(),
                is_declined: is_declined.address(),
                most_bytes: most_bytes as u32,
            };
            let kernel = if chunks.layout.compression == Compression::Lzw { TIFF_LZW } else { TIFF_INFLATE };
            // SAFETY: each chunk has rows and links for `most_bytes`, which no kernel passes, and slack after its bytes.
            unsafe { stream.kernel(&kernel, Depth::U8, [])?.launch(table.len(), &args) }?;
        }
        let planes = self.place(stream, window, &table, &is_declined)?;
        Ok(if stream.download_table(&is_declined)? == [0] { Ok(planes) } else { Err(ODD) })
    }

    /// Undoes the predictor of the chunks' rows, and makes the window's planes of them.
    fn place(
        &self,
        stream: &Stream,
        window: Window,
        table: &DeviceSlice<TiffChunk>,
        is_declined: &DeviceSlice<u32>,
    ) -> Result<Vec<GpuBuffer>> {
        let layout = &self.chunks.layout;
        let [width, height] = layout.grid.chunk;
        let format = ChunkFormat {
            width: width as u32,
            height: height as u32,
            samples: layout.chunk_samples() as u32,
            sample_bytes: layout.sample_bytes() as u32,
            predictor: self.chunks.predictor as u32,
            stored_as: stored_as(layout.integers()),
            is_big_endian: (!self.chunks.file.is_little_endian).into(),
        };
        if format.predictor > 1 {
            let args = RestoreArgs { chunks: table.address(), count: table.len() as u32, format };
            let blocks = (table.len() * height * WARP_THREADS).div_ceil(BLOCK_THREADS);
            // SAFETY: a warp changes one row, and only if its chunk has that.
            unsafe { stream.kernel(&TIFF_RESTORE, Depth::U8, [])?.launch(blocks, &args) }?;
        }
        let mut blank = layout.sample_of(self.blank);
        blank.resize(size_of::<u32>(), 0);
        let touched = layout.grid.touched(window);
        let mut planes = Vec::new();
        for first_sample in [0].into_iter().chain(layout.picture_samples..layout.samples) {
            let channels = if first_sample == 0 { self.shape.channels } else { Channels::Grey };
            let target = GpuBuffer::new(stream, window.shape(channels, self.shape.depth))?;
            let args = PlaceArgs {
                chunks: table.address(),
                is_declined: is_declined.address(),
                target: target.view().typed(),
                format,
                across: touched.size()[0] as u32,
                plane_chunks: if layout.is_planar { touched.pixels() as u32 } else { 0 },
                first_sample: first_sample as u32,
                left: (window.start[0] % width) as u32,
                top: (window.start[1] % height) as u32,
                blank: bytemuck::pod_read_unaligned(&blank),
            };
            // SAFETY: the table has every chunk that the window touches, each with all its rows that lie in the page.
            unsafe {
                stream.kernel(&TIFF_PLACE, Depth::U8, [])?.launch(target.view().pixel_blocks(), &args)
            }?;
            planes.push(target);
        }
        Ok(planes)
    }
}

/// Copies chunks from the file to the GPU, each on a word. Returns `None` if one is not as the kernels need it.
fn upload(stream: &Stream, chunks: &Chunks, indices: &[usize]) -> Result<Option<Uploaded>> {
    const SHORTEST_ZLIB: usize = 8;
    let compression = chunks.layout.compression;
    let mut offsets = Vec::new();
    let mut spans = Vec::new();
    let mut end = 0;
    for &index in indices {
        let extent = chunks.extent(index);
        let len = extent.as_ref().map_or(0, |own| (own.end - own.start) as usize);
        let needed = chunks.needed_bytes(index);
        let least = match compression {
            Compression::None => needed,
            Compression::Deflate => SHORTEST_ZLIB,
            _ => 2,
        };
        let most = 2 * chunks.row_bytes * chunks.layout.grid.chunk[1] + 4096;
        if let Some(own) = &extent
            && (own.end > chunks.file.parts.len() || !(least..=most).contains(&len))
        {
            return Ok(None);
        }
        offsets.push(extent.map_or(0, |own| own.start));
        spans.push(end..end + len);
        end = (end + len).next_multiple_of(4);
    }
    let mut is_sound = true;
    let bytes = stream.upload_filled(end + CODED_SLACK, &mut |first, room| {
        let mut filled = 0;
        let passed = spans.partition_point(|span| span.end <= first);
        for (span, offset) in spans.iter().zip(&offsets).skip(passed) {
            let start = (span.start.max(first) - first).min(room.len());
            let end = (span.end - first).min(room.len());
            room[filled..start].fill(0);
            let own = &mut room[start..end];
            let skipped = first.saturating_sub(span.start);
            let is_there = own.is_empty() || chunks.file.parts.read(offset + skipped as u64, own)?;
            let starts_well =
                own.first_chunk().filter(|_| skipped == 0).is_none_or(|&head| starts_as(compression, head));
            is_sound &= is_there && starts_well;
            filled = end;
            if filled == room.len() {
                break;
            }
        }
        room[filled..].fill(0);
        Ok(())
    })?;
    Ok(is_sound.then_some(Uploaded { bytes, spans }))
}

fn starts_as(compression: Compression, head: [u8; 2]) -> bool {
    match compression {
        Compression::Deflate => is_sound_header(head),
        // An LZW stream starts with a clear code, packed from the top bit.
        Compression::Lzw => head[0] == 0x80 && head[1] < 0x80,
        _ => true,
    }
}
