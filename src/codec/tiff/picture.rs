//! Makes a window of a page's samples into a picture and its further bands.

use bytemuck::Pod;
use half::f16;
use rayon::prelude::*;

use super::chunks::Chunks;
use super::directory::Directory;
use super::layout::{ASSOCIATED_ALPHA, Compression, Layout, Number, Photometric};
use super::tags;
use crate::color::icc;
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::raster::{Integers, Raster};
use crate::image::window::Window;
use crate::image::{Channels, Image, Shape, convert};
use crate::memory;

/// f32 holds every integer up to here.
const EXACT_INTEGERS: usize = 1 << 24;

pub struct Source<'a> {
    pub chunks: &'a Chunks<'a>,
    pub blank: f64,
    pub keeps_integers: bool,
}

impl Source<'_> {
    /// A palette's indices stay as they are.
    pub fn decode(&self, window: Window, metadata: &mut Metadata, losses: &mut Vec<Loss>) -> Result<Image> {
        let layout = &self.chunks.layout;
        let blank = layout.sample_of(self.blank);
        // Inks stand as RGBA, and a palette's indices as greys.
        let channels =
            [Channels::Grey, Channels::GreyAlpha, Channels::Rgb, Channels::Rgba][layout.picture_samples - 1];
        let shape = window.shape(channels, layout.shape.depth);
        let is_as_held = layout.sample_bytes() == shape.depth.bytes() && layout.integers().is_none();
        let mut image = if is_as_held && !layout.is_stretched && layout.samples == layout.picture_samples {
            Image::filled(shape, |samples| self.chunks.read(window, &blank, samples))?
        } else {
            // Words keep every sample aligned.
            let len = shape.pixels() * layout.samples * layout.sample_bytes();
            let mut words = memory::zeroed::<u64>(len.div_ceil(8))?;
            let samples = &mut bytemuck::cast_slice_mut(&mut words)[..len];
            self.chunks.read(window, &blank, samples)?;
            self.planes(samples, shape, &mut metadata.raster, losses)?
        };
        let bands = std::mem::take(&mut image.bands);
        image = match layout.photometric {
            Photometric::WhiteIsZero => {
                convert::map_pixels(&image, channels, shape.depth, &|pixel| pixel[0] = 1.0 - pixel[0])?
            }
            Photometric::Cmyk => icc::cmyk_to_rgb(&image, metadata.colour.icc.take(), losses)?,
            Photometric::YCbCr if layout.compression != Compression::Jpeg || layout.is_planar => {
                ycbcr_to_rgb(&image, &self.chunks.directory)?
            }
            _ => image,
        };
        if layout.extra_samples.first() == Some(&ASSOCIATED_ALPHA) {
            image = convert::unpremultiplied(image, losses)?;
        }
        image.bands = bands;
        Ok(image)
    }

    /// Splits interleaved samples into a picture of this shape and its bands.
    fn planes(
        &self,
        samples: &[u8],
        shape: Shape,
        raster: &mut Raster,
        losses: &mut Vec<Loss>,
    ) -> Result<Image> {
        let layout = &self.chunks.layout;
        let widen: Widen = match (layout.number, layout.sample_bytes()) {
            (Number::Unsigned, 1) => &|row| widened::<u8, _>(row, f32::from),
            (Number::Unsigned, 2) => &|row| widened::<u16, _>(row, f32::from),
            (Number::Signed, 1) => &|row| widened::<i8, _>(row, f32::from),
            (Number::Signed, 2) => &|row| widened::<i16, _>(row, f32::from),
            (Number::Float, 2) => &|row| widened::<f16, _>(row, f32::from),
            (Number::Float, 4) => &|row| widened::<f32, _>(row, f32::from),
            (Number::Float, _) => {
                losses.push(Loss::DoublePrecision);
                &|row| widened::<f64, _>(row, |own| own as f32)
            }
            _ => return self.wide_planes(samples, shape, raster, losses),
        };
        split(samples, layout, shape, widen)
    }

    /// Does the same for integers of 24 bits or more.
    fn wide_planes(
        &self,
        samples: &[u8],
        shape: Shape,
        raster: &mut Raster,
        losses: &mut Vec<Loss>,
    ) -> Result<Image> {
        let layout = &self.chunks.layout;
        let integers = layout.integers().expect("they are held as f32");
        let numbers = |bytes: &[u8]| match integers {
            Integers::I32 => widened::<i32, _>(bytes, i128::from),
            Integers::U32 => widened::<u32, _>(bytes, i128::from),
            Integers::I64 => widened::<i64, _>(bytes, i128::from),
            _ => widened::<u64, _>(bytes, i128::from),
        };
        let rows = || samples.par_chunks(samples.len() / shape.height).map(numbers);
        // The ends of the range come back exactly, and are the usual no-data values.
        let [least, largest] = integers.limits();
        let is_exact =
            |&own: &i128| own.unsigned_abs() <= EXACT_INTEGERS as u128 || own == largest || own == least;
        if !rows().all(|row| row.iter().all(is_exact)) {
            // The value of no-data, and those of black and white, may be needed where no sample has them.
            let no_data = raster
                .nodata
                .filter(|value| value.fract() == 0.0)
                .map(|value| (value as i128).clamp(least, largest));
            let mut distinct = vec![0, 1, no_data.unwrap_or(0)];
            if self.keeps_integers {
                distinct.par_extend(rows().flat_map_iter(in_order));
                distinct.par_sort_unstable();
                distinct.dedup();
            }
            if self.keeps_integers && distinct.len() <= EXACT_INTEGERS {
                let place = |own: &i128| distinct.partition_point(|other| other < own) as f32;
                let image = split(samples, layout, shape, &|row| numbers(row).iter().map(place).collect());
                raster.nodata = no_data.map(|value| place(&value).into());
                raster.distinct = Some(distinct.into());
                return image;
            }
            if rows().any(|row| row.iter().any(|own| !is_exact(own) && *own as f32 as i128 != *own)) {
                losses.push(Loss::LargeIntegers);
            }
        }
        split(samples, layout, shape, &|row| numbers(row).into_iter().map(|own| own as f32).collect())
    }
}

