//! Masks: a circle that fades, or any region.

pub mod abi;
mod cpu;
mod cuda;
mod maps;
pub mod plan;

use serde::{Deserialize, Serialize};

use crate::color::rgb::Color;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::codes::Handling;
use crate::image::metadata::loss::Loss;
use crate::image::sample::with_sample;
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::image::{Channels, Depth, Shape};
use crate::message::{Setting, message};
use crate::region;
use crate::region::length::Length;
use crate::region::parameters::Region;
use crate::region::patch::{Grouping, Patch};
use crate::region::placement::{Meaning, Placement};
use crate::step::checks;
use crate::step::example::OwnExample;
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::role::Role;
use crate::step::stage::{PlaneContext, Stage};
use abi::Falloff;
use plan::MaskPlan;

/// A circular mask. With d the distance from a pixel's centre to the mask's, its value is
/// clamp((radius − d) / feather, 0, 1).
///
/// On an image it multiplies alpha, adding that channel if need be, and clears the colour of what
/// it cuts away. [`Engine::draw`](crate::Engine::draw) renders the mask itself.
///
/// ```
/// use gpublur::{Channels, Device, Engine, Image, Length::Percent, Mask, Samples};
///
/// let photo = Image::new(12, 8, Channels::Rgb, Samples::U8(vec![90; 12 * 8 * 3]))?;
/// let round = Mask::circle(Percent(50.0), Percent(50.0), Percent(50.0))?.feather(0.0)?.crop(true);
/// let avatar = Engine::new(Device::Auto).mask(&photo, &round)?;
/// assert_eq!((avatar.width(), avatar.channels()), (8, Channels::Rgba));
/// let Samples::U8(rgba) = avatar.into_samples() else { unreachable!("the depth is kept") };
/// assert_eq!(rgba[..4], [0, 0, 0, 0]);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mask {
    pub(crate) center: [Length; 2],
    pub(crate) radius: Length,
    pub(crate) feather: Length,
    pub(crate) invert: bool,
    pub(crate) crop: bool,
    pub(crate) background: Option<Color>,
    /// The sample value that fills what is cut from a map, in place of the background's colour.
    pub(crate) sample: Option<f64>,
    pub(crate) world: Option<World>,
    /// A region to keep, in place of the circle.
    pub(crate) region: Option<Region>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct World {
    pub scale: [f64; 2],
    pub origin: [f64; 2],
}

impl Mask {
    /// A cone that falls from 1 at the centre to 0 at `radius`.
    ///
    /// # Errors
    /// If a number is not finite, or the radius is negative.
    pub fn circle(x: impl Into<Length>, y: impl Into<Length>, radius: impl Into<Length>) -> Result<Self> {
        let center = [x.into().coordinate("the centre")?, y.into().coordinate("the centre")?];
        let radius = radius.into().distance("the radius")?;
        Ok(Self {
            center,
            radius,
            feather: radius,
            invert: false,
            crop: false,
            background: None,
            sample: None,
            world: None,
            region: None,
        })
    }

    /// Keeps a region, by its own padding, feather and inversion, and cuts the rest away.
    pub fn region(region: Region) -> Self {
        let unused = Self::circle(0.0, 0.0, 1.0).expect("it is a sound circle");
        Self { region: Some(region), ..unused }
    }

