//! Work within a region; the twin of `kernels/region/blend.cu`.

use rayon::prelude::*;

use crate::device::Buffer;
use crate::device::coding::Coding;
use crate::device::cpu::pixel;
use crate::error::Result;
use crate::image::sample::Sample;
use crate::image::view::ImageView;
use crate::image::{Channels, Depth, Image};
use crate::region::covered::{Covered, Paint};
use crate::region::outline::WHOLE;
use crate::simd::Isa;

fn share(m: u16) -> f32 {
    f32::from(m) / f32::from(WHOLE)
}

pub fn split<T: Sample>(
    isa: Isa,
    image: ImageView,
    part: &Covered,
    coding: Coding,
    weights: Channels,
) -> Result<[Image; 2]> {
    let channels = image.channels().count();
    let weight_channels = weights.count();
    let [left, top] = part.window.start;
    let [width, _] = part.window.size();
    let blank = |channels| Image::zeroed(part.window.shape(channels, Depth::F32));
    let mut values = blank(image.channels())?;
    let mut weights = blank(weights)?;
    let rows = values.data_mut::<f32>()?.par_chunks_mut(width * channels);
    let rows = rows.zip(weights.data_mut::<f32>()?.par_chunks_mut(width * weight_channels));
    rows.enumerate().for_each(|(y, (values, weights))| {
        pixel::decode::<T>(
            isa,
            &image.row(top + y)[left * channels..][..values.len()],
            channels,
            coding,
            values,
        );
        let pixels = values.chunks_exact_mut(channels).zip(weights.chunks_exact_mut(weight_channels));
        for ((values, weights), m) in pixels.zip(part.coverage.cpu_view().row(y).iter().copied().map(share)) {
            weights
                .iter_mut()
                .zip(&*values)
                .for_each(|(weight, value)| *weight = if value.is_finite() { m } else { 0.0 });
            values.iter_mut().for_each(|value| *value = if value.is_finite() { m * *value } else { 0.0 });
        }
    });
    Ok([values, weights])
}

pub fn mix<T: Sample>(
    isa: Isa,
    image: &mut Image,
    part: &Covered,
    coding: Coding,
    paint: Paint,
) -> Result<()> {
    let channels = image.channels().count();
    let row_samples = image.shape().row_samples();
    let [left, top] = part.window.start;
    let [width, height] = part.window.size();
    let rows = image.data_mut::<T>()?.par_chunks_mut(row_samples).skip(top).take(height).enumerate();
    let opacity = if let Paint::Colour(_, opacity) = paint { opacity } else { 1.0 };
    let scratch = || ([(); 2].map(|()| vec![0.0; width * channels]), vec![T::zeroed(); width * channels]);
    rows.for_each_init(scratch, |([values, painted], mixed), (y, row)| {
        let row = &mut row[left * channels..][..values.len()];
        let coverage = part.coverage.cpu_view().row::<u16>(y);
        paint_row(paint, y, channels, painted);
        pixel::decode(isa, row, channels, coding, values);
        for ((old, paint), &m) in
            values.chunks_exact(channels).zip(painted.chunks_exact_mut(channels)).zip(coverage)
        {
            // Where the region is whole nothing of the old value is left, not even a rounding or a NaN.
            let m = share(m) * opacity;
            for (old, paint) in old.iter().zip(paint).filter(|(old, _)| m < 1.0 && old.is_finite()) {
                *paint = (1.0 - m) * old + m * *paint;
            }
        }
        values.copy_from_slice(painted);
        pixel::encode(isa, values, channels, coding, mixed);
        for index in (0..painted.len()).filter(|&index| T::DEPTH.is_float() && painted[index].is_nan()) {
            T::narrow(&[f32::NAN], &mut mixed[index..=index]);
        }
        let mut start = 0;
        for run in coverage.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            let samples = start..start + run.len() * channels;
            start = samples.end;
            if run[0] > 0 {
                row[samples.clone()].copy_from_slice(&mixed[samples]);
            }
        }
    });
    Ok(())
}

fn paint_row(paint: Paint, y: usize, channels: usize, row: &mut [f32]) {
    let pixels = row.chunks_exact_mut(channels);
    match paint {
        Paint::Colour(colour, _) => {
            pixels.for_each(|pixel| pixel.iter_mut().zip(colour).for_each(|(own, value)| *own = value))
        }
        Paint::Quotient(planes) => {
            let [values, weights] = planes.each_ref().map(Buffer::cpu_view);
            let weights = weights.row::<f32>(y).chunks_exact(weights.channels().count());
            for ((pixel, values), weights) in
                pixels.zip(values.row::<f32>(y).chunks_exact(channels)).zip(weights)
            {
                for ((own, value), &weight) in pixel.iter_mut().zip(values).zip(weights.iter().cycle()) {
                    *own = if weight > 0.0 { value / weight } else { f32::NAN };
                }
            }
        }
    }
}
