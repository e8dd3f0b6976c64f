//! The taps of the blurs that do not separate into two axes: a disc, and a line.

use std::collections::BTreeMap;

use super::abi::GATHER_TAP_ROWS;
use super::parameters::Blur;
use crate::convolution::kernel::Kernel;

/// A pixel's offset along x and y, and the weights of it and of the pixels just below it.
pub type Tap = ([isize; 2], [f32; GATHER_TAP_ROWS]);

pub struct Pattern {
    /// The weights sum to 1. There are none for a disc whose radius differs from pixel to pixel.
    pub weights: Vec<([isize; 2], f64)>,
    /// No weight lies further than this along either axis.
    pub reach: usize,
    /// Whether the taps are for running sums down the columns, of the pixels above each.
    pub sums_columns: bool,
}

/// Returns the weights of a disc whose rim fades over one sample. Samples lie so many pixels apart along each axis.
fn disc_weights(radius: f64, [across, down]: [f64; 2]) -> BTreeMap<[isize; 2], f64> {
    let reach = radius.ceil() as isize + 1;
    let mut weights = BTreeMap::new();
    for x in -reach..=reach {
        for y in -reach..=reach {
            let to_rim = (radius - (x as f64 * across).hypot(y as f64 * down)) / across;
            weights.insert([x, y], (to_rim + 0.5).clamp(0.0, 1.0));
        }
    }
    weights
}

/// Returns the weights of evenly spaced points on a line, each of which is shared among its four nearest samples.
fn line_weights(radius: f64, degrees: f64, [across, down]: [f64; 2]) -> BTreeMap<[isize; 2], f64> {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let steps = radius.ceil() as isize;
    let mut weights = BTreeMap::new();
    for step in -steps..=steps {
        let along = radius * step as f64 / steps.max(1) as f64;
        let x = along * cos / across;
        let y = -along * sin / down;
        for [right, below] in [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]] {
            let column = x.floor() + right;
            let row = y.floor() + below;
            let share = (1.0 - (x - column).abs()) * (1.0 - (y - row).abs());
            *weights.entry([column as isize, row as isize]).or_default() += share;
        }
    }
    weights
}

impl Pattern {
    /// Makes the pattern for a plane that has one sample for so many pixels along each axis.
    pub fn new(blur: &Blur, subsampling: [usize; 2]) -> Self {
        let radius = blur.radii[0];
        let spacing = subsampling.map(|factor| factor as f64);
        let mut weights = if blur.kernel == Kernel::Disc {
            disc_weights(radius, spacing)
        } else {
            line_weights(radius, blur.angle, spacing)
        };
        weights.retain(|_, weight| *weight > 1e-12);
        let total: f64 = weights.values().sum();
        Self {
            reach: weights.keys().flatten().map(|offset| offset.unsigned_abs()).max().unwrap_or(0),
            weights: weights.into_iter().map(|(offset, weight)| (offset, weight / total)).collect(),
            sums_columns: blur.kernel == Kernel::Disc && radius > 2.0,
        }
    }

    pub fn of_varying_discs(largest_radius: f32) -> Self {
        Self { weights: Vec::new(), reach: (largest_radius + 0.5).ceil() as usize, sums_columns: true }
    }

    /// Returns the taps, a column after another.
    pub fn taps(&self) -> Vec<Tap> {
        let mut taps: Vec<Tap> = Vec::new();
        let mut first = [isize::MIN; 2];
        for ([x, y], weight) in self.single_taps() {
            if x != first[0] || y - first[1] >= GATHER_TAP_ROWS as isize {
                first = [x, y];
                taps.push((first, [0.0; GATHER_TAP_ROWS]));
            }
            taps.last_mut().expect("one was just made").1[(y - first[1]) as usize] = weight;
        }
        taps
    }

    /// In running sums only a change of weight needs a tap.
    fn single_taps(&self) -> Vec<([isize; 2], f32)> {
        if !self.sums_columns {
            return self.weights.iter().map(|&(offset, weight)| (offset, weight as f32)).collect();
        }
        let mut taps = Vec::new();
        for column in self.weights.chunk_by(|a, b| a.0[0] == b.0[0]) {
            let [x, top] = column[0].0;
            let mut before = 0.0;
            for (y, weight) in (top..).zip(column.iter().map(|tap| tap.1).chain([0.0])) {
                if weight != before {
                    taps.push(([x, y], (before - weight) as f32));
                }
                before = weight;
            }
        }
        taps
    }
}
