//! Blurs and redacts within a region, on any back end.

use super::{Backend, Covered, Paint};
use crate::error::Result;
use crate::image::{Channels, Shape};
use crate::ops::blur::{Blur, MAX_RADIUS};
use crate::ops::blur_stages::{BlurStages, Coding};
use crate::ops::patch::{Grouping, Patch};
use crate::ops::redact::{Redact, RedactStyle};
use crate::ops::region::Region;

pub fn cover<B: Backend>(backend: &B, patch: &Patch) -> Result<Covered<B::Buffer>> {
    let mut mask = patch.mask_coverage()?.map(|mask| backend.upload(&mask)).transpose()?;
    if let (Some(mask), Some(pad)) = (&mut mask, patch.mask_pad) {
        backend.spread(mask, pad)?;
    }
    let mut coverage = backend.cover(patch, mask)?;
    patch.feather.map_or(Ok(()), |feather| backend.spread(&mut coverage, feather))?;
    Ok(Covered { window: patch.window, coverage })
}

/// The whole region in one window; `None` if it is empty.
pub fn cover_all<B: Backend>(
    backend: &B,
    region: &Region,
    image: Shape,
) -> Result<Option<Covered<B::Buffer>>> {
    region.patches(image, false, Grouping::All)?.first().map(|patch| cover(backend, patch)).transpose()
}

pub fn blur<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    blur: &Blur,
    region: &Region,
    is_finite: bool,
) -> Result<()> {
    let shape = B::shape(image);
    for patch in region.patches(shape, false, blur.grouping())? {
        let plan = BlurStages::weighted(blur, patch.window.shape(shape.channels, shape.depth));
        smooth(backend, image, &patch, &plan, Coding::new(shape, blur.linear), is_finite)?;
    }
    Ok(())
}

pub fn redact<B: Backend>(backend: &B, image: &mut B::Buffer, redact: &Redact) -> Result<()> {
    let shape = B::shape(image);
    let coding = Coding::new(shape, false);
    if redact.style == RedactStyle::Fill {
        let grouping = Grouping::Near { reach: [0; 2], margin: [0; 2], wraps: false };
        return redact.region.patches(shape, true, grouping)?.iter().try_for_each(|patch| {
            backend.mix(image, &cover(backend, patch)?, coding, &Paint::Colour(redact.color.weighted(shape)))
        });
    }
    let mut patches = redact.region.patches(
        shape,
        true,
        Grouping::None { margin: (redact.style == RedactStyle::Blur).into() },
    )?;
    // Where shapes overlap, the coarser grain has the last word.
    patches.sort_by_key(|patch| patch.longer_side);
    for patch in patches {
        let (window, grain) =
            (patch.window.shape(shape.channels, shape.depth), redact.grain(patch.longer_side));
        let plan = if redact.style == RedactStyle::Pixelate {
            BlurStages::mosaic(window, grain)
        } else {
            BlurStages::weighted(&Blur::gaussian((grain as f64).min(MAX_RADIUS))?, window)
        };
        smooth(backend, image, &patch, &plan, coding, !shape.depth.is_float())?;
    }
    Ok(())
}

/// Blends in the plan's average of the covered pixels alone.
fn smooth<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    patch: &Patch,
    plan: &BlurStages,
    coding: Coding,
    is_finite: bool,
) -> Result<()> {
    let part = cover(backend, patch)?;
    // One weight serves every channel, unless some of a pixel's samples are left out.
    let weights = if is_finite { Channels::Grey } else { B::shape(image).channels };
    let [values, weights] =
        backend.split(image, &part, coding, weights)?.map(|plane| backend.blur(&plane, plan));
    backend.mix(image, &part, coding, &Paint::Quotient(&[values?, weights?]))
}
