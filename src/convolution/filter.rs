//! Linear filters along one axis. Every blur, shrink and enlargement is a pair of them.

use std::ops::Range;

use super::abi::SPLINE_ORDER;
use crate::device::edge::Border;

/// Output `i` is the sum over `k` of `weights_for(i)[k] * input[first_input(i) + k]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub inputs: usize,
    pub outputs: usize,
    pub border: Border,
    /// Inputs to an output, when shrinking.
    pub step: usize,
    /// Outputs to an input, when enlarging.
    pub split: usize,
    pub offset: isize,
    /// For a resize, each output's first input, in place of the three fields above.
    pub starts: Vec<i32>,
    pub taps: usize,
    /// One or more rows of `taps`; the outputs take them in turn.
    pub weights: Vec<f32>,
}

impl Filter {
    pub fn identity(len: usize) -> Self {
        Self::convolution(len, Border::Clamp, &[1.0])
    }

    /// The same symmetric weights everywhere, given from the centre outwards and at any scale.
    /// Those that reach further than the border rule can tell apart are folded in, which bounds
    /// the work by the image's size.
    pub fn convolution(len: usize, border: Border, half: &[f64]) -> Self {
        let reach = half.len() as isize - 1;
        let period = border.period(len).map(|period| period as isize);
        let widest = period.map_or(len as isize - 1, |period| period / 2);
        let radius = reach.min(widest);
        let mut folded = vec![0.0; 2 * radius as usize + 1];
        for offset in -reach..=reach {
            let place = match period {
                Some(period) if offset.abs() > radius => (offset + radius).rem_euclid(period) - radius,
                _ => offset.clamp(-radius, radius),
            };
            folded[(place + radius) as usize] += half[offset.unsigned_abs()];
        }
        let total: f64 = folded.iter().sum();
        // With an even period the two outermost taps are one pixel; sharing keeps the symmetry.
        let pairs = folded.iter().zip(folded.iter().rev());
        let weights: Vec<f32> = pairs.map(|(left, right)| ((left + right) / (2.0 * total)) as f32).collect();
        Self {
            inputs: len,
            outputs: len,
            border,
            step: 1,
            split: 1,
            offset: -radius,
            starts: Vec::new(),
            taps: weights.len(),
            weights,
        }
    }

    /// Averages with a B-spline into cells `factor` apart. The first and last cells lie wholly
    /// outside the input, so clamping the cells is the same as clamping the input. `margin` more
    /// cells are made on either side.
    pub fn shrink(len: usize, border: Border, factor: usize, margin: usize) -> Self {
        let taps = SPLINE_ORDER * factor;
        Self {
            inputs: len,
            outputs: (len - 1).div_ceil(factor) + SPLINE_ORDER + 1 + 2 * margin,
            border,
            step: factor,
            split: 1,
            offset: -((taps + margin * factor) as isize),
            starts: Vec::new(),
            taps,
            weights: spline(factor).into_iter().map(|weight| weight as f32).collect(),
        }
    }

    /// The mean of each run of `side` inputs, and the filter that repeats it over the run.
    pub fn squares(len: usize, side: usize) -> (Self, Self) {
        // A pass buffers a row for each tap, so a side beyond the image's would only waste memory.
        let side = side.min(len);
        let cells = len.div_ceil(side);
        let same = Self::identity(len);
        let weights = vec![1.0 / side as f32; side];
        let mean =
            Self { outputs: cells, border: Border::Zero, step: side, taps: side, weights, ..same.clone() };
        let repeat = Self { inputs: cells, split: side, weights: vec![1.0; side], ..same };
        (mean, repeat)
    }

    /// Makes a filter from the run of inputs that each output reads, whose weights `fill` writes. The runs must not
    /// go backwards.
    pub fn of_runs(
        inputs: usize,
        outputs: usize,
        run: impl Fn(usize) -> Range<usize>,
        fill: impl Fn(usize, &mut [f32]),
    ) -> Self {
        let taps = (0..outputs).map(|output| run(output).len()).max().unwrap_or(1).max(1);
        let mut starts = Vec::with_capacity(outputs);
        let mut weights = vec![0.0; outputs * taps];
        for (output, row) in weights.chunks_mut(taps).enumerate() {
            let own = run(output);
            // Every run is padded to the same length, inside the input.
            let start = own.start.min(inputs - taps);
            fill(output, &mut row[own.start - start..][..own.len()]);
            starts.push(start as i32);
        }
        let step = starts.windows(2).map(|pair| (pair[1] - pair[0]) as usize).max().unwrap_or(1).max(1);
        Self { inputs, outputs, border: Border::Clamp, step, split: 1, offset: 0, starts, taps, weights }
    }

    /// The transpose of a shrink, which interpolates its cells; of the identity, the identity.
    pub fn transposed(&self) -> Self {
        let factor = self.step;
        if factor == 1 {
            return self.clone();
        }
        let taps_of = |phase| {
            (0..SPLINE_ORDER).rev().map(move |span| self.weights[span * factor + phase] * factor as f32)
        };
        Self {
            inputs: self.outputs,
            outputs: self.inputs,
            border: Border::Clamp,
            step: 1,
            split: factor,
            offset: 1 - self.offset / factor as isize - SPLINE_ORDER as isize,
            starts: Vec::new(),
            taps: SPLINE_ORDER,
            weights: (0..factor).flat_map(taps_of).collect(),
        }
    }

    pub fn phases(&self) -> usize {
        self.weights.len() / self.taps
    }

    pub fn first_input(&self, output: usize) -> isize {
        match self.starts.get(output) {
            Some(&start) => start as isize,
            None => (output * self.step / self.split) as isize + self.offset,
        }
    }

    /// The inputs that these outputs read.
    pub fn reach(&self, outputs: Range<usize>) -> Range<isize> {
        self.first_input(outputs.start)..self.first_input(outputs.end - 1) + self.taps as isize
    }

    pub fn weights_for(&self, output: usize) -> &[f32] {
        &self.weights[output % self.phases() * self.taps..][..self.taps]
    }

    /// The radius, if this is a plain convolution.
    pub fn radius(&self) -> Option<usize> {
        let plain = self.starts.is_empty()
            && self.step == 1
            && self.phases() == 1
            && self.offset == -((self.taps / 2) as isize);
        plain.then_some(self.taps / 2)
    }
}

/// Returns a discrete cubic B-spline of `4 * factor` taps that sum to 1. Four boxes as wide as a cell, convolved,
/// fall three taps short of that. Those go to more boxes, which damp the aliasing of small factors further.
fn spline(factor: usize) -> Vec<f64> {
    let spare: &[usize] = if factor == 2 { &[2, 2, 2] } else { &[4] };
    let mut taps = vec![1.0];
    for &width in [factor; SPLINE_ORDER].iter().chain(spare) {
        let under_box = |end: usize| &taps[(end + 1).saturating_sub(width)..taps.len().min(end + 1)];
        let mean = |end: usize| under_box(end).iter().sum::<f64>() / width as f64;
        taps = (0..taps.len() + width - 1).map(mean).collect();
    }
    taps
}
