//! A region on an image of known size, as separate windows, so that work goes by its extent.

use rayon::prelude::*;

use super::length::Length;
use super::outline::{Outline, WHOLE};
use super::region::Region;
use super::window::Window;
use crate::abi::HALF_COVERED;
use crate::error::{Error, Result};
use crate::image::sample::{Sample, with_sample};
use crate::image::{Channels, Depth, Image, Shape};

/// With more shapes than this, sorting them into groups would cost more than it saves.
const MAX_GROUPED: usize = 512;

/// Raises coverage near the pixels that have at least `least`: to the whole within `solid` of one,
/// and falling to nothing over `fade` beyond that.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub least: u16,
    pub solid: f32,
    pub fade: f32,
}

/// How a window's coverage is made, in the order of the fields.
#[derive(Clone, Debug)]
pub struct Patch {
    pub window: Window,
    /// The whole image's.
    pub mask: Option<Image>,
    pub mask_pad: Option<Spread>,
    pub outlines: Vec<Outline>,
    pub invert: bool,
    /// Any coverage at all becomes the whole.
    pub is_hard: bool,
    pub feather: Option<Spread>,
    /// Of the shapes, without their feather.
    pub longer_side: usize,
}

/// Which shapes share a window.
#[derive(Clone, Copy)]
pub enum Grouping {
    All,
    /// Each has its own, with a clear margin.
    None {
        margin: usize,
    },
    /// Those that are nearer each other than twice `reach`. Each window gets a clear `margin`, and
    /// if it `wraps` and comes that near a side of the image, it runs right across.
    Near {
        reach: [usize; 2],
        margin: [usize; 2],
        wraps: bool,
    },
}

impl Region {
    /// None, if the region is empty.
    pub(crate) fn patches(&self, shape: Shape, is_hard: bool, grouping: Grouping) -> Result<Vec<Patch>> {
        let image = Window::whole(shape);
        let fade = self.feather.resolve(shape.width.min(shape.height) as f64);
        // The rim lies half a pixel beyond the centres that it encloses.
        let feather =
            (fade > 0.0).then_some(Spread { least: HALF_COVERED as u16, solid: 0.5, fade: fade as f32 });
        let blank = Patch {
            window: image,
            mask: None,
            mask_pad: None,
            outlines: Vec::new(),
            invert: self.invert,
            is_hard,
            feather,
            longer_side: 0,
        };
        let mut patches = self.each_shape(shape, &blank)?;
        if self.invert {
            patches.push(blank);
        }
        for patch in &mut patches {
            patch.longer_side = patch.window.size().into_iter().fold(0, usize::max);
            patch.window = patch.window.grown([fade.ceil() as usize; 2], image);
        }
        let is_one = self.invert || patches.len() > MAX_GROUPED;
        let all = |patches: Vec<Patch>| patches.into_iter().reduce(Patch::joined).into_iter().collect();
        Ok(match grouping {
            Grouping::None { margin } if !self.invert => patches
                .into_iter()
                .map(|patch| Patch { window: patch.window.grown([margin; 2], image), ..patch })
                .collect(),
            Grouping::None { .. } | Grouping::All => all(patches),
            Grouping::Near { reach, margin, wraps } => {
                let extent = |window: Window, margin| {
                    let mut grown = window.grown(margin, image);
                    for axis in (0..2).filter(|_| wraps) {
                        if grown.start[axis] == 0 || grown.end[axis] == image.end[axis] {
                            (grown.start[axis], grown.end[axis]) = (0, image.end[axis]);
                        }
                    }
                    grown
                };
                let groups =
                    if is_one { all(patches) } else { grouped(patches, |window| extent(window, reach)) };
                groups
                    .into_iter()
                    .map(|patch| Patch { window: extent(patch.window, margin), ..patch })
                    .collect()
            }
        })
    }

