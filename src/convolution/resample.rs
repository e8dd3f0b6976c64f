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

    /// Returns the weights at these offsets, which are `spacing` apart.
    fn weights(self, offsets: impl Iterator<Item = f64>, spacing: f64) -> Vec<f64> {
        if self != Self::Lanczos {
            return offsets.map(|offset| self.weight(offset)).collect();
        }
        // With a box for each image, the sines would take as long as decoding. So one angle is turned from tap to
        // tap, and the other sine follows from sin 3a = 3 sin a − 4 sin³ a.
        let (turn_sine, turn_cosine) = (PI / 3.0 * spacing).sin_cos();
        let mut next = None;
        let weight = |offset: f64| {
            let (sine, cosine) = next.unwrap_or_else(|| (PI / 3.0 * offset).sin_cos());
            next = Some((sine * turn_cosine + cosine * turn_sine, cosine * turn_cosine - sine * turn_sine));
            // Near zero, the division would magnify the turns' rounding.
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
            let offsets = run(output).map(|input| (input as f64 - centre(output) + 0.5) / width);
            let weights = self.weights(offsets, 1.0 / width);
            let total: f64 = weights.iter().sum();
            for (share, weight) in shares.iter_mut().zip(&weights) {
                // An output that lies beyond the input takes the nearest pixel.
                *share = if total.abs() > 1e-6 { weight / total } else { 1.0 / weights.len() as f64 } as f32;
            }
        };
        Filter::of_runs(inputs, outputs, run, fill)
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
