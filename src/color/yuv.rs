//! Between a video's luma and chroma and RGB.

use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::metadata::video::{Layout, Video};
use crate::image::{Channels, Image, Shape};

pub fn plane_shape(size: Shape, [across, down]: [usize; 2], layout: Layout) -> Shape {
    Shape {
        width: size.width.div_ceil(across),
        height: size.height.div_ceil(down),
        channels: Channels::Grey,
        depth: layout.depth(),
    }
}

/// Returns a plane's row at the height of this row of luma, with a value for each of so many pixels.
fn interpolated(plane: &Image, y: usize, width: usize, [across, down]: [usize; 2]) -> Vec<f32> {
    if [across, down] == [1, 1] {
        return plane.view().widened_row(y);
    }
    // A pixel lies a quarter of the way from its own sample to the next.
    let other = |at: usize, factor: usize, len: usize| match (factor, at % 2) {
        (1, _) => at,
        (_, 0) => (at / 2).saturating_sub(1),
        _ => (at / 2 + 1).min(len - 1),
    };
    let near = plane.view().widened_row(y / down);
    let far = plane.view().widened_row(other(y, down, plane.height()));
    let row: Vec<f32> = near.iter().zip(far).map(|(near, far)| 0.75 * near + 0.25 * far).collect();
    (0..width).map(|x| 0.75 * row[x / across] + 0.25 * row[other(x, across, row.len())]).collect()
}

/// Returns a planar frame as RGB, or as grey if it has no chroma, over the whole range of its samples.
pub fn to_rgb(frame: &Image) -> Result<Image> {
    let Some(video) = frame.metadata().video.as_ref().filter(|video| video.is_planar) else {
        return Ok(frame.clone());
    };
    let layout = video.clip.layout;
    let [of_red, of_blue] = layout.matrix;
    let full = frame.depth().full_scale();
    let planes: Vec<(&Image, [usize; 2])> = frame.planes().zip(layout.planes()).collect();
    let shape =
        Shape { channels: Channels::new(layout.subsampling.is_some(), layout.has_alpha), ..frame.shape() };
    let image = Image::painted(shape, &|y| {
        let mut rows = Vec::new();
        for (index, &(plane, factors)) in planes.iter().enumerate() {
            let [zero, range] = layout.levels(index);
            let mut row = interpolated(plane, y, shape.width, factors);
            row.iter_mut().for_each(|level| *level = (*level - zero) * (full / range));
            rows.push(row);
        }
        let [lumas, blues, reds, alphas @ ..] = &rows[..] else { return rows.swap_remove(0) };
        let mut row = vec![0.0; shape.row_samples()];
        for (x, pixel) in row.chunks_exact_mut(shape.channels.count()).enumerate() {
            let red = lumas[x] + reds[x] * (2.0 - 2.0 * of_red);
            let blue = lumas[x] + blues[x] * (2.0 - 2.0 * of_blue);
            let green = (lumas[x] - of_red * red - of_blue * blue) / (1.0 - of_red - of_blue);
            pixel[..3].copy_from_slice(&[red, green, blue]);
            if let [alphas] = alphas {
                pixel[3] = alphas[x];
            }
        }
        row
    })?;
    let video = Video { is_planar: false, ..video.clone() };
    Ok(image.with_metadata(Metadata { video: Some(video), ..Metadata::clone(frame.metadata()) }))
}

/// Makes a plane of a frame of this size, from the levels that `row` gives for each row of its pixels.
fn averaged(
    size: Shape,
    factors: [usize; 2],
    layout: Layout,
    row: impl Fn(usize) -> Vec<f32> + Sync,
) -> Result<Image> {
    let [across, down] = factors;
    let shape = plane_shape(size, factors, layout);
    Image::painted(shape, &|y| {
        let mut means = vec![0.0; shape.width];
        for levels in (y * down..(y + 1) * down).map(|y| row(y.min(size.height - 1))) {
            for x in 0..shape.width * across {
                means[x / across] += levels[x.min(size.width - 1)] / (across * down) as f32;
            }
        }
        means
    })
}

/// Returns a planar frame's planes in another layout with the same matrix.
fn relaid(frame: &Image, from: Layout, to: Layout) -> Result<Vec<Image>> {
    let mut planes = Vec::new();
    let sources = frame.planes().zip(from.planes());
    for (index, ((source, own_factors), factors)) in sources.zip(to.planes()).enumerate() {
        let [own_zero, own_range] = from.levels(index);
        let [zero, range] = to.levels(index);
        let relevel = |row: Vec<f32>| {
            row.into_iter().map(|level| zero + (level - own_zero) * (range / own_range)).collect()
        };
        planes.push(if own_factors == factors {
            Image::painted(plane_shape(frame.shape(), factors, to), &|y| {
                relevel(source.view().widened_row(y))
            })?
        } else {
            averaged(frame.shape(), factors, to, |y| {
                relevel(interpolated(source, y, frame.width(), own_factors))
            })?
        });
    }
    Ok(planes)
}

/// Returns a frame's planes in this layout, of which RGB has one. A frame that is not planar must hold integers.
pub fn to_planes(frame: &Image, layout: Layout) -> Result<Vec<Image>> {
    if let Some(own) = frame.metadata().planar_clip().map(|clip| clip.layout) {
        if own == layout {
            return Ok(frame.planes().cloned().collect());
        }
        if own.matrix == layout.matrix && own.planes().len() == layout.planes().len() {
            return relaid(frame, own, layout);
        }
        return to_planes(&to_rgb(frame)?, layout);
    }
    if layout.is_rgb {
        return Ok(vec![frame.clone()]);
    }
    let channels = frame.channels();
    let full = frame.depth().full_scale();
    let level = |plane: usize, pixel: &[f32]| {
        let [red, green, blue] =
            if channels.has_colour() { [pixel[0], pixel[1], pixel[2]] } else { [pixel[0]; 3] };
        let alpha = pixel[pixel.len() - 1];
        layout.level_of(plane, [red, green, blue, alpha].map(|sample| sample / full))
    };
    let plane = |(index, factors)| {
        averaged(frame.shape(), factors, layout, |y| {
            let row = frame.view().widened_row(y);
            row.chunks_exact(channels.count()).map(|pixel| level(index, pixel)).collect()
        })
    };
    layout.planes().into_iter().enumerate().map(plane).collect()
}
