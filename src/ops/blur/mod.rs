//! Blurs. The separable ones run on `convolution`, and the others have kernels of their own.

pub mod abi;
mod across_frames;
pub mod blurring;
mod cpu;
mod cuda;
mod examples;
mod field;
mod guided;
mod parameters;
mod pattern;
pub mod pyramid;
mod sampling;
mod volume;

use super::combine;
use crate::convolution::kernel::Kernel;
use crate::device::edge::Edge;
use crate::error::{Error, Result};
use crate::image::Depth;
use crate::image::window::Window;
use crate::message::{Setting, message};
use crate::outcome::warning::Warning;
use crate::region::parameters::Region;
use crate::region::placement::Placement;
use crate::step::frame::Frames;
use crate::step::operation::Operation;
use crate::step::part::{NeedsWhole, Part};
use crate::step::plan::{Effect, weighted_blur_bytes};
use crate::step::stage::Stage;
use field::Gradient;
use volume::Volume;

pub use parameters::Blur;

impl Blur {
    /// Whether it blurs across the frames of a sequence that has this many.
    fn spans_frames(&self, frames: Option<usize>) -> bool {
        self.radius_z > 0.0 && frames != Some(1)
    }

    fn own_effect(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let shape = input.shape;
        let own = self.in_pixels(input.shape)?;
        if self.kernel == Kernel::Guided {
            if self.radius_z > 0.0 || self.linear || self.tint.is_some() {
                return Err(Error::usage(
                    "the guided filter cannot work across frames, in linear light or with a tint",
                ));
            }
            return Effect::by_channel(input, frames, 0, guided::PLANES).within(self.region.as_ref());
        }
        // Combining changes a region even at radius 0, and needs its patches to do so.
        let combines_in_region = self.combine.is_some() && self.region.is_some();
        let mut effect = Effect::new_image(shape, input, frames);
        if self.varies() {
            // A ramp or a map that does not suit this image is refused before any work.
            Gradient::new(self, input)?;
        }
        if self.spans_frames(frames) {
            if self.region.is_some() {
                return Err(Error::usage(message![
                    Setting::RadiusZ,
                    " blurs whole frames; it cannot be used with a region"
                ]));
            }
            let volume = Volume::new(&own, shape, frames);
            // A tiled sequence is held whole, so if its length is not known it is counted as it comes.
            effect.held_frames = volume.window().unwrap_or(1);
            effect.scratch_bytes = volume.scratch_bytes();
        } else if own.radii == [0.0; 2] && self.tint.is_none() && !combines_in_region {
            effect = Effect::none(input, frames);
        } else if let Some(region) = &self.region {
            let patches = region.patches(input, false, own.grouping())?;
            let bytes_a_pixel = weighted_blur_bytes(shape) * if self.varies() { 2 } else { 1 };
            effect = Effect { scratch_bytes: 0, changes_pixels: !patches.is_empty(), ..effect }
                .with_patches(patches, bytes_a_pixel);
        } else if shape.depth.is_float() {
            // Only the samples will show whether there is a NaN to leave out.
            effect.scratch_bytes += shape.pixels() * weighted_blur_bytes(shape);
        } else {
            effect.scratch_bytes += pyramid::cell_bytes(&own, shape);
        }
        if self.varies() {
            // A ladder holds two levels, and the crop that one is made from.
            effect.scratch_bytes += 3 * shape.bytes();
        }
        if self.map.is_some() || self.tint.is_some() {
            // A map, or a tint's coverage, has 16 bits a pixel.
            effect.scratch_bytes += 2 * shape.pixels();
        }
        if self.radius_z > 0.0 && frames == Some(1) {
            effect.warnings.push(Warning::RadiusZOnStill);
        }
        Ok(effect)
    }

    fn blurred<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        if self.kernel == Kernel::Guided {
            return Ok(stage.each_replaced(frames, |plane, context| guided::filtered(plane, self, context)));
        }
        if self.spans_frames(frames.total) {
            let blurred = across_frames::blur(stage, self, frames)?;
            return Ok(stage.each_plane(blurred, |plane, context| blurring::tint(plane, self, context)));
        }
        if self.radii == [0.0; 2] && self.tint.is_none() {
            return Ok(frames);
        }
        Ok(stage.each_average(frames, self.linear, |plane, context, finite| {
            blurring::blur(plane, self, context, finite)
        }))
    }
}

impl Operation for Blur {
    fn name(&self) -> &'static str {
        "blur"
    }

    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        Ok(combine::planned(self.combine, self.own_effect(input, frames)?))
    }

    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>> {
        combine::around(self.combine, self.region.is_some(), stage, frames, |frames| {
            self.blurred(stage, frames)
        })
    }

    fn look_back(&self) -> usize {
        if self.radius_z > 0.0 && self.edge == Edge::Wrap {
            usize::MAX
        } else {
            (6.0 * self.radius_z).ceil() as usize
        }
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().chain(&self.map).collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().chain(&mut self.map).collect()
    }

    fn deepest(&self) -> Option<Depth> {
        // Floats are taken to be linear light already.
        Some(if self.linear || self.highlights != 1.0 { Depth::U16 } else { Depth::F32 })
    }

    fn takes_planes(&self) -> bool {
        !self.linear && self.highlights == 1.0 && self.kernel != Kernel::Guided && self.combine.is_none()
    }

    fn part(&self, effect: &Effect, wanted: Window) -> Result<Part, NeedsWhole> {
        if self.spans_frames(effect.frames) {
            return Err(NeedsWhole("a blur across frames"));
        }
        let shape = effect.input.shape;
        let reach = self.in_pixels(shape).expect("the plan has checked it").reach();
        let reach = match self.kernel {
            Kernel::Guided => reach.map(|reach| 2 * reach),
            Kernel::Motion => [reach[0].max(reach[1]); 2],
            _ => reach,
        };
        Part::of_filter(wanted, reach, self.edge, self.region.is_some() || self.varies(), shape)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Blur, Channels, Combine, Device, Engine, Image, Region, Samples};

    #[test]
    fn a_blur_of_radius_zero_is_still_combined_within_its_region() {
        let image = Image::new(4, 1, Channels::Grey, Samples::U8(vec![10, 20, 30, 40])).unwrap();
        let left = Region::new().rectangle(0.0, 0.0, 2.0, 1.0).unwrap();
        let blur = Blur::gaussian(0.0).unwrap().combine(Combine::Subtract).region(left);
        let result = Engine::new(Device::Cpu).blur(&image, &blur).unwrap();
        assert_eq!(result.samples(), &Samples::U8(vec![0, 0, 30, 40]));
    }
}
