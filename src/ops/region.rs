//! The part of an image that an operation works on, as it was given.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::length::Length;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Image;

/// A shape as it was given, before the image's size is known.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Figure {
    /// Left, top, width and height.
    Box([Length; 4]),
    /// The one that fills such a box.
    Ellipse([Length; 4]),
    Circle([Length; 3]),
    Polygon(Vec<[Length; 2]>),
}

impl Figure {
    fn numbers(&self) -> &[Length] {
        match self {
            Self::Box(numbers) | Self::Ellipse(numbers) => numbers,
            Self::Circle(numbers) => numbers,
            Self::Polygon(corners) => corners.as_flattened(),
        }
    }

    /// Whether it is in pixels, every number is from 0 to 1, and they are not all whole.
    fn looks_like_shares(&self) -> bool {
        let numbers = self.numbers();
        numbers.iter().all(|number| matches!(number, Length::Pixels(0.0..=1.0)))
            && numbers.iter().any(|number| number.resolve(0.0).fract() != 0.0)
    }
}

/// An input, as labels and masks name it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub path: &'a Path,
    /// Its place under the input folder, or its bare name.
    pub relative: &'a Path,
}

impl<'a> Subject<'a> {
    /// Describes a file that was named by itself.
    pub fn named(path: &'a Path) -> Self {
        Self { path, relative: path.file_name().map_or(path, Path::new) }
    }
}

/// A label or mask file, with the time of its last change before it was read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub modified: Option<SystemTime>,
}

impl SourceFile {
    pub fn now(path: &Path) -> Self {
        Self { path: path.into(), modified: path.metadata().and_then(|file| file.modified()).ok() }
    }
}

/// Which pixels of a photo with an EXIF orientation its labels were made on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coordinates {
    /// Nobody has said, so they are taken to be the displayed ones.
    Unstated,
    /// The pixels as they are displayed.
    Displayed,
    /// The pixels as the file stores them.
    Stored,
}

/// Shapes, or a mask, that came from one place.
#[derive(Clone, Debug, Default)]
pub(crate) struct Marks {
    /// Each has the place in a label file that it came from, if any.
    pub figures: Vec<(Figure, Option<String>)>,
    pub mask: Option<Image>,
    /// The size that the image must have, and what says so.
    pub size: Option<([usize; 2], String)>,
    /// Labels and mask files describe the input, and follow its pixels through every step. Other
    /// marks are in the coordinates of their own step.
    pub belong_to_input: bool,
    /// Set for labels.
    pub coordinates: Option<Coordinates>,
    /// The one frame that they are on.
    pub frame: Option<usize>,
    /// Whether they were found by the input's name. On a still, their frame then says only where it came from.
    pub names_file: bool,
}

impl Marks {
    pub fn of_mask(mask: Image, name: String) -> Self {
        Self { size: Some(([mask.width(), mask.height()], name)), mask: Some(mask), ..Self::default() }
    }
}

/// What there is to say about looking up a file's labels and masks.
#[derive(Default)]
pub(crate) struct LookupNotes {
    pub warnings: Vec<String>,
    /// Whether the file has no entry, and was let through.
    pub unlabelled: bool,
}

