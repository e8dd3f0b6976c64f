//! Launches `kernels/missing/no_data.cu`.

use crate::device::cuda::buffer::plane_or_none;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::transform::Transform;
use crate::image::{Depth, Shape};
use crate::missing::abi::{NO_DATA_CLOSE, NO_DATA_OPEN, NoDataArgs, NoDataCoding};

fn arguments(before: &GpuBuffer, coding: NoDataCoding, floats: &GpuBuffer, moved: Transform) -> NoDataArgs {
    assert_eq!(floats.shape.depth, Depth::F32);
    NoDataArgs {
        before: before.plane(),
        floats: floats.plane(),
        target: plane_or_none(None),
        coding,
        channels_before: before.shape.channels.count() as i32,
        channels: floats.shape.channels.count() as i32,
        scale: moved.scale,
        shift: moved.shift,
    }
}

pub fn open(stream: &Stream, before: &GpuBuffer, coding: NoDataCoding) -> Result<GpuBuffer> {
    let floats = GpuBuffer::new(stream, Shape { depth: Depth::F32, ..before.shape })?;
    let args = arguments(before, coding, &floats, Transform::SAME);
    let kernel = stream.kernel(&NO_DATA_OPEN, before.shape.depth, [])?;
    // SAFETY: both planes have the same quads, and each thread touches one of each.
    unsafe { kernel.launch(floats.view().quad_blocks(), &args) }?;
    Ok(floats)
}

pub fn close(
    stream: &Stream,
    before: &GpuBuffer,
    coding: NoDataCoding,
    floats: &GpuBuffer,
    moved: Transform,
) -> Result<GpuBuffer> {
    let target = GpuBuffer::new(stream, Shape { depth: before.shape.depth, ..floats.shape })?;
    let args = NoDataArgs { target: target.plane(), ..arguments(before, coding, floats, moved) };
    let kernel = stream.kernel(&NO_DATA_CLOSE, before.shape.depth, [])?;
    // SAFETY: the floats and the target have the same quads, and the kernel reads only inside the plane before.
    unsafe { kernel.launch(target.view().quad_blocks(), &args) }?;
    Ok(target)
}