    fn each_shape(&self, shape: Shape, blank: &Patch) -> Result<Vec<Patch>> {
        let (size @ [width, height], mut patches) = (blank.window.size(), Vec::new());
        if !self.lookups.is_empty() {
            return Err(Error::usage(
                "labels and mask files go by an input file's name, and this image has none",
            ));
        }
        if let Some((wanted, name)) = self.sizes.iter().find(|(wanted, _)| *wanted != size) {
            let turned =
                if *wanted == [height, width] { ", as its EXIF orientation displays it" } else { "" };
            return Err(Error::unsupported(format!(
                "{name} is for a {}×{} image, and this is {width}×{height}{turned}",
                wanted[0], wanted[1]
            )));
        }
        if let Some((first, rest)) = self.masks.split_first() {
            let mut coverage = coverage_of(first)?;
            for mask in rest {
                let own = coverage.view_mut::<u16>()?.iter_mut();
                own.zip(coverage_of(mask)?.view::<u16>()).for_each(|(own, &other)| *own = other.max(*own));
            }
            patches.push(mask_patch(coverage, self.pad, blank)?);
        }
        for (figure, origin) in &self.figures {
            let outline = Outline::new(figure, shape, self.pad);
            let window = outline.window(shape).ok_or_else(|| {
                let origin = origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
                Error::unsupported(format!(
                    "{outline}{origin} touches no pixel of this {width}×{height} image"
                ))
            })?;
            patches.push(Patch { window, outlines: vec![outline], ..blank.clone() });
        }
        Ok(patches)
    }
}

impl Patch {
    fn joined(mut self, other: Self) -> Self {
        self.outlines.extend(other.outlines);
        Self {
            window: self.window.joined(other.window),
            mask: self.mask.or(other.mask),
            mask_pad: self.mask_pad.or(other.mask_pad),
            longer_side: self.longer_side.max(other.longer_side),
            ..self
        }
    }

    /// The mask's part of the window.
    pub fn mask_coverage(&self) -> Result<Option<Image>> {
        let crop = |mask: &Image| {
            Image::filled(self.window.coverage_shape(), |coverage: &mut [u16]| {
                let [left, top] = self.window.start;
                for (y, row) in (top..).zip(coverage.chunks_mut(self.window.size()[0])) {
                    row.copy_from_slice(&mask.row(y)[left..][..row.len()]);
                }
                Ok(())
            })
        };
        self.mask.as_ref().map(crop).transpose()
    }
}

fn grouped(patches: Vec<Patch>, extent: impl Fn(Window) -> Window) -> Vec<Patch> {
    let mut groups: Vec<Patch> = Vec::new();
    for mut patch in patches {
        while let Some(near) =
            groups.iter().position(|group| extent(group.window).overlaps(extent(patch.window)))
        {
            patch = groups.swap_remove(near).joined(patch);
        }
        groups.push(patch);
    }
    groups
}

fn mask_patch(coverage: Image, pad: Length, blank: &Patch) -> Result<Patch> {
    let row_window = |(y, row): (usize, &[u16])| {
        let (first, last) = (row.iter().position(|&m| m > 0)?, row.iter().rposition(|&m| m > 0)?);
        Some(Window { start: [first, y], end: [last + 1, y + 1] })
    };
    let rows = coverage.view().par_chunks(coverage.width()).enumerate();
    let window = rows.filter_map(row_window).reduce_with(Window::joined);
    let window = window.ok_or_else(|| Error::unsupported("the mask is empty: it touches no pixel"))?;
    let pad = pad.resolve(window.size().into_iter().fold(usize::MAX, usize::min) as f64);
    let least = if blank.is_hard && !blank.invert { 1 } else { HALF_COVERED as u16 };
    Ok(Patch {
        window: window.grown([pad.ceil() as usize; 2], blank.window),
        mask: Some(coverage),
        mask_pad: (pad > 0.0).then_some(Spread { least, solid: pad as f32, fade: 1.0 }),
        ..blank.clone()
    })
}

/// A mask's alpha, or its luma, as 16-bit grey.
pub fn coverage_of(mask: &Image) -> Result<Image> {
    let shape = mask.shape();
    if (shape.channels, shape.depth) == (Channels::Grey, Depth::U16) {
        return Ok(mask.clone());
    }
    let scale = f32::from(WHOLE) / shape.depth.full_scale();
    Image::filled(Window::whole(shape).coverage_shape(), |coverage: &mut [u16]| {
        let scratch = || (vec![0.0; shape.row_samples()], vec![0.0; shape.width]);
        coverage.par_chunks_mut(shape.width).enumerate().for_each_init(
            scratch,
            |(values, levels), (y, row)| {
                with_sample!(shape.depth, T => T::widen(mask.row(y), values));
                for (level, pixel) in levels.iter_mut().zip(values.chunks_exact(shape.channels.count())) {
                    *level = scale
                        * match *pixel {
                            [r, g, b] => super::color::luma([r, g, b]),
                            _ => pixel[pixel.len() - 1],
                        };
                }
                u16::narrow(levels, row);
            },
        );
        Ok(())
    })
}
