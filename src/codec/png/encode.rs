//! Filters and compresses strips of rows in parallel. Where they are cut depends only on the
//! image, so the bytes are the same for any number of threads.

use std::borrow::Cow;
use std::io::{self, Write};

use rayon::prelude::*;
use zlib_rs::adler32::{adler32, adler32_combine};

use super::chunk::{MASK_MARK, SIGNATURE, write_chunk};
use super::palette;
use super::row_filter::Filter;
use crate::codec::common::cuda::download_coded;
use crate::codec::common::deflate;
use crate::codec::failure::{Attempt, Declined};
use crate::codec::file_options::{Compression, FileOptions};
use crate::codec::interface::Encoded;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::metadata::{METRES_AN_INCH, Metadata};
use crate::image::{Depth, Image, Shape, convert};

/// A strip is small enough for the second-level cache, and large enough to repay a Huffman table.
const STRIP_BYTES: usize = 256 << 10;
/// Strips compressed before any is written, which bounds the memory.
const STRIPS_AT_ONCE: usize = 256;

pub fn on_gpu(
    stream: &Stream,
    source: &GpuBuffer,
    metadata: &Metadata,
    options: &FileOptions,
) -> Result<Attempt<Encoded>> {
    if options.compression == Compression::Small {
        return Ok(Err(Declined("a small file needs a search for more matches")));
    }
    if metadata.packed_bits.is_some() {
        return Ok(Err(Declined("it has fewer than 8 bits")));
    }
    let shape = source.shape;
    let coded = download_coded(stream, &super::cuda::encode::encode(stream, source)?, shape.bytes() / 2)?;
    Ok(coded.map(|zlib| -> Encoded {
        Box::new(move |metadata, out| {
            write_header(shape, None, metadata, out)?;
            // Some readers limit a chunk's length. Each piece is also still in the cache after its checksum.
            zlib.chunks(STRIP_BYTES).try_for_each(|piece| write_chunk(out, b"IDAT", piece))?;
            write_chunk(out, b"IEND", &[])
        })
    }))
}

pub fn encode(image: &Image, options: &FileOptions, out: &mut dyn Write) -> io::Result<()> {
    let metadata = image.metadata();
    let packed = metadata.packed_bits.and_then(|bits| palette::packed(image, bits));
    write_header(image.shape(), metadata.packed_bits.filter(|_| packed.is_some()), metadata, out)?;
    compress_rows(packed.as_ref().unwrap_or(image), options, |piece| write_chunk(out, b"IDAT", &piece))?;
    write_chunk(out, b"IEND", &[])
}

/// Hands over the pieces of one zlib stream.
pub fn compress_rows(
    image: &Image,
    options: &FileOptions,
    mut write: impl FnMut(Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    let rows = (STRIP_BYTES / image.shape().row_bytes()).max(1);
    let tops: Vec<usize> = (0..image.height()).step_by(rows).collect();
    let mut checksum = 1;
    for tops in tops.chunks(STRIPS_AT_ONCE) {
        let strips: Vec<Strip> = tops
            .par_iter()
            .map(|&top| Strip::new(image, top..image.height().min(top + rows), options.compression))
            .collect();
        for (&top, strip) in tops.iter().zip(strips) {
            checksum = adler32_combine(checksum, strip.checksum, strip.filtered_bytes as u64);
            let mut piece =
                if top == 0 { [&deflate::ZLIB_HEADER, &strip.piece[..]].concat() } else { strip.piece };
            if top + rows >= image.height() {
                piece.extend(deflate::END.into_iter().chain(checksum.to_be_bytes()));
            }
            write(piece)?;
        }
    }
    Ok(())
}

pub fn write_header(
    shape: Shape,
    packed_bits: Option<u8>,
    metadata: &Metadata,
    out: &mut dyn Write,
) -> io::Result<()> {
    let size = [shape.width, shape.height].map(|side| (side as u32).to_be_bytes());
    let bits = packed_bits.unwrap_or(8 * shape.depth.bytes() as u8);
    let colour_type = if metadata.palette.is_some() { 3 } else { [0, 4, 2, 6][shape.channels.count() - 1] };
    let kind = [bits, colour_type, 0, 0, 0];
    out.write_all(SIGNATURE)?;
    write_chunk(out, b"IHDR", &[size.as_flattened(), &kind].concat())?;
    if let Some(profile) = &metadata.colour.icc {
        write_chunk(out, b"iCCP", &[b"ICC profile\0\0", &deflate::zlib(profile)[..]].concat())?;
    }
    for (name, data) in &metadata.colour.png_chunks {
        write_chunk(out, name, data)?;
    }
    if let Some(entries) = &metadata.palette {
        palette::write(entries, bits, out)?;
    }
    if let Some(resolution) = metadata.resolution {
        let density = resolution.map(|dots| ((dots / METRES_AN_INCH).round() as u32).to_be_bytes());
        write_chunk(out, b"pHYs", &[density.as_flattened(), &[1]].concat())?;
    }
    if let Some(exif) = &metadata.exif {
        write_chunk(out, b"eXIf", exif)?;
    }
    super::text::write(&metadata.captions, out)?;
    if metadata.drawn_mask {
        write_chunk(out, b"tEXt", MASK_MARK)?;
    }
    Ok(())
}

struct Strip {
    piece: Vec<u8>,
    checksum: u32,
    filtered_bytes: usize,
}

impl Strip {
    fn new(image: &Image, rows: std::ops::Range<usize>, compression: Compression) -> Self {
        let row_bytes = image.shape().row_bytes();
        let first = rows.start.saturating_sub(1);
        let mut bytes = Cow::Borrowed(&image.data::<u8>()[first * row_bytes..rows.end * row_bytes]);
        if image.depth() == Depth::U16 {
            convert::swap_big_endian(bytes.to_mut());
        }
        let zeros = vec![0; if rows.start == 0 { row_bytes } else { 0 }];
        let compressed = |filter: Filter| {
            let mut filtered = vec![0; rows.len() * (row_bytes + 1)];
            let row = |y: usize| &bytes[(y - first) * row_bytes..][..row_bytes];
            for (y, line) in rows.clone().zip(filtered.chunks_mut(row_bytes + 1)) {
                let above = if y == 0 { &zeros } else { row(y - 1) };
                filter.apply(row(y), above, image.shape().pixel_bytes(), line);
            }
            Self {
                piece: compress(&filtered, compression),
                checksum: adler32(1, &filtered),
                filtered_bytes: filtered.len(),
            }
        };
        let filters: &[Filter] = match compression {
            Compression::Fast => &[Filter::Paeth],
            Compression::Small => &[Filter::Paeth, Filter::Average, Filter::Up, Filter::Sub, Filter::None],
        };
        filters
            .iter()
            .copied()
            .map(compressed)
            .min_by_key(|strip| strip.piece.len())
            .expect("there is a filter")
    }
}

fn compress(filtered: &[u8], compression: Compression) -> Vec<u8> {
    let level = match compression {
        Compression::Small => Some(6),
        Compression::Fast => deflate::is_mostly_flat(filtered).then_some(2),
    };
    deflate::of_residuals(filtered, level)
}
