//! Masks for samples that are numbers. What is cut away becomes no-data or a given value, and every band keeps its place.

use std::sync::Arc;

use super::abi::{FillArgs, Filling, MASK_FILL};
use super::plan::MaskPlan;
use super::{Mask, apply};
use crate::device::cuda::GpuBuffer;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::metadata::raster::Integers;
use crate::image::window::Window;
use crate::image::{Depth, Image};
use crate::missing;
use crate::ops::convert::abi::Recoding;
use crate::region::abi::HALF_COVERED;
use crate::region::length::Length;
use crate::region::placement::{Meaning, Placement};
use crate::step::frame::Frame;
use crate::step::plan::Effect;
use crate::step::stage::PlaneContext;

impl Mask {
    pub(crate) fn fills_samples(&self, input: Placement) -> bool {
        input.meaning != Meaning::Light || (self.sample.is_some() && self.background.is_none())
    }

    pub(crate) fn makes_no_data(&self, input: Placement) -> bool {
        let is_map = matches!(input.meaning, Meaning::Measurements | Meaning::WithNoData);
        is_map && self.sample.is_none() && self.background.is_none()
    }

    /// Integers that have no value to spare for no-data become floats, which have NaN.
    pub(crate) fn depth_of_map(&self, input: Placement) -> Depth {
        let needs_nan = self.makes_no_data(input) && input.meaning != Meaning::WithNoData;
        if needs_nan && !input.shape.depth.is_float() { Depth::F32 } else { input.shape.depth }
    }

    pub(crate) fn make_room_for_no_data(
        &self,
        backend: &Backend,
        frame: &mut Frame,
        effect: &Effect,
    ) -> Result<()> {
        if !self.makes_no_data(effect.input) {
            return Ok(());
        }
        let raster = &mut Arc::make_mut(&mut frame.metadata).raster;
        let own = effect.input.shape.depth;
        if effect.output.shape.depth != own {
            raster.integers = Some(Integers::new(false, own.bytes()));
            for plane in [&mut frame.buffer].into_iter().chain(&mut frame.bands) {
                *plane = Recoding::OF_NUMBERS.run(backend, plane, plane.shape().channels, Depth::F32)?;
            }
        }
        if raster.nodata.is_none() {
            raster.nodata = Some(f64::NAN);
            raster.has_mask |= raster.integers.is_some();
        }
        Ok(())
    }

    /// Returns what fills a plane of this depth.
    pub(crate) fn filling(&self, PlaneContext { effect, role, .. }: PlaneContext, depth: Depth) -> Filling {
        let no_data = missing::sample_or_nan(role.metadata.raster.nodata);
        let is_hard =
            self.makes_no_data(effect.input) || self.sample.is_some_and(|sample| sample as f32 == no_data);
        let values = match (self.sample, self.background) {
            (Some(sample), _) => [sample as f32; 3],
            (None, Some(colour)) if role.index == 0 => role.samples(colour, depth),
            (None, None) if is_hard => [no_data; 3],
            (None, _) => [0.0; 3],
        };
        Filling { values, no_data, is_hard: is_hard.into() }
    }

    pub(crate) fn filled(
        &self,
        backend: &Backend,
        source: &Buffer,
        effect: &Effect,
        filling: Filling,
    ) -> Result<Buffer> {
        let shape = source.shape();
        // No-data cannot fade, so a circle keeps all that lies inside its rim.
        let feather = if filling.is_hard != 0 { Length::Pixels(0.0) } else { self.feather };
        let plan = Self { feather, region: None, ..*self }.resolve_part(shape, effect)?;
        let window = Window::whole(plan.target).shifted([plan.left, plan.top]);
        let drawing = MaskPlan { target: window.coverage_shape(), ..plan };
        let coverage = apply(backend, None, &drawing, effect.patches.first())?;
        let shape = window.shape(shape.channels, shape.depth);
        let Backend::Cuda(stream) = backend else {
            let row = |y| {
                let mut samples = source.cpu_view().window(window).widened_row(y);
                let pixels = samples.chunks_mut(shape.channels.count());
                for (pixel, &covered) in pixels.zip(coverage.cpu_view().row(y)) {
                    filling.fill(pixel, covered, shape.depth.full_scale());
                }
                samples
            };
            return Image::painted(shape, &row).map(Buffer::from);
        };
        let target = GpuBuffer::new(stream, shape)?;
        let args = FillArgs {
            source: source.gpu().view().window(window).typed(),
            coverage: coverage.gpu().plane(),
            target: target.view().typed(),
            filling,
        };
        // SAFETY: the three planes have one size, and a thread touches one pixel of each.
        unsafe { stream.kernel(&MASK_FILL, Depth::U8, [])?.launch(target.view().pixel_blocks(), &args) }?;
        Ok(target.into())
    }
}

impl Filling {
    /// It is the twin of `kernels/mask/fill.cu`.
    fn fill(self, pixel: &mut [f32], covered: u16, opaque: f32) {
        let share = f32::from(covered) / 65535.0;
        let has_alpha = pixel.len().is_multiple_of(2);
        let last = pixel.len() - 1;
        for (channel, own) in pixel.iter_mut().enumerate() {
            let outside = if self.is_hard != 0 { 0.0 } else { opaque };
            let value = if has_alpha && channel == last { outside } else { self.values[channel] };
            let can_blend = self.is_hard == 0 && own.is_finite() && *own != self.no_data;
            if can_blend && covered > 0 && covered < u16::MAX {
                *own = value + share * (*own - value);
            } else if usize::from(covered) < HALF_COVERED {
                *own = value;
            }
        }
    }
}
