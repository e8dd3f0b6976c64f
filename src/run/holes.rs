//! A map's no-data samples. For one step they become NaN among floats, which every step leaves out.

use rayon::prelude::*;

use crate::color::srgb;
use crate::error::Result;
use crate::image::mapping::Mapping;
use crate::image::sample::{Sample, with_sample};
use crate::image::{Depth, Image, Shape};

pub struct Holes {
    /// The plane as it was before the step.
    before: Image,
    nodata: f32,
    /// Whether its samples are whole numbers, even if they are held as floats.
    is_whole: bool,
    linear: bool,
}

impl Holes {
    /// With `linear`, integers are opened into linear light.
    pub fn new(before: Image, nodata: f64, holds_integers: bool, linear: bool) -> Self {
        let is_float = before.depth().is_float();
        Self {
            nodata: nodata as f32,
            is_whole: holds_integers || !is_float,
            linear: linear && !is_float,
            before,
        }
    }

    pub fn depth(&self) -> Depth {
        self.before.depth()
    }

    /// Returns the samples for each 1 of the floats. It is a power of two, so that no sample is rounded.
    pub fn scale(&self) -> f32 {
        if self.depth().is_float() { 1.0 } else { self.depth().full_scale() + 1.0 }
    }

    fn is_alpha(&self, sample: usize) -> bool {
        self.before.channels().has_alpha() && (sample + 1).is_multiple_of(self.before.channels().count())
    }

    fn is_hole(&self, sample: usize, value: f32) -> bool {
        !self.is_alpha(sample) && (value == self.nodata || (value.is_nan() && self.nodata.is_nan()))
    }

    fn row_before(&self, y: usize) -> Vec<f32> {
        let mut values = vec![0.0; self.before.shape().row_samples()];
        with_sample!(self.depth(), T => T::widen(self.before.row(y), &mut values));
        values
    }

    /// Returns the plane as floats, with NaN in its holes.
    pub fn opened(&self) -> Result<Image> {
        let (shape, full, to_linear) = (
            Shape { depth: Depth::F32, ..self.before.shape() },
            self.depth().full_scale(),
            srgb::fast_to_linear(),
        );
        Image::filled(shape, |floats: &mut [f32]| {
            floats.par_chunks_mut(shape.row_samples()).enumerate().for_each(|(y, row)| {
                for (sample, (float, value)) in row.iter_mut().zip(self.row_before(y)).enumerate() {
                    let level = if self.linear && !self.is_alpha(sample) {
                        to_linear(value / full) * full
                    } else {
                        value
                    };
                    *float = if self.is_hole(sample, value) { f32::NAN } else { level / self.scale() };
                }
            });
            Ok(())
        })
    }

    /// Returns such floats in the plane's own type, with a hole wherever the step has moved one to.
    pub fn closed(&self, floats: &Image, moved: Mapping) -> Result<Image> {
        let (shape, count, full) = (
            Shape { depth: self.depth(), ..floats.shape() },
            floats.channels().count(),
            self.depth().full_scale(),
        );
        let (size, own_count, from_linear) = (
            [self.before.width(), self.before.height()],
            self.before.channels().count(),
            srgb::fast_from_linear(),
        );
        let source = |axis: usize, at: usize| {
            Some(moved.undo([at as f64 + 0.5; 2])[axis]).filter(|&at| at >= 0.0 && at < size[axis] as f64)
        };
        with_sample!(shape.depth, T => Image::filled(shape, |samples: &mut [T]| {
            samples.par_chunks_mut(shape.row_samples()).enumerate().for_each(|(y, row)| {
                let before = source(1, y).map(|y| self.row_before(y as usize));
                let closed = |(sample, &float): (usize, &f32)| {
                    let is_alpha = shape.channels.has_alpha() && sample % count == count - 1;
                    let old = source(0, sample / count).map(|x| x as usize * own_count + sample % count % own_count);
                    let was_hole = old.zip(before.as_ref()).is_some_and(|(old, row)| self.is_hole(old, row[old]));
                    let value = float * self.scale();
                    let value = if self.linear && !is_alpha { from_linear(value / full) * full } else { value };
                    let stored = if shape.depth.is_float() { value } else { value.clamp(0.0, full) };
                    match () {
                        () if is_alpha => value,
                        () if was_hole || value.is_nan() => self.nodata,
                        // Data must not turn into a hole, so it takes the next level.
                        () if self.is_whole && stored.round_ties_even() == self.nodata => {
                            self.nodata + if stored > self.nodata || (stored == self.nodata && self.nodata <= 0.0) { 1.0 } else { -1.0 }
                        }
                        () => value,
                    }
                };
                T::narrow(&floats.row::<f32>(y).iter().enumerate().map(closed).collect::<Vec<_>>(), row);
            });
            Ok(())
        }))
    }
}
