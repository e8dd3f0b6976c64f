//! Launches `kernels/codec/png/filter.cu`.

use crate::codec::common::abi::MAX_GPU_BYTES;
use crate::codec::png::abi::{PNG_FILTER, PngEncodeArgs};
use crate::codec::zlib::cuda::Deflation;
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::Depth;

/// Queues the making of the image's zlib stream, after its length.
pub fn encode(stream: &Stream, source: &GpuBuffer) -> Result<DeviceSlice<u8>> {
    let shape = source.shape;
    assert!(!shape.depth.is_float() && shape.bytes() <= MAX_GPU_BYTES);
    let bytes = shape.bytes() + shape.height;
    let deflation = Deflation::new(stream, 1, bytes, bytes)?;
    let args = PngEncodeArgs {
        source: source.plane(),
        zlib: deflation.args(0),
        row_bytes: shape.row_bytes() as u32,
        pixel_bytes: shape.pixel_bytes() as u32,
        is_16_bit: (shape.depth == Depth::U16).into(),
    };
    // SAFETY: the stream has a byte for each of the image's and for each row's filter, and a block fills one tile.
    unsafe { stream.kernel(&PNG_FILTER, Depth::U8, [])?.launch(args.zlib.tile_count as usize, &args) }?;
    deflation.queue(stream, true)?;
    Ok(deflation.result)
}
