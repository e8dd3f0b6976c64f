//! Lays one picture over another.

pub mod abi;
mod blending;
mod layer;

use serde::{Deserialize, Serialize};

use super::convert::abi::Recoding;
use super::resize::{Fit, Resize};
use crate::codec::file_options::FileOptions;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::{Channels, Depth, Image, Shape};
use crate::missing;
use crate::region::anchor::Anchor;
use crate::region::length::Length;
use crate::region::parameters::Region;
use crate::region::placement::Placement;
use crate::step::checks;
use crate::step::example::OwnExample;
use crate::step::frame::{Frame, Frames};
use crate::step::operation::Operation;
use crate::step::plan::Effect;
use crate::step::stage::Stage;
use blending::Blending;
use layer::Layers;

pub use blending::BlendMode;

/// Lays a picture over the image, converted to the image's colour space and depth. A grey image gains its colour.
///
/// ```
/// use gpublur::{FileOptions, Length::Percent, Overlay, Resize};
///
/// let logo = Overlay::new(FileOptions::new().open("samples/dandelions.jpg")?);
/// let watermark = logo.anchor("bottom-right".parse()?).margin(Percent(2.0))?.size(Resize::percent(15.0)?).opacity(0.5)?;
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Overlay {
    /// It holds the picture as a region holds a mask, which may be each file's own. With none, that is the source.
    picture: Option<Region>,
    anchor: Anchor,
    margin: Length,
    size: Option<Resize>,
    opacity: f64,
    mode: BlendMode,
    #[serde(skip)]
    layers: Layers,
}

impl Overlay {
    /// Lays this picture in the middle, at its own size.
    pub fn new(picture: Image) -> Self {
        Self::of_region(Region::new().mask(picture))
    }

    /// Lays the pipeline's own input there. That cannot follow a [`Redact`](crate::Redact).
    pub fn of_input() -> Self {
        Self {
            picture: None,
            anchor: Anchor::CENTER,
            margin: Length::default(),
            size: None,
            opacity: 1.0,
            mode: BlendMode::Over,
            layers: Layers::default(),
        }
    }

    pub(crate) fn of_region(holder: Region) -> Self {
        Self { picture: Some(holder), ..Self::of_input() }
    }

    /// Sets where it lies.
    #[must_use]
    pub fn anchor(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    /// Keeps it this far from the image's sides.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn margin(self, margin: impl Into<Length>) -> Result<Self> {
        Ok(Self { margin: margin.into().distance("the margin")?, ..self })
    }

    /// Resizes it to fit inside this size. A percentage is of the width and the height of the image under it.
    #[must_use]
    pub fn size(self, size: Resize) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Multiplies its alpha.
    ///
    /// # Errors
    /// If it is not from 0 to 1.
    pub fn opacity(self, opacity: f64) -> Result<Self> {
        Ok(Self { opacity: checks::opacity(opacity)?, ..self })
    }

    /// Sets how its colours meet the image's.
    #[must_use]
    pub fn mode(self, mode: BlendMode) -> Self {
        Self { mode, ..self }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] =
        &[OwnExample::new("overlay", |_| Self::of_input().mode(BlendMode::Screen).opacity(0.5))];

    /// Returns its picture, unless that is the source, or a file that has none is let through.
    fn image(&self) -> Result<Option<&Image>> {
        let Some(holder) = self.picture.as_ref().filter(|holder| !holder.is_let_through) else {
            return Ok(None);
        };
        let image = holder.annotations.iter().find_map(|annotations| annotations.mask.as_ref());
        image
            .map(Some)
            .ok_or_else(|| Error::usage("overlay files go by an input file's name, and this image has none"))
    }

    /// Returns the resize that gives its picture its size on this image.
    fn resize(&self, image: Shape) -> Option<Resize> {
        let resize = self.size.clone()?;
        let of_image = [image.width, image.height]
            .map(|side| Some(((side as f64 * resize.factor).round() as usize).max(1)));
        let size = if resize.makes_square_pixels() { resize.size } else { of_image };
        Some(Resize { size, fit: Fit::Inside, ..resize })
    }

