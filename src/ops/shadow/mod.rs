//! A drop shadow.

pub mod abi;
mod casting;

use serde::{Deserialize, Serialize};

use super::blur::{Blur, pyramid};
use crate::color::rgb::Color;
use crate::convolution;
use crate::device::Buffer;
use crate::error::Result;
use crate::image::transform::Transform;
use crate::image::{Channels, Depth, Shape};
use crate::region::length::Length;
use crate::region::placement::Placement;
use crate::step::checks;
use crate::step::example::{OwnExample, Variant};
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::plan::Effect;
use crate::step::stage::{PlaneContext, Stage};
use casting::Placed;

/// The canvas holds this many deviations of the blur, beyond which an 8-bit shadow rounds to nothing.
const REACH: f64 = 3.0;

/// Puts the image's blurred alpha under it, as CSS's `drop-shadow()` does. The canvas grows to hold that.
///
/// ```
/// use gpublur::{Color, Shadow};
///
/// let soft = Shadow::new(20.0)?.offset(0.0, 12.0)?.color(Color::rgb(0, 0, 0), 0.5)?;
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shadow {
    radius: Length,
    offset: [Length; 2],
    color: Color,
    opacity: f64,
}

/// Where things lie on the canvas. Each array is x, then y.
struct Layout {
    blur: Blur,
    picture: [usize; 2],
    shadow: [usize; 2],
    canvas: [usize; 2],
}

impl Shadow {
    /// A black shadow straight behind, blurred with this standard deviation.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn new(radius: impl Into<Length>) -> Result<Self> {
        let radius = radius.into().distance("the radius")?;
        Ok(Self { radius, offset: [Length::default(); 2], color: Color::rgb(0, 0, 0), opacity: 1.0 })
    }

    /// Moves it right and down, to the nearest pixel.
    ///
    /// # Errors
    /// If a number is not finite.
    pub fn offset(self, x: impl Into<Length>, y: impl Into<Length>) -> Result<Self> {
        Ok(Self { offset: [x.into().coordinate("the offset")?, y.into().coordinate("the offset")?], ..self })
    }

    /// Sets its colour, and its opacity where it is darkest.
    ///
    /// # Errors
    /// If the opacity is not from 0 to 1.
    pub fn color(self, color: Color, opacity: f64) -> Result<Self> {
        Ok(Self { color, opacity: checks::opacity(opacity)?, ..self })
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] =
        &[OwnExample::with_radius("shadow", &[Variant::of_radius(4.0)], |variant| {
            Self::new(variant.radius)?.offset(-3.0, 20.0)
        })];

    fn layout(&self, shape: Shape) -> Result<Layout> {
        let sides = [shape.width, shape.height].map(|side| side as f64);
        let sigma = self.radius.resolve(sides[0].min(sides[1]));
        let margin = (REACH * sigma).ceil();
        let offset = [0, 1].map(|axis| self.offset[axis].resolve(sides[axis]).round());
        let before = offset.map(|offset| (margin - offset).max(0.0));
        Ok(Layout {
            blur: Blur::gaussian(sigma)?,
            picture: before.map(|at| at as usize),
            shadow: [0, 1].map(|axis| (before[axis] + offset[axis]) as usize),
            canvas: [0, 1]
                .map(|axis| (before[axis] + sides[axis] + (margin + offset[axis]).max(0.0)) as usize),
        })
    }

    fn with_shadow(
        &self,
        picture: &Buffer,
        PlaneContext { backend, effect, role }: PlaneContext,
    ) -> Result<Buffer> {
        let canvas = effect.output.shape;
        let layout = self.layout(effect.input.shape)?;
        if role.index > 0 {
            let mut band = backend.zeroed(Shape { channels: Channels::Grey, ..canvas })?;
            backend.paste(picture, &mut band, layout.picture)?;
            return Ok(band);
        }
        // Deeper samples leave all the rounding to the last step.
        let depth = if canvas.depth == Depth::U8 { Depth::U16 } else { Depth::F32 };
        let grey = Shape { channels: Channels::Grey, depth, ..canvas };
        let mut shadow = Placed { picture, corner: layout.shadow }.cast(backend, grey)?;
        if layout.blur.radii != [0.0; 2] {
            shadow = convolution::run(backend, &shadow, &pyramid::of_samples(&layout.blur, grey))?;
        }
        let [red, green, blue] =
            role.samples(self.color, canvas.depth).map(|level| level / canvas.depth.full_scale());
        let colour = [red, green, blue, self.opacity as f32];
        Placed { picture, corner: layout.picture }.over(backend, &shadow, canvas, colour)
    }
}

impl Operation for Shadow {
    fn name(&self) -> &'static str {
        "shadow"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let Layout { picture, canvas: [width, height], .. } = self.layout(input.shape)?;
        let channels = Channels::new(input.shape.channels.has_colour() || !self.color.is_grey(), true);
        let canvas = Shape::new(width, height, channels, input.shape.depth)?;
        let mut effect = Effect::new_image(canvas, input, frames);
        effect.scratch_bytes += 3 * size_of::<f32>() * canvas.pixels();
        effect.output = effect.output.moved(Transform {
            shift: picture.map(|at| at as f64),
            is_reframed: true,
            ..Transform::SAME
        });
        Ok(effect)
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        Ok(stage.each_plane(frames, |plane, context| {
            *plane = self.with_shadow(plane, context)?;
            Ok(())
        }))
    }

    fn deepest(&self) -> Option<Depth> {
        Some(Depth::F32)
    }
}
