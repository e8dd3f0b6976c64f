//! The part of an image that an operation works on, as it was given.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::annotations::{Annotations, Figure};
use super::length::Length;
use super::lookup::{Finder, Lookup, LookupNotes, SourceFile, Subject};
use crate::error::{Error, ErrorKind, Result};
use crate::image::Image;
use crate::outcome::detection::Detection;
use crate::outcome::warning::Warning;

/// A part of an image: the union of shapes, masks and a detector's labels.
///
/// A shape that touches no pixel of an image is an error, so that nothing is missed in silence.
///
/// ```
/// use gpublur::{Blur, Length, Region};
///
/// let subject = Region::new().ellipse(120.0, 40.0, 200.0, 260.0)?.pad(Length::Percent(10.0))?;
/// let soft_background = Blur::gaussian(12.0)?.region(subject.invert(true).feather(20.0)?);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Region {
    /// They are in the order of their frames, after those that are on every frame.
    pub(crate) annotations: Vec<Annotations>,
    pub(crate) pad: Length,
    pub(crate) feather: Length,
    pub(crate) invert: bool,
    pub(crate) corners: Length,
    pub(crate) hold: Option<usize>,
    /// They are looked up before a task is sent to another process.
    #[serde(skip)]
    pub(crate) lookups: Vec<Arc<dyn Lookup>>,
    /// The detectors too have run before a task is sent.
    #[serde(skip)]
    pub(crate) finders: Vec<Arc<dyn Finder>>,
    pub(crate) copies_unlabelled: bool,
    /// Set once an input has turned out to have no labels, and is to pass through as it is.
    pub(crate) is_let_through: bool,
}

impl Region {
    /// A region with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a box by its top left corner and its size.
    ///
    /// # Errors
    /// If a number is not finite, or a side is not above 0.
    pub fn rectangle(
        self,
        x: impl Into<Length>,
        y: impl Into<Length>,
        width: impl Into<Length>,
        height: impl Into<Length>,
    ) -> Result<Self> {
        let numbers = checked([x.into(), y.into(), width.into(), height.into()], "a box")?;
        Ok(self.with(Figure::Box(numbers)))
    }

    /// Adds the ellipse that fills such a box.
    ///
    /// # Errors
    /// As for [`Region::rectangle`].
    pub fn ellipse(
        self,
        x: impl Into<Length>,
        y: impl Into<Length>,
        width: impl Into<Length>,
        height: impl Into<Length>,
    ) -> Result<Self> {
        let numbers = checked([x.into(), y.into(), width.into(), height.into()], "an ellipse")?;
        Ok(self.with(Figure::Ellipse(numbers)))
    }

    /// Adds a circle by its centre and radius.
    ///
    /// # Errors
    /// As for [`Region::rectangle`].
    pub fn circle(
        self,
        x: impl Into<Length>,
        y: impl Into<Length>,
        radius: impl Into<Length>,
    ) -> Result<Self> {
        let numbers = checked([x.into(), y.into(), radius.into()], "a circle")?;
        Ok(self.with(Figure::Circle(numbers)))
    }

    /// Adds all that these corners wind round.
    ///
    /// # Errors
    /// If there are fewer than three, or a number is not finite.
    pub fn polygon<L: Into<Length>>(self, corners: impl IntoIterator<Item = [L; 2]>) -> Result<Self> {
        let corners =
            corners.into_iter().map(|corner| checked(corner, "a polygon")).collect::<Result<Vec<_>>>()?;
        if corners.len() < 3 {
            return Err(Error::usage("a polygon needs three corners or more"));
        }
        Ok(self.with(Figure::Polygon(corners)))
    }

    /// Adds a mask of the image's own size: its alpha, or if it has none its grey.
    #[must_use]
    pub fn mask(mut self, mask: Image) -> Self {
        self.annotations.push(Annotations::of_mask(mask, "the mask".into()));
        self
    }

