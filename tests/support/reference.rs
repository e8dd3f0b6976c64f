//! The exact blur, in f64 and straight from its definition. It shares no code with the product.

use gpublur::{Blur, Depth, Edge, Engine, Kernel};

use super::picture::{Picture, full_scale, is_float};

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub kernel: Kernel,
    pub radii: [f64; 2],
    pub edge: Edge,
    pub linear: bool,
}

pub fn gaussian(sigma: f64, edge: Edge) -> Case {
    Case { kernel: Kernel::Gaussian, radii: [sigma; 2], edge, linear: false }
}

impl Case {
    pub fn blur(self) -> Blur {
        Blur::new(self.kernel, self.radii[0], self.radii[1]).unwrap().edge(self.edge).linear(self.linear)
    }

    /// Weights for the offsets from −reach to reach. Past 9σ a Gaussian is below f64's last digit.
    fn weights(self, radius: f64) -> Vec<f64> {
        let reach = if self.kernel == Kernel::Gaussian { (9.0 * radius).ceil() } else { radius } as i64;
        let mut log_factorial = vec![0.0];
        (1..=2 * reach).for_each(|n| log_factorial.push(log_factorial[n as usize - 1] + (n as f64).ln()));
        let log_choose = |d: i64| -log_factorial[(reach + d) as usize] - log_factorial[(reach - d) as usize];
        let weight = |d: i64| match self.kernel {
            _ if d == 0 => 1.0,
            Kernel::Gaussian => (-((d * d) as f64) / (2.0 * radius * radius)).exp(),
            Kernel::Binomial => (log_choose(d) - log_choose(0)).exp(),
            _ => 1.0,
        };
        let total: f64 = (-reach..=reach).map(weight).sum();
        (-reach..=reach).map(|d| weight(d) / total).collect()
    }

    pub fn matrix(self, axis: usize, len: usize) -> Matrix {
        let weights = self.weights(self.radii[axis]);
        let n = len as i64;
        let row = |output: i64| {
            let taps = (output - weights.len() as i64 / 2..)
                .zip(&weights)
                .map(|(i, &w)| (beyond(self.edge, i, len), w));
            if weights.len() <= len {
                return taps.collect();
            }
            let mut folded = vec![0.0; len];
            taps.for_each(|(input, weight)| folded[input] += weight);
            folded.into_iter().enumerate().collect()
        };
        (0..n).map(row).collect()
    }

    /// The unrounded result, in the samples' own scale.
    pub fn exact(self, picture: &Picture) -> Vec<f64> {
        let along_x = self.matrix(0, picture.width);
        let along_y = self.matrix(1, picture.height);
        weighted(picture, self.linear, |plane| separable(&plane, picture.width, &along_x, &along_y))
    }

    /// Blurs on each engine, and holds the results to the documented tolerances.
    pub fn check(self, engines: &[Engine], picture: &Picture) {
        let exact = self.exact(picture);
        for engine in engines {
            let result = Picture::of(&engine.blur(&picture.image(), &self.blur()).unwrap());
            assert_eq!(result.label(), picture.label());
            if self.radii == [0.0; 2] {
                assert_eq!(&result, picture);
            } else if let Err(fault) = compare(picture, &result, &exact) {
                panic!("{self:?} of {} on {}: {fault}", picture.label(), engine.describe().unwrap());
            }
        }
    }
}

/// For each output along an axis, the inputs that it takes and their weights.
pub type Matrix = Vec<Vec<(usize, f64)>>;

/// The index inside an axis that stands for `index` by this rule.
pub fn beyond(edge: Edge, index: i64, len: usize) -> usize {
    let n = len as i64;
    (match edge {
        Edge::Clamp => index.clamp(0, n - 1),
        Edge::Mirror if index.div_euclid(n) % 2 != 0 => n - 1 - index.rem_euclid(n),
        _ => index.rem_euclid(n),
    }) as usize
}

