//! Measuring an image.

pub mod abi;
pub mod cpu;
pub mod cuda;
mod focus;
pub mod measuring;
pub mod parameters;
pub mod sums;

use super::operation::{Effect, Operation};
use crate::error::Result;
use crate::region::parameters::Region;
use crate::region::patch::Grouping;
use crate::region::placement::Placement;
use parameters::Reduce;

impl Operation for Reduce {
    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let patches =
            self.region.as_ref().map(|region| region.patches(input, false, Grouping::All)).transpose()?;
        Ok(Effect::none(input, frames).with_patches(patches.unwrap_or_default(), 0))
    }

    fn regions(&self) -> Vec<&Region> {
        self.region.iter().collect()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        self.region.iter_mut().collect()
    }

    fn takes_planes(&self) -> bool {
        true
    }
}
