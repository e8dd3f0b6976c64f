//! A model's boxes, and the choice among those that overlap.

use crate::image::orientation::Orientation;

#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// Its left, top, right and bottom.
    pub sides: [f32; 4],
    pub score: f32,
    pub class: usize,
}

impl Found {
    pub fn of_centre([x, y, width, height]: [f32; 4], score: f32, class: usize) -> Self {
        Self { sides: [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0], score, class }
    }

    pub fn size(&self) -> [f32; 2] {
        [0, 1].map(|axis| self.sides[axis + 2] - self.sides[axis])
    }

    /// Maps a box that was found in a picture mirrored in a diagonal back to the picture of this size. Its top is
    /// first raised by `headroom` times its height.
    pub fn turn_back(&mut self, turn: Orientation, [width, height]: [f64; 2], headroom: f64) {
        let [left, top, right, bottom] = self.sides.map(f64::from);
        let corners = [[left, top - headroom * (bottom - top)], [right, bottom]];
        let [a, b] = corners.map(|corner| turn.display(corner, [height, width]).map(|own| own as f32));
        self.sides = [a[0].min(b[0]), a[1].min(b[1]), a[0].max(b[0]), a[1].max(b[1])];
    }

    /// Returns the intersection over the union, which is 0 for two classes.
    pub fn overlap(&self, other: &Self) -> f32 {
        let along = |axis: usize| {
            self.sides[axis + 2].min(other.sides[axis + 2]) - self.sides[axis].max(other.sides[axis])
        };
        let shared = along(0).max(0.0) * along(1).max(0.0);
        let area = |own: &Self| own.size()[0] * own.size()[1];
        if self.class == other.class { shared / (area(self) + area(other) - shared) } else { 0.0 }
    }
}

/// Adds the candidates, the best first, but for each that overlaps one which is kept by more than this.
pub fn add_distinct(kept: &mut Vec<Found>, mut candidates: Vec<Found>, most_overlap: f32) {
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    for candidate in candidates {
        if !kept.iter().any(|own| own.overlap(&candidate) > most_overlap) {
            kept.push(candidate);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_comes_back_from_either_diagonal_with_its_headroom() {
        for (tag, sides) in [(5, [15.0, 10.0, 70.0, 30.0]), (7, [130.0, 70.0, 185.0, 90.0])] {
            let mut found = Found { sides: [10.0, 20.0, 30.0, 70.0], score: 1.0, class: 0 };
            found.turn_back(Orientation::from_tag(tag), [200.0, 100.0], 0.1);
            assert_eq!(found.sides, sides);
        }
    }
}
