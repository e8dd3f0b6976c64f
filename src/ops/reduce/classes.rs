//! Sorts a frame's pixels by their classes, so that each class can be measured as an image of its own.

use std::collections::BTreeMap;

use crate::channel::Channel;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::memory;
use crate::outcome::statistics::Class;
use crate::region::covered::Covered;

/// The pixels of one class, as runs along rows.
#[derive(Default)]
pub struct Members {
    runs: Vec<Window>,
}

/// Returns the classes that a channel's values name, within a part if there is one.
pub fn members(backend: &Backend, labels: Channel, part: Option<&Covered>) -> Result<BTreeMap<i64, Members>> {
    let values = backend.download(&labels.values(backend, part)?)?;
    let [left, top] = part.map_or([0; 2], |part| part.window.start);
    let mut classes = BTreeMap::<i64, Members>::new();
    for y in 0..values.height() {
        let mut end = left;
        for alike in values.row::<f32>(y).chunk_by(|a, b| a == b) {
            let run = Window { start: [end, top + y], end: [end + alike.len(), top + y + 1] };
            end += alike.len();
            let value = alike[0];
            if value.is_nan() {
                continue;
            } else if value.fract() != 0.0 {
                return Err(Error::unsupported(format!(
                    "a class is a whole number, and one pixel's is {value}"
                )));
            }
            memory::push(&mut classes.entry(value as i64).or_default().runs, run)?;
        }
    }
    Ok(classes)
}

impl Members {
    fn area(&self) -> usize {
        self.runs.iter().map(|run| run.size()[0]).sum()
    }

    pub fn class(&self, value: i64) -> Class {
        let bounds = self.runs.iter().copied().fold(self.runs[0], Window::joined);
        let [width, height] = bounds.size();
        let center = [0, 1].map(|axis| {
            let twice_the_sum =
                |run: &Window| ((run.start[axis] + run.end[axis] - 1) * run.size()[0]) as u128;
            self.runs.iter().map(twice_the_sum).sum::<u128>() as f64 / (2 * self.area()) as f64
        });
        Class {
            value,
            area: self.area() as u64,
            center,
            bounds: [bounds.start[0], bounds.start[1], width, height],
        }
    }

    /// Returns its pixels of this image, as one row.
    pub fn gathered(&self, image: &Image) -> Result<Buffer> {
        let shape = Shape { width: self.area(), height: 1, ..image.shape() };
        let row = Image::filled(shape, |mut bytes: &mut [u8]| {
            for &run in &self.runs {
                let own: &[u8] = image.view().window(run).row(0);
                bytes.split_off_mut(..own.len()).expect("it has room for every run").copy_from_slice(own);
            }
            Ok(())
        });
        row.map(Buffer::from)
    }
}
