//! Turns a blur into stages of filters, at a cost that does not grow with σ.
//!
//! A wide Gaussian is shrunk with a B-spline, as often as its width allows, blurred by what is
//! left of it, and enlarged again. `docs/kernels.md` derives the error bounds.

use super::parameters::Blur;
use crate::convolution::abi::{SPLINE_MAX_FACTOR, TILE_MAX_RADIUS};
use crate::convolution::filter::Filter;
use crate::convolution::kernel::Kernel;
use crate::convolution::stages::{BOX_BAND_BYTES, FilterPair, Stages};
use crate::device::coding::Coding;
use crate::device::edge::Border;
use crate::image::{Depth, Shape};

/// One axis alone has no fused kernel to stay within, and a large step keeps its scratch small.
const MAX_LONE_FACTOR: usize = 32;

/// Up to this radius, blurring cells takes less than two more stages to shrink them again.
const MAX_CELL_RADIUS: usize = 32;
/// An image is extended by its edge rule only by up to one such part of its side.
const MAX_MARGIN_SHARE: f64 = 12.0;
/// From this radius on, a binomial's higher cumulants move no sample by a millionth of the range.
const LEAST_SMOOTH_BINOMIAL: f64 = 80.0;

/// How close to the exact Gaussian a plan has to come.
#[derive(Clone, Copy, Debug)]
struct Accuracy {
    /// Weights stop this many σ from the centre.
    cut: f64,
    /// The same for cells, where the errors of shrinking and enlarging leave less room.
    cell_cut: f64,
    /// The least σ, in cells, at which a shrink by 2, by 4 and by more stays within the bound.
    least_sigma: [f64; 3],
}

impl Accuracy {
    /// Worst cases of 0.11, 0.03 and 0.18 of a level. Halving never pays at this depth.
    const BYTE: Self = Self { cut: 3.7, cell_cut: 4.0, least_sigma: [f64::INFINITY, 1.6, 1.6] };
    /// Worst cases of 5e-6 and 1.9e-5 of the range.
    const DEEP: Self = Self { cut: 4.7, cell_cut: 4.7, least_sigma: [2.1, 2.6, 3.6] };
    /// For results that are magnified afterwards: 13 times by the sRGB curve near black, up to
    /// 100 times by renormalising round NaN.
    const FINE: Self = Self { cut: 5.5, cell_cut: 5.5, least_sigma: [4.2, 6.0, 10.0] };

    fn of(blur: &Blur, shape: Shape) -> Self {
        match (shape.depth, blur.linear) {
            (Depth::U8, false) => Self::BYTE,
            (Depth::U16, true) => Self::FINE,
            _ => Self::DEEP,
        }
    }

    fn radius(self, sigma: f64) -> usize {
        (self.cut * sigma - 0.5).ceil().max(0.0) as usize
    }

    fn largest_factor(self, sigma: f64, limit: usize) -> usize {
        let fits = |&factor: &usize| sigma >= factor as f64 * self.least_sigma[(factor / 4).min(2)];
        (1..=limit.ilog2()).rev().map(|power| 1 << power).find(fits).unwrap_or(1)
    }
}

/// Returns the stages that blur an image of this shape.
pub fn of_samples(blur: &Blur, shape: Shape) -> Stages {
    Stages::new(filters(blur, shape, Accuracy::of(blur, shape)), Coding::new(shape, blur.linear))
}

/// Returns the stages for f32 planes of values and of weights, one of which will be divided by the other.
pub fn weighted(blur: &Blur, shape: Shape) -> Stages {
    let accuracy = if shape.depth == Depth::U8 { Accuracy::DEEP } else { Accuracy::FINE };
    Stages::new(filters(blur, shape, accuracy), Coding::default())
}

fn filters(blur: &Blur, shape: Shape, accuracy: Accuracy) -> Vec<FilterPair> {
    let border = Border::from(blur.edge);
    let sides = [shape.width, shape.height];
    let radii = blur.radii;
    if blur.kernel == Kernel::Gaussian {
        return pyramid([0, 1].map(|axis| Axis::new(sides[axis], border, radii[axis])), accuracy);
    }
    // A wide binomial is the Gaussian of its variance, with a correction that the pyramid makes anyway.
    if blur.kernel == Kernel::Binomial && radii[0].min(radii[1]) >= LEAST_SMOOTH_BINOMIAL {
        let axes = [0, 1].map(|axis| Axis {
            kurtosis: -radii[axis] / 4.0,
            ..Axis::new(sides[axis], border, (radii[axis] / 2.0).sqrt())
        });
        return pyramid(axes, accuracy);
    }
    let [x, y] = [0, 1].map(|axis| direct(blur, radii[axis], sides[axis], accuracy));
    vec![FilterPair { x, y }]
}

