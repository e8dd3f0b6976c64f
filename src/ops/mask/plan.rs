//! A mask as the devices take it.

use super::abi::Falloff;
use crate::image::Shape;
use crate::image::window::Window;

/// A mask resolved against one image.
#[derive(Clone, Copy, Debug)]
pub struct MaskPlan {
    pub falloff: Falloff,
    /// Where the result's top left lies in the source.
    pub left: usize,
    pub top: usize,
    pub target: Shape,
    pub background: [f32; 3],
}

impl MaskPlan {
    /// Returns the plan for all of a source that is this window of its own.
    pub fn for_window(mut self, window: Window) -> Self {
        self.falloff.start_x += window.start[0] as f64 * self.falloff.step_x;
        self.falloff.start_y += window.start[1] as f64 * self.falloff.step_y;
        Self { left: 0, top: 0, target: window.shape(self.target.channels, self.target.depth), ..self }
    }

    /// Whether the circle misses every pixel, or if it is inverted covers them all wholly.
    pub fn keeps_nothing(&self) -> bool {
        let Falloff { start_x, start_y, step_x, step_y, reach, slope, invert } = self.falloff;
        let offsets = |start: f64, step: f64, first: usize, count: usize| {
            let [first, last] = [first, first + count - 1].map(|index| index as f64);
            let nearest = (-start / step).round().clamp(first, last);
            let [nearest, first, last] = [nearest, first, last].map(|index| (start + index * step).abs());
            [nearest, first.max(last)]
        };
        let [nearest_x, furthest_x] = offsets(start_x, step_x, self.left, self.target.width);
        let [nearest_y, furthest_y] = offsets(start_y, step_y, self.top, self.target.height);
        if invert == 0 {
            nearest_x.hypot(nearest_y) >= reach
        } else {
            (reach - furthest_x.hypot(furthest_y)) * f64::from(slope) >= 1.0
        }
    }
}
