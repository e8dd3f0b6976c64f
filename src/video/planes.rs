//! Between a video's luma and chroma and RGB.

use rayon::prelude::*;

use super::y4m;
use crate::codec::format::Format;
use crate::codec::icc;
use crate::codec::interface::Remarks;
use crate::error::Result;
use crate::image::metadata::Metadata;
use crate::image::sample::{Sample, with_sample};
use crate::image::video::{BT_709, Clip, Video, usual_matrix};
use crate::image::{Channels, Depth, Image, Shape};

/// Returns the warning for a conversion whose matrix the source does not state.
pub fn assumption(clip: &Clip) -> Option<String> {
    let name = if clip.matrix == BT_709 { "BT.709" } else { "BT.601" };
    (!clip.states_matrix && clip.subsampling.is_some())
        .then(|| format!("it does not state its colour matrix, so {name} is assumed"))
}

fn widened(image: &Image, y: usize) -> Vec<f32> {
    let mut values = vec![0.0; image.shape().row_samples()];
    with_sample!(image.depth(), T => T::widen(image.row(y), &mut values));
    values
}

/// Makes an image whose rows `values` gives.
fn painted(shape: Shape, values: impl Fn(usize) -> Vec<f32> + Sync) -> Result<Image> {
    with_sample!(shape.depth, T => Image::filled(shape, |samples: &mut [T]| {
        samples.par_chunks_mut(shape.row_samples()).enumerate().for_each(|(y, row)| T::narrow(&values(y), row));
        Ok(())
    }))
}

/// Returns a plane's row at the height of this row of luma, with a value for each of so many pixels.
fn interpolated(plane: &Image, y: usize, width: usize, [across, down]: [usize; 2]) -> Vec<f32> {
    // A pixel lies a quarter of the way from its own sample to the next.
    let other = |at: usize, factor: usize, len: usize| match (factor, at % 2) {
        (1, _) => at,
        (_, 0) => (at / 2).saturating_sub(1),
        _ => (at / 2 + 1).min(len - 1),
    };
    let (near, far) = (widened(plane, y / down), widened(plane, other(y, down, plane.height())));
    let row: Vec<f32> = near.iter().zip(far).map(|(near, far)| 0.75 * near + 0.25 * far).collect();
    (0..width).map(|x| 0.75 * row[x / across] + 0.25 * row[other(x, across, row.len())]).collect()
}

/// Returns a planar frame as RGB, or as grey if it has no chroma, over the whole range of its samples.
pub fn to_rgb(frame: &Image) -> Result<Image> {
    let Some(Video { clip, time, is_planar: true }) = &frame.metadata().video else {
        return Ok(frame.clone());
    };
    let (width, full) = (frame.width(), frame.depth().full_scale());
    let ([of_red, of_blue], [[black, range], [grey, chroma_range]]) = (clip.matrix, clip.levels());
    let shape = Shape { channels: Channels::new(clip.subsampling.is_some(), false), ..frame.shape() };
    let image = painted(shape, |y| {
        let lumas = widened(frame, y).into_iter().map(|level| (level - black) * (full / range));
        let Some(subsampling) = clip.subsampling else { return lumas.collect() };
        let [blues, reds] = [0, 1].map(|band| interpolated(&frame.bands[band], y, width, subsampling));
        let mut row = vec![[0.0; 3]; width];
        for (pixel, (luma, (blue, red))) in row.iter_mut().zip(lumas.zip(blues.into_iter().zip(reds))) {
            let [red, blue] = [(red, of_red), (blue, of_blue)]
                .map(|(level, weight)| luma + (level - grey) * (full / chroma_range) * (2.0 - 2.0 * weight));
            *pixel = [red, (luma - of_red * red - of_blue * blue) / (1.0 - of_red - of_blue), blue];
        }
        row.into_flattened()
    })?;
    let video = Video { clip: clip.clone(), is_planar: false, time: *time };
    Ok(image.with_metadata(Metadata { video: Some(video), ..Metadata::clone(frame.metadata()) }))
}

/// Returns a film's frame as a still picture, whose profile says what the film's colour tags did.
pub fn as_still(frame: Image, format: Format, remarks: &mut Remarks) -> Image {
    let Some(film) = frame.metadata().video.as_ref().and_then(|video| video.clip.film.as_ref()) else {
        return frame;
    };
    if film.has_sound() {
        remarks.notes.push(format!("{format} has no sound"));
    }
    let [primaries, transfer] = film.code_points();
    if transfer != 13 {
        remarks.notes.push("it is an HDR film, and its frames look dull in a viewer that is not HDR".into());
    }
    let metadata = Metadata {
        colour: icc::colour_of_code_points(primaries, transfer),
        ..Metadata::clone(frame.metadata())
    };
    frame.with_metadata(metadata)
}

/// Returns the clip that a frame is written as: its own, or one that any player takes.
pub fn clip_of(frame: &Image, is_film: bool) -> Clip {
    let own = frame.metadata().video.as_ref().map(|video| Clip::clone(&video.clip));
    let has_colour = frame.channels().has_colour();
    if let Some(own) = own.clone().filter(|own| own.subsampling.is_some() || !has_colour) {
        return own;
    }
    let delay = frame
        .metadata()
        .timing
        .map(|timing| timing.delay.as_micros() as u32)
        .filter(|&micros| micros > 0)
        .unwrap_or(40_000);
    let is_grey = !has_colour && !is_film;
    let mut clip = Clip {
        subsampling: (!is_grey).then_some([2, 2]),
        bits: if frame.depth() == Depth::U8 || is_film { 8 } else { 16 },
        is_full_range: is_grey,
        matrix: usual_matrix(frame.shape()),
        states_matrix: is_film,
        rate: own.as_ref().map_or(
            if 1_000_000_u32.is_multiple_of(delay) { [1_000_000 / delay, 1] } else { [1_000_000, delay] },
            |own| own.rate,
        ),
        parameters: Vec::new(),
        film: own.and_then(|own| own.film),
    };
    clip.parameters = y4m::parameters(&clip);
    clip
}

/// Returns a frame's planes as this clip holds them. One that is not planar must be grey or RGB.
pub fn to_planes(frame: &Image, clip: &Clip) -> Result<Vec<Image>> {
    if frame.metadata().planar_clip().is_some() {
        return Ok([frame].into_iter().chain(&frame.bands).cloned().collect());
    }
    let ([width, height], count, full) =
        ([frame.width(), frame.height()], frame.channels().count(), frame.depth().full_scale());
    let depth = if clip.bits > 8 { Depth::U16 } else { Depth::U8 };
    let plane = |index: usize, [across, down]: [usize; 2]| {
        let shape = Shape {
            width: width.div_ceil(across),
            height: height.div_ceil(down),
            channels: Channels::Grey,
            depth,
        };
        painted(shape, |y| {
            let mut sums = vec![0.0; shape.width];
            for row in (y * down..(y + 1) * down).map(|y| widened(frame, y.min(height - 1))) {
                for x in 0..shape.width * across {
                    let colour =
                        [0, 1, 2].map(|channel| row[x.min(width - 1) * count + channel % count] / full);
                    sums[x / across] += clip.levels_of(colour)[index] / (across * down) as f32;
                }
            }
            sums
        })
    };
    let chroma = clip.subsampling.iter().flat_map(|&own| [(1, own), (2, own)]);
    [(0, [1, 1])].into_iter().chain(chroma).map(|(index, subsampling)| plane(index, subsampling)).collect()
}
