//! Blurs one plane of a frame with any kernel, on either device.

use super::abi::Highlights;
use super::field::{Field, Gradient, map_filters};
use super::parameters::Blur;
use super::pattern::Pattern;
use super::sampling::{Band, Level, Sampling};
use super::{cpu, cuda, pyramid};
use crate::color::srgb;
use crate::convolution::kernel::Kernel;
use crate::convolution::stages::Stages;
use crate::device::coding::Coding;
use crate::device::edge::Edge;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Shape;
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::missing::{self, Finite};
use crate::region::covered::Paint;
use crate::region::patch::Patch;
use crate::step::stage::PlaneContext;
use crate::{convolution, region};

/// Levels this far apart keep what lies between them within about two levels in 255, even on a hard edge.
const LEVEL_RATIO: f32 = 1.26;
/// A level is blurred from a crop that goes this many σ beyond where it is used.
const LEVEL_MARGIN: f32 = 4.0;
/// Highlights start at this share of white.
const NEAR_WHITE: f64 = 0.85;

/// A blur that has been resolved for one plane of one frame.
struct Blurrer<'a> {
    backend: &'a Backend,
    blur: Blur,
    /// The plane's own shape, whose depth says how exact the blur must be.
    shape: Shape,
    subsampling: [usize; 2],
    field: Option<Field>,
}

/// What a buffer that is blurred holds.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Samples,
    /// These are the two f32 planes of a weighted blur.
    Values,
    Weights,
}

pub fn blur(image: &mut Buffer, op: &Blur, context: PlaneContext, finite: Finite) -> Result<()> {
    if let Some(blurrer) = Blurrer::new(op, image.shape(), context)? {
        if op.region.is_some() {
            let is_finite = finite.check(image)?;
            for patch in &context.effect.patches {
                blurrer.within(image, patch, is_finite)?;
            }
        } else if blurrer.is_separable() && !blurrer.shape.depth.is_float() {
            let stages = pyramid::of_samples(&blurrer.blur, blurrer.shape);
            convolution::run_in_place(context.backend, image, &stages)?;
        } else {
            *image = blurrer.whole(image, finite)?;
        }
    }
    tint(image, op, context)
}

pub fn tint(
    image: &mut Buffer,
    op: &Blur,
    PlaneContext { backend, effect, role }: PlaneContext,
) -> Result<()> {
    let Some((colour, opacity)) = op.tint.filter(|&(_, opacity)| opacity > 0.0) else { return Ok(()) };
    let shape = image.shape();
    let paint = Paint::Colour(role.paint(colour, shape), opacity);
    let all = [Patch { invert: true, ..Patch::empty(effect.seen().relative_to(effect.seen().start)) }];
    let patches = if op.region.is_some() { &effect.patches[..] } else { &all };
    for patch in patches {
        let part = region::cover_plane(backend, patch, role.subsampling())?;
        region::mix(backend, image, &part, Coding::new(shape, false), paint)?;
    }
    Ok(())
}

