//! The unsharp mask.

pub mod abi;
mod cpu;
mod cuda;

use serde::{Deserialize, Serialize};

use super::blur::{Blur, blurring, pyramid};
use crate::convolution::abi::Unsharp;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::Depth;
use crate::image::window::Window;
use crate::missing::Finite;
use crate::region::parameters::Region;
use crate::region::placement::Placement;
use crate::step::example::{OwnExample, Variant};
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::Effect;
use crate::step::stage::{PlaneContext, Stage};

/// Sharpens by an unsharp mask: each colour sample moves away from its blur, and saturates. Alpha stays as it is.
///
/// ```
/// use gpublur::{Pipeline, Resize, Sharpen};
///
/// let thumbnail = Pipeline::new().then(Resize::new(Some(256), None)?).then(Sharpen::new(0.8)?.amount(0.5)?);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sharpen {
    pub(crate) blur: Blur,
    pub(crate) amount: f64,
    pub(crate) threshold: f64,
}

impl Sharpen {
    /// Sharpens detail of about this size, which is the blur's standard deviation in pixels.
    ///
    /// # Errors
    /// If it is not between 0 and 10,000.
    pub fn new(radius: f64) -> Result<Self> {
        Ok(Self { blur: Blur::gaussian(radius)?, amount: 1.0, threshold: 0.0 })
    }

    /// Sets how many times its difference from the blur is added to a sample; 1 by default.
    ///
    /// # Errors
    /// If it is not from 0 to 100.
    pub fn amount(self, amount: f64) -> Result<Self> {
        if !(0.0..=100.0).contains(&amount) {
            return Err(Error::usage(format!("the amount must be from 0 to 100, not {amount}")));
        }
        Ok(Self { amount, ..self })
    }

    /// Leaves alone the samples that differ from the blur by less than this share of the range, such as noise.
    ///
    /// # Errors
    /// If it is not from 0 to 1.
    pub fn threshold(self, share: f64) -> Result<Self> {
        if !(0.0..=1.0).contains(&share) {
            return Err(Error::usage(format!(
                "the threshold is a fraction of the range, from 0 to 1, not {share}"
            )));
        }
        Ok(Self { threshold: share, ..self })
    }

    /// Sharpens only there.
    #[must_use]
    pub fn region(self, region: Region) -> Self {
        Self { blur: self.blur.region(region), ..self }
    }

    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[OwnExample::with_radius(
        "sharpen",
        &[Variant::of_radius(1.0), Variant::of_radius(12.0)],
        |variant| Self::new(variant.radius),
    )];

    fn sharpened(&self, source: &Buffer, context: PlaneContext, is_finite: bool) -> Result<Buffer> {
        let PlaneContext { backend, role, .. } = context;
        let threshold = (self.threshold * f64::from(role.range(source.shape()))) as f32;
        let unsharp = Unsharp { amount: self.amount as f32, threshold };
        if let Backend::Cuda(stream) = backend
            && is_finite
            && self.blur.region.is_none()
        {
            let stages = pyramid::of_samples(&self.blur.subsampled(role.subsampling()), source.shape());
            if let Some(result) = cuda::try_fused(stream, source.gpu(), &stages, unsharp)? {
                return Ok(result.into());
            }
        }
        // Outside a region the blur is the source itself, and so nothing moves there.
        let mut blurred = source.clone();
        blurring::blur(&mut blurred, &self.blur, context, Finite::Known(is_finite))?;
        match backend {
            Backend::Cpu(isa) => {
                cpu::unsharp(*isa, &source.cpu().packed()?, &blurred.cpu().packed()?, unsharp)
                    .map(Buffer::from)
            }
            Backend::Cuda(stream) => {
                cuda::unsharp(stream, source.gpu(), blurred.gpu(), unsharp).map(Buffer::from)
            }
        }
    }
}

impl Operation for Sharpen {
    fn name(&self) -> &'static str {
        "sharpen"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let effect = self.blur.plan(input, frames)?;
        Ok(Effect { scratch_bytes: effect.scratch_bytes + 2 * input.shape.bytes(), ..effect })
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        Ok(stage.each_average(frames, false, |plane, context, finite| {
            *plane = self.sharpened(plane, context, finite.check(plane)?)?;
            Ok(())
        }))
    }

    fn regions(&self) -> Vec<&Region> {
        self.blur.regions()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.blur.regions_mut()
    }

    fn deepest(&self) -> Option<Depth> {
        Some(Depth::F32)
    }

    fn takes_planes(&self) -> bool {
        true
    }

    fn part(&self, effect: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        self.blur.part(effect, wanted)
    }
}