    /// Sets the width of the fade inside the rim. 0 is a hard, anti-aliased edge.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn feather(self, width: impl Into<Length>) -> Result<Self> {
        Ok(Self { feather: width.into().distance("the feather")?, ..self })
    }

    /// Keeps the outside instead.
    #[must_use]
    pub fn invert(self, invert: bool) -> Self {
        Self { invert, ..self }
    }

    /// Trims the result to the circle or the region.
    #[must_use]
    pub fn crop(self, crop: bool) -> Self {
        Self { crop, ..self }
    }

    /// Flattens the result onto a colour, instead of leaving it transparent.
    #[must_use]
    pub fn background(self, color: Color) -> Self {
        Self { background: Some(color), ..self }
    }

    /// Fills what is cut away with this sample value. A map is otherwise given no-data there, and never alpha.
    /// For a photo, a [`Mask::background`] comes first.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn background_value(self, sample: f64) -> Result<Self> {
        Ok(Self { sample: Some(checks::background(sample)?), ..self })
    }

    /// Measures the centre, radius and feather in a world where the image is `scale` wide and high,
    /// with its middle at `origin`. A negative scale turns that axis round.
    ///
    /// # Errors
    /// If a number is not finite, or a scale is 0.
    pub fn world(self, scale: [f64; 2], origin: [f64; 2]) -> Result<Self> {
        for (scale, origin) in scale.into_iter().zip(origin) {
            Length::Pixels(scale).coordinate("the scale")?;
            Length::Pixels(origin).coordinate("the origin")?;
            if scale.abs() < 1e-15 {
                return Err(Error::usage("the scale cannot be 0"));
            }
        }
        Ok(Self { world: Some(World { scale, origin }), ..self })
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[OwnExample::new("mask", |_| {
        Self::circle(Length::Percent(50.0), Length::Percent(50.0), Length::Percent(80.0))
    })];

    /// Cuts a plane to the mask, which for a region has this patch.
    pub(crate) fn cut(
        &self,
        backend: &Backend,
        source: &Buffer,
        effect: &Effect,
        role: Role,
    ) -> Result<Buffer> {
        // A band has no alpha of its own, so what is cut from it becomes 0.
        let background = if role.index > 0 { Some(Color::rgb(0, 0, 0)) } else { self.background };
        let mut plan = Self { background, region: None, ..*self }.resolve_part(source.shape(), effect)?;
        if let Some(colour) = background {
            plan.background = role.samples(colour, plan.target.depth);
        }
        apply(backend, Some(source), &plan, effect.patches.first())
    }

    /// Returns the plan for a plane of this shape, which may be only a window of its frame.
    fn resolve_part(&self, plane: Shape, effect: &Effect) -> Result<MaskPlan> {
        let Shape { width, height, .. } = effect.input.shape;
        let plan = self.resolve(Shape { width, height, ..plane }, effect.patches.first())?;
        Ok(effect.part.map_or(plan, |part| plan.for_window(part.seen)))
    }

    /// Returns the region's patch on this frame, whose window is what the result keeps.
    pub(crate) fn patch(&self, frame: Placement) -> Result<Option<Patch>> {
        let Some(region) = &self.region else { return Ok(None) };
        let invert = region.is_let_through || region.invert != self.invert;
        let patch = Region { invert, ..region.clone() }.patches(frame, false, Grouping::All)?.pop();
        let whole = Window::whole(frame.shape);
        match patch {
            None if self.crop => {
                Err(Error::unsupported(message![Setting::Crop, " leaves nothing: the region is empty"]))
            }
            None => Ok(Some(Patch::empty(whole))),
            Some(patch) => Ok(Some(Patch { window: if self.crop { patch.window } else { whole }, ..patch })),
        }
    }

    /// Returns the plan for drawing the mask on a canvas of this shape.
    pub(crate) fn plan_drawing(&self, canvas: Shape) -> Result<(MaskPlan, Option<Patch>)> {
        let patch = self.patch(Placement::of_source(canvas))?;
        let plan = self.resolve(canvas, patch.as_ref())?;
        Ok((MaskPlan { target: Shape { channels: Channels::Grey, ..plan.target }, ..plan }, patch))
    }

    /// Returns the plan for a source of this shape. A mask of a region needs that region's patch.
    pub(crate) fn resolve(&self, source: Shape, patch: Option<&Patch>) -> Result<MaskPlan> {
        let size = [source.width as f64, source.height as f64];
        let World { scale, origin } =
            self.world.unwrap_or(World { scale: size, origin: size.map(|side| side / 2.0) });
        let pixel = [0, 1].map(|axis| scale[axis] / size[axis]);
        // These are the offsets from the mask's centre to the centre of pixel 0.
        let start = [0, 1].map(|axis| {
            let edge = origin[axis] - scale[axis] / 2.0;
            let from_edge = match self.center[axis] {
                Length::Pixels(position) => position - edge,
                share => share.resolve(scale[axis]),
            };
            pixel[axis] / 2.0 - from_edge
        });
        let shorter_side = scale[0].abs().min(scale[1].abs());
        let radius = self.radius.resolve(shorter_side);
        let feather = self.feather.resolve(shorter_side);
        // A hard edge is a fade one pixel wide, astride the rim.
        let pixel_side = (pixel[0] * pixel[1]).abs().sqrt();
        let (reach, fade) =
            if feather == 0.0 { (radius + pixel_side / 2.0, pixel_side) } else { (radius, feather) };

        let span = |axis: usize| {
            if let Some(Patch { window, .. }) = patch {
                return window.start[axis]..window.end[axis];
            }
            if !self.crop {
                return 0..size[axis] as usize;
            }
            let centre = 0.5 - start[axis] / pixel[axis];
            let half = radius / pixel[axis].abs();
            // The slack keeps a rim that rounding nudged past a pixel's edge from adding a line.
            let first = (centre - half + 1e-9).floor();
            let end = (centre + half - 1e-9).ceil();
            first.max(0.0) as usize..end.min(size[axis]).max(0.0) as usize
        };
        let columns = span(0);
        let rows = span(1);
        if columns.is_empty() || rows.is_empty() {
            return Err(Error::unsupported(message![
                Setting::Crop,
                " leaves nothing: the circle covers no part of the image"
            ]));
        }

        // The falloff is measured in a unit that keeps every square well inside the range of f32.
        let unit = [reach, start[0], start[1], pixel_side].into_iter().fold(0.0, |most, v| v.abs().max(most));
        let unit = unit.log2().round().exp2();
        let falloff = Falloff {
            start_x: start[0] / unit,
            start_y: start[1] / unit,
            step_x: pixel[0] / unit,
            step_y: pixel[1] / unit,
            reach: (reach / unit).max(1e-30),
            slope: (unit / fade).min(1e30) as f32,
            invert: self.invert.into(),
        };
        let tinted = self.background.is_some_and(|colour| !colour.is_grey());
        let channels = Channels::new(source.channels.has_colour() || tinted, self.background.is_none());
        Ok(MaskPlan {
            falloff,
            left: columns.start,
            top: rows.start,
            target: Shape { width: columns.len(), height: rows.len(), channels, depth: source.depth },
            background: self.background.map_or([0.0; 3], |colour| colour.samples(source.depth)),
        })
    }
}

