//! Works within a region, on any back end.

use super::role::Role;
use crate::backend::{Backend, Covered, Paint};
use crate::convolution::filter::Filter;
use crate::convolution::kernel::{Kernel, MAX_RADIUS};
use crate::convolution::stages::Stages;
use crate::device::coding::Coding;
use crate::error::Result;
use crate::image::Channels;
use crate::image::window::Window;
use crate::ops::blur::parameters::Blur;
use crate::ops::blur::pyramid;
use crate::ops::redact::{Redact, RedactStyle};
use crate::region::patch::{Patch, Spread};

pub fn cover<B: Backend>(backend: &B, patch: &Patch) -> Result<Covered<B::Buffer>> {
    cover_plane(backend, patch, [1, 1])
}

/// Returns the patch's coverage of a plane that has one sample for so many pixels along each axis.
pub fn cover_plane<B: Backend>(
    backend: &B,
    patch: &Patch,
    subsampling: [usize; 2],
) -> Result<Covered<B::Buffer>> {
    let mut mask = patch.mask_coverage()?.map(|mask| backend.upload(&mask)).transpose()?;
    if let (Some(mask), Some(pad)) = (&mut mask, patch.mask_pad) {
        backend.spread(mask, pad)?;
    }
    let (mut window, mut coverage) = (patch.window, backend.cover(patch, mask)?);
    if subsampling != [1, 1] {
        window = Window {
            start: [0, 1].map(|axis| window.start[axis] / subsampling[axis]),
            end: [0, 1].map(|axis| window.end[axis].div_ceil(subsampling[axis])),
        };
        // A hard region takes the sum and not the mean, so a sample that it touches is wholly covered.
        let filters = [0, 1].map(|axis| {
            let (factor, start, end) = (subsampling[axis], patch.window.start[axis], patch.window.end[axis]);
            let weight = if patch.is_hard { 1.0 } else { 1.0 / factor as f32 };
            let run = |output: usize| {
                let sample = window.start[axis] + output;
                (sample * factor).max(start) - start..((sample + 1) * factor).min(end) - start
            };
            Filter::of_runs(end - start, window.size()[axis], run, |_, weights| weights.fill(weight))
        });
        coverage = backend.blur(&coverage, &Stages::resize(filters, Coding::default()))?;
    }
    if let Some(feather) = patch.feather {
        backend.spread(&mut coverage, Spread { fade: feather.fade / subsampling[0] as f32, ..feather })?;
    }
    Ok(Covered { window, coverage })
}

pub fn redact<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    redact: &Redact,
    patches: &[Patch],
    role: Role,
) -> Result<()> {
    let shape = B::shape(image);
    let (coding, subsampling) = (Coding::new(shape, false), role.subsampling());
    for patch in patches {
        let part = cover_plane(backend, patch, subsampling)?;
        let (window, grain) =
            (part.window.shape(shape.channels, shape.depth), redact.grain(patch.longer_side));
        let stages = match redact.style {
            RedactStyle::Fill => {
                backend.mix(image, &part, coding, &Paint::Colour(role.paint(redact.color, shape), 1.0))?;
                continue;
            }
            RedactStyle::Pixelate => Stages::mosaic(window, subsampling.map(|factor| grain.div_ceil(factor))),
            RedactStyle::Blur => {
                let [x, y] = subsampling.map(|factor| (grain as f64 / factor as f64).min(MAX_RADIUS));
                pyramid::weighted(&Blur::new(Kernel::Gaussian, x, y)?, window)
            }
        };
        if !backend.try_smooth(image, &part, coding, &stages)? {
            smooth(backend, image, &part, coding, !shape.depth.is_float(), |plane, _| {
                backend.blur(plane, &stages)
            })?;
        }
    }
    Ok(())
}

/// Blends in an average of the covered pixels alone. `filter` gets the plane of their values, and then
/// with `true` that of their weights.
pub fn smooth<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    part: &Covered<B::Buffer>,
    coding: Coding,
    is_finite: bool,
    filter: impl Fn(&B::Buffer, bool) -> Result<B::Buffer>,
) -> Result<()> {
    // One weight serves every channel, unless some of a pixel's samples are left out.
    let channels = if is_finite { Channels::Grey } else { B::shape(image).channels };
    let mut is_weights = false;
    let [values, weights] = backend
        .split(image, part, coding, channels)?
        .map(|plane| filter(&plane, std::mem::replace(&mut is_weights, true)));
    backend.mix(image, part, coding, &Paint::Quotient(&[values?, weights?]))
}
