//! Launches `kernels/codec/png/inflate.cu` and `png/rows.cu`.

use crate::codec::common::abi::CODED_SLACK;
use crate::codec::failure::{Attempt, Declined};
use crate::codec::png::abi::{
    INFLATE_EXPAND, INFLATE_MEASURE, INFLATE_SIFT, INFLATE_WINDOW_BITS, InflateWindow, PNG_PALETTE,
    PNG_RESOLVE, PNG_UNFILTER, PaletteArgs, PngDecodeArgs, PngStatus, RESOLVE_TURNS, UNFILTER_BAND,
};
use crate::codec::png::deflated::Deflated;
use crate::codec::png::palette::Palette;
use crate::codec::zlib::abi::{InflateArgs, RESOLVE_RUN};
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::{Depth, Shape};

const ADLER_MODULUS: u64 = 65521;
/// Bit positions are 31-bit numbers.
const MAX_STREAM_BYTES: usize = 250 << 20;
/// The wavefront takes a step for each four pixels across and each row down, one after another.
const MAX_WAVEFRONT_STEPS: usize = 1 << 17;
const DAMAGED: Declined = Declined("it looks damaged, or its stream does not fall into step");

/// With a `palette`, the rows hold the indices of a `picture` of that shape.
pub fn decode(
    stream: &Stream,
    png: &Deflated,
    palette: Option<&Palette>,
    picture: Shape,
) -> Result<Attempt<GpuBuffer>> {
    let shape = png.shape;
    let total = png.filtered_bytes();
    let Some(checksum) = png.checksum() else { return Ok(Err(DAMAGED)) };
    if png.len() > MAX_STREAM_BYTES || shape.width / 4 + shape.height > MAX_WAVEFRONT_STEPS {
        return Ok(Err(Declined("it is too large, or too long and thin")));
    }
    let mut joining = png.joining();
    let coded = stream.upload_filled(png.len() + CODED_SLACK, &mut |_, piece| {
        joining.fill(piece);
        Ok(())
    })?;
    if !joining.is_intact {
        return Ok(Err(DAMAGED));
    }
    let stream_bits = 8 * (png.len() - size_of_val(&checksum));
    let window_count = stream_bits.div_ceil(INFLATE_WINDOW_BITS);
    let bands = shape.height.div_ceil(UNFILTER_BAND);
    // The status and the bands' edges share their memory, so that one call zeroes both.
    let zeroed = stream
        .zeroed::<u8>(size_of::<PngStatus>() + bands * shape.row_bytes().div_ceil(4) * size_of::<u64>())?;
    let windows = stream.allocate::<InflateWindow>(window_count)?;
    let links = stream.allocate::<u32>(total.next_multiple_of(RESOLVE_RUN))?;
    let filters = stream.allocate::<u8>(shape.height)?;
    let target = GpuBuffer::new(stream, shape)?;
    let args = PngDecodeArgs {
        zlib: InflateArgs {
            stream: coded.address(),
            links: links.address(),
            stream_bits: stream_bits as u32,
            most_bytes: total as u32,
        },
        status: zeroed.address(),
        windows: windows.address(),
        filters: filters.address(),
        band_edges: zeroed.address() + size_of::<PngStatus>() as u64,
        target: target.plane(),
        row_bytes: shape.row_bytes() as u32,
        is_16_bit: (shape.depth == Depth::U16).into(),
    };
    // SAFETY: every array has the size that its kernels expect for this shape and stream. The kernels
    // read no further than the slack, and write links only once their number is known to be `total`.
    unsafe {
        for kernel in [INFLATE_SIFT, INFLATE_MEASURE, INFLATE_EXPAND] {
            stream.kernel(&kernel, Depth::U8, [])?.launch(window_count, &args)?;
        }
        stream
            .kernel(&PNG_RESOLVE, Depth::U8, [])?
            .launch(total.div_ceil(RESOLVE_TURNS * RESOLVE_RUN * BLOCK_THREADS), &args)?;
    }
    drop((coded, links));
    let unfilter = stream.kernel(&PNG_UNFILTER, Depth::U8, [shape.pixel_bytes()])?;
    // SAFETY: as above, and this kernel reads neither the stream nor the links.
    unsafe { unfilter.launch(shape.height.div_ceil(BLOCK_THREADS), &args) }?;
    let target = match palette {
        Some(palette) => expand(stream, &target, palette, picture)?,
        None => target,
    };

    let status: PngStatus = stream.download_first(&zeroed)?;
    let [low, high] =
        [1 + status.byte_sum, total as u64 + status.weighted_sum].map(|sum| sum % ADLER_MODULUS);
    let is_sound =
        status.is_whole == 1 && status.is_damaged == 0 && (high << 16 | low) == u64::from(checksum);
    Ok(if is_sound { Ok(target) } else { Err(DAMAGED) })
}

fn expand(stream: &Stream, indices: &GpuBuffer, palette: &Palette, picture: Shape) -> Result<GpuBuffer> {
    assert_eq!((indices.shape, picture.depth), (palette.packed(picture), Depth::U8));
    let pixels = stream.upload_table(palette.pixels.as_flattened())?;
    let target = GpuBuffer::new(stream, picture)?;
    let args = PaletteArgs {
        indices: indices.plane(),
        target: target.plane(),
        pixels: pixels.address(),
        bits: palette.bits as u32,
    };
    let blocks = (picture.width.div_ceil(4) * picture.height).div_ceil(BLOCK_THREADS);
    // SAFETY: the rows hold an index for each pixel, and the table a pixel for each index.
    unsafe { stream.kernel(&PNG_PALETTE, Depth::U8, [picture.channels.count()])?.launch(blocks, &args) }?;
    Ok(target)
}
