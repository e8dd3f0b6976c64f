//! Launches `kernels/region/blend.cu`.

use crate::convolution;
use crate::convolution::stages::Stages;
use crate::device::Buffer;
use crate::device::abi::{BLOCK_THREADS, Plane};
use crate::device::coding::Coding;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::declare::KernelHandle;
use crate::error::Result;
use crate::image::{Channels, Depth};
use crate::region::abi::{REGION_MIX, REGION_MOSAIC, REGION_SPLIT, RegionArgs};
use crate::region::covered::{Covered, Paint};

pub fn split(
    stream: &Stream,
    image: &GpuBuffer,
    part: &Covered,
    coding: Coding,
    weights: Channels,
) -> Result<[GpuBuffer; 2]> {
    let plane = |channels| GpuBuffer::new(stream, part.window.shape(channels, Depth::F32));
    let planes = [plane(image.shape.channels)?, plane(weights)?];
    let args = with_planes(arguments(image, part, coding), part, planes.each_ref());
    launch(stream, &REGION_SPLIT, image, &args).map(|()| planes)
}

pub fn mix(stream: &Stream, image: &GpuBuffer, part: &Covered, coding: Coding, paint: Paint) -> Result<()> {
    let args = match paint {
        Paint::Colour(colour, opacity) => RegionArgs { colour, opacity, ..arguments(image, part, coding) },
        Paint::Quotient(planes) => {
            with_planes(arguments(image, part, coding), part, planes.each_ref().map(Buffer::gpu))
        }
    };
    launch(stream, &REGION_MIX, image, &args)
}

/// Splits, runs the stages on both planes, and mixes. Returns false, having done nothing, unless there is a
/// shorter way to do that. A folder with many shapes to a file goes at the rate at which the driver takes launches.
pub fn try_smooth(
    stream: &Stream,
    image: &GpuBuffer,
    part: &Covered,
    coding: Coding,
    stages: &Stages,
) -> Result<bool> {
    let args = arguments(image, part, coding);
    let size = part.window.size();
    let shape = image.shape;
    if let Some(cell) = stages.mosaic {
        let args = RegionArgs { cell: cell.map(|side| side as i32), ..args };
        let cells = size[0].div_ceil(cell[0]) * size[1].div_ceil(cell[1]);
        // SAFETY: both planes are the window's size, and each block touches its own rectangle of it.
        unsafe { stream.kernel(&REGION_MOSAIC, shape.depth, [])?.launch(cells, &args) }?;
        return Ok(true);
    } else if shape.depth.is_float() || shape.channels.has_alpha() {
        return Ok(false);
    }
    // The weights go where alpha would be, so that one blur does both.
    let channels = Channels::new(shape.channels.has_colour(), true);
    let in_plane = |both: &GpuBuffer| {
        let values = both.plane();
        let weights =
            Plane { address: values.address + (size_of::<f32>() * shape.channels.count()) as u64, ..values };
        RegionArgs { values, weights, weight_channels: 1, strides: [channels.count() as i32; 2], ..args }
    };
    let both = GpuBuffer::new(stream, part.window.shape(channels, Depth::F32))?;
    launch(stream, &REGION_SPLIT, image, &in_plane(&both))?;
    let blurred = convolution::cuda::stages::run(stream, &both, stages)?;
    launch(stream, &REGION_MIX, image, &in_plane(&blurred)).map(|()| true)
}

fn arguments(image: &GpuBuffer, part: &Covered, coding: Coding) -> RegionArgs {
    let [image_plane, coverage] = part.planes(image);
    RegionArgs {
        image: image_plane,
        coverage,
        values: coverage,
        weights: coverage,
        coding: coding.into(),
        channels: image.shape.channels.count() as i32,
        weight_channels: 0,
        strides: [0; 2],
        cell: [0; 2],
        colour: [0.0; 4],
        opacity: 1.0,
    }
}

fn with_planes(args: RegionArgs, part: &Covered, planes: [&GpuBuffer; 2]) -> RegionArgs {
    let strides = planes.map(|plane| plane.shape.channels.count() as i32);
    assert!(strides[0] == args.channels);
    assert!(planes.iter().all(|plane| plane.shape == part.window.shape(plane.shape.channels, Depth::F32)));
    let [values, weights] = planes.map(GpuBuffer::plane);
    RegionArgs { values, weights, weight_channels: strides[1], strides, ..args }
}

fn launch(
    stream: &Stream,
    kernel: &KernelHandle<RegionArgs, 0>,
    image: &GpuBuffer,
    args: &RegionArgs,
) -> Result<()> {
    let blocks = (args.coverage.width as usize * args.coverage.height as usize).div_ceil(BLOCK_THREADS);
    // SAFETY: every plane is the window's size, and each thread touches one pixel of each.
    unsafe { stream.kernel(kernel, image.shape.depth, [])?.launch(blocks, args) }
}
