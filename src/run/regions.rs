//! Blurs and redacts within a region, on any back end.

use crate::backend::{Backend, Covered, Paint};
use crate::error::Result;
use crate::image::Channels;
use crate::ops::blur::{Blur, MAX_RADIUS};
use crate::ops::blur_stages::{BlurStages, Coding};
use crate::ops::patch::Patch;
use crate::ops::redact::{Redact, RedactStyle};

pub fn cover<B: Backend>(backend: &B, patch: &Patch) -> Result<Covered<B::Buffer>> {
    let mut mask = patch.mask_coverage()?.map(|mask| backend.upload(&mask)).transpose()?;
    if let (Some(mask), Some(pad)) = (&mut mask, patch.mask_pad) {
        backend.spread(mask, pad)?;
    }
    let mut coverage = backend.cover(patch, mask)?;
    patch.feather.map_or(Ok(()), |feather| backend.spread(&mut coverage, feather))?;
    Ok(Covered { window: patch.window, coverage })
}

pub fn blur<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    blur: &Blur,
    patches: &[Patch],
    is_finite: bool,
) -> Result<()> {
    let shape = B::shape(image);
    for patch in patches {
        let stages = BlurStages::weighted(blur, patch.window.shape(shape.channels, shape.depth));
        smooth(backend, image, patch, &stages, Coding::new(shape, blur.linear), is_finite)?;
    }
    Ok(())
}

pub fn redact<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    redact: &Redact,
    patches: &[Patch],
) -> Result<()> {
    let shape = B::shape(image);
    let coding = Coding::new(shape, false);
    for patch in patches {
        let (window, grain) =
            (patch.window.shape(shape.channels, shape.depth), redact.grain(patch.longer_side));
        let stages = match redact.style {
            RedactStyle::Fill => {
                backend.mix(
                    image,
                    &cover(backend, patch)?,
                    coding,
                    &Paint::Colour(redact.color.weighted(shape)),
                )?;
                continue;
            }
            RedactStyle::Pixelate => BlurStages::mosaic(window, grain),
            RedactStyle::Blur => {
                BlurStages::weighted(&Blur::gaussian((grain as f64).min(MAX_RADIUS))?, window)
            }
        };
        smooth(backend, image, patch, &stages, coding, !shape.depth.is_float())?;
    }
    Ok(())
}

/// Blends in the stages' average of the covered pixels alone.
fn smooth<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    patch: &Patch,
    stages: &BlurStages,
    coding: Coding,
    is_finite: bool,
) -> Result<()> {
    let part = cover(backend, patch)?;
    // One weight serves every channel, unless some of a pixel's samples are left out.
    let weights = if is_finite { Channels::Grey } else { B::shape(image).channels };
    let [values, weights] =
        backend.split(image, &part, coding, weights)?.map(|plane| backend.blur(&plane, stages));
    backend.mix(image, &part, coding, &Paint::Quotient(&[values?, weights?]))
}
