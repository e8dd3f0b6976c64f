//! Between no-data and NaN; the twin of `kernels/missing/no_data.cu`.

use crate::color::srgb;
use crate::error::Result;
use crate::image::transform::Transform;
use crate::image::view::ImageView;
use crate::image::{Channels, Depth, Image, Shape};
use crate::missing::abi::NoDataCoding;

fn is_alpha(channels: Channels, sample: usize) -> bool {
    channels.has_alpha() && (sample + 1).is_multiple_of(channels.count())
}

fn is_no_data(coding: NoDataCoding, value: f32) -> bool {
    value == coding.value || (value.is_nan() && coding.value.is_nan())
}

pub fn open(before: ImageView, coding: NoDataCoding) -> Result<Image> {
    let full = before.depth().full_scale();
    let to_linear = srgb::fast_to_linear();
    Image::painted(Shape { depth: Depth::F32, ..before.shape() }, &|y| {
        let mut row = before.widened_row(y);
        for (sample, value) in row.iter_mut().enumerate() {
            if !is_alpha(before.channels(), sample) {
                if is_no_data(coding, *value) {
                    *value = f32::NAN;
                } else if coding.linear != 0 {
                    *value = to_linear(*value / full) * full;
                }
            }
            *value /= coding.scale;
        }
        row
    })
}

pub fn close(before: ImageView, coding: NoDataCoding, floats: ImageView, moved: Transform) -> Result<Image> {
    let shape = Shape { depth: before.depth(), ..floats.shape() };
    let count = shape.channels.count();
    let count_before = before.channels().count();
    let full = shape.depth.full_scale();
    let from_linear = srgb::fast_from_linear();
    let source = |axis: usize, index: usize| {
        let at = moved.undo([index as f64 + 0.5; 2])[axis];
        let len = [before.width(), before.height()][axis] as f64;
        (0.0..len).contains(&at).then_some(at as usize)
    };
    let columns: Vec<Option<usize>> = (0..shape.width).map(|x| source(0, x)).collect();
    let colour = |value: f32| {
        let value = if coding.linear != 0 { from_linear(value / full) * full } else { value };
        let stored = if shape.depth.is_float() { value } else { value.clamp(0.0, full) };
        if coding.is_whole == 0 || stored.round_ties_even() != coding.value {
            return value;
        }
        // Data must not turn into no-data, so it takes the next level.
        let goes_up = stored > coding.value || (stored == coding.value && coding.value <= 0.0);
        coding.value + if goes_up { 1.0 } else { -1.0 }
    };
    Image::painted(shape, &|y| {
        let old_row = source(1, y).map(|y| before.widened_row(y));
        let was_no_data = |sample: usize| {
            let (Some(row), Some(x)) = (&old_row, columns[sample / count]) else { return false };
            let old = x * count_before + sample % count % count_before;
            is_no_data(coding, row[old]) && !is_alpha(before.channels(), old)
        };
        let mut row = floats.widened_row(y);
        for (sample, value) in row.iter_mut().enumerate() {
            *value *= coding.scale;
            if !is_alpha(shape.channels, sample) {
                *value = if value.is_nan() || was_no_data(sample) { coding.value } else { colour(*value) };
            }
        }
        row
    })
}
