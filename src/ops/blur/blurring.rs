//! Blurs and sharpens one plane of a frame with any kernel, on any back end.

use super::abi::Highlights;
use super::field::{Field, Gradient, map_filters};
use super::parameters::Blur;
use super::pattern::Pattern;
use super::pyramid;
use crate::backend::{Backend, Buffers, Paint, Rung, Sampling, Stratum};
use crate::color::srgb;
use crate::convolution::kernel::Kernel;
use crate::convolution::stages::Stages;
use crate::device::coding::Coding;
use crate::device::edge::Edge;
use crate::error::Result;
use crate::image::Shape;
use crate::image::mapping::Mapping;
use crate::image::window::Window;
use crate::ops::operation::Effect;
use crate::ops::sharpen::Sharpen;
use crate::region::patch::Patch;
use crate::run::regions;
use crate::run::role::Role;

/// Rungs this far apart keep what lies between them within about two levels in 255, even on a hard edge.
const RUNG_RATIO: f32 = 1.26;
/// A rung is blurred from a crop that goes this many σ beyond where it is used.
const RUNG_MARGIN: f32 = 4.0;
/// Highlights start at this share of white.
const NEAR_WHITE: f64 = 0.85;

/// A blur that has been resolved for one plane of one frame.
struct Blurrer<'a, B: Backend> {
    backend: &'a B,
    blur: Blur,
    /// The plane's own shape, whose depth says how exact the blur must be.
    shape: Shape,
    subsampling: [usize; 2],
    field: Option<Field<B::Buffer>>,
}

/// What a buffer that is blurred holds.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Samples,
    /// These are the two f32 planes of a weighted blur.
    Values,
    Weights,
}

/// Whether all the samples of a plane are finite.
pub enum Finite<'a, B: Buffers> {
    Known(bool),
    /// The function checks a plane, which for floats takes a pass over it.
    Scan(&'a dyn Fn(&B::Buffer) -> Result<bool>),
}

impl<B: Buffers> Finite<'_, B> {
    pub fn check(&self, plane: &B::Buffer) -> Result<bool> {
        match self {
            Self::Known(is_finite) => Ok(*is_finite),
            Self::Scan(scan) => scan(plane),
        }
    }
}

pub fn blur<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    op: &Blur,
    effect: &Effect,
    role: Role,
    finite: Finite<B>,
) -> Result<()> {
    match Blurrer::new(backend, op, effect, B::shape(image), role)? {
        None => {}
        Some(blurrer) if op.region.is_some() => {
            blurrer.within(image, &effect.patches, finite.check(image)?)?
        }
        Some(blurrer) if blurrer.is_separable() && !blurrer.shape.depth.is_float() => {
            backend.blur_in_place(image, &pyramid::of_samples(&blurrer.blur, blurrer.shape))?;
        }
        Some(blurrer) => *image = blurrer.whole(image, finite)?,
    }
    tint(backend, image, op, effect, role)
}

/// Returns all of the plane blurred, or `None` if the blur changes nothing.
pub fn whole<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    op: &Blur,
    effect: &Effect,
    role: Role,
    finite: Finite<B>,
) -> Result<Option<B::Buffer>> {
    let blurrer = Blurrer::new(backend, op, effect, B::shape(source), role)?;
    blurrer.map(|blurrer| blurrer.whole(source, finite)).transpose()
}

pub fn tint<B: Backend>(
    backend: &B,
    image: &mut B::Buffer,
    op: &Blur,
    effect: &Effect,
    role: Role,
) -> Result<()> {
    let Some((colour, opacity)) = op.tint.filter(|&(_, opacity)| opacity > 0.0) else { return Ok(()) };
    let (shape, all) =
        (B::shape(image), [Patch { invert: true, ..Patch::empty(Window::whole(effect.input.shape)) }]);
    for patch in if op.region.is_some() { &effect.patches[..] } else { &all } {
        let part = regions::cover_plane(backend, patch, role.subsampling())?;
        backend.mix(
            image,
            &part,
            Coding::new(shape, false),
            &Paint::Colour(role.paint(colour, shape), opacity),
        )?;
    }
    Ok(())
}