    fn lay(&self, backend: &Backend, frame: &mut Frame, shape: Shape) -> Result<()> {
        let with_colours = |own: Channels| Channels::new(shape.channels.has_colour(), own.has_alpha());
        let keeps_numbers = frame.metadata.raster.holds_measurements() && shape.depth.is_float();
        // The layer and the image both take the result's colours and depth, and each keeps its own alpha.
        let converted = |buffer: &Buffer| {
            let own = buffer.shape();
            let channels = with_colours(own.channels);
            if channels == own.channels && shape.depth == own.depth {
                return Ok(buffer.clone());
            }
            let recoding = if keeps_numbers && channels == own.channels {
                Recoding::OF_NUMBERS
            } else {
                Recoding::PLAIN
            };
            recoding.run(backend, buffer, channels, shape.depth)
        };
        let mut layer = match self.image()? {
            Some(image) => {
                let depth = frame.metadata.raster.masked_depth().unwrap_or(shape.depth);
                let channels = with_colours(image.channels());
                converted(&self.layers.get(backend, image, &frame.metadata.colour, channels, depth)?)?
            }
            None => converted(frame.source.as_ref().expect("the plan keeps the source"))?,
        };
        if let Some(resize) = self.resize(shape) {
            let own = layer.shape();
            let framing = resize.framing(Placement::of_source(own));
            if framing.size != [own.width, own.height] {
                let is_finite = missing::count_non_finite(backend, &layer)? == 0;
                let filters = resize.filters(&framing, own, [1, 1]);
                layer = missing::resample(backend, &layer, filters, resize.linear, is_finite)?;
            }
        }
        frame.buffer = converted(&frame.buffer)?;
        let margin = self.margin.resolve(shape.width.min(shape.height) as f64).round();
        let own = layer.shape();
        let spare = [shape.width as f64 - own.width as f64, shape.height as f64 - own.height as f64];
        let corner =
            [0, 1].map(|axis| (margin + (spare[axis] - 2.0 * margin) * self.anchor.0[axis]).floor() as i64);
        let blending = Blending { mode: self.mode, opacity: self.opacity as f32 };
        blending.lay(backend, &mut frame.buffer, &layer, corner)
    }
}

impl Operation for Overlay {
    fn name(&self) -> &'static str {
        "overlay"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let layer = match self.image()? {
            Some(image) => image.shape(),
            None if self.picture.is_none() => input.source,
            None => return Ok(Effect::none(input, frames)),
        };
        let channels = input.shape.channels;
        let channels =
            Channels::new(channels.has_colour() || layer.channels.has_colour(), channels.has_alpha());
        let shape = Shape { channels, ..input.shape };
        let size =
            self.resize(shape).map_or([1; 2], |resize| resize.framing(Placement::of_source(layer)).size);
        let resized = Shape::new(size[0], size[1], Channels::Rgba, shape.depth)?
            .within(FileOptions::DEFAULT_MAX_PIXELS.max(shape.pixels() as u64))?;
        let mut effect = Effect::new_image(shape, input, frames);
        effect.scratch_bytes += resized.bytes() + layer.pixels() * resized.pixel_bytes();
        effect.output.has_backdrop |= self.picture.is_none();
        Ok(effect)
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        let work = |backend: &Backend, frame: &mut Frame, effect: &Effect| {
            if effect.changes_pixels { self.lay(backend, frame, effect.output.shape) } else { Ok(()) }
        };
        Ok(stage.each_frame(frames, Box::new(work)))
    }

    fn regions(&self) -> Vec<&Region> {
        self.picture.iter().collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.picture.iter_mut().collect()
    }

    fn deepest(&self) -> Option<Depth> {
        Some(Depth::F32)
    }

    fn reads_source(&self) -> bool {
        self.picture.is_none()
    }
}