/// Makes floats of a row's samples.
type Widen<'a> = &'a (dyn Fn(&[u8]) -> Vec<f32> + Sync);

fn widened<T: Pod, Wide>(row: &[u8], widen: impl Fn(T) -> Wide) -> Vec<Wide> {
    bytemuck::cast_slice(row).iter().map(|&own| widen(own)).collect()
}

fn in_order(mut values: Vec<i128>) -> Vec<i128> {
    values.sort_unstable();
    values.dedup();
    values
}

fn split(samples: &[u8], layout: &Layout, shape: Shape, widen: Widen) -> Result<Image> {
    let size = layout.sample_bytes();
    let plane = |first: usize, channels: Channels| {
        let count = channels.count();
        // Where integers are held as floats, opaque is 1.
        let scale = |channel: usize| match layout.integers() {
            Some(integers) if channels.has_alpha() && channel + 1 == count => {
                1.0 / integers.range()[1] as f32
            }
            _ if layout.is_stretched => shape.depth.full_scale() / ((1 << layout.bits) - 1) as f32,
            _ => 1.0,
        };
        let scales: Vec<f32> = (0..count).map(scale).collect();
        Image::painted(Shape { channels, ..shape }, &|y| {
            let row_bytes = shape.width * layout.samples * size;
            let row = &samples[y * row_bytes..][..row_bytes];
            let mut values = if count == layout.samples {
                widen(row)
            } else {
                let mut words = vec![0_u64; (shape.width * count * size).div_ceil(8)];
                let own: &mut [u8] = &mut bytemuck::cast_slice_mut(&mut words)[..shape.width * count * size];
                for (own, pixel) in own.chunks_mut(count * size).zip(row.chunks(layout.samples * size)) {
                    own.copy_from_slice(&pixel[first * size..][..own.len()]);
                }
                widen(own)
            };
            if scales.iter().any(|&scale| scale != 1.0) {
                values.iter_mut().zip(scales.iter().cycle()).for_each(|(value, scale)| *value *= scale);
            }
            values
        })
    };
    let mut image = plane(0, shape.channels)?;
    image.bands = (layout.picture_samples..layout.samples)
        .map(|band| plane(band, Channels::Grey))
        .collect::<Result<_>>()?;
    Ok(image)
}

fn ycbcr_to_rgb(image: &Image, page: &Directory) -> Result<Image> {
    let white = f64::from(image.depth().full_scale());
    let middle = (white + 1.0) / 2.0;
    let [red, green, blue] = page.reals(tags::LUMA_WEIGHTS)?.try_into().unwrap_or([0.299, 0.587, 0.114]);
    let ends =
        page.reals(tags::BLACK_AND_WHITE)?.try_into().unwrap_or([0.0, white, middle, white, middle, white]);
    convert::map_pixels(image, image.channels(), image.depth(), &|pixel| {
        let share = |channel: usize| {
            (f64::from(pixel[channel]) * white - ends[2 * channel])
                / (ends[2 * channel + 1] - ends[2 * channel])
        };
        let chroma = |channel| share(channel) * (middle - 1.0) / white;
        let r = share(0) + chroma(2) * (2.0 - 2.0 * red);
        let b = share(0) + chroma(1) * (2.0 - 2.0 * blue);
        *pixel = [r as f32, ((share(0) - red * r - blue * b) / green) as f32, b as f32, pixel[3]];
    })
}
