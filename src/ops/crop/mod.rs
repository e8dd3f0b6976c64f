//! Cropping, which on either device mostly copies nothing.

pub mod abi;
mod trim;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::image::codes::Handling;
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::message::{Setting, message};
use crate::region::length::Length::Percent;
use crate::region::parameters::Region;
use crate::region::patch::Grouping;
use crate::region::placement::{Finding, Placement};
use crate::step::example::OwnExample;
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::stage::Stage;

/// Cuts an image to a rectangle of whole pixels. Unlike a [`Mask`](crate::Mask), it adds no alpha.
///
/// ```
/// use gpublur::{Crop, Region};
///
/// let face = Crop::new(Region::new().rectangle(120.0, 40.0, 200.0, 260.0)?);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crop {
    /// With no region, the crop trims the image's border.
    region: Option<Region>,
}

impl Crop {
    /// Keeps the bounds of a region, as far as they lie in the image.
    pub fn new(region: Region) -> Self {
        Self { region: Some(region) }
    }

    /// Cuts off a still's border: what is transparent if its top left pixel is, and otherwise what has that pixel's
    /// colour. After lossy compression, that is to within 10 levels in 255.
    pub fn trim() -> Self {
        Self { region: None }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[OwnExample::new("crop", |_| {
        Ok(Self::new(Region::new().rectangle(Percent(11.0), Percent(7.0), Percent(80.0), Percent(80.0))?))
    })];

    fn window(&self, input: Placement) -> Result<Window> {
        let whole = Window::whole(input.shape);
        let Some(region) = &self.region else {
            return Ok(if let Some(Finding::Part(window)) = input.finding { window } else { whole });
        };
        if region.is_let_through {
            return Ok(whole);
        }
        if region.invert {
            return Err(Error::usage("the rest of an image has no bounds to crop to; use a mask"));
        }
        let patch = region.patches(input, false, Grouping::All)?.pop();
        patch
            .map(|patch| patch.window)
            .ok_or_else(|| Error::unsupported("the crop leaves nothing: the region is empty"))
    }
}

impl Operation for Crop {
    fn name(&self) -> &'static str {
        "crop"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let window = self.window(input)?;
        let is_provisional = self.region.is_none() && input.finding.is_none();
        if is_provisional && frames != Some(1) {
            return Err(Error::unsupported(message![
                "a later frame could reach past a trimmed border; give a box, or pick one with ",
                Setting::Frame
            ]));
        }
        if window == Window::whole(input.shape) {
            return Ok(Effect { is_provisional, ..Effect::none(input, frames) });
        }
        let mut effect =
            Effect::new_image(window.shape(input.shape.channels, input.shape.depth), input, frames);
        effect.output = effect.output.moved(Transform::crop(window.start));
        Ok(effect)
    }

    fn run<'a>(&'a self, stage: Stage<'a>, mut frames: Frames<'a>) -> Result<Frames<'a>> {
        if self.region.is_none() {
            frames =
                stage.each_finding(frames, |backend, frame| trim::content(backend, frame).map(Finding::Part));
        }
        Ok(stage.each_plane(frames, |plane, context| {
            if context.effect.part.is_none() {
                *plane = context.backend.crop(plane, self.window(context.effect.input)?)?;
            }
            Ok(())
        }))
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().collect()
    }

    fn finds_its_frame(&self) -> bool {
        self.region.is_none()
    }

    fn mixes_pixels(&self) -> bool {
        false
    }

    fn handling(&self) -> Handling {
        Handling::Moves
    }

    fn part(&self, effect: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        if self.region.is_none() {
            return Err(NeedsWhole("trimming"));
        }
        Ok(effect.cropped(wanted))
    }
}
