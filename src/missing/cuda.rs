//! Launches `kernels/missing/finite.cu`.

use super::abi::{COUNT_NON_FINITE, COUNT_ROWS, CountArgs, FINITE_MERGE, FINITE_SPLIT, FiniteArgs};
use crate::backend::NonFinite;
use crate::device::abi::{BLOCK_THREADS, Plane, ROW_ALIGNMENT};
use crate::device::cuda::{Buffer, Stream};
use crate::device::declare::KernelHandle;
use crate::error::Result;
use crate::image::{Depth, Shape};

impl NonFinite for Stream {
    fn count_non_finite(&self, source: &Buffer) -> Result<u64> {
        let kernel = self.kernel(&COUNT_NON_FINITE, source.shape.depth, [])?;
        let count = self.zeroed::<u64>(1)?;
        let samples = Plane { width: source.shape.row_samples() as i32, ..source.view().plane() };
        let args = CountArgs { samples, count: count.address() };
        let threads =
            source.shape.row_bytes().div_ceil(ROW_ALIGNMENT) * source.shape.height.div_ceil(COUNT_ROWS);
        // SAFETY: the kernel reads whole aligned runs of the plane's rows, and adds to the one count.
        unsafe { kernel.launch(threads.div_ceil(BLOCK_THREADS), &args) }?;
        Ok(self.download_table(&count)?[0])
    }

    fn split_finite(&self, source: &Buffer) -> Result<[Buffer; 2]> {
        let shape = Shape { depth: Depth::F32, ..source.shape };
        let planes = [Buffer::new(self, shape)?, Buffer::new(self, shape)?];
        launch(self, &FINITE_SPLIT, source, &planes)?;
        Ok(planes)
    }

    fn merge_finite(&self, planes: &[Buffer; 2], shape: Shape) -> Result<Buffer> {
        let image = Buffer::new(self, shape)?;
        launch(self, &FINITE_MERGE, &image, planes)?;
        Ok(image)
    }
}

fn launch(
    stream: &Stream,
    kernel: &KernelHandle<FiniteArgs, 1>,
    image: &Buffer,
    planes: &[Buffer; 2],
) -> Result<()> {
    assert!(planes.iter().all(|plane| plane.shape == Shape { depth: Depth::F32, ..image.shape }));
    let kernel = stream.kernel(kernel, image.shape.depth, [image.shape.channels.count()])?;
    let [values, weights] = planes.each_ref().map(|plane| plane.view().plane());
    let args = FiniteArgs { image: image.view().plane(), values, weights };
    // SAFETY: the three planes have the same quads, and each thread touches one of each.
    unsafe { kernel.launch(image.view().quad_blocks(), &args) }
}
