//! Changes of the channels and of the depth.

pub mod abi;
mod recoding;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::color::rgb::Color;
use crate::color::{icc, typed};
use crate::device::Backend;
use crate::error::{Error, Result};
use crate::image::codes::Handling;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::{Colour, Metadata};
use crate::image::window::Window;
use crate::image::{Channels, Depth, Shape};
use crate::missing;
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
        if raster.numbers_objects && (to.depth == Depth::F16 || to.depth.bytes() < from.depth.bytes()) {
            return Err(Error::unsupported(format!("{} samples cannot number the objects", to.depth)));
        }
        if raster.holds_measurements() && to.channels == from.channels {
            // Integers that are held as floats, to have room for NaN, are still scaled as integers.
            let own = if from.depth.is_float() { effect.input.stated_depth } else { from.depth };
            recoding = of_measurements(metadata, own, to.depth);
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
            let recoding = if recoding.is_by_sample != 0 { recoding } else { Recoding::PLAIN };
            for band in &mut frame.bands {
                *band = recoding.run(backend, band, Channels::Grey, to.depth)?;
            }
        }
        Ok(())
    }
}

/// Returns the recoding that gives measurements another depth, and has the metadata say what they then are.
///
/// Between integers, and from fractions, white stays white. To or from other floats, the numbers stay.
fn of_measurements(metadata: &mut Metadata, from: Depth, to: Depth) -> Recoding {
    if to.is_float() {
        return Recoding::OF_NUMBERS;
    }
    let white = to.full_scale();
    let is_scaled = !from.is_float() || metadata.is_bare;
    let gain = if is_scaled { white / from.full_scale() } else { 1.0 };
    if is_scaled {
        metadata.is_bare = false;
        metadata.raster.bits = None;
        metadata.raster.is_rescaled |= gain != 1.0;
    } else {
        metadata.leave_out(Loss::Clipped { format: "that depth", largest: white });
    }
    let raster = &mut metadata.raster;
    let no_data = missing::sample_or_nan(raster.nodata);
    raster.has_mask = false;
    if raster.nodata.is_some() {
        let nearest = if no_data.is_nan() { 0.0 } else { (no_data * gain).round().clamp(0.0, white) };
        raster.nodata = Some(nearest.into());
    }
    Recoding {
        gain,
        no_data,
        new_no_data: missing::sample_or_nan(metadata.raster.nodata),
        ..Recoding::OF_NUMBERS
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
