//! What every operation provides.

use super::frame::Frames;
use super::part::{NeedsWhole, Part};
use super::plan::Effect;
use super::stage::Stage;
use crate::error::Result;
use crate::image::Depth;
use crate::image::codes::Handling;
use crate::image::window::Window;
use crate::region::parameters::Region;
use crate::region::placement::Placement;

pub trait Operation {
    /// Names it among the times of a run's stages.
    fn name(&self) -> &'static str;

    /// Says what it will make of `input`, of which there are so many frames if that is known.
    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect>;

    /// Returns its frames, for each of which it pulls only those of the input that it needs.
    fn run<'a>(&'a self, stage: Stage<'a>, frames: Frames<'a>) -> Result<Frames<'a>>;

    /// Says what it needs to make this window of its output, for a frame that is too large to hold.
    fn part(&self, _effect: &Effect, _wanted: Window) -> Result<Part, NeedsWhole> {
        Err(NeedsWhole(self.name()))
    }

    /// Returns the parts of it that may come from an input's labels or masks.
    fn regions(&self) -> Vec<&Region> {
        Vec::new()
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        Vec::new()
    }

    /// Whether it can work on a video's luma and chroma as they are, and not only on RGB.
    fn takes_planes(&self) -> bool {
        false
    }

    /// Whether a pixel of its result can take in other pixels of its input.
    fn mixes_pixels(&self) -> bool {
        true
    }

    fn handling(&self) -> Handling {
        Handling::Computes
    }

    /// Returns the deepest samples that it can work on, if it rounds its results and so gains from deeper ones.
    fn deepest(&self) -> Option<Depth> {
        None
    }

    /// Whether only the pixels can tell where it moves them.
    fn finds_its_frame(&self) -> bool {
        false
    }

    /// Whether it needs each frame as that came from the source, besides its own input.
    fn reads_source(&self) -> bool {
        false
    }

    /// Returns how many frames before a result it depends on.
    fn look_back(&self) -> usize {
        0
    }
}
