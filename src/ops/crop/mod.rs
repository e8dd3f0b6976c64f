//! Cropping, which on either device mostly copies nothing.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::region::length::Length::Percent;
use crate::region::parameters::Region;
use crate::region::patch::Grouping;
use crate::region::placement::Placement;
use crate::step::example::OwnExample;
use crate::step::frame::Frames;
use crate::step::operation::Operation;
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
    region: Region,
}

impl Crop {
    /// Keeps the bounds of a region, as far as they lie in the image.
    pub fn new(region: Region) -> Self {
        Self { region }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[OwnExample::new("crop", |_| {
        Ok(Self::new(Region::new().rectangle(Percent(11.0), Percent(7.0), Percent(80.0), Percent(80.0))?))
    })];

    fn window(&self, input: Placement) -> Result<Window> {
        if self.region.is_let_through {
            return Ok(Window::whole(input.shape));
        } else if self.region.invert {
            return Err(Error::usage("the rest of an image has no bounds to crop to; use a mask"));
        }
        let patch = self.region.patches(input, false, Grouping::All)?.pop();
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
        if window == Window::whole(input.shape) {
            return Ok(Effect::none(input, frames));
        }
        let mut effect =
            Effect::new_image(window.shape(input.shape.channels, input.shape.depth), input, frames);
        effect.output = effect.output.moved(Transform::crop(window.start));
        Ok(effect)
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        Ok(stage.each_plane(frames, |plane, context| {
            *plane = context.backend.crop(plane, self.window(context.effect.input)?)?;
            Ok(())
        }))
    }

    fn regions(&self) -> Vec<&Region> {
        vec![&self.region]
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        vec![&mut self.region]
    }

    fn mixes_pixels(&self) -> bool {
        false
    }
}
