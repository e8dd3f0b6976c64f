//! Changes of the channels and of the depth.

pub mod abi;
mod recoding;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::color::rgb::Color;
use crate::color::{icc, typed};
use crate::device::Backend;
use crate::error::Result;
use crate::image::codes::Handling;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Colour, Metadata};
use crate::image::window::Window;
use crate::image::{Channels, Depth, Shape};
use crate::region::placement::{Meaning, Placement};
use crate::step::example::OwnExample;
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::stage::Stage;
use abi::Recoding;

/// A change of the pixel type. With nothing set, it leaves the pixels as they are.
///
/// White stays white, and the picture looks the same. A map or a microscope's stack keeps its numbers instead.
///
/// ```
/// use gpublur::{Channels, Convert, Depth};
///
/// let for_training = Convert::new().channels(Channels::Rgb).depth(Depth::U8);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Convert {
    channels: Option<Channels>,
    depth: Option<Depth>,
    background: Color,
    /// The depth that is wanted after the next step. Meanwhile it only ever deepens the image.
    deepens_for: Option<Depth>,
}

impl Default for Convert {
    fn default() -> Self {
        Self { channels: None, depth: None, background: Color::rgb(255, 255, 255), deepens_for: None }
    }
}

impl Convert {
    /// A conversion that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the image these channels. Grey is Rec. 601's luma, and an image that loses its alpha is flattened.
    #[must_use]
    pub fn channels(self, channels: Channels) -> Self {
        Self { channels: Some(channels), ..self }
    }

    /// Gives the image this type of sample.
    #[must_use]
    pub fn depth(self, depth: Depth) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// Sets the colour that it is flattened onto; white by default.
    #[must_use]
    pub fn background(self, background: Color) -> Self {
        Self { background, ..self }
    }

    /// Returns the conversion that lets a step, which can take samples up to `deepest`, round only once to `wanted`.
    pub(crate) fn deepening(wanted: Depth, deepest: Depth) -> Self {
        let depth = if wanted.is_float() { deepest } else { wanted };
        Self { depth: Some(depth), deepens_for: Some(wanted), ..Self::new() }
    }

    fn depth_after(&self, from: Depth) -> Depth {
        let depth = self.depth.unwrap_or(from);
        match self.deepens_for {
            Some(wanted) if wanted == from => from,
            Some(_) if from.is_float() => Depth::F32,
            Some(_) if depth.bytes() < from.bytes() => from,
            _ => depth,
        }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] =
        &[OwnExample::new("convert", |_| Ok(Self::new().channels(Channels::Grey)))];

    fn convert(&self, backend: &Backend, frame: &mut Frame, effect: &Effect) -> Result<()> {
        let from = effect.input.shape;
        let to = effect.output.shape;
        let metadata = Arc::make_mut(&mut frame.metadata);
        metadata.palette = None;
        let ground = typed::samples(self.background, &metadata.colour, from.depth);
        let mut recoding = Recoding {
            flattens: (from.channels.has_alpha() && !to.channels.has_alpha()).into(),
            ground: ground.map(|level| level / from.depth.full_scale()),
            to_grey: (from.channels.has_colour() && !to.channels.has_colour()).into(),
            ..Recoding::PLAIN
        };
        let raster = &mut metadata.raster;
        if raster.holds_measurements()
            && to.channels == from.channels
            && (from.depth.is_float() || to.depth.is_float())
        {
            recoding.keeps_numbers = 1;
            if !to.depth.is_float() {
                let no_data = raster.nodata.filter(|value| !value.is_nan());
                raster.nodata = no_data.map(|value| value.clamp(0.0, to.depth.full_scale().into()));
                if no_data.is_none() && std::mem::take(&mut raster.has_mask) {
                    metadata.leave_out(Loss::TransparencyMask);
                }
                metadata.leave_out(Loss::Clipped { format: "that depth", largest: to.depth.full_scale() });
            }
        } else if from.depth != to.depth {
            let scale = f64::from(to.depth.full_scale()) / f64::from(from.depth.full_scale());
            raster.bits = None;
            let is_same_kind = from.depth.is_float() == to.depth.is_float();
            raster.nodata =
                if is_same_kind { raster.nodata.map(|value| (value * scale).round()) } else { None };
            recoding.leaves_light = leaves_light(metadata, from.depth, to.depth).into();
        }
        frame.buffer = recoding.run(backend, &frame.buffer, to.channels, to.depth)?;
        if from.depth != to.depth {
            let recoding = Recoding { keeps_numbers: recoding.keeps_numbers, ..Recoding::PLAIN };
            for band in &mut frame.bands {
                *band = recoding.run(backend, band, Channels::Grey, to.depth)?;
            }
        }
        Ok(())
    }
}

/// Returns whether samples go from linear light onto the sRGB curve, and has the metadata say what they then are.
fn leaves_light(metadata: &mut Metadata, from: Depth, to: Depth) -> bool {
    if metadata.is_bare || from.is_float() == to.is_float() {
        return false;
    }
    let was_light = icc::is_light(&metadata.colour, from);
    if was_light {
        metadata.colour = Colour::default();
    } else if to.is_float() {
        icc::state_curve(&mut metadata.colour);
    }
    was_light
}

impl Operation for Convert {
    fn name(&self) -> &'static str {
        "convert"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let from = input.shape;
        let to = Shape {
            channels: self.channels.unwrap_or(from.channels),
            depth: self.depth_after(from.depth),
            ..from
        };
        let mut effect =
            if to == from { Effect::none(input, frames) } else { Effect::new_image(to, input, frames) };
        if self.depth.is_some() && self.deepens_for.is_none() {
            effect.output.stated_depth = to.depth;
        }
        if to.depth != from.depth && input.meaning == Meaning::WithNoData {
            effect.output.meaning = Meaning::Measurements;
        }
        Ok(effect)
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        let work = |backend: &Backend, frame: &mut Frame, effect: &Effect| {
            if effect.changes_pixels {
                self.convert(backend, frame, effect)?;
            }
            // Signed and 32-bit integers are held as f32 already.
            if self.depth.is_some() && frame.metadata.raster.integers.is_some() {
                Arc::make_mut(&mut frame.metadata).raster.integers = None;
            }
            Ok(())
        };
        Ok(stage.each_frame(frames, Box::new(work)))
    }

    fn takes_planes(&self) -> bool {
        self.channels.is_none() && self.depth.is_none()
    }

    fn mixes_pixels(&self) -> bool {
        false
    }

    fn handling(&self) -> Handling {
        if self.channels.is_none() && self.depth.is_none() { Handling::Moves } else { Handling::Computes }
    }

    fn part(&self, _: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        Ok(Part::same(wanted))
    }
}
