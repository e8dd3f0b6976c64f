//! Hiding a region for good.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::blur::{Blur, pyramid};
use crate::color::rgb::Color;
use crate::convolution::kernel::{Kernel, MAX_RADIUS};
use crate::convolution::stages::Stages;
use crate::device::Buffer;
use crate::device::coding::Coding;
use crate::error::{Error, Result};
use crate::image::codes::Handling;
use crate::image::window::Window;
use crate::message::message;
use crate::outcome::warning::Warning;
use crate::region;
use crate::region::covered::{Covered, Paint};
use crate::region::length::Length;
use crate::region::parameters::Region;
use crate::region::patch::{Grouping, Patch, Seen};
use crate::region::placement::Placement;
use crate::step::example::OwnExample;
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::{Effect, weighted_blur_bytes};
use crate::step::stage::{PlaneContext, Stage};

/// What a [`Redact`] puts in a region's place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RedactStyle {
    /// One opaque colour. Nothing of what was there is left.
    #[default]
    Fill,
    /// A few [squares](Redact::cells) along each shape's longer side. Text under them can be recovered.
    Pixelate,
    /// A blur as wide as one such square. Text under it can be recovered.
    Blur,
}

/// Hides every pixel that a region touches. The image is then saved with its colour profile and
/// no other metadata, unless [`FileOptions::metadata`](crate::FileOptions::metadata) says otherwise.
///
/// ```
/// use gpublur::{Channels, Device, Engine, Image, Redact, Region, Samples};
///
/// let image = Image::new(4, 1, Channels::Grey, Samples::U8(vec![10, 20, 30, 40]))?;
/// let redact = Redact::new(Region::new().rectangle(1.5, 0.0, 1.0, 1.0)?);
/// let hidden = Engine::new(Device::Auto).redact(&image, &redact)?;
/// assert_eq!(hidden.samples(), &Samples::U8(vec![10, 0, 0, 40]));
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Redact {
    pub(crate) region: Region,
    pub(crate) style: RedactStyle,
    pub(crate) color: Color,
    pub(crate) cells: usize,
}

impl Redact {
    /// Fills the region with black. If nothing was added to it, there is nothing to hide.
    pub fn new(region: Region) -> Self {
        Self {
            // The rest of an image is a scene, not one face.
            cells: if region.invert { 32 } else { 4 },
            region: Region { hold: region.hold.or(Some(1)), ..region },
            style: RedactStyle::Fill,
            color: Color::rgb(0, 0, 0),
        }
    }

    /// Sets the style.
    #[must_use]
    pub fn style(self, style: RedactStyle) -> Self {
        Self { style, ..self }
    }

    /// Sets the colour of a fill. A grey image takes its luma.
    #[must_use]
    pub fn color(self, color: Color) -> Self {
        Self { color, ..self }
    }

