//! The filters that change an image's size.

use std::cell::RefCell;
use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::filter::Filter;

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

    /// Returns the filter whose outputs start at this point of the input and lie `step` apart. It is
    /// widened when it shrinks, and renormalised where it meets the border.
    pub(crate) fn along(self, inputs: usize, start: f64, step: f64, outputs: usize) -> Filter {
        // The sines take ten times as long as the GPU's resize, and most frames and photos are alike.
        const KEPT: usize = 4;
        type Key = (ResizeFilter, [usize; 2], [f64; 2]);
        thread_local!(static RECENT: RefCell<Vec<(Key, Filter)>> = RefCell::default());
        const LONGEST_KEPT: usize = 1 << 16;
        if inputs.max(outputs) > LONGEST_KEPT {
            return self.computed(inputs, start, step, outputs);
        }
        let key = (self, [inputs, outputs], [start, step]);
        RECENT.with_borrow_mut(|recent| {
            let known = recent.iter().position(|(own, _)| *own == key).map(|index| recent.remove(index));
            recent.insert(0, known.unwrap_or_else(|| (key, self.computed(inputs, start, step, outputs))));
            recent.truncate(KEPT);
            recent[0].1.clone()
        })
    }

    fn computed(self, inputs: usize, start: f64, step: f64, outputs: usize) -> Filter {
        let support = self.support() * step.max(1.0);
        // A box that is never widened holds one pixel.
        let width = if self == Self::Nearest { 1.0 } else { step.max(1.0) };
        let centre = |output: usize| start + (output as f64 + 0.5) * step;
        let run = |output: usize| {
            let first = ((centre(output) - support + 0.5) as usize).min(inputs - 1);
            first..((centre(output) + support + 0.5) as usize).clamp(first + 1, inputs)
        };
        let fill = |output: usize, shares: &mut [f32]| {
            let weights: Vec<f64> =
                run(output).map(|input| self.weight((input as f64 - centre(output) + 0.5) / width)).collect();
            let total: f64 = weights.iter().sum();
            for (share, weight) in shares.iter_mut().zip(&weights) {
                // An output that lies beyond the input takes the nearest pixel.
                *share = if total.abs() > 1e-6 { weight / total } else { 1.0 / weights.len() as f64 } as f32;
            }
        };
        Filter::of_runs(inputs, outputs, run, fill)
    }
}
