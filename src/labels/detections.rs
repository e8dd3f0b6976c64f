//! A detector's output as a whole, and which of its labels are wanted.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::label::{Label, LabelSet, class_letters, class_name};
use super::matching::Survey;
use super::reading;
use crate::error::{Error, Result};
use crate::region::annotations::Coordinates;

/// A detector's output, read once for any number of images: YOLO, COCO, Pascal VOC, LabelMe, CVAT, MOT or CSV.
///
/// ```no_run
/// use gpublur::{Labels, Redact, Region};
///
/// let faces = Labels::open("detections.json")?.class("face")?.min_score(0.25)?;
/// let redact = Redact::new(Region::new().labels(faces).pad(8.0)?);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone)]
pub struct Labels {
    pub(super) set: Arc<LabelSet>,
    pub(super) classes: Vec<String>,
    pub(super) min_score: f64,
    pub(super) coordinates: Coordinates,
    pub(super) frame_step: usize,
    /// Which entries the images of a batch could take.
    pub(super) survey: Option<Arc<Survey>>,
    /// The stem of a lone file, if it is also that of one image of a batch, whose labels it then is.
    pub(super) owner: Option<String>,
    pub(super) is_for_many_inputs: bool,
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Labels")
            .field("path", &self.set.entries.origin)
            .field("classes", &self.classes)
            .field("outlines", &self.set.takes_outlines)
            .field("min_score", &self.min_score)
            .field("coordinates", &self.coordinates)
            .field("frame_step", &self.frame_step)
            .finish_non_exhaustive()
    }
}

impl Labels {
    /// Reads a file, whose content tells its kind, an Ultralytics `data.yaml`, or a folder of YOLO, VOC
    /// or LabelMe files named as the images are. `-` is standard input.
    ///
    /// # Errors
    /// If it cannot be read, is over 2 GiB, or has a line that does not parse or is ambiguous. In a
    /// folder, such a file fails only its own image.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path.as_ref(), None, Coordinates::Unstated)
    }

    /// Does the same. `images` is the COCO data set that a list of results was made for.
    ///
    /// # Errors
    /// As for [`Labels::open`].
    pub fn open_with(path: &Path, images: Option<&Path>, coordinates: Coordinates) -> Result<Self> {
        Ok(Self::of(reading::open(path, images, false)?, coordinates))
    }

    /// Does the same, but takes COCO's polygons and run lengths in place of its boxes.
    ///
    /// # Errors
    /// As for [`Labels::open`].
    pub fn open_outlines(path: &Path, images: Option<&Path>, coordinates: Coordinates) -> Result<Self> {
        Ok(Self::of(reading::open(path, images, true)?, coordinates))
    }

    fn of(set: LabelSet, coordinates: Coordinates) -> Self {
        Self {
            set: set.into(),
            classes: Vec::new(),
            min_score: f64::NEG_INFINITY,
            coordinates,
            frame_step: 1,
            survey: None,
            owner: None,
            is_for_many_inputs: false,
        }
    }

    /// Keeps only this class, by its name or number, and any others that were named so.
    ///
    /// # Errors
    /// If no label at all is of that class.
    pub fn class(mut self, class: &str) -> Result<Self> {
        let spellings = self.spellings_of(class);
        if spellings.is_empty() {
            return Err(self.missing_class(class));
        }
        self.classes.extend(spellings);
        Ok(self)
    }

    /// Returns the error for a class that no label has.
    fn missing_class(&self, class: &str) -> Error {
        // The class may be in a file that could not be read, which is then the thing to mend.
        let entries = &self.set.entries;
        if let Some(error) = (0..entries.len()).find_map(|place| entries.value(place).error.as_deref()) {
            return error.clone();
        }
        let known: BTreeSet<_> = self.set.classes.iter().filter_map(|names| names.last()).collect();
        let known: Vec<&str> = known.into_iter().take(20).map(String::as_str).collect();
        let known = if known.is_empty() {
            "none has a class".into()
        } else {
            format!("the classes are {}", known.join(", "))
        };
        Error::usage(format!("no label is of the class '{class}'; {known}"))
    }

    /// Keeps only this class in each of several files, of which one at least must have it.
    ///
    /// # Errors
    /// If none has it.
    pub fn class_in_any(all: &mut [Self], class: &str) -> Result<()> {
        let mut failures: Vec<Error> =
            all.iter().filter_map(|labels| labels.clone().class(class).err()).collect();
        if !all.is_empty() && failures.len() == all.len() {
            return Err(failures.swap_remove(0));
        }
        for labels in all {
            let spellings = labels.spellings_of(class);
            labels.classes.extend(spellings);
            // An empty list would keep every class of a file that lacks this one.
            labels.classes.push(class_name(class));
        }
        Ok(())
    }

    /// Returns the set's names for a class.
    fn spellings_of(&self, class: &str) -> BTreeSet<String> {
        let wanted = class_letters(class);
        self.set.classes.iter().flatten().filter(|name| class_letters(name) == wanted).cloned().collect()
    }

    /// Says that the detector saw one frame in every `step`, and numbered only those, as Ultralytics does with
    /// `vid_stride`. The frames between are then covered too.
    ///
    /// # Errors
    /// If it is 0.
    pub fn frame_step(self, step: u32) -> Result<Self> {
        if step == 0 {
            return Err(Error::usage("the step between frames must be 1 or more"));
        }
        Ok(Self { frame_step: step as usize, ..self })
    }

    /// Drops the labels whose score is lower. One with no score stays.
    ///
    /// # Errors
    /// If it is over 1 and no score is.
    pub fn min_score(self, min_score: f64) -> Result<Self> {
        if min_score > 1.0 && !self.set.labels.iter().any(|label| label.score > 1.0) {
            return Err(Error::usage(format!("scores run from 0 to 1, so none can reach {min_score}")));
        }
        Ok(Self { min_score, ..self })
    }

    pub(super) fn keeps(&self, label: &Label) -> bool {
        let names = &self.set.classes[label.class as usize];
        let is_wanted = self.classes.is_empty()
            || names.is_empty()
            || names.iter().any(|name| self.classes.contains(name));
        is_wanted && (label.score.is_nan() || label.score >= self.min_score)
    }
}
