//! Hiding a region for good.

use super::operation::{Effect, Operation, weighted_blur_bytes};
use crate::color::rgb::Color;
use crate::error::{Error, Result};
use crate::region::parameters::{LOOKS_LIKE_SHARES, Region};
use crate::region::patch::Grouping;
use crate::region::placement::Placement;

/// What a [`Redact`] puts in a region's place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RedactStyle {
    /// One opaque colour. Nothing of what was there is left.
    #[default]
    Fill,
    /// Eight squares along each shape's longer side. Text under them can be recovered.
    Pixelate,
    /// A blur as wide as one such square. Text under it can be recovered.
    Blur,
}

/// Hides every pixel that a region touches. The image is then saved with its colour profile and
/// no other metadata, unless [`FileOptions::metadata`](crate::FileOptions::metadata) says otherwise.
///
/// ```
/// use gpublur::{Channels, Device, Engine, Image, Redact, Region, Samples};
///
/// let image = Image::new(4, 1, Channels::Grey, Samples::U8(vec![10, 20, 30, 40]))?;
/// let redact = Redact::new(Region::new().rectangle(1.5, 0.0, 1.0, 1.0)?);
/// let hidden = Engine::new(Device::Auto).redact(&image, &redact)?;
/// assert_eq!(hidden.samples(), &Samples::U8(vec![10, 0, 0, 40]));
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Redact {
    pub(crate) region: Region,
    pub(crate) style: RedactStyle,
    pub(crate) color: Color,
}

impl Redact {
    /// Fills the region with black. If nothing was added to it, there is nothing to hide.
    pub fn new(region: Region) -> Self {
        Self {
            region: Region { hold: region.hold.or(Some(1)), ..region },
            style: RedactStyle::Fill,
            color: Color::rgb(0, 0, 0),
        }
    }

    /// Sets the style.
    #[must_use]
    pub fn style(self, style: RedactStyle) -> Self {
        Self { style, ..self }
    }

    /// Sets the colour of a fill. A grey image takes its luma.
    #[must_use]
    pub fn color(self, color: Color) -> Self {
        Self { color, ..self }
    }

    /// Returns the side of a square, or σ, for a shape whose longer side is this long.
    pub(crate) fn grain(&self, longer_side: usize) -> usize {
        // The rest of an image is a scene, not one face.
        longer_side.div_ceil(if self.region.invert { 32 } else { 8 }).max(2)
    }
}

impl Operation for Redact {
    fn plan(&self, input: Placement, frames: Option<usize>) -> Result<Effect> {
        let (grouping, bytes_a_pixel) = match self.style {
            RedactStyle::Fill => (Grouping::Near { reach: [0; 2], margin: [0; 2], wraps: false }, 0),
            RedactStyle::Pixelate => (Grouping::None { margin: 0 }, weighted_blur_bytes(input.shape)),
            RedactStyle::Blur => (Grouping::None { margin: 1 }, weighted_blur_bytes(input.shape)),
        };
        if input.has_backdrop && self.region.marks.iter().any(|marks| marks.belong_to_input) {
            return Err(Error::usage(
                "the backdrop would still show what the labels hide; redact before the resize",
            ));
        }
        if self.region.is_all_shares() {
            return Err(Error::unsupported(format!("nothing would be hidden: {LOOKS_LIKE_SHARES}")));
        }
        let mut patches = self.region.patches(input, true, grouping)?;
        // Where shapes overlap, the coarser grain has the last word.
        patches.sort_by_key(|patch| patch.longer_side);
        Ok(Effect { changes_pixels: true, ..Effect::none(input, frames) }
            .with_patches(patches, bytes_a_pixel))
    }

    fn regions(&self) -> Vec<&Region> {
        vec![&self.region]
    }

    fn regions_mut(&mut self) -> Vec<&mut Region> {
        vec![&mut self.region]
    }

    fn takes_planes(&self) -> bool {
        true
    }
}
