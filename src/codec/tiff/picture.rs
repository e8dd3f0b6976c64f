//! Makes a page's samples into a picture and its further bands.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::pod_read_unaligned as read;
use half::f16;
use rayon::prelude::*;

use super::directory::Directory;
use super::layout::{ASSOCIATED_ALPHA, Compression, Layout, Number, Photometric};
use super::{chunks, tags};
use crate::codec::failure::corrupt;
use crate::codec::format::Format;
use crate::color::icc;
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::sample::{Sample, with_sample};
use crate::image::{Channels, Depth, Image, Shape, convert};
use crate::memory;

pub fn decode(
    page: &Directory,
    layout: &Layout,
    metadata: &mut Metadata,
    losses: &mut Vec<Loss>,
) -> Result<Image> {
    let blank = stored_sample(layout, metadata.raster.nodata.unwrap_or(0.0));
    // Inks stand as RGBA, and a palette's indices as greys.
    let channels =
        [Channels::Grey, Channels::GreyAlpha, Channels::Rgb, Channels::Rgba][layout.picture_samples - 1];
    let shape = Shape { channels, ..layout.shape };
    let is_as_held = layout.bits == 8 * shape.depth.bytes() && layout.integers().is_none();
    let (image, bands) = if is_as_held && layout.samples == layout.picture_samples {
        (Image::filled(shape, |samples| chunks::read(page, layout, &blank, samples))?, Vec::new())
    } else {
        let mut samples = memory::zeroed(layout.bytes())?;
        let is_rounded = AtomicBool::new(false);
        chunks::read(page, layout, &blank, &mut samples)?;
        let part =
            |first, channels| picked(&samples, layout, first, Shape { channels, ..shape }, &is_rounded);
        let bands = (layout.picture_samples..layout.samples).map(|band| part(band, Channels::Grey));
        let parts = (part(0, channels)?, bands.collect::<Result<_>>()?);
        if layout.bits == 64 {
            losses.push(Loss::DoublePrecision);
        } else if is_rounded.into_inner() {
            losses.push(Loss::LargeIntegers);
        }
        parts
    };
    let mut image = match layout.photometric {
        Photometric::WhiteIsZero => {
            convert::map_pixels(&image, channels, shape.depth, &|pixel| pixel[0] = 1.0 - pixel[0])?
        }
        Photometric::Cmyk => icc::cmyk_to_rgb(&image, metadata.colour.icc.take(), losses)?,
        Photometric::YCbCr if layout.compression != Compression::Jpeg || layout.is_planar => {
            ycbcr_to_rgb(&image, page)?
        }
        Photometric::Palette => look_up(&image, layout, &page.numbers(tags::PALETTE)?)?,
        _ => image,
    };
    if layout.extra_samples.first() == Some(&ASSOCIATED_ALPHA) {
        image = convert::unpremultiplied(image, losses)?;
    }
    image.bands = bands;
    Ok(image)
}

/// Returns the bytes of an unpacked sample of this value.
fn stored_sample(layout: &Layout, value: f64) -> Vec<u8> {
    match (layout.number, layout.sample_bytes()) {
        (Number::Float, 2) => f16::from_f64(value).to_ne_bytes().into(),
        (Number::Float, 4) => (value as f32).to_ne_bytes().into(),
        (Number::Float, _) => value.to_ne_bytes().into(),
        (_, 1) => (value as i64 as u8).to_ne_bytes().into(),
        (_, 2) => (value as i64 as u16).to_ne_bytes().into(),
        _ => (value as i64 as u32).to_ne_bytes().into(),
    }
}

/// Makes an image of each pixel's samples from number `first` on.
fn picked(
    samples: &[u8],
    layout: &Layout,
    first: usize,
    shape: Shape,
    is_rounded: &AtomicBool,
) -> Result<Image> {
    let size = layout.sample_bytes();
    let number: fn(&[u8]) -> f64 = match (layout.number, size) {
        (Number::Unsigned, 1) => |bytes| bytes[0].into(),
        (Number::Unsigned, 2) => |bytes| read::<u16>(bytes).into(),
        (Number::Unsigned, _) => |bytes| read::<u32>(bytes).into(),
        (Number::Signed, 1) => |bytes| read::<i8>(bytes).into(),
        (Number::Signed, 2) => |bytes| read::<i16>(bytes).into(),
        (Number::Signed, _) => |bytes| read::<i32>(bytes).into(),
        (Number::Float, 2) => |bytes| read::<f16>(bytes).into(),
        (Number::Float, 4) => |bytes| read::<f32>(bytes).into(),
        (Number::Float, _) => read::<f64>,
    };
    // Short integers are stretched to their new range. Where integers are held as floats, opaque is 1.
    let count = shape.channels.count();
    let scale = |channel: usize| match layout.integers() {
        Some(integers) if shape.channels.has_alpha() && channel + 1 == count => 1.0 / integers.range()[1],
        _ if shape.depth.is_float() => 1.0,
        _ => f64::from(shape.depth.full_scale()) / f64::from((1 << layout.bits) - 1),
    };
    let scales: Vec<f64> = (0..count).map(scale).collect();
    with_sample!(shape.depth, T => Image::filled(shape, |target: &mut [T]| {
        let rows = target.par_chunks_mut(shape.row_samples()).zip(samples.par_chunks(shape.width * layout.samples * size));
        rows.for_each(|(row, source)| {
            let mut values = Vec::with_capacity(row.len());
            for pixel in source.chunks(layout.samples * size) {
                for (sample, &scale) in pixel[first * size..].chunks(size).zip(&scales) {
                    let exact = number(sample) * scale;
                    // The ends of the range come back exactly, and are the usual no-data values.
                    if scale == 1.0 && f64::from(exact as f32) != exact && layout.integers().is_some_and(|own| own.range()[1] != exact) {
                        is_rounded.store(true, Relaxed);
                    }
                    values.push(exact as f32);
                }
            }
            T::narrow(&values, row);
        });
        Ok(())
    }))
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

/// `greys` holds the indices, stretched to its whole range.
fn look_up(greys: &Image, layout: &Layout, map: &[u64]) -> Result<Image> {
    let entries = map.len() / 3;
    if entries != 1 << layout.bits {
        return Err(corrupt(Format::Tiff, "its palette does not fit its samples"));
    }
    // Old programs wrote 8-bit levels here. Others multiplied those by 256 or by 257, so the top byte counts.
    let is_old = map.iter().all(|&level| level < 256);
    let share = |level: u64| match greys.depth() {
        _ if is_old => level as f32 / 255.0,
        Depth::U8 => (level >> 8) as f32 / 255.0,
        _ => level as f32 / 65535.0,
    };
    convert::map_pixels(greys, layout.shape.channels, greys.depth(), &|pixel| {
        let index = (pixel[0] * (entries - 1) as f32).round() as usize;
        (0..3).for_each(|channel| pixel[channel] = share(map[channel * entries + index]));
    })
}
