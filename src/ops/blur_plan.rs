//! What a blur tells the plan: its windows, the frames that it holds, and its scratch memory.

use super::blur::Blur;
use super::blur_stages;
use super::operation::{Effect, Operation, weighted_blur_bytes};
use super::region::Region;
use super::volume::Volume;
use super::window::Placement;
use crate::error::{Error, Result};

impl Blur {
    /// Whether it blurs across the frames of a sequence that has this many.
    pub(crate) fn spans_frames(&self, frames: Option<usize>) -> bool {
        self.radius_z > 0.0 && frames != Some(1)
    }
}

impl Operation for Blur {
    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let shape = input.shape;
        let mut effect = Effect::new_image(shape, input, frames);
        if self.spans_frames(frames) {
            if self.region.is_some() {
                return Err(Error::usage("--radius-z blurs whole frames; it cannot be used with a region"));
            }
            let volume = Volume::new(self, shape, frames);
            // A tiled sequence is held whole, so if its length is not known it is counted as it comes.
            effect.held_frames = volume.window().unwrap_or(1);
            effect.scratch_bytes = volume.scratch_bytes();
        } else if self.radii == [0.0; 2] {
            effect = Effect::none(input, frames);
        } else if let Some(region) = &self.region {
            let patches = region.patches(input, false, self.grouping())?;
            effect = Effect { scratch_bytes: 0, ..effect }.with_patches(patches, weighted_blur_bytes(shape));
        } else if shape.depth.is_float() {
            // Only the samples will show whether there is a NaN to leave out.
            effect.scratch_bytes += shape.pixels() * weighted_blur_bytes(shape);
        } else {
            effect.scratch_bytes += blur_stages::cell_bytes(self, shape);
        }
        Ok(effect)
    }

    fn region(&self) -> Option<&Region> {
        self.region.as_ref()
    }

    fn region_mut(&mut self) -> Option<&mut Region> {
        self.region.as_mut()
    }
}