    /// Sets the number of squares along each shape's longer side, which is also how many times that side is a blur's σ.
    /// Fewer hide more. It is 4 by default, and 32 across the rest of an image.
    ///
    /// # Errors
    /// If it is 0.
    pub fn cells(self, cells: usize) -> Result<Self> {
        if cells == 0 {
            return Err(Error::usage("there must be 1 cell or more"));
        }
        Ok(Self { cells, ..self })
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[
        OwnExample::new("redact fill", |_| Self::of_middle(RedactStyle::Fill)),
        OwnExample::new("redact pixelate", |_| Self::of_middle(RedactStyle::Pixelate)),
        OwnExample::new("redact blur", |_| Self::of_middle(RedactStyle::Blur)),
    ];

    fn of_middle(style: RedactStyle) -> Result<Self> {
        let [corner, size] = [25.0, 50.0].map(Length::Percent);
        Ok(Self::new(Region::new().ellipse(corner, corner, size, size)?).style(style))
    }

    fn hide(
        &self,
        plane: &mut Buffer,
        patch: &Patch,
        PlaneContext { backend, role, .. }: PlaneContext,
    ) -> Result<()> {
        let shape = plane.shape();
        let coding = Coding::new(shape, false);
        let mut part = region::cover_plane(backend, patch, role.subsampling())?;
        let grain = self.grain(patch.longer_side);
        if let (Some(Seen { window: seen, corner }), RedactStyle::Pixelate) = (patch.seen, self.style) {
            // The cells are counted from the patch's own corner, and one that the window cuts is not wanted.
            let first_cell = |axis: usize| {
                let passed = seen.start[axis] + part.window.start[axis] - corner[axis];
                part.window.start[axis] + passed.next_multiple_of(grain) - passed
            };
            let window = Window { start: [0, 1].map(first_cell), ..part.window };
            if (0..2).any(|axis| window.start[axis] >= window.end[axis]) {
                return Ok(());
            }
            part = Covered {
                window,
                coverage: backend.crop(&part.coverage, window.relative_to(part.window.start))?,
            };
        }
        let window = part.window.shape(shape.channels, shape.depth);
        let stages = match self.style {
            RedactStyle::Fill => {
                let paint = Paint::Colour(role.paint(self.color, shape), 1.0);
                return region::mix(backend, plane, &part, coding, paint);
            }
            RedactStyle::Pixelate => {
                Stages::mosaic(window, role.subsampling().map(|factor| grain.div_ceil(factor)))
            }
            RedactStyle::Blur => {
                let [x, y] = role.subsampling().map(|factor| (grain as f64 / factor as f64).min(MAX_RADIUS));
                pyramid::weighted(&Blur::new(Kernel::Gaussian, x, y)?, window)
            }
        };
        region::smooth(backend, plane, &part, coding, &stages)
    }

    /// Returns the side of a square, or σ, for a shape whose longer side is this long.
    fn grain(&self, longer_side: usize) -> usize {
        longer_side.div_ceil(self.cells.max(1)).max(2)
    }
}

impl Operation for Redact {
    fn name(&self) -> &'static str {
        "redact"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let (grouping, bytes_a_pixel) = match self.style {
            RedactStyle::Fill => (Grouping::Near { reach: [0; 2], margin: [0; 2], wraps: false }, 0),
            RedactStyle::Pixelate => (Grouping::None { margin: 0 }, weighted_blur_bytes(input.shape)),
            RedactStyle::Blur => (Grouping::None { margin: 1 }, weighted_blur_bytes(input.shape)),
        };
        let follows_labels = self.region.annotations.iter().any(|annotations| annotations.belong_to_input);
        if input.has_backdrop && follows_labels {
            return Err(Error::usage(
                "a second copy of the input would still show what the labels hide; redact in an earlier step or run",
            ));
        }
        if self.region.is_all_normalised() {
            return Err(Error::unsupported(message![
                "nothing would be hidden: ",
                Warning::ShapeUnderAPixel.message()
            ]));
        }
        let mut patches = self.region.patches(input, true, grouping)?;
        // The largest shape is hidden last, so that where shapes overlap the coarser grain is what shows.
        patches.sort_by_key(|patch| patch.longer_side);
        Ok(Effect { changes_pixels: !patches.is_empty(), ..Effect::none(input, frames) }
            .with_patches(patches, bytes_a_pixel))
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        let marked = frames.then(|_, mut frame| {
            Arc::make_mut(&mut frame.metadata).redacted = true;
            Ok(frame)
        });
        Ok(stage.each_plane(marked, |plane, context| {
            context.effect.patches.iter().try_for_each(|patch| self.hide(plane, patch, context))
        }))
    }

    fn mixes_pixels(&self) -> bool {
        self.style != RedactStyle::Fill
    }

    fn regions(&self) -> Vec<&Region> {
        vec![&self.region]
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        vec![&mut self.region]
    }

    fn takes_planes(&self) -> bool {
        true
    }

    fn handling(&self) -> Handling {
        let is_solid = self.style == RedactStyle::Fill && self.region.feather.resolve(1.0) == 0.0;
        if is_solid { Handling::Compares } else { Handling::Computes }
    }

    fn part(&self, effect: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        if !self.mixes_pixels() {
            return Ok(Part::same(wanted));
        }
        let whole = Window::whole(effect.input.shape);
        let mut seen = wanted;
        for patch in effect.patches.iter().rev() {
            let Some(shared) = patch.window.within(seen) else { continue };
            let grain = self.grain(patch.longer_side);
            let reach =
                if self.style == RedactStyle::Blur { 6 * grain.min(MAX_RADIUS as usize) } else { grain };
            let needed = shared.grown([reach; 2], whole).within(patch.window).expect("it grew from there");
            seen = seen.joined(needed);
        }
        Ok(Part { seen, made: seen, wanted })
    }
}
