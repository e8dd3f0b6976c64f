//! Levels, brightness, contrast, saturation and grey.

pub mod abi;
mod cpu;
mod cuda;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::reduce::{Reduce, measuring};
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::window::Window;
use crate::image::{Channels, Depth, Shape};
use crate::missing;
use crate::region::length::Length;
use crate::region::parameters::Region;
use crate::region::placement::Placement;
use crate::step::example::OwnExample;
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::stage::{PlaneContext, Stage};
use abi::Tones;

/// A change of tone: levels, and then brightness, contrast, saturation and grey as CSS's filters define them.
/// Alpha stays as it is. Floats are not cut off at black and white.
///
/// ```
/// let dimmed = gpublur::Adjust::new().brightness(0.6)?.saturation(0.5)?;
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adjust {
    levels: Levels,
    brightness: f64,
    contrast: f64,
    saturation: f64,
    to_grey: bool,
    region: Option<Region>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Levels {
    Same,
    Given([Length; 2]),
    Auto,
}

impl Default for Adjust {
    fn default() -> Self {
        Self {
            levels: Levels::Same,
            brightness: 1.0,
            contrast: 1.0,
            saturation: 1.0,
            to_grey: false,
            region: None,
        }
    }
}

fn factor(name: &str, factor: f64) -> Result<f64> {
    if (0.0..=1e6).contains(&factor) {
        return Ok(factor);
    }
    Err(Error::usage(format!(
        "the {name} is a factor from 0 to a million, and 1 changes nothing; it is not {factor}"
    )))
}

impl Adjust {
    /// An adjustment that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stretches this range to run from black to white. Each end is a sample's value, or a percentage of the range.
    ///
    /// # Errors
    /// If an end is not finite, or the two are the same.
    pub fn levels(self, black: impl Into<Length>, white: impl Into<Length>) -> Result<Self> {
        let ends = [black.into().coordinate("a level")?, white.into().coordinate("a level")?];
        if ends[0] == ends[1] {
            return Err(Error::usage("the two levels must differ"));
        }
        Ok(Self { levels: Levels::Given(ends), ..self })
    }

    /// Stretches the range from the darkest colour sample that shows to the brightest.
    #[must_use]
    pub fn auto_levels(self) -> Self {
        Self { levels: Levels::Auto, ..self }
    }

    /// Multiplies the colours.
    ///
    /// # Errors
    /// If the factor is negative or over a million.
    pub fn brightness(self, brightness: f64) -> Result<Self> {
        Ok(Self { brightness: factor("brightness", brightness)?, ..self })
    }

    /// Multiplies their distance from middle grey.
    ///
    /// # Errors
    /// As for [`Adjust::brightness`].
    pub fn contrast(self, contrast: f64) -> Result<Self> {
        Ok(Self { contrast: factor("contrast", contrast)?, ..self })
    }

    /// Multiplies their distance from their own grey.
    ///
    /// # Errors
    /// As for [`Adjust::brightness`].
    pub fn saturation(self, saturation: f64) -> Result<Self> {
        Ok(Self { saturation: factor("saturation", saturation)?, ..self })
    }

    /// Makes a grey image. With a region, the image keeps its channels.
    #[must_use]
    pub fn grey(self, to_grey: bool) -> Self {
        Self { to_grey, ..self }
    }

    /// Adjusts only there.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[
        OwnExample::new("adjust", |_| Self::new().brightness(1.1)?.contrast(1.2)?.saturation(0.7)),
        OwnExample::new("adjust to grey", |_| Ok(Self::new().grey(true))),
    ];

    fn channels(&self, source: Channels) -> Channels {
        if self.to_grey && self.region.is_none() { Channels::new(false, source.has_alpha()) } else { source }
    }

    /// Returns the samples that become black and white.
    fn range(&self, plane: &Buffer, context: PlaneContext) -> Result<[f64; 2]> {
        let depth = plane.shape().depth;
        let same = [0.0, context.white(depth).into()];
        let range = match self.levels {
            Levels::Same => same,
            Levels::Given(ends) => ends.map(|end| context.sample(end, depth)),
            Levels::Auto => colour_range(plane, context)?.unwrap_or(same),
        };
        if range[0] == range[1] {
            return Err(Error::unsupported("the two levels are the same for this image"));
        }
        Ok(range)
    }

    fn adjusted(&self, plane: &Buffer, context: PlaneContext) -> Result<Buffer> {
        let Shape { channels, depth, .. } = plane.shape();
        let [black, white] = self.range(plane, context)?;
        let tones = Tones {
            black: black as f32,
            gain: (white - black).recip() as f32,
            brightness: self.brightness as f32,
            contrast: self.contrast as f32,
            saturation: self.saturation as f32,
            to_grey: self.to_grey.into(),
            white: context.white(depth),
            clamps: (!context.effect.input.stated_depth.is_float()).into(),
            no_data: missing::sample_or_nan(context.role.metadata.raster.nodata),
        };
        let channels = self.channels(channels);
        match context.backend {
            Backend::Cpu(isa) => cpu::adjust(*isa, plane.cpu_view(), channels, tones).map(Buffer::from),
            Backend::Cuda(stream) => cuda::adjust(stream, plane.gpu(), channels, tones).map(Buffer::from),
        }
    }
}

/// Returns the darkest and the brightest colour sample that shows, if they differ.
fn colour_range(plane: &Buffer, context: PlaneContext) -> Result<Option<[f64; 2]>> {
    let reduce = Reduce::new().skip_transparent(true);
    let no_data = context.role.metadata.raster.nodata;
    let patch = context.effect.patches.first();
    let found = measuring::plane(context.backend, plane, no_data, patch, &reduce)?;
    let colours = || found.channels.iter().filter(|channel| channel.name != "a");
    let least = colours().filter_map(|channel| channel.min).fold(f64::INFINITY, f64::min);
    let most = colours().filter_map(|channel| channel.max).fold(f64::NEG_INFINITY, f64::max);
    Ok((least < most).then_some([least, most]))
}

impl Operation for Adjust {
    fn name(&self) -> &'static str {
        "adjust"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let shape = Shape { channels: self.channels(input.shape.channels), ..input.shape };
        Effect::new_image(shape, input, frames).within(self.region.as_ref())
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        let adjusted = stage.each_replaced(frames, |plane, context| self.adjusted(plane, context));
        Ok(adjusted.then(move |_, mut frame| {
            if self.levels != Levels::Same && frame.metadata.raster.holds_measurements() {
                let stated = frame.plan.effects[stage.index].input.stated_depth;
                Arc::make_mut(&mut frame.metadata).become_fractions(stated, self.region.is_none());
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

    fn deepest(&self) -> Option<Depth> {
        Some(Depth::F32)
    }

    fn part(&self, _: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        if self.levels == Levels::Auto {
            Err(NeedsWhole("finding the levels"))
        } else {
            Ok(Part::same(wanted))
        }
    }
}
