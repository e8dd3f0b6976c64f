//! A shape in pixels.

use std::fmt;

use super::abi;
use super::annotations::Figure;
use super::length::Length;
use crate::image::Shape;
use crate::image::window::Window;

/// The coverage of a pixel that lies wholly inside a shape, and of no other. Only an untouched pixel has 0.
pub const WHOLE: u16 = u16::MAX;

pub type Point = [f64; 2];
pub type Side = [Point; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Box = abi::OUTLINE_BOX as isize,
    Ellipse = abi::OUTLINE_ELLIPSE as isize,
    Polygon = abi::OUTLINE_POLYGON as isize,
}

#[derive(Clone, Debug)]
pub struct Outline {
    pub kind: Kind,
    /// The corners of its bounds, padding included.
    pub min: Point,
    pub max: Point,
    /// A polygon's sides, and how far beyond them it reaches.
    pub sides: Vec<Side>,
    pub pad: f64,
}

impl Outline {
    /// Places a figure on an image of this size, and moves it with `moved`, which keeps boxes upright.
    pub fn new(figure: &Figure, whole: [f64; 2], moved: impl Fn(Point) -> Point) -> Self {
        let point = |numbers: &[Length]| [0, 1].map(|axis| numbers[axis].resolve(whole[axis]));
        let from_corner = |numbers: &[Length; 4]| {
            let corner = point(numbers);
            let size = point(&numbers[2..]);
            vec![corner, [corner[0] + size[0], corner[1] + size[1]]]
        };
        let (kind, corners) = match figure {
            Figure::Box(numbers) => (Kind::Box, from_corner(numbers)),
            Figure::Ellipse(numbers) => (Kind::Ellipse, from_corner(numbers)),
            Figure::Circle(numbers) => {
                let radius = numbers[2].resolve(whole[0].min(whole[1]));
                let [x, y] = point(numbers);
                (Kind::Ellipse, vec![[x - radius, y - radius], [x + radius, y + radius]])
            }
            Figure::Polygon(corners) => (Kind::Polygon, corners.iter().map(|corner| point(corner)).collect()),
        };
        Self::of_corners(kind, corners.into_iter().map(|corner| moved(corner).map(snapped)).collect())
    }

    fn of_corners(kind: Kind, corners: Vec<Point>) -> Self {
        let extreme = |pick: fn(f64, f64) -> f64| {
            [0, 1].map(|axis| corners.iter().map(|corner| corner[axis]).fold(f64::NAN, pick))
        };
        let sides = if kind == Kind::Polygon {
            corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&from, &to)| [from, to]).collect()
        } else {
            Vec::new()
        };
        Self { kind, min: extreme(f64::min), max: extreme(f64::max), sides, pad: 0.0 }
    }

    pub fn padded(self, pad: Length) -> Self {
        let mut pads = [0, 1].map(|axis| pad.resolve(self.max[axis] - self.min[axis]));
        if self.kind == Kind::Polygon {
            pads = [pads[0].min(pads[1]); 2];
        }
        let min = [0, 1].map(|axis| snapped(self.min[axis] - pads[axis]));
        let max = [0, 1].map(|axis| snapped(self.max[axis] + pads[axis]));
        Self { min, max, pad: pads[0], ..self }
    }

    /// Rounds a box's corners, by making it a smaller rectangle that reaches the radius beyond its sides.
    pub fn rounded(self, radius: Length) -> Self {
        let shorter = (self.max[0] - self.min[0]).min(self.max[1] - self.min[1]);
        let pad = snapped(radius.resolve(shorter).min(shorter / 2.0));
        if self.kind != Kind::Box || pad <= 0.0 {
            return self;
        }
        let [left, top] = self.min.map(|at| at + pad);
        let [right, bottom] = self.max.map(|at| at - pad);
        let inner =
            Self::of_corners(Kind::Polygon, vec![[left, top], [right, top], [right, bottom], [left, bottom]]);
        Self { min: self.min, max: self.max, pad, ..inner }
    }

    /// Returns its bounds within the image, if it touches a pixel.
    pub fn window(&self, image: Shape) -> Option<Window> {
        let size = [image.width as f64, image.height as f64];
        let half = size.map(|side| side / 2.0);
        let touches = match self.kind {
            Kind::Box => true,
            Kind::Ellipse => self.ellipse_norm(half, half.map(|half| -half)) < 1.0,
            Kind::Polygon => {
                let reach = half.map(|half| half + self.pad);
                let is_within =
                    |point: &Point| (0..2).all(|axis| (point[axis] - half[axis]).abs() < reach[axis]);
                self.sides.iter().any(|side| crosses(side, half, reach) || is_within(&side[0]))
                    || winds_round(&self.sides, half)
            }
        };
        let start = [0, 1].map(|axis| self.min[axis].floor().clamp(0.0, size[axis]) as usize);
        let end = [0, 1].map(|axis| self.max[axis].ceil().clamp(0.0, size[axis]) as usize);
        let has_area = (0..2).all(|axis| start[axis] < end[axis] && self.min[axis] < self.max[axis]);
        (touches && has_area).then_some(Window { start, end })
    }

    /// Returns, for each axis, a point's distance from the ellipse's centre plus `further`, and the radius.
    pub fn ellipse_axes(&self, point: Point, further: Point) -> [(f64, f64); 2] {
        [0, 1].map(|axis| {
            let offset = (point[axis] - (self.min[axis] + self.max[axis]) / 2.0).abs();
            ((offset + further[axis]).max(0.0), (self.max[axis] - self.min[axis]) / 2.0)
        })
    }

    /// Returns the point's squared distance from the centre in radii, which is below 1 inside the ellipse.
    pub fn ellipse_norm(&self, point: Point, further: Point) -> f64 {
        self.ellipse_axes(point, further).map(|(offset, radius)| (offset / radius).powi(2)).iter().sum()
    }
}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [left, top, right, bottom] =
            [self.min[0], self.min[1], self.max[0], self.max[1]].map(|at| (at * 100.0).round() / 100.0);
        write!(f, "the {} from {left},{top} to {right},{bottom}", format!("{:?}", self.kind).to_lowercase())
    }
}

/// Rounds to a fine grid, so that a rounding error in a percentage does not make a shape touch the next pixel.
fn snapped(coordinate: f64) -> f64 {
    const GRID: f64 = (1 << 20) as f64;
    (coordinate * GRID).round() / GRID
}

/// Returns the side as a vector, and then the point's offset from the side's start.
pub fn seen_from([from, to]: &Side, point: Point) -> [f64; 4] {
    [to[0] - from[0], to[1] - from[1], point[0] - from[0], point[1] - from[1]]
}

/// Whether a side passes through the inside of a rectangle.
pub fn crosses(side: &Side, centre: Point, half: Point) -> bool {
    let [dx, dy, x, y] = seen_from(side, centre);
    (x - dx / 2.0).abs() < half[0] + dx.abs() / 2.0
        && (y - dy / 2.0).abs() < half[1] + dy.abs() / 2.0
        && (dx * y - dy * x).abs() < half[1] * dx.abs() + half[0] * dy.abs()
}

pub fn winds_round(sides: &[Side], point: Point) -> bool {
    let turn = |side: &Side| {
        let [dx, dy, x, y] = seen_from(side, point);
        let passes =
            (side[0][1] <= point[1]) != (side[1][1] <= point[1]) && (dx * y - dy * x > 0.0) == (dy > 0.0);
        if passes { dy.signum() } else { 0.0 }
    };
    sides.iter().map(turn).sum::<f64>() != 0.0
}