    /// Grows each shape on every side. A percentage is of the shape's own width and height, or for a
    /// polygon or a mask of the shorter of the two.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn pad(self, distance: impl Into<Length>) -> Result<Self> {
        Ok(Self { pad: distance.into().distance("the padding")?, ..self })
    }

    /// Fades outwards over this distance, so that the region itself stays wholly covered.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn feather(self, distance: impl Into<Length>) -> Result<Self> {
        Ok(Self { feather: distance.into().distance("the feather")?, ..self })
    }

    /// Rounds the corners of every box to this radius. A percentage is of the box's shorter side.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn corners(self, radius: impl Into<Length>) -> Result<Self> {
        Ok(Self { corners: radius.into().distance("the corners' radius")?, ..self })
    }

    /// Also applies each label that is for one frame to so many frames before and after it. That is
    /// 1 for a [`Redact`](crate::Redact), to cover a frame that a detector missed, and otherwise 0.
    #[must_use]
    pub fn hold(self, frames: usize) -> Self {
        Self { hold: Some(frames), ..self }
    }

    /// Takes the rest of the image instead, after padding and before feathering.
    #[must_use]
    pub fn invert(self, invert: bool) -> Self {
        Self { invert, ..self }
    }

    /// Lets through a file that the labels or masks have no entry for: it is written with nothing
    /// hidden for them. By default it fails with [`ErrorKind::Unlabelled`], and is not written.
    #[must_use]
    pub fn copy_unlabelled(self, copies_unlabelled: bool) -> Self {
        Self { copies_unlabelled, ..self }
    }

    /// Adds what its finders have found in the input. They must be in the order of their frames.
    pub(crate) fn add_found(&mut self, detections: &[Detection]) {
        for of_frame in detections.chunk_by(|a, b| a.frame == b.frame) {
            let figures =
                of_frame.iter().map(|own| (Figure::Box(own.bounds.map(Length::Pixels)), None)).collect();
            let frame = of_frame[0].frame;
            self.annotations.push(Annotations {
                figures,
                frame,
                belong_to_input: true,
                ..Annotations::default()
            });
        }
        self.annotations.sort_by_key(|annotations| annotations.frame);
    }

    /// Whether it has no shape and no mask, so far.
    pub(crate) fn is_empty(&self) -> bool {
        self.annotations
            .iter()
            .all(|annotations| annotations.figures.is_empty() && annotations.mask.is_none())
    }

    fn with(mut self, figure: Figure) -> Self {
        self.annotations.push(Annotations { figures: vec![(figure, None)], ..Annotations::default() });
        self
    }

    fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.annotations.iter().flat_map(|annotations| &annotations.figures).map(|(figure, _)| figure)
    }

    /// Whether it has only shapes whose pixels were surely meant as fractions of the image.
    pub(crate) fn is_all_normalised(&self) -> bool {
        let has_mask = self.annotations.iter().any(|annotations| annotations.mask.is_some());
        !self.is_empty() && !has_mask && self.figures().all(Figure::looks_normalised)
    }

    /// Whether it has a shape that is placed in pixels, and so fits one size of image only.
    pub(crate) fn is_in_pixels(&self) -> bool {
        let is_pixels = |number: &Length| matches!(number, Length::Pixels(pixels) if *pixels != 0.0);
        self.figures().flat_map(Figure::numbers).any(is_pixels)
    }

    /// Returns the label and mask files that this input's annotations come from, or `None` if it lacks an entry.
    pub(crate) fn sources(&self, subject: Subject) -> Option<Vec<SourceFile>> {
        let each: Vec<_> = self.lookups.iter().map(|lookup| (lookup, lookup.sources(subject))).collect();
        let has_labels = each.iter().any(|(lookup, own)| lookup.is_labels() && own.is_some());
        let mut sources = Vec::new();
        for (lookup, own) in each {
            let may_lack_entry = self.copies_unlabelled || has_labels && lookup.is_labels();
            match own {
                Some(own) => sources.extend(own),
                None if may_lack_entry => {}
                None => return None,
            }
        }
        Some(sources)
    }

    /// Replaces its label and mask files with this input's own annotations.
    pub(crate) fn look_up(
        &mut self,
        subject: Subject,
        max_pixels: u64,
        notes: &mut LookupNotes,
    ) -> Result<()> {
        let mut absences = Vec::new();
        let mut has_labels = false;
        for lookup in std::mem::take(&mut self.lookups) {
            match lookup.find(subject, self.invert, max_pixels, &mut notes.warnings) {
                Err(error) if error.kind() == ErrorKind::Unlabelled => absences.push((lookup, error)),
                Err(error) => return Err(error),
                Ok(found) => {
                    for annotations in found {
                        self.annotations.push(Annotations { belong_to_input: true, ..annotations });
                    }
                    has_labels |= lookup.is_labels();
                }
            }
        }
        absences.retain(|(lookup, _)| !(has_labels && lookup.is_labels()));
        for (lookup, _) in &absences {
            lookup.check_lookalikes(subject)?;
        }
        let is_unlabelled = !absences.is_empty();
        if is_unlabelled && !self.copies_unlabelled {
            return Err(absences.swap_remove(0).1);
        }
        self.annotations.sort_by_key(|annotations| annotations.frame);
        let has_normalised = self.figures().any(Figure::looks_normalised);
        if has_normalised && !notes.warnings.contains(&Warning::ShapeUnderAPixel) {
            notes.warnings.push(Warning::ShapeUnderAPixel);
        }
        notes.unlabelled |= is_unlabelled;
        // The file is to pass through as it is, and an inverted empty region would cover all of it.
        if is_unlabelled && self.finders.is_empty() && self.is_empty() {
            self.invert = false;
            self.is_let_through = true;
        }
        Ok(())
    }
}

/// Checks two coordinates, and then any sizes.
fn checked<const N: usize>(numbers: [impl Into<Length>; N], name: &str) -> Result<[Length; N]> {
    let numbers = numbers.map(Into::into);
    for (index, number) in numbers.into_iter().enumerate() {
        number.coordinate(&format!("each number of {name}"))?;
        let is_size = index >= 2;
        if is_size && number.resolve(1.0) <= 0.0 {
            return Err(Error::usage(format!("the size of {name} must be above 0")));
        }
    }
    Ok(numbers)
}
