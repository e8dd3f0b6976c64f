//! Launches `kernels/codec/png/deflate.cu`.

use crate::codec::common::abi::MAX_GPU_BYTES;
use crate::codec::png::abi::{
    DEFLATE_CODES, DEFLATE_COUNT, DEFLATE_PACK, DEFLATE_STRIP_TILES, DEFLATE_TILE_BYTES, DEFLATE_TILE_ROOM,
    DeflateStrip, DeflateTile, PngEncodeArgs,
};
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::Depth;

/// Queues the making of the image's zlib stream, after its length.
pub fn encode(stream: &Stream, source: &GpuBuffer) -> Result<DeviceSlice<u8>> {
    let shape = source.shape;
    assert!(!shape.depth.is_float() && shape.bytes() <= MAX_GPU_BYTES);
    let tile_count = (shape.bytes() + shape.height).div_ceil(DEFLATE_TILE_BYTES);
    let strip_count = tile_count.div_ceil(DEFLATE_STRIP_TILES);
    let filtered = stream.allocate::<u8>(tile_count * DEFLATE_TILE_BYTES)?;
    let result = stream.allocate(tile_count * DEFLATE_TILE_ROOM)?;
    let tiles = stream.allocate::<DeflateTile>(tile_count)?;
    let strips = stream.allocate::<DeflateStrip>(strip_count)?;
    let args = PngEncodeArgs {
        source: source.plane(),
        filtered: filtered.address(),
        tiles: tiles.address(),
        strips: strips.address(),
        result: result.address(),
        tile_count: tile_count as u32,
        row_bytes: shape.row_bytes() as u32,
        pixel_bytes: shape.pixel_bytes() as u32,
        is_16_bit: (shape.depth == Depth::U16).into(),
    };
    for (kernel, blocks) in
        [(DEFLATE_COUNT, tile_count), (DEFLATE_CODES, strip_count), (DEFLATE_PACK, tile_count)]
    {
        // SAFETY: each array has a part for each tile or strip, and bits are written only if they fit.
        unsafe { stream.kernel(&kernel, Depth::U8, [])?.launch(blocks, &args) }?;
    }
    Ok(result)
}
