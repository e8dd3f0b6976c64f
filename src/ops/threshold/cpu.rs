//! A mask and its objects on the CPU, by union-find over the runs of its rows.

use std::ops::Range;

use super::objects::{Objects, labels_shape};
use crate::error::Result;
use crate::image::view::ImageView;
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::memory;

/// Returns a mask of this shape, in whose window the values lie.
pub fn mask(values: ImageView, shape: Shape, window: Window, level: f32, inverts: bool) -> Result<Image> {
    let [left, top] = window.start;
    Image::painted(shape, &|y| {
        let mut row = vec![0.0; shape.width];
        if (top..window.end[1]).contains(&y) {
            for (own, &value) in row[left..].iter_mut().zip(values.row::<f32>(y - top)) {
                let is_taken = if inverts { value <= level } else { value > level };
                *own = if is_taken { 255.0 } else { 0.0 };
            }
        }
        row
    })
}

#[derive(Clone, Copy)]
struct Run {
    y: u32,
    start: u32,
    end: u32,
    /// The index of an earlier run of its tree, or its own.
    parent: u32,
}

impl Run {
    fn columns(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

fn root_of(runs: &mut [Run], mut index: usize) -> usize {
    while runs[index].parent as usize != index {
        runs[index].parent = runs[runs[index].parent as usize].parent;
        index = runs[index].parent as usize;
    }
    index
}

/// Returns the runs of a mask's objects, or of the spaces between them, each with its root as its parent.
fn forest(mask: &Image, of_spaces: bool) -> Result<Vec<Run>> {
    // Objects also touch at their corners, and so spaces do not.
    let reach = u32::from(!of_spaces);
    let mut runs: Vec<Run> = Vec::new();
    let mut above = 0..0;
    for y in 0..mask.height() {
        let first = runs.len();
        let mut end = 0;
        for alike in mask.row::<u8>(y).chunk_by(|a, b| a == b) {
            let start = end;
            end += alike.len() as u32;
            if (alike[0] == 0) != of_spaces {
                continue;
            }
            let index = runs.len();
            memory::push(&mut runs, Run { y: y as u32, start, end, parent: index as u32 })?;
            while !above.is_empty() && runs[above.start].end + reach <= start {
                above.start += 1;
            }
            for other in above.clone() {
                if runs[other].start >= end + reach {
                    break;
                }
                let [own, other] = [index, other].map(|run| root_of(&mut runs, run));
                runs[own.max(other)].parent = own.min(other) as u32;
            }
        }
        above = first..runs.len();
    }
    for index in 0..runs.len() {
        runs[index].parent = runs[runs[index].parent as usize].parent;
    }
    Ok(runs)
}

/// Fills the spaces, or clears the objects, whose runs' tallies add up to less than `least`.
fn prune(mask: &mut Image, of_spaces: bool, least: u32, tally: &dyn Fn(Run) -> u32) -> Result<()> {
    let runs = forest(mask, of_spaces)?;
    let mut tallies: Vec<u32> = memory::zeroed(runs.len())?;
    for &run in &runs {
        tallies[run.parent as usize] += tally(run);
    }
    let width = mask.width();
    let bytes = mask.data_mut::<u8>()?;
    for run in runs.into_iter().filter(|run| tallies[run.parent as usize] < least) {
        bytes[run.y as usize * width..][run.columns()].fill(if of_spaces { 255 } else { 0 });
    }
    Ok(())
}

fn labels(mask: &Image) -> Result<Image> {
    let runs = forest(mask, false)?;
    let mut numbers: Vec<u32> = memory::zeroed(runs.len())?;
    let mut count = 0;
    for (index, run) in runs.iter().enumerate() {
        if run.parent as usize == index {
            count += 1;
            numbers[index] = count;
        }
    }
    Image::painted(labels_shape(mask.shape(), count)?, &|y| {
        let mut row = vec![0.0; mask.width()];
        let first = runs.partition_point(|run| (run.y as usize) < y);
        for run in runs[first..].iter().take_while(|run| run.y as usize == y) {
            row[run.columns()].fill(numbers[run.parent as usize] as f32);
        }
        row
    })
}

pub fn objects(mut mask: Image, objects: Objects) -> Result<Image> {
    let [width, height] = [mask.width(), mask.height()].map(|side| side as u32);
    if objects.fills_holes {
        let is_on_border = |run: Run| run.start == 0 || run.y == 0 || run.end == width || run.y + 1 == height;
        prune(&mut mask, true, 1, &|run| is_on_border(run).into())?;
    }
    if objects.min_area > 1 {
        prune(&mut mask, false, objects.min_area, &|run| run.end - run.start)?;
    }
    if objects.are_numbered { labels(&mask) } else { Ok(mask) }
}
