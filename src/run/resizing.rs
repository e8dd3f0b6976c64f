//! Changes a plane's outline by resizing, padding or cutting it, on any back end.

use super::regions;
use super::role::Role;
use super::session::Frame;
use crate::backend::Backend;
use crate::color::rgb::Color;
use crate::convolution::filter::Filter;
use crate::convolution::resample::ResizeFilter;
use crate::convolution::stages::Stages;
use crate::device::coding::Coding;
use crate::error::Result;
use crate::image::Shape;
use crate::image::metadata::video::SQUARE;
use crate::ops::blur::blurring;
use crate::ops::mask::Mask;
use crate::ops::operation::Effect;
use crate::ops::resize::{Fit, Resize};
use crate::region::parameters::Region;
use crate::region::patch::Patch;
use crate::region::placement::Placement;

/// No real pixel is longer than this, and a header that says so must not make a huge picture.
const MAX_STRETCH: f64 = 16.0;

/// Runs a pair of resizing filters, and leaves out what is not finite.
pub fn resample<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    filters: [Filter; 2],
    linear: bool,
    is_finite: bool,
) -> Result<B::Buffer> {
    let shape = Shape { width: filters[0].outputs, height: filters[1].outputs, ..B::shape(source) };
    if is_finite {
        return backend.blur(source, &Stages::resize(filters, Coding::new(shape, linear)));
    }
    let stages = Stages::resize(filters, Coding::default());
    let [values, weights] = backend.split_finite(source)?.map(|plane| backend.blur(&plane, &stages));
    backend.merge_finite(&[values?, weights?], shape)
}

/// Returns a video's frame stretched as a player shows it, for a format whose pixels are square.
pub fn with_square_pixels<B: Backend>(backend: &B, frame: Frame<B>) -> Result<Frame<B>> {
    let aspect =
        frame.metadata.video.as_ref().map(|video| video.pixel_aspect).filter(|&aspect| aspect != SQUARE);
    let Some([across, down]) = aspect.map(|aspect| aspect.map(f64::from)) else { return Ok(frame) };
    let Shape { width, height, .. } = B::shape(&frame.buffer);
    let filters = [(width, across / down), (height, down / across)].map(|(len, stretch)| {
        let shown = (len as f64 * stretch.clamp(1.0, MAX_STRETCH)).round();
        ResizeFilter::Lanczos.along(len, 0.0, len as f64 / shown, shown as usize)
    });
    Ok(Frame { buffer: resample(backend, &frame.buffer, filters, false, true)?, original: None, ..frame })
}

pub fn resized<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    op: &Resize,
    effect: &Effect,
    role: Role,
    is_finite: bool,
) -> Result<B::Buffer> {
    let shape = B::shape(source);
    let scaled = |op: &Resize| {
        let filters = op.filters(&op.framing(effect.input), shape, role.subsampling());
        resample(backend, source, filters, op.linear, is_finite)
    };
    let (picture, framing) = (scaled(op)?, op.framing(effect.input));
    if !op.pads() {
        return Ok(picture);
    }
    let (canvas, corner) =
        (Shape { width: framing.canvas[0], height: framing.canvas[1], ..shape }, framing.corner());
    if let Some(blur) = &op.backdrop {
        let mut backdrop = scaled(&Resize { fit: Fit::Cover, may_enlarge: true, ..op.clone() })?;
        blurring::blur(
            backend,
            &mut backdrop,
            blur,
            &Effect::none(Placement::of_source(canvas), Some(1)),
            role,
            blurring::Finite::Known(is_finite),
        )?;
        return backend.paste(&picture, &mut backdrop, corner).map(|()| backdrop);
    }
    // Cutting the picture out of its canvas is what makes the rest transparent, or the background's colour.
    let mut padded = backend.zeroed(canvas)?;
    backend.paste(&picture, &mut padded, corner)?;
    let [[left, top], [width, height]] = [corner, framing.size].map(|pair| pair.map(|number| number as f64));
    let cut = Mask {
        background: op.background,
        ..Mask::region(Region::new().rectangle(left, top, width, height)?)
    };
    masked(backend, &padded, &cut, cut.patch(Placement::of_source(canvas))?.as_ref(), role)
}

/// Cuts a plane to a mask, which for a region has this patch.
pub fn masked<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    mask: &Mask,
    patch: Option<&Patch>,
    role: Role,
) -> Result<B::Buffer> {
    // A band has no alpha of its own, so what is cut from it becomes 0.
    let background = if role.index > 0 { Some(Color::rgb(0, 0, 0)) } else { mask.background };
    let mut plan = Mask { background, region: None, ..*mask }.resolve(B::shape(source), patch)?;
    plan.background = background.map_or(plan.background, |colour| role.samples(colour, plan.target.depth));
    let part = patch.map(|patch| regions::cover(backend, patch)).transpose()?;
    backend.mask(Some(source), &plan, part.as_ref().map(|part| &part.coverage))
}