pub fn separable(plane: &[f64], width: usize, along_x: &Matrix, along_y: &Matrix) -> Vec<f64> {
    let filter_row =
        |row: &[f64]| along_x.iter().map(|taps| taps.iter().map(|&(x, w)| w * row[x]).sum()).collect();
    let rows: Vec<Vec<f64>> = plane.chunks(width).map(filter_row).collect();
    let mut result = vec![0.0; along_x.len() * along_y.len()];
    for (sums, taps) in result.chunks_mut(along_x.len()).zip(along_y) {
        for &(y, weight) in taps {
            sums.iter_mut().zip(&rows[y]).for_each(|(sum, value)| *sum += weight * value);
        }
    }
    result
}

/// Applies a linear filter to each channel, weighting colour by alpha and leaving out what is not finite.
pub fn weighted(picture: &Picture, linear: bool, convolve: impl Fn(Vec<f64>) -> Vec<f64>) -> Vec<f64> {
    let count = picture.channels.count();
    let full = full_scale(picture.depth);
    let mut result = Vec::new();
    for channel in 0..count {
        let is_alpha = picture.channels.has_alpha() && channel == count - 1;
        let curved = linear && !is_alpha && !is_float(picture.depth);
        let alpha = |pixel: &[f64]| {
            if picture.channels.has_alpha() && !is_alpha { pixel[count - 1] } else { 1.0 }
        };
        let finite = |value: f64| if value.is_finite() { value } else { 0.0 };
        let value = |pixel: &[f64]| if curved { to_linear(pixel[channel] / full) } else { pixel[channel] };
        let weight = |pixel: &[f64]| if pixel[channel].is_finite() { finite(alpha(pixel)) } else { 0.0 };
        let sums = convolve(picture.pixels().map(|pixel| finite(value(pixel)) * weight(pixel)).collect());
        let weights = convolve(picture.pixels().map(weight).collect());
        result.resize(sums.len() * count, 0.0);
        for (index, (sum, weight)) in sums.into_iter().zip(weights).enumerate() {
            let mean = if weight == 0.0 { 0.0 } else { sum / weight };
            result[index * count + channel] = if curved { from_linear(mean) * full } else { mean };
        }
    }
    result
}

fn to_linear(v: f64) -> f64 {
    if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) }
}

fn from_linear(v: f64) -> f64 {
    if v <= 0.0031308 { 12.92 * v } else { 1.055 * v.powf(1.0 / 2.4) - 0.055 }
}

/// Holds a result to `slack` times the blur's tolerances.
#[track_caller]
pub fn assert_close(
    source: &Picture,
    result: &Picture,
    exact: &[f64],
    slack: f64,
    case: impl std::fmt::Debug,
) {
    assert_eq!(
        (result.channels, result.depth, result.values.len()),
        (source.channels, source.depth, exact.len())
    );
    if let Err(fault) = compare_within(source, result, exact, slack) {
        panic!("{case:?} of {}: {fault}", source.label());
    }
}

pub fn compare(source: &Picture, result: &Picture, exact: &[f64]) -> Result<(), String> {
    compare_within(source, result, exact, 1.0)
}

fn compare_within(source: &Picture, result: &Picture, exact: &[f64], slack: f64) -> Result<(), String> {
    let count = source.channels.count();
    let full = full_scale(source.depth);
    let magnitude =
        source.values.iter().filter(|value| value.is_finite()).fold(0.0, |most, v| v.abs().max(most));
    if result.values.len() != exact.len() {
        return Err(format!("it has {} samples, not {}", result.values.len(), exact.len()));
    }
    for (index, (got, wanted)) in result.pixels().zip(exact.chunks(count)).enumerate() {
        for channel in 0..count {
            let weighted = source.channels.has_alpha() && channel < count - 1;
            let tolerance = slack
                * match source.depth {
                    Depth::U8 => 1.0,
                    Depth::U16 => 4.0,
                    Depth::F16 => 6e-5 * magnitude + wanted[channel].abs() / 2048.0 + 3e-8,
                    _ => 6e-5 * magnitude,
                };
            let error = (got[channel] - wanted[channel]).abs()
                * if weighted { wanted[count - 1] / full } else { 1.0 };
            let hidden = weighted && got[count - 1] == 0.0 && got[channel] != 0.0;
            if hidden || !(error < tolerance || error == 0.0) {
                let x = index % result.width;
                let y = index / result.width;
                return Err(format!("({x}, {y}) is {got:?}, not {wanted:?}"));
            }
        }
    }
    Ok(())
}
