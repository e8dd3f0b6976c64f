//! The filters that change an image's size.

use std::cell::RefCell;
use std::f64::consts::PI;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::filter::Filter;
use crate::image::window::Window;

/// The weights with which a [`Resize`](crate::Resize) averages. They are Pillow's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ResizeFilter {
    /// Lanczos's, with three lobes. It is the sharpest.
    #[default]
    Lanczos,
    /// Catmull and Rom's cubic.
    Cubic,
    /// A triangle.
    Linear,
    /// The plain mean, which enlarges a pixel to a square.
    Box,
    /// The nearest pixel alone, which keeps the class numbers of a label mask.
    Nearest,
}

impl ResizeFilter {
    fn support(self) -> f64 {
        match self {
            Self::Lanczos => 3.0,
            Self::Cubic => 2.0,
            Self::Linear => 1.0,
            Self::Box | Self::Nearest => 0.5,
        }
    }

    fn weight(self, offset: f64) -> f64 {
        let distance = offset.abs();
        let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
        match self {
            Self::Box | Self::Nearest => f64::from(offset > -0.5 && offset <= 0.5),
            _ if distance >= self.support() => 0.0,
            Self::Lanczos => sinc(distance) * sinc(distance / 3.0),
            Self::Cubic if distance < 1.0 => (1.5 * distance - 2.5) * distance * distance + 1.0,
            Self::Cubic => ((-0.5 * distance + 2.5) * distance - 4.0) * distance + 2.0,
            Self::Linear => 1.0 - distance,
        }
    }

    /// Returns the weights at these offsets, which are `spacing` apart.
    fn weights(self, offsets: impl Iterator<Item = f64>, spacing: f64) -> Vec<f64> {
        if self != Self::Lanczos {
            return offsets.map(|offset| self.weight(offset)).collect();
        }
        // Where each image has its own crop, the sines would take as long as decoding. So one angle is rotated from tap
        // to tap, and the other sine follows from sin 3a = 3 sin a − 4 sin³ a.
        let (turn_sine, turn_cosine) = (PI / 3.0 * spacing).sin_cos();
        let mut next = None;
        let weight = |offset: f64| {
            let (sine, cosine) = next.unwrap_or_else(|| (PI / 3.0 * offset).sin_cos());
            next = Some((sine * turn_cosine + cosine * turn_sine, cosine * turn_cosine - sine * turn_sine));
            // Near zero, the division would magnify the rotations' rounding.
            if offset.abs() < 0.01 || offset.abs() >= self.support() {
                return self.weight(offset);
            }
            3.0 * sine * sine * (3.0 - 4.0 * sine * sine) / (PI * offset).powi(2)
        };
        offsets.map(weight).collect()
    }

    /// Returns the filter whose outputs start at this point of the input and lie `step` apart. It is
    /// widened when it shrinks, and renormalised where it meets the border.
    pub(crate) fn along(self, inputs: usize, start: f64, step: f64, outputs: usize) -> Filter {
        Axis { filter: self, inputs, start, step }.filter(0..inputs, 0..outputs)
    }
}

/// A change of size, of which any window can be made by itself. Each array is x, then y.
#[derive(Clone, Copy)]
pub struct Scaling {
    pub filter: ResizeFilter,
    pub inputs: [usize; 2],
    pub start: [f64; 2],
    pub step: [f64; 2],
}

impl Scaling {
    fn axis(self, axis: usize) -> Axis {
        Axis {
            filter: self.filter,
            inputs: self.inputs[axis],
            start: self.start[axis],
            step: self.step[axis],
        }
    }

    /// Returns the window of the input that a window of the result is made from.
    pub fn input_for(self, made: Window) -> Window {
        Window {
            start: [0, 1].map(|axis| self.axis(axis).run(made.start[axis]).start),
            end: [0, 1].map(|axis| self.axis(axis).run(made.end[axis] - 1).end),
        }
    }

    /// Returns the filters that make a window of the result from one of the input, which has all that they need.
    pub fn filters(self, seen: Window, made: Window) -> [Filter; 2] {
        [0, 1].map(|axis| {
            self.axis(axis).filter(seen.start[axis]..seen.end[axis], made.start[axis]..made.end[axis])
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Axis {
    filter: ResizeFilter,
    inputs: usize,
    start: f64,
    step: f64,
}

impl Axis {
    fn centre(self, output: usize) -> f64 {
        self.start + (output as f64 + 0.5) * self.step
    }

    /// Returns the inputs that an output reads.
    fn run(self, output: usize) -> Range<usize> {
        let support = self.filter.support() * self.step.max(1.0);
        let first = ((self.centre(output) - support + 0.5) as usize).min(self.inputs - 1);
        first..((self.centre(output) + support + 0.5) as usize).clamp(first + 1, self.inputs)
    }

    /// Returns the filter from the inputs `seen` to the outputs `made`. Each thread keeps its last few, since the
    /// sines take ten times as long as the GPU's resize, and most frames and photos are alike.
    fn filter(self, seen: Range<usize>, made: Range<usize>) -> Filter {
        const KEPT: usize = 4;
        const LONGEST_KEPT: usize = 1 << 16;
        type Key = (Axis, [Range<usize>; 2]);
        thread_local!(static RECENT: RefCell<Vec<(Key, Filter)>> = RefCell::default());
        if seen.len().max(made.len()) > LONGEST_KEPT {
            return self.computed(seen, made);
        }
        let key = (self, [seen.clone(), made.clone()]);
        RECENT.with_borrow_mut(|recent| {
            let entry = match recent.iter().position(|(own, _)| *own == key) {
                Some(index) => recent.remove(index),
                None => (key, self.computed(seen, made)),
            };
            recent.insert(0, entry);
            recent.truncate(KEPT);
            recent[0].1.clone()
        })
    }

    fn computed(self, seen: Range<usize>, made: Range<usize>) -> Filter {
        // A box that is never widened holds one pixel.
        let width = if self.filter == ResizeFilter::Nearest { 1.0 } else { self.step.max(1.0) };
        let run = |index: usize| {
            let own = self.run(made.start + index);
            own.start - seen.start..own.end - seen.start
        };
        let fill = |index: usize, shares: &mut [f32]| {
            let output = made.start + index;
            let offsets = self.run(output).map(|input| (input as f64 - self.centre(output) + 0.5) / width);
            let weights = self.filter.weights(offsets, 1.0 / width);
            let total: f64 = weights.iter().sum();
            for (share, weight) in shares.iter_mut().zip(&weights) {
                // An output that lies beyond the input takes the nearest pixel.
                *share = if total.abs() > 1e-6 { weight / total } else { 1.0 / weights.len() as f64 } as f32;
            }
        };
        Filter::of_runs(seen.len(), made.len(), run, fill)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turning_an_angle_gives_lanczos_s_weights() {
        for width in [1.0, 1.37, 4.0, 100_000.0] {
            let offset = |tap: usize| tap as f64 / width - 3.0;
            let weights = ResizeFilter::Lanczos.weights((0..=6 * width as usize).map(offset), 1.0 / width);
            for (tap, weight) in weights.into_iter().enumerate() {
                assert!((weight - ResizeFilter::Lanczos.weight(offset(tap))).abs() < 1e-8, "{width} {tap}");
            }
        }
    }
}