/// Returns about the memory that the cells of a blur take: its largest two planes of them, or a box's band.
pub fn cell_bytes(blur: &Blur, shape: Shape) -> usize {
    if blur.kernel == Kernel::Box {
        return BOX_BAND_BYTES.min(size_of::<f32>() * shape.samples());
    }
    let [x, y] = blur.radii.map(|sigma| Accuracy::of(blur, shape).largest_factor(sigma, SPLINE_MAX_FACTOR));
    if blur.kernel != Kernel::Gaussian || x.max(y) == 1 {
        return 0;
    }
    let pixels_a_cell = if x.min(y) > 1 { x.min(y).pow(2) } else { x.max(y) };
    2 * size_of::<f32>() * shape.samples() / pixels_a_cell
}

/// Returns the filter across this many frames.
pub fn along_z(blur: &Blur, frames: usize) -> Filter {
    direct(blur, blur.radius_z, frames, if blur.linear { Accuracy::FINE } else { Accuracy::DEEP })
}

fn direct(blur: &Blur, radius: f64, len: usize, accuracy: Accuracy) -> Filter {
    let border = Border::from(blur.edge);
    match blur.kernel {
        Kernel::Gaussian => Axis::new(len, border, radius).remainder(accuracy),
        Kernel::Disc | Kernel::Motion | Kernel::Guided => Filter::identity(len),
        Kernel::Box => Filter::convolution(len, border, &vec![1.0; radius as usize + 1]),
        Kernel::Binomial => Filter::convolution(len, border, &binomial(radius, accuracy)),
    }
}

fn binomial(radius: f64, accuracy: Accuracy) -> Vec<f64> {
    // Its tails are lighter than those of the Gaussian with the same variance.
    let reach = (accuracy.radius((radius / 2.0).sqrt()) + 1).min(radius as usize);
    let mut weight = 1.0;
    let mut weights = vec![weight];
    for offset in 0..reach {
        let offset = offset as f64;
        weight = weight * (radius - offset) / (radius + offset + 1.0);
        weights.push(weight);
    }
    weights
}

fn pyramid(mut axes: [Axis; 2], accuracy: Accuracy) -> Vec<FilterPair> {
    // Cells repeat as a mirrored or tiled image does only if their spacing divides its size. So the
    // image is extended as far as the blur reaches, or where that would be dear, shrunk alone.
    let reach = |axis: &Axis| (accuracy.cut + 1.0) * axis.sigma();
    let extends = axes.iter().all(|axis| reach(axis) * MAX_MARGIN_SHARE <= axis.pixels as f64);
    for axis in axes.iter_mut().filter(|axis| axis.border != Border::Clamp) {
        axis.margin = if extends { reach(axis) } else { 0.0 };
        axis.alone = !extends;
    }

    let mut stages = Vec::new();
    loop {
        let too_wide = |axis: &Axis| accuracy.radius(axis.sigma()) > TILE_MAX_RADIUS;
        let pays =
            stages.is_empty() || axes.iter().any(|axis| accuracy.radius(axis.sigma()) > MAX_CELL_RADIUS);
        let shared = axes.iter().map(|axis| accuracy.largest_factor(axis.sigma(), SPLINE_MAX_FACTOR)).min();
        let factors = axes.each_ref().map(|axis| match shared {
            Some(factor @ 2..) if pays => factor,
            _ if too_wide(axis) => accuracy.largest_factor(axis.sigma(), MAX_LONE_FACTOR),
            _ => 1,
        });
        if factors == [1, 1] {
            break;
        }
        stages.push(FilterPair { x: axes[0].shrink(factors[0]), y: axes[1].shrink(factors[1]) });
    }
    let enlargements: Vec<_> = stages
        .iter()
        .rev()
        .map(|FilterPair { x, y }| FilterPair { x: x.transposed(), y: y.transposed() })
        .collect();
    stages.push(FilterPair { x: axes[0].remainder(accuracy), y: axes[1].remainder(accuracy) });
    stages.extend(enlargements);
    stages
}

/// One axis on its way down the pyramid.
struct Axis {
    pixels: usize,
    border: Border,
    /// Pixels by which the next shrink extends the image.
    margin: f64,
    /// One copy is shrunk with zeros round it, and `repeating` adds up the copies.
    alone: bool,
    cells: usize,
    /// The pixel index at the centre of cell 0, and the pixels from one cell to the next.
    origin: f64,
    spacing: f64,
    /// The second and fourth cumulants, in cells, of the blur that is still to be done.
    variance: f64,
    kurtosis: f64,
}

impl Axis {
    fn new(pixels: usize, border: Border, sigma: f64) -> Self {
        // A repeating image is its mean, to 1e-13, from 1.25 periods on.
        let sigma = border.period(pixels).map_or(sigma, |period| sigma.min(1.25 * period as f64));
        let variance = if pixels == 1 { 0.0 } else { sigma * sigma };
        Self {
            pixels,
            border,
            margin: 0.0,
            alone: false,
            cells: pixels,
            origin: 0.0,
            spacing: 1.0,
            variance,
            kurtosis: 0.0,
        }
    }

