//! A region on an image of known size, as separate windows, so that work goes by its extent.

use rayon::prelude::*;

use super::abi::HALF_COVERED;
use super::annotations::{Annotations, Coordinates};
use super::length::Length;
use super::outline::{Outline, WHOLE};
use super::parameters::Region;
use super::placement::Placement;
use crate::error::{Error, Result};
use crate::image::orientation::Orientation;
use crate::image::sample::{Sample, with_sample};
use crate::image::transform::Transform;
use crate::image::window::Window;
use crate::image::{Channels, Depth, Image, Shape};
use crate::message::{Message, Setting, message};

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
    /// The mask's coverage of the whole image.
    pub mask: Option<Image>,
    pub mask_pad: Option<Spread>,
    pub outlines: Vec<Outline>,
    pub invert: bool,
    /// Any coverage at all becomes the whole.
    pub is_hard: bool,
    pub feather: Option<Spread>,
    /// The longer side of the shapes' bounds, without their feather.
    pub longer_side: usize,
    /// It is set if the planes hold only a part of the image.
    pub seen: Option<Seen>,
}

#[derive(Clone, Copy, Debug)]
pub struct Seen {
    /// The window of the image that the planes hold.
    pub window: Window,
    /// The top left of the patch's own window, before it was cut down to what is near that.
    pub corner: [usize; 2],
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
    /// Returns the region's windows on this frame. An empty region has none.
    pub(crate) fn patches(&self, frame: Placement, is_hard: bool, grouping: Grouping) -> Result<Vec<Patch>> {
        let shape = frame.shape;
        let image = Window::whole(frame.shape);
        let fade = self.feather.resolve(shape.width.min(shape.height) as f64);
        // The rim lies half a pixel beyond the centres that it encloses.
        let feather =
            (fade > 0.0).then_some(Spread { least: HALF_COVERED as u16, solid: 0.5, fade: fade as f32 });
        let blank = Patch { invert: self.invert, is_hard, feather, ..Patch::empty(image) };
        let mut patches = self.each_shape(frame, &blank)?;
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
                    for axis in 0..2 {
                        if wraps && (grown.start[axis] == 0 || grown.end[axis] == image.end[axis]) {
                            grown.start[axis] = 0;
                            grown.end[axis] = image.end[axis];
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

    /// Whether it has labels on a turned photo, and nothing shows which way up they were made.
    pub(crate) fn may_be_turned(&self, frame: Placement) -> bool {
        let size_tells = frame.orientation.transpose && frame.source.width != frame.source.height;
        let is_unchecked = |annotations: &Annotations| {
            annotations.coordinates == Some(Coordinates::Unstated)
                && !annotations.figures.is_empty()
                && !(size_tells && annotations.size.is_some())
        };
        frame.orientation != Orientation::UPRIGHT && self.annotations_on(frame.frame).any(is_unchecked)
    }

    fn each_shape(&self, frame: Placement, blank: &Patch) -> Result<Vec<Patch>> {
        if !self.lookups.is_empty() {
            return Err(Error::usage(
                "labels and mask files go by an input file's name, and this image has none",
            ));
        }
        let mut patches = Vec::new();
        let mut masks = None::<Image>;
        let mut is_mask_cropped = false;
        for annotations in self.annotations_on(frame.frame) {
            let Placement { source, transform, .. } = annotations.placement(frame)?;
            let turn = annotations.turn(frame);
            if let Some(mask) = &annotations.mask {
                let mask = turn.apply(mask.clone())?;
                is_mask_cropped |= transform != Transform::SAME;
                let coverage = mapped(coverage_of(&mask)?, transform, blank.window, blank.hides())?;
                masks = Some(match masks {
                    Some(earlier) => union(earlier, &coverage)?,
                    None => coverage,
                });
            }
            let whole = Window::whole(turn.displayed(source)).size().map(|side| side as f64);
            for placed in self.figures_on(annotations, frame.frame, blank.hides()) {
                let figure = &placed.figure;
                let outline =
                    Outline::new(figure, whole, |point| turn.display(point, whole)).padded(self.pad);
                if outline.window(source).is_none() && !placed.is_moving {
                    let place = placed.origin.map(|place| format!(" ({place})")).unwrap_or_default();
                    let Shape { width, height, .. } = source;
                    return Err(Error::unsupported(format!(
                        "{outline}{place} touches no pixel of this {width}×{height} image"
                    )));
                }
                // A label that a crop has taken away leaves nothing to hide.
                let outline =
                    Outline::new(figure, whole, |point| transform.apply(turn.display(point, whole)));
                let outline = outline.padded(self.pad).rounded(self.corners);
                if let Some(window) = outline.window(frame.shape) {
                    patches.push(Patch { window, outlines: vec![outline], ..blank.clone() });
                }
            }
        }
        if let Some(coverage) = masks {
            match mask_patch(coverage, self.pad, blank) {
                Some(patch) => patches.insert(0, patch),
                None if is_mask_cropped => {}
                None => return Err(Error::unsupported("the mask is empty: it touches no pixel")),
            }
        }
        Ok(patches)
    }
}

impl Annotations {
    /// Returns how their points are turned to lie on the displayed picture.
    fn turn(&self, frame: Placement) -> Orientation {
        if self.coordinates == Some(Coordinates::Stored) { frame.orientation } else { Orientation::UPRIGHT }
    }

    /// Returns where the frame lies in the image that these annotations were made for.
    fn placement(&self, frame: Placement) -> Result<Placement> {
        let own = Placement::of_source(frame.shape);
        let usual = if self.belong_to_input { frame } else { own };
        let Some((wanted, name)) = &self.size else { return Ok(usual) };
        // Annotations that have the size of the crop, and not of the input, were made for the crop.
        let fitting = [usual, own]
            .into_iter()
            .find(|placement| Window::whole(self.turn(frame).displayed(placement.source)).size() == *wanted);
        fitting.ok_or_else(|| {
            let Shape { width, height, .. } = self.turn(frame).displayed(usual.source);
            let turned = match self.coordinates {
                _ if *wanted != [height, width] => Message::default(),
                Some(Coordinates::Stored) => {
                    message![", as it is stored; try ", Setting::DisplayedCoordinates]
                }
                Some(_) if frame.orientation.transpose => {
                    message![", as its EXIF orientation displays it; try ", Setting::StoredCoordinates]
                }
                _ => ", as its EXIF orientation displays it".into(),
            };
            let sizes =
                format!("{name} is for a {}×{} image, and this is {width}×{height}", wanted[0], wanted[1]);
            Error::unsupported(message![sizes, turned])
        })
    }
}

impl Patch {
    /// Returns a patch that covers nothing of this window.
    pub fn empty(window: Window) -> Self {
        Self {
            window,
            mask: None,
            mask_pad: None,
            outlines: Vec::new(),
            invert: false,
            is_hard: false,
            feather: None,
            longer_side: 0,
            seen: None,
        }
    }

    /// Returns it for planes that hold only this window of the image, if it reaches into that.
    pub fn seen_through(&self, seen: Window) -> Option<Self> {
        let spreads = self.mask_pad.iter().chain(&self.feather);
        let margin = spreads.map(|spread| (spread.solid + spread.fade).ceil() as usize + 1).sum();
        let window = self.window.within(seen)?.grown([margin; 2], self.window).within(self.window)?;
        Some(Self { window, seen: Some(Seen { window: seen, corner: self.window.start }), ..self.clone() })
    }

    /// Whether what its shapes touch is to be hidden, so that any doubt must make them larger.
    fn hides(&self) -> bool {
        self.is_hard && !self.invert
    }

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

    /// Returns the mask's part of the window.
    pub fn mask_coverage(&self) -> Result<Option<Image>> {
        self.mask.as_ref().map(|mask| cropped(mask, self.window)).transpose()
    }
}

fn cropped(coverage: &Image, window: Window) -> Result<Image> {
    if window == Window::whole(coverage.shape()) {
        return Ok(coverage.clone());
    }
    Image::filled(window.coverage_shape(), |part: &mut [u16]| {
        let [left, top] = window.start;
        for (y, row) in (top..).zip(part.chunks_mut(window.size()[0])) {
            row.copy_from_slice(&coverage.row(y)[left..][..row.len()]);
        }
        Ok(())
    })
}

/// Returns a mask as it lies in this window once its image has moved. Each pixel gets the mean of those
/// that it was made from, or if the mask `is_hard` the most.
fn mapped(coverage: Image, transform: Transform, window: Window, is_hard: bool) -> Result<Image> {
    if transform == Transform::SAME && window == Window::whole(coverage.shape()) {
        return Ok(coverage);
    }
    let size = Window::whole(coverage.shape()).size();
    let span = |axis: usize, at: usize| {
        let [start, end] = [at, at + 1].map(|edge| transform.undo([edge as f64; 2])[axis]);
        ((start + 1e-6).floor() as usize).min(size[axis])..((end - 1e-6).ceil() as usize).min(size[axis])
    };
    let columns: Vec<_> = (0..window.end[0]).map(|x| span(0, x)).collect();
    Image::filled(window.coverage_shape(), |result: &mut [u16]| {
        result.par_chunks_mut(columns.len()).enumerate().for_each(|(y, row)| {
            let rows = span(1, y);
            for (own, columns) in row.iter_mut().zip(&columns) {
                let under = rows
                    .clone()
                    .flat_map(|y| &coverage.row::<u16>(y)[columns.clone()])
                    .map(|&m| usize::from(m));
                *own = if is_hard {
                    under.fold(0, usize::max)
                } else {
                    under.sum::<usize>() / (rows.len() * columns.len()).max(1)
                } as u16;
            }
        });
        Ok(())
    })
}

fn union(mut coverage: Image, other: &Image) -> Result<Image> {
    for (own, &other) in coverage.data_mut::<u16>()?.iter_mut().zip(other.data::<u16>()) {
        *own = other.max(*own);
    }
    Ok(coverage)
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

/// Returns the patch of a mask, unless it is empty.
fn mask_patch(coverage: Image, pad: Length, blank: &Patch) -> Option<Patch> {
    let row_window = |(y, row): (usize, &[u16])| {
        let first = row.iter().position(|&m| m > 0)?;
        let last = row.iter().rposition(|&m| m > 0)?;
        Some(Window { start: [first, y], end: [last + 1, y + 1] })
    };
    let rows = coverage.data().par_chunks(coverage.width()).enumerate();
    let window = rows.filter_map(row_window).reduce_with(Window::joined)?;
    let pad = pad.resolve(window.size().into_iter().fold(usize::MAX, usize::min) as f64);
    let least = if blank.hides() { 1 } else { HALF_COVERED as u16 };
    Some(Patch {
        window: window.grown([pad.ceil() as usize; 2], blank.window),
        mask: Some(coverage),
        mask_pad: (pad > 0.0).then_some(Spread { least, solid: pad as f32, fade: 1.0 }),
        ..blank.clone()
    })
}

/// Returns a mask's alpha, or its luma, as 16-bit grey. One that holds only 0 and 1 is on or off.
pub fn coverage_of(mask: &Image) -> Result<Image> {
    let mut coverage = levels_of(mask, mask.channels().has_alpha())?;
    let one = (f32::from(WHOLE) / mask.depth().full_scale()) as u16;
    let is_on_or_off = |level: &u16| *level == 0 || *level == one;
    if one < WHOLE && !mask.channels().has_alpha() && coverage.data().par_iter().all(is_on_or_off) {
        coverage.data_mut::<u16>()?.iter_mut().for_each(|level| *level *= WHOLE / one);
    }
    Ok(coverage)
}

/// Returns an image's alpha if that is wanted, and otherwise its luma, as 16-bit grey.
pub fn levels_of(mask: &Image, takes_alpha: bool) -> Result<Image> {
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
                            [.., alpha] if takes_alpha => alpha,
                            [r, g, b, ..] => crate::color::rgb::luma([r, g, b]),
                            _ => pixel[0],
                        };
                }
                u16::narrow(levels, row);
            },
        );
        Ok(())
    })
}