impl<'a> Blurrer<'a> {
    /// Returns `None` if the blur changes nothing.
    fn new(
        op: &Blur,
        shape: Shape,
        PlaneContext { backend, effect, role }: PlaneContext<'a>,
    ) -> Result<Option<Self>> {
        let blur = op.in_pixels(effect.input.shape)?;
        let subsampling = role.subsampling();
        let gradient = if op.varies() { Some(Gradient::new(op, effect.input)?) } else { None };
        if blur.radii == [0.0; 2] {
            return Ok(None);
        }
        let to_seen = Transform::crop(effect.seen().start);
        let radius = blur.radii[0] / subsampling[0] as f64;
        let field = match gradient {
            Some(Gradient::None) => return Ok(None),
            Some(Gradient::Ramp(points)) => {
                let points = points.map(|point| to_seen.apply(point));
                Some(Field::new(None, radius, op.focus).with_ramp(points, subsampling))
            }
            Some(Gradient::Map(map, transform)) => {
                let scale = subsampling.map(|factor| 1.0 / factor as f64);
                let to_plane = transform.then(to_seen).then(Transform { scale, ..Transform::SAME });
                let filters = map_filters(map, to_plane, [shape.width, shape.height]);
                let stages = Stages::resize(filters, Coding::default());
                let map = convolution::run(backend, &backend.upload(map)?, &stages)?;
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
    fn whole(&self, source: &Buffer, finite: Finite) -> Result<Buffer> {
        let backend = self.backend;
        if self.is_separable() {
            let stages = pyramid::of_samples(&self.blur, self.shape);
            if self.shape.depth.is_float()
                && let Finite::Scan(_) = finite
                && let Some(blurred) = missing::convolve_if_finite(backend, source, &stages)?
            {
                return Ok(blurred);
            }
            if finite.check(source)? {
                return convolution::run(backend, source, &stages);
            }
        } else if finite.check(source)? {
            return self.run(source, Content::Samples, [0; 2]);
        }
        let [values, weights] = self.run_on_both(missing::split_finite(backend, source)?, [0; 2])?;
        missing::merge_finite(backend, &values, &weights, self.shape)
    }

    /// Blends in an average of the covered pixels alone.
    fn within(&self, image: &mut Buffer, patch: &Patch, is_finite: bool) -> Result<()> {
        let coding = Coding::new(self.shape, self.blur.linear);
        let part = region::cover_plane(self.backend, patch, self.subsampling)?;
        let planes = region::split(self.backend, image, &part, coding, is_finite)?;
        let blurred = self.run_on_both(planes, part.window.start)?;
        region::mix(self.backend, image, &part, coding, Paint::Quotient(&blurred))
    }

    fn run_on_both(&self, [values, weights]: [Buffer; 2], corner: [usize; 2]) -> Result<[Buffer; 2]> {
        let blurred = self.run(&values, Content::Values, corner)?;
        // The plan's estimate of memory assumes that the values are freed before the weights are blurred.
        drop(values);
        Ok([blurred, self.run(&weights, Content::Weights, corner)?])
    }

    /// Blurs a buffer whose top left lies at this pixel of the plane.
    fn run(&self, source: &Buffer, content: Content, corner: [usize; 2]) -> Result<Buffer> {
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
        let white = self.shape.depth.full_scale();
        let is_linear = self.blur.linear || self.shape.depth.is_float();
        let near_white = if is_linear { srgb::to_linear(NEAR_WHITE) } else { NEAR_WHITE };
        let highlights = Highlights {
            gain: if content == Content::Weights { 1.0 } else { self.blur.highlights as f32 },
            least: white * near_white as f32,
            white,
            has_alpha: self.shape.channels.has_alpha().into(),
        };
        match self.backend {
            Backend::Cpu(isa) => {
                cpu::gather::gather(*isa, source.cpu_view(), &pattern, highlights, &how).map(Buffer::from)
            }
            Backend::Cuda(stream) => {
                cuda::gather::gather(stream, source.gpu(), &pattern, highlights, &how).map(Buffer::from)
            }
        }
    }

    fn separably(&self, source: &Buffer, content: Content, blur: &Blur) -> Result<Buffer> {
        let shape = Shape { depth: self.shape.depth, ..source.shape() };
        let stages = if content == Content::Samples {
            pyramid::of_samples(blur, shape)
        } else {
            pyramid::weighted(blur, shape)
        };
        convolution::run(self.backend, source, &stages)
    }

    /// Blurs at each level of a ladder of σ in turn, only where some pixel needs it, and holds two at a time.
    fn climb(&self, source: &Buffer, content: Content, field: &Field, how: &Sampling) -> Result<Buffer> {
        let backend = self.backend;
        let whole = Window::whole(source.shape());
        let lower = |&sigma: &f32| (sigma > 1.0).then_some(sigma / LEVEL_RATIO);
        let mut sigmas: Vec<f32> =
            std::iter::successors(Some(field.largest_radius()), lower).chain([0.0]).collect();
        sigmas.reverse();
        let band = |index: usize| {
            let [least, most] = *sigmas[index..].first_chunk()?;
            let is_last = index + 2 == sigmas.len();
            let limit = if is_last { 2.0 * most } else { most };
            let window = field.window(how.corner, whole.end, [least, limit])?;
            Some(Band { window, sigmas: [least, most], is_last })
        };
        let mut result = backend.copy(source)?;
        if let Some(finest) = band(0) {
            blur_finest(backend, source, &mut result, finest, how)?;
        }
        let mut below = None;
        for (index, &sigma) in sigmas.iter().enumerate().skip(1) {
            // The finest band has been made already, without any level.
            let under = if index > 1 { band(index - 1) } else { None };
            let over = band(index);
            let Some(used) = under.iter().chain(&over).map(|band| band.window).reduce(Window::joined) else {
                continue;
            };
            // Only a ladder for 4:2:2 chroma has a σ for each axis.
            let radii = [0, 1]
                .map(|axis| f64::from(sigma) * self.subsampling[0] as f64 / self.subsampling[axis] as f64);
            let margin = radii.map(|sigma| (f64::from(LEVEL_MARGIN) * sigma) as usize + 1);
            let mut window = used.grown(margin, whole);
            for axis in 0..2 {
                let meets_side = window.start[axis] == 0 || window.end[axis] == whole.end[axis];
                if meets_side && self.blur.edge == Edge::Wrap {
                    window.start[axis] = 0;
                    window.end[axis] = whole.end[axis];
                }
            }
            let crop = backend.crop(source, window)?;
            let blurred = self.separably(&crop, content, &Blur { radii, ..self.blur.clone() })?;
            let level = Level { blurred, corner: window.start };
            if let (Some(band), Some(below)) = (under, &below) {
                mix_levels(backend, [below, &level], &mut result, band, how)?;
            }
            below = Some(level);
        }
        Ok(result)
    }
}

/// Makes one band of the target by summing a Gaussian of σ 1 or less directly.
fn blur_finest(
    backend: &Backend,
    source: &Buffer,
    target: &mut Buffer,
    band: Band,
    how: &Sampling,
) -> Result<()> {
    match backend {
        Backend::Cpu(isa) => {
            cpu::ladder::blur_finest(*isa, source.cpu_view(), target.cpu_mut().packed_mut()?, band, how)
        }
        Backend::Cuda(stream) => {
            cuda::ladder::blur_finest(stream, source.gpu(), target.gpu_mut(stream)?, band, how)
        }
    }
}

/// Makes one band of the target by interpolating between the blurs at its bounds.
fn mix_levels(
    backend: &Backend,
    levels: [&Level; 2],
    target: &mut Buffer,
    band: Band,
    how: &Sampling,
) -> Result<()> {
    match backend {
        Backend::Cpu(isa) => cpu::ladder::mix_levels(*isa, levels, target.cpu_mut().packed_mut()?, band, how),
        Backend::Cuda(stream) => cuda::ladder::mix_levels(stream, levels, target.gpu_mut(stream)?, band, how),
    }
}
