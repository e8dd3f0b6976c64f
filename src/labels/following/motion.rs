//! Moves one picture's shapes, and clips them to what is left of it.

use std::fmt::Write;

use crate::image::orientation::Orientation;
use crate::image::reframing::Reframing;
use crate::labels::label::{Parsed, bounds_of};
use crate::labels::runs::Runs;
use crate::region::annotations::Coordinates;

pub type Point = [f64; 2];

#[derive(Clone)]
pub struct Motion {
    reframing: Reframing,
    /// How the pixels that the labels were made on are turned to be displayed, and their size.
    turn: Orientation,
    pub source: [f64; 2],
    pub size: [f64; 2],
}

/// A box that is turned clockwise about its centre.
#[derive(Clone, Copy)]
pub struct TurnedBox {
    pub centre: Point,
    pub size: [f64; 2],
    pub radians: f64,
}

impl TurnedBox {
    /// Takes the sides that the box has before it is turned.
    pub fn of_sides([left, top, right, bottom]: [f64; 4], radians: f64) -> Self {
        Self {
            centre: between([left, top], [right, bottom], 0.5),
            size: [right - left, bottom - top],
            radians,
        }
    }

    pub fn sides(self) -> [f64; 4] {
        let [x, y] = self.centre;
        let [across, down] = self.size.map(|side| side / 2.0);
        [x - across, y - down, x + across, y + down]
    }
}

impl Motion {
    /// `stated` is the size that the labels say their picture has. If it tells which way up they were made, it counts.
    pub fn new(reframing: Reframing, stated: [Option<f64>; 2], coordinates: Coordinates) -> Parsed<Self> {
        let [displayed, stored, size] = [reframing.source, reframing.stored_size(), reframing.size]
            .map(|size| size.map(|side| side as f64));
        let stated =
            stated[0].zip(stated[1]).map(Point::from).filter(|size| size.iter().all(|&side| side >= 1.0));
        let is_stored = match stated {
            Some(stated) if stated == stored && stored != displayed => true,
            Some(stated) if stated == displayed && stored != displayed => false,
            Some([width, height]) if [width, height] != displayed && !reframing.is_still() => {
                return Err(format!(
                    "this is for a {width}×{height} picture, and its picture is {}×{}",
                    displayed[0], displayed[1]
                ));
            }
            _ => coordinates == Coordinates::Stored,
        };
        let turn = if is_stored { reframing.orientation } else { Orientation::UPRIGHT };
        Ok(Self { reframing, turn, source: if is_stored { stored } else { displayed }, size })
    }

    pub fn is_still(&self) -> bool {
        self.turn == Orientation::UPRIGHT && self.reframing.is_still()
    }

    /// Whether labels in normalised coordinates stay true.
    pub fn only_scales(&self) -> bool {
        self.turn == Orientation::UPRIGHT && self.reframing.only_scales()
    }

    /// Whether a circle stays one.
    pub fn is_uniform(&self) -> bool {
        let [across, down] = self.reframing.transform.scale;
        (across / down - 1.0).abs() < 0.01
    }

    pub fn area_scale(&self) -> f64 {
        self.reframing.transform.scale.iter().product()
    }

    pub fn point(&self, point: Point) -> Point {
        self.reframing.transform.apply(self.turn.display(point, self.source))
    }

    /// Returns a point as it is afterwards, unless it is cut off.
    pub fn shown_point(&self, point: Point) -> Option<Point> {
        Some(self.point(point)).filter(|&moved| self.shows(moved))
    }

    fn shows(&self, point: Point) -> bool {
        (0..4).all(|side| self.depth(point, side) >= -1e-6)
    }

    /// Returns how far inside the left, top, right or bottom of the shown part a moved point lies.
    fn depth(&self, point: Point, side: usize) -> f64 {
        let past = point[side % 2] - self.reframing.shown[side];
        if side < 2 { past } else { -past }
    }

    pub fn cuts(&self, points: &[Point]) -> bool {
        points.iter().any(|&point| self.shown_point(point).is_none())
    }

    /// Moves a box's left, top, right and bottom.
    pub fn sides(&self, [left, top, right, bottom]: [f64; 4]) -> Option<[f64; 4]> {
        let moved = bounds_of(&[self.point([left, top]), self.point([right, bottom])])?;
        let shown = self.reframing.shown;
        let mut clipped = moved;
        for axis in 0..2 {
            clipped[axis] = moved[axis].max(shown[axis]);
            clipped[axis + 2] = moved[axis + 2].min(shown[axis + 2]);
            let left_over = clipped[axis + 2] - clipped[axis];
            if left_over < 1e-6 && left_over < moved[axis + 2] - moved[axis] {
                return None;
            }
        }
        Some(clipped)
    }

    pub fn polygon(&self, corners: &[Point]) -> Option<Vec<Point>> {
        let clipped = self.clipped(corners, true);
        (!self.cuts(corners) || area(&clipped) > 1e-6).then_some(clipped)
    }

    /// Does the same for a format in which the number of corners is fixed.
    pub fn polygon_of_same_length(&self, corners: &[Point]) -> Option<Vec<Point>> {
        let mut moved = self.polygon(corners)?;
        while moved.len() > corners.len() {
            let count = moved.len();
            let loss =
                |at: usize| area(&[moved[(at + count - 1) % count], moved[at], moved[(at + 1) % count]]);
            let least = (0..count).min_by(|&a, &b| loss(a).total_cmp(&loss(b)))?;
            moved.remove(least);
        }
        while moved.len() < corners.len() {
            moved.insert(1, between(moved[0], moved[1], 0.5));
        }
        Some(moved)
    }

