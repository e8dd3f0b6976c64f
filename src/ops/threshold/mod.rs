//! Masks from a level, and their objects.

pub mod abi;
mod cpu;
mod cuda;
mod objects;
mod otsu;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::channel::Channel;
use crate::device::{Backend, Buffer};
use crate::error::{Error, ErrorKind, Result};
use crate::image::codes::Handling;
use crate::image::metadata::raster::{Integers, Raster};
use crate::image::window::Window;
use crate::image::{Channels, Depth, Shape};
use crate::region;
use crate::region::length::Length;
use crate::region::parameters::Region;
use crate::region::placement::{Finding, Meaning, Placement};
use crate::step::example::OwnExample;
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::role::Role;
use crate::step::stage::{PlaneContext, Stage};
use objects::Objects;

/// Makes an 8-bit mask that is white where the image's grey, or its luma, is above a level. NaN, no-data and
/// transparent pixels are always black.
///
/// ```
/// let cells = gpublur::Threshold::otsu().fill_holes(true).min_area(20).objects(true);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Threshold {
    /// With no level, Otsu's method finds one.
    level: Option<Length>,
    inverts: bool,
    objects: Objects,
    region: Option<Region>,
}

impl Threshold {
    /// The level is a sample's value, or a percentage of the range.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn new(level: impl Into<Length>) -> Result<Self> {
        Ok(Self { level: Some(level.into().coordinate("a level")?), ..Self::otsu() })
    }

    /// Finds each frame's level by Otsu's method.
    pub fn otsu() -> Self {
        Self { level: None, inverts: false, objects: Objects::default(), region: None }
    }

    /// Takes what is at or below the level instead.
    #[must_use]
    pub fn invert(self, inverts: bool) -> Self {
        Self { inverts, ..self }
    }

    /// Fills the spaces that do not reach the image's border.
    #[must_use]
    pub fn fill_holes(mut self, fills: bool) -> Self {
        self.objects.fills_holes = fills;
        self
    }

    /// Then drops the objects that have fewer pixels.
    #[must_use]
    pub fn min_area(mut self, pixels: u32) -> Self {
        self.objects.min_area = pixels;
        self
    }

    /// Numbers the 8-connected objects from 1, in the order of their first pixels. The result has 16 bits, or floats
    /// if there are more than 65,535.
    #[must_use]
    pub fn objects(mut self, are_numbered: bool) -> Self {
        self.objects.are_numbered = are_numbered;
        self
    }

    /// Looks only there, and leaves the rest black.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[
        OwnExample::new("threshold", |_| Ok(Self::otsu().fill_holes(true).min_area(4))),
        OwnExample::new("objects", |_| Ok(Self::new(Length::Percent(50.0))?.objects(true))),
    ];

    fn mask(&self, source: &Buffer, context: PlaneContext) -> Result<Buffer> {
        let backend = context.backend;
        let depth = source.shape().depth;
        let shape = Shape { channels: Channels::Grey, depth: Depth::U8, ..source.shape() };
        let part = context.effect.patches.first().map(|patch| region::cover(backend, patch)).transpose()?;
        if self.region.is_some() && part.is_none() {
            return backend.zeroed(Shape { depth: context.effect.output.shape.depth, ..shape });
        }
        let window = part.as_ref().map_or(Window::whole(shape), |part| part.window);
        let values =
            Channel::luma(source, context.role.metadata.raster.nodata).values(backend, part.as_ref())?;
        let level = match self.level {
            Some(level) => context.role.metadata.raster.sample_for(context.sample(level, depth)) as f32,
            None => otsu::level(backend, &values, depth)?,
        };
        Ok(match backend {
            Backend::Cpu(_) => {
                let mask = cpu::mask(values.cpu_view(), shape, window, level, self.inverts)?;
                cpu::objects(mask, self.objects)?.into()
            }
            Backend::Cuda(stream) => {
                let mask = cuda::mask(stream, values.gpu(), shape, window, level, self.inverts)?;
                cuda::objects(stream, mask, self.objects)?.into()
            }
        })
    }

    fn replace(&self, backend: &Backend, frame: &mut Frame, effect: &Effect) -> Result<()> {
        let role = Role { metadata: &frame.metadata, index: 0, frame: frame.number };
        frame.buffer = self.mask(&frame.buffer, PlaneContext { backend, effect, role })?;
        frame.bands.clear();
        // What the file said of its samples is untrue of a mask. Its place on a map still holds.
        let metadata = Arc::make_mut(&mut frame.metadata);
        metadata.colour = Default::default();
        metadata.palette = None;
        let integers = frame.buffer.shape().depth.is_float().then_some(Integers::U32);
        let Raster { scale, georeference, stack, tile, .. } = std::mem::take(&mut metadata.raster);
        let numbers_objects = self.objects.are_numbered;
        metadata.raster =
            Raster { integers, numbers_objects, scale, georeference, stack, tile, ..Raster::default() };
        Ok(())
    }
}

impl Operation for Threshold {
    fn name(&self) -> &'static str {
        "threshold"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        if self.objects.are_needed() && i32::try_from(input.shape.pixels()).is_err() {
            return Err(Error::new(ErrorKind::TooLarge, "objects can be found only in under 2³¹ pixels"));
        }
        let depth = match input.finding {
            Some(Finding::ManyObjects) => Depth::F32,
            _ if self.objects.are_numbered => Depth::U16,
            _ => Depth::U8,
        };
        let mut effect = Effect::by_channel(input, frames, 0, 3).within(self.region.as_ref())?;
        effect.changes_pixels = true;
        effect.output.shape = Shape { channels: Channels::Grey, depth, ..input.shape };
        effect.output.stated_depth = depth;
        effect.output.meaning = Meaning::Light;
        Ok(effect)
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        let masks =
            stage.each_frame(frames, Box::new(|backend, frame, effect| self.replace(backend, frame, effect)));
        Ok(masks.then(move |_, mut frame| {
            if frame.buffer.shape().depth.is_float() {
                frame.plan = (stage.replan)(&frame.plan, stage.index, Finding::ManyObjects)?.into();
            }
            Ok(frame)
        }))
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().collect()
    }

    fn handling(&self) -> Handling {
        if self.level.is_some() { Handling::Compares } else { Handling::Computes }
    }

    fn part(&self, _: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        match self.level {
            None => Err(NeedsWhole("Otsu's level")),
            Some(_) if self.objects.are_needed() => Err(NeedsWhole("finding objects")),
            Some(_) => Ok(Part::same(wanted)),
        }
    }
}
