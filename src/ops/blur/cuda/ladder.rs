//! Launches `kernels/blur/ladder.cu`.

use crate::device::Buffer;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::buffer::plane_or_none;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::declare::KernelHandle;
use crate::error::Result;
use crate::image::Shape;
use crate::ops::blur::abi::{LADDER_FINEST, LADDER_MIX, LadderArgs, RadiusField};
use crate::ops::blur::field::Field;
use crate::ops::blur::sampling::{Band, Level, Sampling};

/// Returns the field for the kernels, having checked that its map covers a plane of this shape.
pub fn field_arguments(how: &Sampling, plane: Shape) -> RadiusField {
    let unused = Field::new(None, 0.0, 0.0);
    let field = how.field.unwrap_or(&unused);
    let [left, top] = how.corner;
    if let Some(map) = &field.map {
        assert!(left + plane.width <= map.shape().width && top + plane.height <= map.shape().height);
    }
    field.arguments(plane_or_none(field.map.as_ref().map(Buffer::gpu)), how.corner)
}

pub fn blur_finest(
    stream: &Stream,
    source: &GpuBuffer,
    target: &GpuBuffer,
    band: Band,
    how: &Sampling,
) -> Result<()> {
    launch(stream, &LADDER_FINEST, [(source, [0; 2]); 2], target, band, how)
}

pub fn mix_levels(
    stream: &Stream,
    levels: [&Level; 2],
    target: &GpuBuffer,
    band: Band,
    how: &Sampling,
) -> Result<()> {
    launch(stream, &LADDER_MIX, levels.map(|level| (level.blurred.gpu(), level.corner)), target, band, how)
}

fn launch(
    stream: &Stream,
    kernel: &KernelHandle<LadderArgs, 1>,
    inputs: [(&GpuBuffer, [usize; 2]); 2],
    target: &GpuBuffer,
    Band { window, sigmas, is_last }: Band,
    how: &Sampling,
) -> Result<()> {
    for (buffer, corner) in inputs.into_iter().chain([(target, [0; 2])]) {
        let size = [buffer.shape.width, buffer.shape.height];
        for axis in 0..2 {
            assert!(corner[axis] <= window.start[axis] && window.end[axis] <= corner[axis] + size[axis]);
        }
    }
    let [(lower, lower_corner), (upper, upper_corner)] = inputs;
    let shape = target.shape;
    let signed = |pair: [usize; 2]| pair.map(|at| at as i32);
    let args = LadderArgs {
        target: target.plane(),
        lower: lower.plane(),
        upper: upper.plane(),
        field: field_arguments(how, shape),
        coding: how.coding.into(),
        lower_corner: signed(lower_corner),
        upper_corner: signed(upper_corner),
        window_corner: signed(window.start),
        window_size: signed(window.size()),
        sigmas,
        is_last: is_last.into(),
        edge: how.border as i32,
    };
    let blocks = window.coverage_shape().pixels().div_ceil(BLOCK_THREADS);
    // SAFETY: every plane holds the window, as was checked above, and the finest kernel brings its taps inside the image.
    unsafe { stream.kernel(kernel, shape.depth, [shape.channels.count()])?.launch(blocks, &args) }
}
