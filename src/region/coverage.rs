//! Turns a patch of a region into coverage, on either device.

use super::covered::Covered;
use super::patch::{Patch, Seen, Spread};
use super::{cpu, cuda};
use crate::convolution;
use crate::convolution::filter::Filter;
use crate::convolution::stages::Stages;
use crate::device::coding::Coding;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::window::Window;

pub fn cover(backend: &Backend, patch: &Patch) -> Result<Covered> {
    cover_plane(backend, patch, [1, 1])
}

/// Returns the patch's coverage of a plane that has one sample for so many pixels along each axis.
pub fn cover_plane(backend: &Backend, patch: &Patch, subsampling: [usize; 2]) -> Result<Covered> {
    let mut mask = patch.mask_coverage()?.map(|mask| backend.upload(&mask)).transpose()?;
    if let (Some(mask), Some(pad)) = (&mut mask, patch.mask_pad) {
        spread(backend, mask, pad)?;
    }
    let mut window = patch.window;
    let mut coverage = draw(backend, patch, mask)?;
    if subsampling != [1, 1] {
        window = Window {
            start: [0, 1].map(|axis| window.start[axis] / subsampling[axis]),
            end: [0, 1].map(|axis| window.end[axis].div_ceil(subsampling[axis])),
        };
        // A hard region takes the sum and not the mean, so a sample that it touches is wholly covered.
        let filters = [0, 1].map(|axis| {
            let factor = subsampling[axis];
            let start = patch.window.start[axis];
            let end = patch.window.end[axis];
            let weight = if patch.is_hard { 1.0 } else { 1.0 / factor as f32 };
            let run = |output: usize| {
                let sample = window.start[axis] + output;
                (sample * factor).max(start) - start..((sample + 1) * factor).min(end) - start
            };
            Filter::of_runs(end - start, window.size()[axis], run, |_, weights| weights.fill(weight))
        });
        coverage = convolution::run(backend, &coverage, &Stages::resize(filters, Coding::default()))?;
    }
    if let Some(feather) = patch.feather {
        spread(backend, &mut coverage, Spread { fade: feather.fade / subsampling[0] as f32, ..feather })?;
    }
    if let Some(Seen { window: seen, .. }) = patch.seen {
        let kept = window.within(seen).expect("the patch reaches into it");
        coverage = backend.crop(&coverage, kept.relative_to(window.start))?;
        window = kept.relative_to(seen.start);
    }
    Ok(Covered { window, coverage })
}

/// Draws the patch's outlines over its mask, and inverts and hardens that as it asks.
fn draw(backend: &Backend, patch: &Patch, mask: Option<Buffer>) -> Result<Buffer> {
    match backend {
        Backend::Cpu(_) => {
            let mask = mask.map(|mask| mask.cpu().packed()).transpose()?;
            cpu::coverage::cover(patch, mask).map(Buffer::from)
        }
        Backend::Cuda(stream) => {
            let mask = mask.map(|mut mask| mask.gpu_mut(stream).cloned()).transpose()?;
            cuda::coverage::cover(stream, patch, mask).map(Buffer::from)
        }
    }
}

/// Pads or feathers the coverage.
fn spread(backend: &Backend, coverage: &mut Buffer, how: Spread) -> Result<()> {
    match backend {
        Backend::Cpu(_) => cpu::coverage::spread(coverage.cpu_mut().packed_mut()?, how),
        Backend::Cuda(stream) => cuda::coverage::spread(stream, coverage.gpu_mut(stream)?, how),
    }
}