/// Shapes or masks that differ from file to file.
pub(crate) trait Lookup: fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// Returns this file's marks for `region`, or fails with [`ErrorKind::Unlabelled`].
    fn find(
        &self,
        subject: Subject,
        region: &Region,
        max_pixels: u64,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Marks>>;
    /// Returns the files that they would come from, if it has an entry.
    fn sources(&self, subject: Subject) -> Option<Vec<SourceFile>>;
    /// Returns every file that it reads for any input.
    fn files(&self) -> Vec<&Path>;
    /// Returns a lookup that knows all of a batch's inputs, and the names of its entries that are for none of them.
    fn for_batch(&self, subjects: &[Subject]) -> (Arc<dyn Lookup>, Vec<String>);
    /// Returns warnings about what its filters leave out, which hold for every input.
    fn doubts(&self) -> Vec<String> {
        Vec::new()
    }
    /// Returns one of its files that holds a copy of an input, if any does.
    fn embedding_file(&self) -> Option<&Path> {
        None
    }
    /// Whether its shapes are for the pixels before EXIF rotation.
    fn is_for_stored_pixels(&self) -> bool {
        false
    }
}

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
#[derive(Clone, Debug, Default)]
pub struct Region {
    /// They are in the order of their frames, after those that are on every frame.
    pub(crate) marks: Vec<Marks>,
    pub(crate) pad: Length,
    pub(crate) feather: Length,
    pub(crate) invert: bool,
    pub(crate) corners: Length,
    pub(crate) hold: Option<usize>,
    pub(crate) lookups: Vec<Arc<dyn Lookup>>,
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
        Ok(self.with(Figure::Box(checked([x.into(), y.into(), width.into(), height.into()], "a box")?)))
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
        Ok(self
            .with(Figure::Ellipse(checked([x.into(), y.into(), width.into(), height.into()], "an ellipse")?)))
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
        Ok(self.with(Figure::Circle(checked([x.into(), y.into(), radius.into()], "a circle")?)))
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
        self.marks.push(Marks::of_mask(mask, "the mask".into()));
        self
    }

    /// Grows each shape on every side. A share is of the shape's own width and height, or for a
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

    /// Rounds the corners of every box to this radius. A share is of the box's shorter side.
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

    fn with(mut self, figure: Figure) -> Self {
        self.marks.push(Marks { figures: vec![(figure, None)], ..Marks::default() });
        self
    }

    /// Returns the marks on this frame of a sequence, or on a still.
    pub(crate) fn marks_on(&self, frame: Option<usize>) -> impl Iterator<Item = &Marks> {
        let (always, timed) = self.marks.split_at(self.marks.partition_point(|marks| marks.frame.is_none()));
        let hold = self.hold.unwrap_or(0);
        let [first, last] =
            frame.map_or([0, usize::MAX], |frame| [frame.saturating_sub(hold), frame.saturating_add(hold)]);
        let start = timed.partition_point(|marks| marks.frame < Some(first));
        always.iter().chain(timed[start..].iter().take_while(move |marks| marks.frame <= Some(last)))
    }

    /// Refuses labels for a frame that a source of so many does not have, since they are another film's.
    pub(crate) fn check_length(&self, frames: usize) -> Result<()> {
        let Some(Marks { frame: Some(frame), figures, names_file, .. }) = self.marks.last() else {
            return Ok(());
        };
        if *frame < frames || (frames == 1 && *names_file) {
            return Ok(());
        }
        let place = figures.first().and_then(|(_, place)| place.as_deref()).unwrap_or("a label file");
        Err(Error::unsupported(format!(
            "{place} is for frame {frame}, and counting from 0 the last is {}",
            frames - 1
        )))
    }

    /// Whether it has a shape that is placed in pixels, and so fits one size of image only.
    pub(crate) fn is_in_pixels(&self) -> bool {
        let figures = self.marks.iter().flat_map(|marks| &marks.figures);
        let is_pixels = |number: &Length| matches!(number, Length::Pixels(pixels) if *pixels != 0.0);
        figures.flat_map(|(figure, _)| figure.numbers()).any(is_pixels)
    }

    /// Replaces its label and mask files with this input's own marks.
    pub(crate) fn look_up(
        &mut self,
        subject: Subject,
        max_pixels: u64,
        notes: &mut LookupNotes,
    ) -> Result<()> {
        const SHARES: &str =
            "a shape is under a pixel in size; for a share of the image, write 10% and not 0.1";
        let mut is_unlabelled = false;
        for lookup in std::mem::take(&mut self.lookups) {
            match lookup.find(subject, self, max_pixels, &mut notes.warnings) {
                Err(error) if error.kind() == ErrorKind::Unlabelled && self.copies_unlabelled => {
                    is_unlabelled = true
                }
                found => self
                    .marks
                    .extend(found?.into_iter().map(|marks| Marks { belong_to_input: true, ..marks })),
            }
        }
        self.marks.sort_by_key(|marks| marks.frame);
        let has_shares =
            self.marks.iter().flat_map(|marks| &marks.figures).any(|(figure, _)| figure.looks_like_shares());
        if has_shares && !notes.warnings.iter().any(|warning| warning == SHARES) {
            notes.warnings.push(SHARES.into());
        }
        notes.unlabelled |= is_unlabelled;
        // The file is to pass through as it is, and the rest of nothing would be everything.
        if is_unlabelled && self.marks.iter().all(|marks| marks.figures.is_empty() && marks.mask.is_none()) {
            (self.invert, self.is_let_through) = (false, true);
        }
        Ok(())
    }
}

/// Checks two coordinates, and then any sizes.
fn checked<const N: usize>(numbers: [impl Into<Length>; N], name: &str) -> Result<[Length; N]> {
    let numbers = numbers.map(Into::into);
    for (index, number) in numbers.into_iter().enumerate() {
        if number.coordinate(&format!("each number of {name}"))?.resolve(1.0) <= 0.0 && index >= 2 {
            return Err(Error::usage(format!("the size of {name} must be above 0")));
        }
    }
    Ok(numbers)
}