pub fn sharpened<B: Backend>(
    backend: &B,
    source: &B::Buffer,
    op: &Sharpen,
    effect: &Effect,
    role: Role,
    is_finite: bool,
) -> Result<B::Buffer> {
    let shape = B::shape(source);
    let unsharp = op.unsharp(role.range(shape));
    if is_finite && op.blur.region.is_none() {
        return backend.sharpen(
            source,
            &pyramid::of_samples(&op.blur.subsampled(role.subsampling()), shape),
            unsharp,
        );
    }
    // Outside a region the blur is the source itself, and so nothing moves there.
    let mut blurred = backend.copy_rows(source, 0, shape.height)?;
    blur(backend, &mut blurred, &op.blur, effect, role, Finite::Known(is_finite))?;
    backend.unsharp(source, &blurred, unsharp)
}

impl<'a, B: Backend> Blurrer<'a, B> {
    /// Returns `None` if the blur changes nothing.
    fn new(backend: &'a B, op: &Blur, effect: &Effect, shape: Shape, role: Role) -> Result<Option<Self>> {
        let (blur, subsampling) = (op.in_pixels(effect.input.shape)?, role.subsampling());
        let radius = blur.radii[0] / subsampling[0] as f64;
        let field = match op.varies().then(|| Gradient::new(op, effect.input)).transpose()? {
            _ if blur.radii == [0.0; 2] => return Ok(None),
            Some(Gradient::None) => return Ok(None),
            Some(Gradient::Ramp(points)) => {
                Some(Field::new(None, radius, op.focus).with_ramp(points, subsampling))
            }
            Some(Gradient::Map(map, mapping)) => {
                let to_plane =
                    Mapping { scale: subsampling.map(|factor| 1.0 / factor as f64), ..Mapping::SAME };
                let filters = map_filters(map, mapping.then(to_plane), [shape.width, shape.height]);
                let map = backend.blur(&backend.upload(map)?, &Stages::resize(filters, Coding::default()))?;
                Some(Field::new(Some(map), radius, op.focus))
            }
            None => None,
        };
        Ok(Some(Self { backend, blur: blur.subsampled(subsampling), shape, subsampling, field }))
    }

    fn is_separable(&self) -> bool {
        self.field.is_none() && !self.blur.kernel.gathers()
    }

    /// Returns the whole plane blurred, with any NaN and infinite samples left out.
    fn whole(&self, source: &B::Buffer, finite: Finite<B>) -> Result<B::Buffer> {
        let backend = self.backend;
        if self.is_separable() {
            let stages = pyramid::of_samples(&self.blur, self.shape);
            if self.shape.depth.is_float()
                && let Finite::Scan(_) = finite
                && let Some(blurred) = backend.blur_if_finite(source, &stages)?
            {
                return Ok(blurred);
            } else if finite.check(source)? {
                return backend.blur(source, &stages);
            }
        } else if finite.check(source)? {
            return self.run(source, Content::Samples, [0; 2]);
        }
        let mut contents = [Content::Values, Content::Weights].into_iter();
        let [values, weights] = backend
            .split_finite(source)?
            .map(|plane| self.run(&plane, contents.next().expect("there are two"), [0; 2]));
        backend.merge_finite(&[values?, weights?], self.shape)
    }

    fn within(&self, image: &mut B::Buffer, patches: &[Patch], is_finite: bool) -> Result<()> {
        let coding = Coding::new(self.shape, self.blur.linear);
        patches.iter().try_for_each(|patch| {
            let part = regions::cover_plane(self.backend, patch, self.subsampling)?;
            let filter = |plane: &B::Buffer, is_weights| {
                self.run(
                    plane,
                    if is_weights { Content::Weights } else { Content::Values },
                    part.window.start,
                )
            };
            regions::smooth(self.backend, image, &part, coding, is_finite, filter)
        })
    }

