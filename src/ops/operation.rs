//! What every operation tells the plan about itself.

use crate::error::Result;
use crate::image::Shape;
use crate::image::metadata::loss::Loss;
use crate::region::parameters::Region;
use crate::region::patch::Patch;
use crate::region::placement::Placement;

pub trait Operation {
    /// Says what it will make of `input`, of which there are so many frames if that is known.
    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect>;

    /// Returns the parts of it that may come from an input's labels or masks.
    fn regions(&self) -> Vec<&Region>;

    fn regions_mut(&mut self) -> Vec<&mut Region>;

    /// Whether it can work on a video's luma and chroma as they are, and not only on RGB.
    fn takes_planes(&self) -> bool;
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
    /// The memory that it takes besides the frames that it holds, a separate result included.
    pub scratch_bytes: usize,
    pub warnings: Vec<String>,
    /// Set if nothing of the picture is left, which is a slip and must not replace the input.
    pub loss: Option<Loss>,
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
            scratch_bytes: 0,
            warnings: Vec::new(),
            loss: None,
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