    pub fn line(&self, points: &[Point]) -> Option<Vec<Point>> {
        Some(self.clipped(points, false)).filter(|clipped| clipped.len() >= points.len().min(2))
    }

    /// Clips by Sutherland and Hodgman's method, one side at a time.
    fn clipped(&self, points: &[Point], is_closed: bool) -> Vec<Point> {
        let mut path: Vec<Point> = points.iter().map(|&point| self.point(point)).collect();
        for side in 0..4 {
            let mut previous = path.last().copied().filter(|_| is_closed);
            for point in std::mem::take(&mut path) {
                let depth = self.depth(point, side);
                if let Some(previous) = previous.replace(point) {
                    let before = self.depth(previous, side);
                    if before.min(depth) < -1e-6 && before.max(depth) > 1e-6 {
                        path.push(between(previous, point, before / (before - depth)));
                    }
                }
                if depth >= -1e-6 {
                    path.push(point);
                }
            }
        }
        path
    }

    /// Moves a turned box. A crop or a stretch leaves no exact box, so the result encloses what is left, and lies
    /// along the moved first side.
    pub fn turned_box(&self, own: TurnedBox) -> Option<TurnedBox> {
        let offsets = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
        let corners = offsets.map(|[across, down]| {
            let [x, y] = turned([across * own.size[0], down * own.size[1]], own.radians);
            [own.centre[0] + x, own.centre[1] + y]
        });
        let radians = self.direction(own.radians);
        let upright: Vec<Point> =
            self.polygon(&corners)?.into_iter().map(|corner| turned(corner, -radians)).collect();
        let moved = TurnedBox::of_sides(bounds_of(&upright)?, radians);
        Some(TurnedBox { centre: turned(moved.centre, radians), ..moved })
    }

    /// Returns the angle that a line has afterwards, within half a turn of its own.
    fn direction(&self, radians: f64) -> f64 {
        let [x, y] = turned(self.vector(turned([1.0, 0.0], radians)), -radians);
        radians + y.atan2(x)
    }

    fn vector(&self, vector: Point) -> Point {
        let start = self.point([0.0; 2]);
        let end = self.point(vector);
        [end[0] - start[0], end[1] - start[1]]
    }

    /// Moves the ellipse that fills a box, if any of it is left. No ellipse has a clipped one's shape, so it stays whole.
    pub fn ellipse(&self, own: TurnedBox) -> Option<TurnedBox> {
        self.turned_box(own)?;
        let near = self.direction(own.radians);
        let [first, second] = [[own.size[0], 0.0], [0.0, own.size[1]]]
            .map(|axis| turned(self.vector(turned(axis, own.radians)), -near));
        // The moved axes are conjugate diameters, from which the true axes follow.
        let skew = first[0] * first[1] + second[0] * second[1];
        let spread = first[0].powi(2) + second[0].powi(2) - first[1].powi(2) - second[1].powi(2);
        let extra = if skew.abs() < 1e-6 { 0.0 } else { (2.0 * skew / spread).atan() / 2.0 };
        let [first, second] = [first, second].map(|axis| turned(axis, -extra));
        let size = [0, 1].map(|axis| first[axis].hypot(second[axis]));
        Some(TurnedBox { centre: self.point(own.centre), size, radians: near + extra })
    }

    /// Moves run lengths. Each pixel takes the value under its centre, as a class mask's does.
    pub fn runs(&self, runs: &Runs) -> Option<Runs> {
        let edge = |side: f64| (side - 0.5 - 1e-9).ceil() as u32;
        let boxes = runs.boxes().filter_map(|sides| self.sides(sides.map(f64::from)));
        let moved = Runs::of_boxes(boxes.map(|sides| sides.map(edge)), runs.order);
        (moved.area() > 0).then_some(moved)
    }
}

fn between(from: Point, to: Point, share: f64) -> Point {
    [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis]))
}

fn turned([x, y]: Point, radians: f64) -> Point {
    let (sin, cos) = radians.sin_cos();
    [x * cos - y * sin, x * sin + y * cos]
}

pub fn area(corners: &[Point]) -> f64 {
    let edges = corners.iter().zip(corners.iter().cycle().skip(1));
    edges.map(|(from, to)| from[0] * to[1] - to[0] * from[1]).sum::<f64>().abs() / 2.0
}

/// Writes a number of pixels to a hundredth, and a whole one with no point.
pub fn pixels(number: f64) -> String {
    // Integers are written several times as fast as floats, and a set has millions of these.
    let hundredths = (number * 100.0).round() as i64;
    let mut text = String::with_capacity(8);
    _ = write!(text, "{:03}", hundredths.unsigned_abs());
    text.insert(text.len() - 2, '.');
    text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    if hundredths < 0 { format!("-{text}") } else { text }
}

/// Rounds a box's sides to whole pixels, and leaves it at least one.
pub fn whole_sides(sides: [f64; 4], picture: [f64; 2]) -> [f64; 4] {
    let mut whole = sides.map(f64::round);
    for axis in 0..2 {
        whole[axis + 2] = whole[axis + 2].max(whole[axis] + 1.0).min(picture[axis]);
        whole[axis] = whole[axis].min(whole[axis + 2] - 1.0);
    }
    whole
}
