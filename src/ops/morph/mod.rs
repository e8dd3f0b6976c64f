//! Grey morphology.

pub mod abi;
mod cpu;
mod cuda;
mod passes;

use serde::{Deserialize, Serialize};

use super::combine::{self, Combine};
use crate::channel::each_channel;
use crate::device::edge::Edge;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::codes::Handling;
use crate::image::window::Window;
use crate::image::{Depth, Shape};
use crate::region::parameters::Region;
use crate::region::placement::Placement;
use crate::step::example::{OwnExample, Variant};
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::stage::{PlaneContext, Stage};

pub use passes::MorphShape;

const MAX_RADIUS: usize = 1000;

/// What a [`Morph`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MorphOp {
    /// Takes the least, so bright parts shrink.
    Erode,
    /// Takes the greatest, so bright parts grow.
    Dilate,
    /// Erodes and then dilates, which removes bright specks.
    Open,
    /// Dilates and then erodes, which fills dark gaps.
    Close,
}

/// Exact grey morphology of each channel. NaN, no-data and the colour that alpha hides are left out.
///
/// ```
/// use gpublur::{Combine, Morph, MorphOp};
///
/// let top_hat = Morph::new(MorphOp::Open, 25)?.combine(Combine::Subtract);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Morph {
    op: MorphOp,
    radius: usize,
    shape: MorphShape,
    edge: Edge,
    combine: Option<Combine>,
    region: Option<Region>,
}

impl Morph {
    /// Works with a disc of this radius.
    ///
    /// # Errors
    /// If the radius is over 1,000.
    pub fn new(op: MorphOp, radius: usize) -> Result<Self> {
        if radius > MAX_RADIUS {
            return Err(Error::usage(format!(
                "morphology can have a radius of {MAX_RADIUS} at most, not {radius}"
            )));
        }
        Ok(Self {
            op,
            radius,
            shape: MorphShape::default(),
            edge: Edge::default(),
            combine: None,
            region: None,
        })
    }

    /// Sets the shape; [`MorphShape::Disc`] by default.
    #[must_use]
    pub fn shape(self, shape: MorphShape) -> Self {
        Self { shape, ..self }
    }

    /// Sets the edge rule; [`Edge::Clamp`] by default.
    #[must_use]
    pub fn edge(self, edge: Edge) -> Self {
        Self { edge, ..self }
    }

    /// Gives the input less, or over, the result.
    #[must_use]
    pub fn combine(self, combine: Combine) -> Self {
        Self { combine: Some(combine), ..self }
    }

    /// Changes the image only there. Its shapes still take in what lies outside.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[OwnExample::with_radius(
        "dilate",
        &[Variant::of_radius(1.0), Variant { edge: Edge::Wrap, ..Variant::of_radius(9.0) }],
        |variant| Ok(Self::new(MorphOp::Dilate, variant.radius as usize)?.edge(variant.edge)),
    )];

    fn extremes(&self, source: &Buffer, context: PlaneContext, takes_least: bool) -> Result<Buffer> {
        let Self { radius, edge, .. } = *self;
        let backend = context.backend;
        let passes = self.shape.passes(radius);
        let Shape { channels, depth, .. } = source.shape();
        let no_data = context.role.metadata.raster.nodata;
        let is_plain = no_data.is_none() && !channels.has_alpha() && !depth.is_float();
        match backend {
            Backend::Cpu(isa) if is_plain => cpu::extremes(*isa, source, &passes, radius, edge, takes_least),
            Backend::Cpu(isa) => each_channel(backend, source, no_data, &|channel| {
                cpu::extremes(*isa, &channel.values(backend, None)?, &passes, radius, edge, takes_least)
            }),
            Backend::Cuda(stream) if is_plain && radius <= abi::MORPH_PACKED_RADIUS => {
                cuda::packed(stream, source.gpu(), self.shape, radius, edge, takes_least).map(Buffer::from)
            }
            Backend::Cuda(stream) => each_channel(backend, source, no_data, &|channel| {
                let table = channel.with_margin(backend, radius, edge)?.gpu().clone();
                cuda::extremes(stream, table, &passes, radius, takes_least).map(Buffer::from)
            }),
        }
    }

    fn filtered(&self, source: &Buffer, context: PlaneContext) -> Result<Buffer> {
        let starts_with_least = matches!(self.op, MorphOp::Erode | MorphOp::Open);
        let first = self.extremes(source, context, starts_with_least)?;
        match self.op {
            MorphOp::Erode | MorphOp::Dilate => Ok(first),
            MorphOp::Open | MorphOp::Close => self.extremes(&first, context, !starts_with_least),
        }
    }
}

impl Operation for Morph {
    fn name(&self) -> &'static str {
        "morph"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        // A step that was deserialised has had no check.
        Self::new(self.op, self.radius)?;
        let effect = Effect::by_channel(input, frames, self.radius, 3).within(self.region.as_ref())?;
        Ok(combine::planned(self.combine, effect))
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        combine::around(self.combine, self.region.is_some(), stage, frames, |frames| {
            Ok(stage.each_replaced(frames, |plane, context| self.filtered(plane, context)))
        })
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().collect()
    }

    fn deepest(&self) -> Option<Depth> {
        combine::deepest_of_selection(self.combine)
    }

    fn handling(&self) -> Handling {
        combine::handling_of_selection(self.combine, self.region.is_some())
    }

    fn part(&self, effect: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        let passes = if matches!(self.op, MorphOp::Open | MorphOp::Close) { 2 } else { 1 };
        let reach = [passes * self.radius; 2];
        Part::of_filter(wanted, reach, self.edge, self.region.is_some(), effect.input.shape)
    }
}
