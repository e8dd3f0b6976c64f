//! The plan for a blur across frames.
//!
//! A few frames at a time are blended along z into one wide f32 mosaic, side by side and each with
//! a margin of its own edge. One ordinary blur of that does x and y, and nothing is rounded before
//! the frames are cut out again.

use std::collections::BTreeMap;
use std::ops::Range;

use super::parameters::Blur;
use super::pyramid;
use crate::convolution::filter::Filter;
use crate::device::coding::Coding;
use crate::device::edge::Border;
use crate::image::{Depth, Shape};

/// Enough samples in a mosaic to fill a GPU.
const SLAB_SAMPLES: usize = 8 << 20;
const MAX_SLAB_FRAMES: usize = 32;

/// Stands for the length of a sequence that does not know it. No filter reaches from one end to the other.
const ENDLESS: usize = 1 << 40;

pub struct Volume {
    along_z: Filter,
    slab_frames: usize,
    blank: Slab,
}

/// Some consecutive output frames.
#[derive(Clone)]
pub struct Slab {
    pub frame: Shape,
    pub coding: Coding,
    pub border: Border,
    /// Pixels before each frame in the mosaic, and from one frame to the next.
    pub margin: usize,
    pub pitch: usize,
    pub outputs: Range<usize>,
    /// Each input frame that they take in, in order, with its weight in each of them.
    pub inputs: Vec<(usize, Vec<f32>)>,
}

impl Volume {
    pub fn new(blur: &Blur, frame: Shape, frames: Option<usize>) -> Self {
        // Multiples of four pixels keep the kernels' accesses aligned.
        let margin = blur.reach()[0].next_multiple_of(4);
        let slab_frames = if 4 * margin <= frame.width {
            (SLAB_SAMPLES / frame.samples()).clamp(1, MAX_SLAB_FRAMES)
        } else {
            1
        };
        let (margin, pitch) = if slab_frames > 1 {
            (margin, frame.width.next_multiple_of(4) + 2 * margin)
        } else {
            (0, frame.width)
        };
        let coding = Coding::new(frame, blur.linear);
        let border = blur.edge.into();
        let blank = Slab { frame, coding, border, margin, pitch, outputs: 0..0, inputs: Vec::new() };
        Self { along_z: pyramid::along_z(blur, frames.unwrap_or(ENDLESS)), slab_frames, blank }
    }

    /// Returns the slab that starts at this output, or `None` past the last frame.
    pub fn slab(&self, first: usize) -> Option<Slab> {
        let filter = &self.along_z;
        let outputs = first..filter.outputs.min(first + self.slab_frames);
        if outputs.is_empty() {
            return None;
        }
        let mut inputs = BTreeMap::new();
        for output in outputs.clone() {
            for (input, weight) in (filter.first_input(output)..).zip(filter.weights_for(output)) {
                let input = filter.border.resolve(input, filter.inputs).expect("an edge rule gives a frame");
                inputs.entry(input).or_insert_with(|| vec![0.0; outputs.len()])[output - first] += weight;
            }
        }
        Some(Slab { outputs, inputs: inputs.into_iter().collect(), ..self.blank.clone() })
    }

    /// Returns the first frame that any output from this one on takes in.
    pub fn first_needed(&self, output: usize) -> usize {
        if self.along_z.border == Border::Wrap { 0 } else { self.along_z.first_input(output).max(0) as usize }
    }

    /// Returns one past the last frame that the slab from this output on takes in.
    pub fn end_needed(&self, output: usize) -> usize {
        let Filter { inputs, border, .. } = self.along_z;
        let reach = self.along_z.reach(output..output + self.slab_frames).end as usize;
        if border == Border::Wrap { inputs } else { inputs.min(reach) }
    }

    /// Returns the most input frames that are held at once, if that is known.
    pub fn window(&self) -> Option<usize> {
        let Filter { inputs, taps, border, .. } = self.along_z;
        let window = if border == Border::Wrap { inputs } else { inputs.min(taps + self.slab_frames - 1) };
        (window != ENDLESS).then_some(window)
    }

    /// Returns the memory that a slab takes: its frames, and mosaics of values and of weights.
    pub fn scratch_bytes(&self) -> usize {
        let slab = Slab { outputs: 0..self.slab_frames.min(self.along_z.outputs), ..self.blank.clone() };
        slab.outputs.len() * slab.frame.bytes() + 4 * slab.mosaic().bytes()
    }
}

impl Slab {
    pub fn mosaic(&self) -> Shape {
        Shape { width: self.pitch * self.outputs.len(), depth: Depth::F32, ..self.frame }
    }
}
