//! All that a run does to a picture's geometry, which its labels and class masks must follow.

use serde::{Deserialize, Serialize};

use super::orientation::Orientation;
use super::transform::Transform;

/// A journal stores this, so its fields are part of that format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reframing {
    /// The input's width and height as it is displayed, and how that is turned from the pixels that it stores.
    pub source: [usize; 2],
    pub orientation: Orientation,
    /// Where the displayed input's points lie in the result.
    pub transform: Transform,
    /// The left, top, right and bottom of the part of the result that shows the input.
    pub shown: [f64; 4],
    pub size: [usize; 2],
}

impl Reframing {
    /// Whether the displayed picture stays where it was.
    pub fn is_still(&self) -> bool {
        self.source == self.size && self.only_scales()
    }

    /// Whether each point keeps its share of the width and of the height.
    pub fn only_scales(&self) -> bool {
        let [width, height] = self.size.map(|side| side as f64);
        let moved = [[0; 2], self.source].map(|corner| self.transform.apply(corner.map(|at| at as f64)));
        let is_whole =
            |sides: &[f64]| sides.iter().zip([0.0, 0.0, width, height]).all(|(a, b)| (a - b).abs() < 1e-6);
        is_whole(moved.as_flattened()) && is_whole(&self.shown)
    }

    pub fn stored_size(&self) -> [usize; 2] {
        let [width, height] = self.source;
        if self.orientation.transpose { [height, width] } else { [width, height] }
    }
}