impl Operation for Mask {
    fn name(&self) -> &'static str {
        "mask"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let patch = self.patch(input)?;
        let plan @ MaskPlan { left, top, mut target, .. } = self.resolve(input.shape, patch.as_ref())?;
        if self.fills_samples(input) {
            target = Shape { channels: input.shape.channels, depth: self.depth_of_map(input), ..target };
        }
        let is_blank = match &patch {
            Some(patch) => !patch.invert && patch.outlines.is_empty() && patch.mask.is_none(),
            None => plan.keeps_nothing(),
        };
        let mut effect =
            Effect::new_image(target, input, frames).with_patches(patch.into_iter().collect(), 0);
        if (target.width, target.height) != (input.shape.width, input.shape.height) {
            effect.output = effect.output.moved(Transform::crop([left, top]));
        }
        if self.makes_no_data(input) {
            effect.output.meaning = Meaning::WithNoData;
        }
        effect.loss = is_blank.then_some(Loss::Blank);
        Ok(effect)
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        let frames = stage.each_frame(
            frames,
            Box::new(|backend, frame, effect| self.make_room_for_no_data(backend, frame, effect)),
        );
        Ok(stage.each_plane(frames, |plane, context| {
            let PlaneContext { backend, effect, role } = context;
            *plane = if self.fills_samples(effect.input) {
                self.filled(backend, plane, effect, self.filling(context, plane.shape().depth))?
            } else {
                self.cut(backend, plane, effect, role)?
            };
            Ok(())
        }))
    }

    fn deepest(&self) -> Option<Depth> {
        Some(Depth::F32)
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().collect()
    }

    fn handling(&self) -> Handling {
        if self.background.is_none() && self.sample.is_none() {
            Handling::Compares
        } else {
            Handling::Computes
        }
    }

    fn part(&self, effect: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        Ok(effect.cropped(wanted))
    }
}

/// Cuts the source to the mask, or with no source draws the mask itself. A region's patch stands in for the circle.
pub fn apply(
    backend: &Backend,
    source: Option<&Buffer>,
    plan: &MaskPlan,
    patch: Option<&Patch>,
) -> Result<Buffer> {
    let part = patch.map(|patch| region::cover(backend, patch)).transpose()?;
    let coverage = part.as_ref().map(|part| &part.coverage);
    match backend {
        Backend::Cpu(isa) => {
            let [source, coverage] = [source, coverage].map(|buffer| buffer.map(Buffer::cpu_view));
            with_sample!(plan.target.depth, T => cpu::mask::<T>(*isa, source, plan, coverage))
                .map(Buffer::from)
        }
        Backend::Cuda(stream) => {
            cuda::mask(stream, source.map(Buffer::gpu), plan, coverage.map(Buffer::gpu)).map(Buffer::from)
        }
    }
}
