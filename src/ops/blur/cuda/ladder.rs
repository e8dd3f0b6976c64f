//! Launches `kernels/blur/ladder.cu`.

use crate::backend::{Ladders, Rung, Sampling, Stratum};
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::buffer::plane_or_none;
use crate::device::cuda::{Buffer, Stream};
use crate::device::declare::KernelHandle;
use crate::error::Result;
use crate::image::Shape;
use crate::ops::blur::abi::{LADDER_FINEST, LADDER_MIX, LadderArgs, RadiusField};
use crate::ops::blur::field::Field;

/// Returns the field for the kernels, having checked that its map covers a plane of this shape.
pub fn field_arguments(how: &Sampling<Buffer>, plane: Shape) -> RadiusField {
    let unused = Field::new(None, 0.0, 0.0);
    let (field, [left, top]) = (how.field.unwrap_or(&unused), how.corner);
    assert!(
        field
            .map
            .iter()
            .all(|map| left + plane.width <= map.shape.width && top + plane.height <= map.shape.height)
    );
    field.arguments(plane_or_none(field.map.as_ref()), how.corner)
}

impl Ladders for Stream {
    fn blur_finest(
        &self,
        source: &Buffer,
        target: &mut Buffer,
        stratum: Stratum,
        how: &Sampling<Buffer>,
    ) -> Result<()> {
        launch(self, &LADDER_FINEST, [(source, [0; 2]); 2], target, stratum, how)
    }

    fn mix_rungs(
        &self,
        rungs: [&Rung<Buffer>; 2],
        target: &mut Buffer,
        stratum: Stratum,
        how: &Sampling<Buffer>,
    ) -> Result<()> {
        launch(self, &LADDER_MIX, rungs.map(|rung| (&rung.blurred, rung.corner)), target, stratum, how)
    }
}

fn launch(
    stream: &Stream,
    kernel: &KernelHandle<LadderArgs, 1>,
    inputs: [(&Buffer, [usize; 2]); 2],
    target: &Buffer,
    Stratum { window, sigmas, is_last }: Stratum,
    how: &Sampling<Buffer>,
) -> Result<()> {
    for (buffer, corner) in inputs.into_iter().chain([(target, [0; 2])]) {
        let size = [buffer.shape.width, buffer.shape.height];
        assert!(
            (0..2)
                .all(|axis| corner[axis] <= window.start[axis]
                    && window.end[axis] <= corner[axis] + size[axis])
        );
    }
    let (shape, signed) = (target.shape, |pair: [usize; 2]| pair.map(|at| at as i32));
    let args = LadderArgs {
        target: target.view().plane(),
        lower: inputs[0].0.view().plane(),
        upper: inputs[1].0.view().plane(),
        field: field_arguments(how, shape),
        coding: how.coding.into(),
        lower_corner: signed(inputs[0].1),
        upper_corner: signed(inputs[1].1),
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
