//! Launches `kernels/convolution/passes.cu`, which takes any pass.

use crate::convolution::abi::{BLUR_COLUMNS, BLUR_ROWS, PassArgs};
use crate::convolution::filter::Filter;
use crate::convolution::stages::Pass;
use crate::device::coding::Coding;
use crate::device::cuda::buffer::{self, GpuView};
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::{Depth, Shape};

/// The f32 rows between the two kernels. Few enough to stay in L2, enough to fill the GPU.
const BAND_BYTES: usize = 12 << 20;

pub fn run(stream: &Stream, pass: &Pass, source: GpuView, target: GpuView) -> Result<()> {
    let channels = source.shape.channels.count();
    let along_y = stream.kernel(&BLUR_COLUMNS, source.shape.depth, [channels])?;
    let along_x = stream.kernel(&BLUR_ROWS, target.shape.depth, [channels])?;
    let weights_x = stream.upload_table(&pass.x.weights)?;
    let weights_y = stream.upload_table(&pass.y.weights)?;

    let between = Shape { depth: Depth::F32, ..source.shape };
    let band_rows = (BAND_BYTES / buffer::pitch(between)).clamp(1, target.shape.height);
    let band = GpuBuffer::new(stream, Shape { height: band_rows, ..between })?;
    for top in (0..target.shape.height).step_by(band_rows) {
        let rows = band_rows.min(target.shape.height - top);
        let band = band.view().rows(0, rows);
        let target = target.rows(top, rows);
        let args =
            PassArgs { first_row: top as i32, ..arguments(pass.y, &weights_y, pass.read_as, source, band) };
        // SAFETY: the band is f32 rows as wide as the source, the weights are `phases` rows of `taps`,
        // and the kernel brings every input row inside the source.
        unsafe { along_y.launch(band.quad_blocks(), &args) }?;
        let args = arguments(pass.x, &weights_x, pass.write_as, band, target);
        // SAFETY: the band and the target have the same rows; otherwise as above.
        unsafe { along_x.launch(target.quad_blocks(), &args) }?;
    }
    Ok(())
}

fn arguments(
    filter: &Filter,
    weights: &DeviceSlice<f32>,
    coding: Coding,
    from: GpuView,
    to: GpuView,
) -> PassArgs {
    PassArgs {
        source: from.plane(),
        target: to.plane(),
        weights: weights.address(),
        coding: coding.into(),
        edge: filter.border as i32,
        taps: filter.taps as i32,
        phases: filter.phases() as i32,
        step: filter.step as i32,
        split: filter.split as i32,
        offset: filter.offset as i32,
        first_row: 0,
    }
}
