//! Runs a blur's stages, each on the fastest kernel that takes it.

use super::enlarge_mma::Enlargement;
use super::{mma, passes, resample, resize, tile, wide_box};
use crate::convolution::stages::{Pass, Stages};
use crate::device::cuda::buffer::GpuView;
use crate::device::cuda::queue::DeviceSlice;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;

pub fn run(stream: &Stream, source: &GpuBuffer, stages: &Stages) -> Result<GpuBuffer> {
    if let Some(pass) = stages.passes(source.shape).iter().find(|pass| !pass.x.starts.is_empty()) {
        return resize::run(stream, pass, source);
    }
    Ok(run_with_alarm(stream, source, stages, None)?.0)
}

/// A word that a kernel sets if it meets a sum that is not finite.
type Alarm<'a> = Option<&'a DeviceSlice<u32>>;

/// Returns the result, and whether the first pass ran on a kernel that raises the alarm.
pub fn run_with_alarm(
    stream: &Stream,
    source: &GpuBuffer,
    stages: &Stages,
    alarm: Alarm,
) -> Result<(GpuBuffer, bool)> {
    let result = GpuBuffer::new(stream, source.shape)?;
    let mut passes: Vec<Pass> = stages.passes(source.shape);
    let enlargement = Enlargement::split_off(stream, &mut passes);
    // This is the index of the pass that writes the result. It is beyond them all if the enlargement does that.
    let last = passes.len() - usize::from(enlargement.is_none());
    let mut held: Option<GpuBuffer> = None;
    let mut cells_in_result = None;
    let mut is_watched = false;
    for (index, pass) in passes.iter().enumerate() {
        // The result's memory is free until the last kernel, so it holds the largest cells unless that one reads them.
        let may_borrow = index == last || (index == 0 && last > 1);
        let borrowed = if may_borrow { result.reuse_as(pass.target) } else { None };
        let owned = if borrowed.is_none() { Some(GpuBuffer::new(stream, pass.target)?) } else { None };
        let input = match &held {
            Some(cells) => cells.view(),
            None => cells_in_result.unwrap_or(source.view()),
        };
        let output = owned.as_ref().map(GpuBuffer::view).or(borrowed).expect("borrowed or owned");
        let own_alarm = if index == 0 { alarm } else { None };
        is_watched |= run_pass(stream, pass, input, output, own_alarm)?;
        held = owned;
        cells_in_result = borrowed;
    }
    if let Some(enlargement) = enlargement {
        enlargement.run(stream, held.as_ref().expect("the last cells are owned").view(), result.view())?;
    }
    Ok((result, is_watched))
}

/// Returns whether a kernel was given the alarm to raise.
fn run_pass(stream: &Stream, pass: &Pass, source: GpuView, target: GpuView, alarm: Alarm) -> Result<bool> {
    assert_eq!((source.shape.width, source.shape.height), (pass.x.inputs, pass.y.inputs));
    assert_eq!((target.shape.width, target.shape.height), (pass.x.outputs, pass.y.outputs));
    for try_run in [mma::try_run, wide_box::try_run, resample::try_enlarge] {
        if try_run(stream, pass, source, target)? {
            return Ok(false);
        }
    }
    for try_run in [tile::try_run, resample::try_shrink] {
        if try_run(stream, pass, source, target, alarm.map_or(0, DeviceSlice::address))? {
            return Ok(alarm.is_some());
        }
    }
    passes::run(stream, pass, source, target)?;
    Ok(false)
}
