//! The median, and other ranks.

pub mod abi;
mod columns;
mod cuda;
mod network;
mod sliding;
mod small;
mod window;

use serde::{Deserialize, Serialize};

use super::combine;
use crate::channel::each_channel;
use crate::device::edge::Edge;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::codes::Handling;
use crate::image::window::Window;
use crate::image::{Depth, Shape};
use crate::missing;
use crate::region::parameters::Region;
use crate::region::placement::Placement;
use crate::step::checks;
use crate::step::example::{OwnExample, Variant};
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::stage::{PlaneContext, Stage};
use window::RankWindow;

pub use combine::Combine;

const MAX_RADIUS: usize = 250;

/// The exact median of a square round each sample. NaN, no-data and the colour that alpha hides are left out.
///
/// ```
/// use gpublur::{Combine, Median};
///
/// let without_background = Median::new(40)?.percentile(20.0)?.combine(Combine::Subtract);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Median {
    window: RankWindow,
    combine: Option<Combine>,
    region: Option<Region>,
}

impl Median {
    /// The square has twice the radius and one more pixel a side.
    ///
    /// # Errors
    /// If the radius is over 250.
    pub fn new(radius: usize) -> Result<Self> {
        if radius > MAX_RADIUS {
            return Err(Error::usage(format!(
                "a median can have a radius of {MAX_RADIUS} at most, not {radius}"
            )));
        }
        Ok(Self {
            window: RankWindow { radius, percent: 50.0, edge: Edge::default() },
            combine: None,
            region: None,
        })
    }

    /// Picks another rank: 0 is the least, and 100 the greatest.
    ///
    /// # Errors
    /// If it is out of that range.
    pub fn percentile(mut self, percent: f64) -> Result<Self> {
        self.window.percent = checks::percentile(percent)?;
        Ok(self)
    }

    /// Sets the edge rule; [`Edge::Clamp`] by default.
    #[must_use]
    pub fn edge(mut self, edge: Edge) -> Self {
        self.window.edge = edge;
        self
    }

    /// Gives the input less, or over, its median.
    #[must_use]
    pub fn combine(self, combine: Combine) -> Self {
        Self { combine: Some(combine), ..self }
    }

    /// Changes the image only there. Its squares still take in what lies outside.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[OwnExample::with_radius(
        "median",
        &[Variant::of_radius(1.0), Variant { edge: Edge::Mirror, ..Variant::of_radius(5.0) }],
        |variant| Ok(Self::new(variant.radius as usize)?.edge(variant.edge)),
    )];

    fn filtered(&self, source: &Buffer, context: PlaneContext) -> Result<Buffer> {
        let window = self.window;
        if window.radius == 0 {
            return Ok(source.clone());
        }
        let backend = context.backend;
        let Shape { channels, depth, .. } = source.shape();
        let no_data = context.role.metadata.raster.nodata;
        let is_plain = no_data.is_none() && !channels.has_alpha() && depth != Depth::F16;
        match backend {
            Backend::Cpu(isa)
                if is_plain
                    && window.radius <= network::MAX_RADIUS
                    && missing::count_non_finite(backend, source)? == 0 =>
            {
                let filter = if small::takes(window) { small::filter } else { network::filter };
                filter(*isa, source, window)
            }
            Backend::Cpu(isa) if depth == Depth::U8 && window.radius <= columns::MAX_RADIUS => {
                each_channel(backend, source, no_data, &|channel| {
                    columns::filter(*isa, &channel.values(backend, None)?, window)
                })
            }
            Backend::Cpu(_) => each_channel(backend, source, no_data, &|channel| {
                sliding::filter(&channel.values(backend, None)?, depth, window)
            }),
            Backend::Cuda(stream) if is_plain && !depth.is_float() && cuda::can_pack(window) => {
                cuda::packed(stream, source.gpu(), window).map(Buffer::from)
            }
            Backend::Cuda(stream) => each_channel(backend, source, no_data, &|channel| {
                let values = channel.with_margin(backend, window.radius, window.edge)?;
                cuda::filter(stream, values.gpu(), depth, window).map(Buffer::from)
            }),
        }
    }
}

impl Operation for Median {
    fn name(&self) -> &'static str {
        "median"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        // The kernels rely on these checks, and a step that was deserialised has had none.
        Self::new(self.window.radius)?.percentile(self.window.percent)?;
        let effect = Effect::by_channel(input, frames, self.window.radius, 1).within(self.region.as_ref())?;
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
        let RankWindow { radius, edge, .. } = self.window;
        Part::of_filter(wanted, [radius; 2], edge, self.region.is_some(), effect.input.shape)
    }
}
