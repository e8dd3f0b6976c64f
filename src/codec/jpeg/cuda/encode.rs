//! Launches `kernels/codec/jpeg/encode.cu`.

use crate::codec::common::cuda::download_coded;
use crate::codec::failure::{Attempt, Declined};
use crate::codec::file_options::FileOptions;
use crate::codec::interface::Encoded;
use crate::codec::jpeg::abi::{JPEG_JOIN, JPEG_SEGMENT_ROOM, JPEG_SEGMENTS, JpegEncodeArgs};
use crate::codec::jpeg::encoding::{JpegEncoding, Settings};
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::Depth;
use crate::image::metadata::Metadata;

pub fn encode(
    stream: &Stream,
    source: &GpuBuffer,
    metadata: &Metadata,
    options: &FileOptions,
) -> Result<Attempt<Encoded>> {
    if options.is_progressive {
        return Ok(Err(Declined("it is to be progressive")));
    }
    let shape = source.shape;
    let encoding = match JpegEncoding::of(shape, Settings::new(shape, metadata.lossy, options)) {
        Ok(encoding) => encoding,
        Err(declined) => return Ok(Err(declined)),
    };
    let coded = download_coded(stream, &queue_scan(stream, source, &encoding)?, shape.bytes() / 8)?;
    Ok(coded.map(|scan| -> Encoded {
        Box::new(move |metadata, out| {
            encoding.write_header(shape, metadata, out)?;
            out.write_all(&scan)
        })
    }))
}

/// Queues the making of the image's scan and end marker, after their length.
fn queue_scan(stream: &Stream, source: &GpuBuffer, encoding: &JpegEncoding) -> Result<DeviceSlice<u8>> {
    assert!(matches!((source.shape.depth, source.shape.pixel_bytes()), (Depth::U8, 1 | 3)));
    let (layout, mcus_each) = encoding.layout(source.shape);
    let count = (layout.count as usize).div_ceil(mcus_each);
    let segments = stream.allocate::<u8>(count * JPEG_SEGMENT_ROOM)?;
    let result = stream.allocate(count * JPEG_SEGMENT_ROOM)?;
    let lengths = stream.allocate::<u32>(count)?;
    let tables = stream.upload_table(&[encoding.tables])?;
    let args = JpegEncodeArgs {
        source: source.plane(),
        segments: segments.address(),
        lengths: lengths.address(),
        result: result.address(),
        tables: tables.address(),
        layout,
    };
    for kernel in [JPEG_SEGMENTS, JPEG_JOIN] {
        // SAFETY: the source is 8-bit grey or RGB as the layout says, and an interval is written only if it fits its room.
        unsafe { stream.kernel(&kernel, Depth::U8, [])?.launch(count, &args) }?;
    }
    Ok(result)
}
