//! What each step will make of a source, as far as its header tells.

use super::part::Part;
use crate::error::Result;
use crate::image::Shape;
use crate::image::metadata::loss::Loss;
use crate::image::orientation::Orientation;
use crate::image::reframing::Reframing;
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::outcome::warning::Warning;
use crate::region::parameters::Region;
use crate::region::patch::{Grouping, Patch};
use crate::region::placement::Placement;

/// The limits, the memory budgets, the placing of labels and the steps themselves all read this.
#[derive(Debug)]
pub struct Plan {
    /// The shape of the frames that it was made for.
    pub source: Shape,
    /// How those were turned from the pixels that their file stores.
    pub orientation: Orientation,
    /// How many of those there are, if that is known.
    pub source_frames: Option<usize>,
    /// One for each step.
    pub effects: Vec<Effect>,
    pub output: Shape,
    /// Where the source's points end up.
    pub transform: Transform,
    /// How many frames come out, if that is known.
    pub frames: Option<usize>,
    /// The most memory that the steps hold at once.
    pub peak_bytes: usize,
    /// Whether some step needs the frame as its source made it.
    pub keeps_source: bool,
}

impl Plan {
    pub fn reframing(&self) -> Reframing {
        let source = Window::whole(self.source).size();
        let mut start = [0.0; 2];
        let mut end = source.map(|side| side as f64);
        // What one step has cut off stays away, though a later one pads the picture again.
        for Effect { output, .. } in &self.effects {
            let first = output.transform.undo([0.0; 2]);
            let last = output.transform.undo(Window::whole(output.shape).size().map(|side| side as f64));
            start = [0, 1].map(|axis| first[axis].max(start[axis]));
            end = [0, 1].map(|axis| last[axis].min(end[axis]));
        }
        let [[left, top], [right, bottom]] = [start, end].map(|corner| self.transform.apply(corner));
        Reframing {
            source,
            orientation: self.orientation,
            transform: self.transform,
            // Rounding errors must not put a side just outside the picture. Adding 0 turns −0 into 0.
            shown: [left, top, right, bottom].map(|side| (side * 1e6).round() / 1e6 + 0.0),
            size: Window::whole(self.output).size(),
        }
    }

    /// Returns it with only this step, or with none.
    pub fn of_one_step(&self, effect: Option<Effect>) -> Self {
        Self { effects: effect.into_iter().collect(), ..*self }
    }
}

/// What one step will make of a frame, and what that takes.
#[derive(Clone, Debug)]
pub struct Effect {
    pub input: Placement,
    /// The result's shape, and where the source's pixels end up in it.
    pub output: Placement,
    /// How many frames come out in all, if that is known.
    pub frames: Option<usize>,
    /// How many input frames it holds at once.
    pub held_frames: usize,
    pub changes_pixels: bool,
    /// Its region as windows of the input, in the order in which they are worked.
    pub patches: Vec<Patch>,
    /// Whether the step works on the whole frame, and only what the patches cover is kept.
    pub is_limited: bool,
    /// The memory that it takes besides the frames that it holds, a separate result included.
    pub scratch_bytes: usize,
    pub warnings: Vec<Warning>,
    /// It is set if nothing of the picture is left. That is likely a mistake, so the result must not replace the input.
    pub loss: Option<Loss>,
    /// Whether the result's size is a guess until the step has seen the pixels.
    pub is_provisional: bool,
    /// It is set while the step works on a window. The placements are still the whole frame's.
    pub part: Option<Part>,
}

impl Effect {
    /// Returns the effect of a step that leaves each frame as it is.
    pub fn none(input: Placement, frames: Option<usize>) -> Self {
        Self {
            input,
            output: input,
            frames,
            held_frames: 1,
            changes_pixels: false,
            patches: Vec::new(),
            is_limited: false,
            scratch_bytes: 0,
            warnings: Vec::new(),
            loss: None,
            is_provisional: false,
            part: None,
        }
    }

    /// Returns the effect of a step that makes a new image of this shape from each frame.
    pub fn new_image(shape: Shape, input: Placement, frames: Option<usize>) -> Self {
        Self {
            output: Placement { shape, ..input },
            changes_pixels: true,
            scratch_bytes: shape.bytes(),
            ..Self::none(input, frames)
        }
    }

    /// Returns the effect of a step that works on each channel as floats, in so many planes with this margin.
    pub fn by_channel(input: Placement, frames: Option<usize>, margin: usize, planes: usize) -> Self {
        let shape = input.shape;
        let plane_bytes = (shape.width + 2 * margin) * (shape.height + 2 * margin) * size_of::<f32>();
        let mut effect = Self::new_image(shape, input, frames);
        effect.scratch_bytes += (planes + shape.channels.count()) * plane_bytes;
        effect
    }

    /// Returns the effect on one window.
    pub fn of_part(&self, part: Part) -> Self {
        let patches = self.patches.iter().filter_map(|patch| patch.seen_through(part.seen)).collect();
        let Self { input, output, frames, changes_pixels, is_limited, .. } = *self;
        Self { output, changes_pixels, is_limited, patches, part: Some(part), ..Self::none(input, frames) }
    }

    /// Returns the part of a step that moves its pixels only by cropping.
    pub fn cropped(&self, wanted: Window) -> Part {
        let corner = self.motion().undo([0.0; 2]).map(|at| at.round() as usize);
        Part::moved(wanted.shifted(corner), wanted)
    }

    /// Returns the window of its input that the planes hold.
    pub fn seen(&self) -> Window {
        self.part.map_or(Window::whole(self.input.shape), |part| part.seen)
    }

    /// Returns the window of its output that it is to make.
    pub fn made(&self) -> Window {
        self.part.map_or(Window::whole(self.output.shape), |part| part.made)
    }

    /// Returns where the points of the planes that it is given lie in those that it makes.
    pub fn motion(&self) -> Transform {
        let before = self.input.transform.then(Transform::crop(self.seen().start));
        before.to(self.output.transform.then(Transform::crop(self.made().start)))
    }

    /// Limits it to a region, if there is one. [`Stage::each_replaced`](super::stage::Stage::each_replaced) applies that.
    pub fn within(self, region: Option<&Region>) -> Result<Self> {
        let Some(region) = region else { return Ok(self) };
        let patches = region.patches(self.input, false, Grouping::All)?;
        Ok(Self { changes_pixels: !patches.is_empty(), is_limited: true, ..self }.with_patches(patches, 0))
    }

    /// Adds patches, which are worked one at a time at `bytes_a_pixel` on top of their coverage.
    pub fn with_patches(self, patches: Vec<Patch>, bytes_a_pixel: usize) -> Self {
        // The coverage and a mask's part of it have 16 bits, and the distances for a feather 32.
        const COVERAGE_BYTES: usize = 8;
        let largest = patches.iter().map(|patch| patch.window.coverage_shape().pixels()).max().unwrap_or(0);
        let masks: usize =
            patches.iter().flat_map(|patch| &patch.mask).map(|mask| mask.shape().bytes()).sum();
        let scratch_bytes = self.scratch_bytes + masks + largest * (COVERAGE_BYTES + bytes_a_pixel);
        Self { patches, scratch_bytes, ..self }
    }
}

/// Returns the bytes a pixel that a weighted blur takes: f32 planes of values and of weights, each
/// before and after, and the cells of one of them.
pub fn weighted_blur_bytes(shape: Shape) -> usize {
    let values = shape.channels.count();
    let weights = if shape.depth.is_float() { values } else { 1 };
    size_of::<f32>() * (2 * (values + weights) + values)
}
