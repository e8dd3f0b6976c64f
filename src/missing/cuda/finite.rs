//! Launches `kernels/missing/finite.cu`.

use crate::convolution::cuda::stages::run_with_alarm;
use crate::convolution::stages::Stages;
use crate::device::abi::{BLOCK_THREADS, Plane, ROW_ALIGNMENT};
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::declare::KernelHandle;
use crate::error::Result;
use crate::image::{Depth, Shape};
use crate::missing::abi::{COUNT_NON_FINITE, COUNT_ROWS, CountArgs, FINITE_MERGE, FINITE_SPLIT, FiniteArgs};

pub fn count(stream: &Stream, source: &GpuBuffer) -> Result<u64> {
    let kernel = stream.kernel(&COUNT_NON_FINITE, source.shape.depth, [])?;
    let count = stream.zeroed::<u64>(1)?;
    let samples = Plane { width: source.shape.row_samples() as i32, ..source.plane() };
    let args = CountArgs { samples, count: count.address() };
    let threads = source.shape.row_bytes().div_ceil(ROW_ALIGNMENT) * source.shape.height.div_ceil(COUNT_ROWS);
    // SAFETY: the kernel reads whole aligned runs of the plane's rows, and adds to the one count.
    unsafe { kernel.launch(threads.div_ceil(BLOCK_THREADS), &args) }?;
    Ok(stream.download_table(&count)?[0])
}

pub fn split(stream: &Stream, source: &GpuBuffer) -> Result<[GpuBuffer; 2]> {
    let shape = Shape { depth: Depth::F32, ..source.shape };
    let planes = [GpuBuffer::new(stream, shape)?, GpuBuffer::new(stream, shape)?];
    launch(stream, &FINITE_SPLIT, source, planes.each_ref())?;
    Ok(planes)
}

pub fn merge(stream: &Stream, planes: [&GpuBuffer; 2], shape: Shape) -> Result<GpuBuffer> {
    let image = GpuBuffer::new(stream, shape)?;
    launch(stream, &FINITE_MERGE, &image, planes)?;
    Ok(image)
}

fn launch(
    stream: &Stream,
    kernel: &KernelHandle<FiniteArgs, 1>,
    image: &GpuBuffer,
    planes: [&GpuBuffer; 2],
) -> Result<()> {
    assert!(planes.iter().all(|plane| plane.shape == Shape { depth: Depth::F32, ..image.shape }));
    let kernel = stream.kernel(kernel, image.shape.depth, [image.shape.channels.count()])?;
    let [values, weights] = planes.map(GpuBuffer::plane);
    let args = FiniteArgs { image: image.plane(), values, weights };
    // SAFETY: the three planes have the same quads, and each thread touches one of each.
    unsafe { kernel.launch(image.view().quad_blocks(), &args) }
}

/// Blurs, and returns `None` if a sample was not finite. The usual first kernels of a blur flag such a sample at no
/// cost. The others need a separate scan, which takes half as long as a copy.
pub fn convolve_if_finite(stream: &Stream, source: &GpuBuffer, stages: &Stages) -> Result<Option<GpuBuffer>> {
    let alarm = stream.zeroed(1)?;
    let (result, is_watched) = run_with_alarm(stream, source, stages, Some(&alarm))?;
    let is_finite =
        if is_watched { stream.download_table(&alarm)? == [0] } else { count(stream, source)? == 0 };
    Ok(is_finite.then_some(result))
}
