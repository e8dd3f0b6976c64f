//! Chooses the size of the windows. It goes by the plan alone, so every run and every device cuts alike.

use crate::codec::tiff::page::Page;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Shape;
use crate::image::window::Window;
use crate::message::{Setting, message};
use crate::ops::Step;
use crate::step::part::Part;
use crate::step::plan::{Effect, Plan};

/// The memory that one window should take, and how many are made at once.
pub const WINDOW_BYTES: usize = 112 << 20;
const AT_ONCE: usize = 4;

/// The first steps of a pipeline, all of which can work in windows, on one page.
#[derive(Clone, Copy)]
pub struct Lead<'a> {
    pub page: &'a Page<'a>,
    pub steps: &'a [Step],
    pub plan: &'a Plan,
}

pub struct Cut {
    pub windows: Vec<Window>,
    pub at_once: usize,
    /// Whether a window takes more than its share of memory, because it cannot usefully be smaller.
    pub is_heavy: bool,
}

impl Lead<'_> {
    pub fn first(self, count: usize) -> Self {
        Self { steps: &self.steps[..count], ..self }
    }

    pub fn output(self) -> Shape {
        self.plan.effects[..self.steps.len()].last().map_or(self.plan.source, |effect| effect.output.shape)
    }

    /// Returns what its last step needs for a window, and the steps before that. It is `None` if there are no steps.
    pub fn last_part(self, wanted: Window) -> Option<(Part, Self)> {
        let (last, before) = self.steps.split_last()?;
        let part = last
            .operation()
            .part(&self.plan.effects[before.len()], wanted)
            .expect("the route has checked it");
        Some((part, self.first(before.len())))
    }

    /// Splits a window that may wrap round the output's edges into pieces of that output, each with its place in
    /// the window.
    pub fn unwrapped(self, window: Window) -> Vec<(Window, [usize; 2])> {
        let whole = Window::whole(self.output());
        let copies = [[0, 0], [whole.end[0], 0], [0, whole.end[1]], whole.end];
        let piece = |corner: [usize; 2]| {
            let shared = whole.shifted(corner).within(window)?;
            Some((shared.relative_to(corner), shared.relative_to(window.start).start))
        };
        copies.into_iter().filter_map(piece).collect()
    }

    /// Returns the most pixels that are held at once on the way to a window.
    pub fn held(self, wanted: Window) -> usize {
        let Some((part, before)) = self.last_part(wanted) else { return self.read(wanted) };
        let inputs = before.unwrapped(part.seen).into_iter().map(|(window, _)| before.held(window));
        inputs.fold(part.seen.pixels().max(part.made.pixels()), usize::max)
    }

    /// Returns the pixels of the chunks that are decoded for a window.
    pub fn read(self, wanted: Window) -> usize {
        let Some((part, before)) = self.last_part(wanted) else {
            let grid = self.page.grid();
            return grid.touched(wanted).pixels().saturating_mul(grid.chunk[0] * grid.chunk[1]);
        };
        before.unwrapped(part.seen).into_iter().map(|(window, _)| before.read(window)).sum()
    }

    /// Returns the pixels that fit a window's memory.
    fn share(self) -> usize {
        // Floats, no-data and regions are filtered as planes of values and of weights, each before and after.
        const WEIGHTED_SAMPLE_BYTES: usize = 32;
        // Four of the copies are the GPU decoder's back-references, which take four bytes for each decoded byte.
        const COPIES: usize = 7;
        let effects = &self.plan.effects[..self.steps.len()];
        let shapes = || effects.iter().map(|effect| effect.output.shape).chain([self.plan.source]);
        let filters_with_weights = |effect: &Effect| {
            !effect.patches.is_empty() || effect.scratch_bytes > 4 * effect.input.shape.bytes()
        };
        let is_weighted = self.page.metadata.raster.nodata.is_some()
            || shapes().any(|shape| shape.depth.is_float())
            || effects.iter().any(filters_with_weights);
        let sample_bytes =
            |shape: Shape| if is_weighted { WEIGHTED_SAMPLE_BYTES } else { COPIES * shape.depth.bytes() };
        let pixel_bytes =
            shapes().map(|shape| (shape.channels.count() + self.page.bands()) * sample_bytes(shape));
        WINDOW_BYTES / pixel_bytes.fold(1, usize::max)
    }

    /// Cuts an area of its output into windows of whole `unit`s, each of which is made with this margin.
    pub fn cut(self, area: Window, unit: [usize; 2], margin: usize, max_pixels: u64) -> Result<Cut> {
        let limit = (max_pixels / self.page.weight()) as usize;
        let share = self.share().min(limit);
        let whole = Window::whole(self.output());
        let held =
            |size| area.parts(size).map(|own| self.held(own.grown([margin; 2], whole))).fold(0, usize::max);
        let mut size = area.size();
        let mut pixels = held(size);
        while pixels > share {
            let mut halves = Vec::new();
            // Of two that hold as much, the one that cuts the longer side has less halo.
            for axis in if size[0] > size[1] { [0, 1] } else { [1, 0] } {
                let mut half = size;
                half[axis] = size[axis].div_ceil(2).next_multiple_of(unit[axis]);
                if half[axis] < size[axis] {
                    halves.push((half, held(half)));
                }
            }
            let Some((half, fewer)) = halves.into_iter().min_by_key(|&(_, pixels)| pixels) else { break };
            // Once a window is mostly halo, a smaller one saves little memory and repeats much work.
            if fewer > pixels / 4 * 3 && pixels <= limit {
                break;
            }
            size = half;
            pixels = fewer;
        }
        if pixels > limit {
            return Err(Error::new(
                ErrorKind::TooLarge,
                message![
                    format!(
                        "even a window of it needs {pixels} pixels at once, which is over the limit of {max_pixels}; raise "
                    ),
                    Setting::MaxPixels
                ],
            ));
        }
        let at_once = ((AT_ONCE * self.share()).min(limit) / pixels).clamp(1, AT_ONCE);
        Ok(Cut { windows: area.parts(size).collect(), at_once, is_heavy: pixels > share })
    }
}