    fn sigma(&self) -> f64 {
        self.variance.sqrt()
    }

    fn shrink(&mut self, factor: usize) -> Filter {
        if factor == 1 {
            return Filter::identity(self.cells);
        }
        // A multiple of 4 keeps the kernels' loads aligned.
        let margin = ((std::mem::take(&mut self.margin) / factor as f64).ceil() as usize).next_multiple_of(4);
        let filter =
            Filter::shrink(self.cells, if self.alone { Border::Zero } else { self.border }, factor, margin);
        let centre = (filter.taps - 1) as f64 / 2.0;
        let moment = |power| -> f64 {
            let term = |(tap, &weight): (usize, &f32)| f64::from(weight) * (tap as f64 - centre).powi(power);
            filter.weights.iter().enumerate().map(term).sum()
        };
        // Cumulants add under convolution, and the spline is applied twice.
        let scale = factor as f64;
        self.variance = (self.variance - 2.0 * moment(2)) / scale.powi(2);
        self.kurtosis = (self.kurtosis - 2.0 * (moment(4) - 3.0 * moment(2).powi(2))) / scale.powi(4);
        self.origin += (filter.offset as f64 + centre) * self.spacing;
        self.spacing *= scale;
        self.cells = filter.outputs;
        filter
    }

    /// The Gaussian, 1 at its centre, with the Edgeworth term that makes up for the splines' shape.
    fn weight(&self, distance: f64) -> f64 {
        let z2 = distance * distance / self.variance;
        let hermite = z2 * z2 - 6.0 * z2 + 3.0;
        (-z2 / 2.0).exp() * (1.0 + self.kurtosis / (24.0 * self.variance.powi(2)) * hermite)
    }

    fn remainder(&self, accuracy: Accuracy) -> Filter {
        let cut = if self.spacing > 1.0 { accuracy.cell_cut } else { accuracy.cut };
        let radius = Accuracy { cut, ..accuracy }.radius(self.sigma());
        if radius == 0 {
            return Filter::identity(self.cells);
        }
        if self.alone
            && self.spacing > 1.0
            && let Some(period) = self.border.period(self.pixels)
        {
            return self.repeating(period as f64 / self.spacing, accuracy);
        }
        let half: Vec<f64> = (0..=radius).map(|offset| self.weight(offset as f64)).collect();
        Filter::convolution(self.cells, self.border, &half)
    }

    /// Returns a filter with its own weights for each cell, which sum over every copy of every cell within reach.
    fn repeating(&self, period: f64, accuracy: Accuracy) -> Filter {
        // These weights cannot be renormalised, so they reach further than a plain filter's.
        let reach = (accuracy.cut + 1.0) * self.sigma();
        let overhang =
            (self.cells as f64 - self.pixels as f64 / self.spacing).max(-2.0 * self.origin / self.spacing);
        let radius = (reach + overhang).ceil() as usize + 2;
        let (taps, offset) =
            if 2 * radius < self.cells { (2 * radius + 1, -(radius as isize)) } else { (self.cells, 0) };

        let density = 1.0 / (std::f64::consts::TAU * self.variance).sqrt();
        let copies = |distance: f64| -> f64 {
            let first = ((-reach - distance) / period).ceil();
            let last = ((reach - distance) / period).floor();
            (first as i64..=last as i64).map(|copy| self.weight(distance + copy as f64 * period)).sum()
        };
        // Cells 0 and −`reflection` are each other's mirror image in the image's first edge.
        let reflection = (2.0 * self.origin + 1.0) / self.spacing;
        let span = 0..2 * self.cells;
        let by_difference: Vec<f64> =
            span.clone().map(|index| copies(self.cells as f64 - index as f64)).collect();
        let mirrored =
            |sum: usize| if self.border == Border::Mirror { copies(sum as f64 + reflection) } else { 0.0 };
        let by_sum: Vec<f64> = span.map(mirrored).collect();
        // The GPU waits for this table, so its inner loop adds two plain slices, which compiles to vectors.
        let mut weights = Vec::with_capacity(self.cells * taps);
        for output in 0..self.cells {
            let direct = &by_difference[self.cells - output..];
            let reflected = &by_sum[output..];
            let first = (output as isize + offset).rem_euclid(self.cells as isize) as usize;
            let before_wrap = taps.min(self.cells - first);
            for inputs in [first..first + before_wrap, 0..taps - before_wrap] {
                let pairs = direct[inputs.clone()].iter().zip(&reflected[inputs]);
                weights.extend(pairs.map(|(direct, reflected)| ((direct + reflected) * density) as f32));
            }
        }
        Filter { offset, taps, weights, border: Border::Wrap, ..Filter::identity(self.cells) }
    }
}