    /// Blurs a buffer whose top left lies at this pixel of the plane.
    fn run(&self, source: &B::Buffer, content: Content, corner: [usize; 2]) -> Result<B::Buffer> {
        let coding = if content == Content::Samples {
            Coding::new(self.shape, self.blur.linear)
        } else {
            Coding::default()
        };
        let how = Sampling { coding, border: self.blur.edge.into(), field: self.field.as_ref(), corner };
        let pattern = match &self.field {
            Some(field) if self.blur.kernel == Kernel::Gaussian => {
                return self.climb(source, content, field, &how);
            }
            Some(field) => Pattern::of_varying_discs(field.largest_radius()),
            None if self.blur.kernel.gathers() => Pattern::new(&self.blur, self.subsampling),
            None => return self.separably(source, content, &self.blur),
        };
        let (white, is_linear) =
            (self.shape.depth.full_scale(), self.blur.linear || self.shape.depth.is_float());
        let highlights = Highlights {
            gain: if content == Content::Weights { 1.0 } else { self.blur.highlights as f32 },
            least: white * if is_linear { srgb::to_linear(NEAR_WHITE) } else { NEAR_WHITE } as f32,
            white,
            has_alpha: self.shape.channels.has_alpha().into(),
        };
        self.backend.gather(source, &pattern, highlights, &how)
    }

    fn separably(&self, source: &B::Buffer, content: Content, blur: &Blur) -> Result<B::Buffer> {
        let shape = Shape { depth: self.shape.depth, ..B::shape(source) };
        let stages = if content == Content::Samples {
            pyramid::of_samples(blur, shape)
        } else {
            pyramid::weighted(blur, shape)
        };
        self.backend.blur(source, &stages)
    }

    /// Blurs at each rung of a ladder of σ in turn, only where some pixel needs it, and holds two at a time.
    fn climb(
        &self,
        source: &B::Buffer,
        content: Content,
        field: &Field<B::Buffer>,
        how: &Sampling<B::Buffer>,
    ) -> Result<B::Buffer> {
        let (backend, whole) = (self.backend, Window::whole(B::shape(source)));
        let lower = |&sigma: &f32| (sigma > 1.0).then_some(sigma / RUNG_RATIO);
        let mut sigmas: Vec<f32> =
            std::iter::successors(Some(field.largest_radius()), lower).chain([0.0]).collect();
        sigmas.reverse();
        let stratum = |index: usize| {
            let (sigmas @ [least, most], is_last) =
                (*sigmas[index..].first_chunk()?, index + 2 == sigmas.len());
            let window =
                field.window(how.corner, whole.end, [least, if is_last { 2.0 * most } else { most }])?;
            Some(Stratum { window, sigmas, is_last })
        };
        let (mut result, mut below) = (backend.copy_rows(source, 0, whole.end[1])?, None);
        stratum(0).map_or(Ok(()), |finest| backend.blur_finest(source, &mut result, finest, how))?;
        for (index, &sigma) in sigmas.iter().enumerate().skip(1) {
            let (under, over) = (stratum(index - 1).filter(|_| index > 1), stratum(index));
            let Some(used) = under.iter().chain(&over).map(|stratum| stratum.window).reduce(Window::joined)
            else {
                continue;
            };
            // Only a ladder for 4:2:2 chroma has a σ for each axis.
            let radii = [0, 1]
                .map(|axis| f64::from(sigma) * self.subsampling[0] as f64 / self.subsampling[axis] as f64);
            let mut window =
                used.grown(radii.map(|sigma| (f64::from(RUNG_MARGIN) * sigma) as usize + 1), whole);
            for axis in (0..2).filter(|_| self.blur.edge == Edge::Wrap) {
                if window.start[axis] == 0 || window.end[axis] == whole.end[axis] {
                    (window.start[axis], window.end[axis]) = (0, whole.end[axis]);
                }
            }
            let crop = (window != whole).then(|| backend.crop(source, window)).transpose()?;
            let blurred = self.separably(
                crop.as_ref().unwrap_or(source),
                content,
                &Blur { radii, ..self.blur.clone() },
            )?;
            let rung = Rung { blurred, corner: window.start };
            if let (Some(stratum), Some(below)) = (under, &below) {
                backend.mix_rungs([below, &rung], &mut result, stratum, how)?;
            }
            below = Some(rung);
        }
        Ok(result)
    }
}
