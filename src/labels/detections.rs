//! A detector's output as a whole, and which of its labels are wanted for an image.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::index::parts;
use super::label::{EVERY_FRAME, Entry, Label, LabelSet, class_name};
use super::matching::Survey;
use super::reading::{self, film_and_frame};
use crate::codec::format::Format;
use crate::error::{Error, ErrorKind, Result};
use crate::ops::region::{Coordinates, Lookup, Marks, Region, SourceFile, Subject};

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
    set: Arc<LabelSet>,
    classes: Vec<String>,
    min_score: f64,
    coordinates: Coordinates,
    /// What the images of a batch make of the entries.
    survey: Option<Arc<Survey>>,
    /// The stem of a lone YOLO file, if it is also that of one image of a batch, whose labels it then is.
    owner: Option<String>,
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Labels");
        fields.field("path", &self.set.entries.origin).field("classes", &self.classes);
        fields
            .field("min_score", &self.min_score)
            .field("coordinates", &self.coordinates)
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

    /// `images` is the COCO data set that a list of results was made for.
    pub(crate) fn open_with(path: &Path, images: Option<&Path>, coordinates: Coordinates) -> Result<Self> {
        let set = Arc::new(reading::open(path, images)?);
        Ok(Self {
            set,
            classes: Vec::new(),
            min_score: f64::NEG_INFINITY,
            coordinates,
            survey: None,
            owner: None,
        })
    }

    /// Keeps only this class, by its name or number, and any others that were named so.
    ///
    /// # Errors
    /// If no label at all is of that class.
    pub fn class(mut self, class: &str) -> Result<Self> {
        let wanted = class_name(class);
        if !self.set.classes.iter().any(|names| names.contains(&wanted)) {
            // The class may be in a file that could not be read, which is then the thing to mend.
            let entries = &self.set.entries;
            if let Some(error) = (0..entries.len()).find_map(|place| entries.value(place).error.as_deref()) {
                return Err(error.clone());
            }
            let known: BTreeSet<_> = self.set.classes.iter().filter_map(|names| names.last()).collect();
            let known: Vec<&str> = known.into_iter().take(20).map(String::as_str).collect();
            let known = if known.is_empty() {
                "none has a class".into()
            } else {
                format!("there are {}", known.join(", "))
            };
            return Err(Error::usage(format!("no label is of the class '{class}'; {known}")));
        }
        self.classes.push(wanted);
        Ok(self)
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

    fn keeps(&self, label: &Label) -> bool {
        let names = &self.set.classes[label.class as usize];
        let is_wanted = self.classes.is_empty()
            || names.is_empty()
            || names.iter().any(|name| self.classes.contains(name));
        is_wanted && (label.score.is_nan() || label.score >= self.min_score)
    }

    /// Returns the image's entries, each with its frame if its file is for one.
    fn entries(&self, subject: Subject, warnings: &mut Vec<String>) -> Result<Vec<(&Entry, Option<usize>)>> {
        let index = &self.set.entries;
        if let Some(owner) = self.owner.as_ref().filter(|&owner| *owner != stem(subject.path)) {
            let origin = index.origin.display();
            return Err(Error::unsupported(format!(
                "{origin} is named for the image {owner}; give the folder of labels, or rename it to use it for every image"
            )));
        }
        let found = index.find(subject, self.survey.as_deref(), warnings);
        let may_be_film =
            Format::of_path(subject.path).is_none_or(|format| format == Format::Gif || format.is_video());
        if found.is_err() && may_be_film && !index.is_list {
            // A pipe has no name, so all the files must be of one film.
            let (film, is_pipe) = (stem(subject.path), crate::codec::input::is_standard_stream(subject.path));
            let places = index.starting_with(&if is_pipe { String::new() } else { film.clone() + "_" });
            let named = places
                .filter_map(|place| Some((film_and_frame(parts(index.name(place)).next_back()?)?, place)));
            let frames: Vec<_> =
                named.filter(|((own, _), _)| is_pipe || own.to_lowercase() == film).collect();
            if frames.first().is_some_and(|((first, _), _)| frames.iter().all(|((own, _), _)| own == first)) {
                return Ok(frames
                    .into_iter()
                    .map(|((_, frame), place)| (index.value(place), Some(frame)))
                    .collect());
            }
        }
        Ok(found?.into_iter().map(|entry| (entry, None)).collect())
    }

    /// Returns an entry's marks for each frame that it has labels on.
    fn marks(&self, entry: &Entry, own_frame: Option<usize>) -> Result<Vec<Marks>> {
        if let Some(error) = &entry.error {
            let kind = if error.kind() == ErrorKind::Usage { ErrorKind::Corrupt } else { error.kind() };
            return Err(Error::new(kind, error.to_string()));
        }
        let source = self.set.sources[entry.source as usize].path.display();
        let blank = |frame| Marks {
            size: (entry.size != [0; 2])
                .then(|| (entry.size.map(|side| side as usize), format!("its entry in {source}"))),
            coordinates: Some(self.coordinates),
            frame,
            names_file: self.set.entries.common.is_empty(),
            ..Marks::default()
        };
        let mut frames = BTreeMap::from([(own_frame, blank(own_frame))]);
        let labels = &self.set.labels[entry.labels.start as usize..entry.labels.end as usize];
        for label in labels.iter().filter(|label| self.keeps(label)) {
            let place = format!("{source}, line {}", label.line);
            let figure = label.figure().map_err(|kind| {
                Error::unsupported(format!(
                    "{place}: this label is {kind}, which marks no area that gpublur knows; draw it as a box or a polygon"
                ))
            })?;
            let frame = own_frame.or((label.frame != EVERY_FRAME).then_some(label.frame as usize));
            frames.entry(frame).or_insert_with(|| blank(frame)).figures.push((figure, Some(place)));
        }
        Ok(frames.into_values().collect())
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Region {
    /// Adds each file's own labels. They go by its name, so this needs a [`Batch`](crate::Batch) or
    /// [`Engine::run_file`](crate::Engine::run_file).
    #[must_use]
    pub fn labels(mut self, labels: Labels) -> Self {
        self.lookups.push(Arc::new(labels));
        self
    }
}

impl Lookup for Labels {
    fn find(&self, subject: Subject, _: &Region, _: u64, warnings: &mut Vec<String>) -> Result<Vec<Marks>> {
        let each =
            self.entries(subject, warnings)?.into_iter().map(|(entry, frame)| self.marks(entry, frame));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn sources(&self, subject: Subject) -> Option<Vec<SourceFile>> {
        let entries = self.entries(subject, &mut Vec::new()).ok()?;
        let own = entries.iter().map(|(entry, _)| &self.set.sources[entry.source as usize]);
        Some(own.chain(&self.set.companions).cloned().collect())
    }

    fn files(&self) -> Vec<&Path> {
        self.set.sources.iter().chain(&self.set.companions).map(|source| &*source.path).collect()
    }

    fn doubts(&self) -> Vec<String> {
        let (labels, origin) = (&self.set.labels, self.set.entries.origin.display());
        let letters = |name: &str| name.chars().filter(|letter| letter.is_alphanumeric()).collect::<String>();
        let wanted: Vec<String> = self.classes.iter().map(|class| letters(class)).collect();
        let left =
            self.set.classes.iter().filter(|names| !names.iter().any(|name| self.classes.contains(name)));
        let mut doubts: Vec<String> = left
            .flatten()
            .filter(|name| wanted.contains(&letters(name)))
            .map(|name| {
                format!(
                    "{origin}: the class '{name}' is not spelled as --class is, so its labels are left out"
                )
            })
            .collect();
        if !labels.is_empty() && !labels.iter().any(|label| self.keeps(label)) {
            doubts.push(format!("{origin}: --class and --min-score leave none of its labels"));
        }
        doubts
    }

    fn embedding_file(&self) -> Option<&Path> {
        Some(&self.set.sources[self.set.embedding_source?].path)
    }

    fn is_for_stored_pixels(&self) -> bool {
        self.coordinates == Coordinates::Stored
    }

    fn for_batch(&self, subjects: &[Subject]) -> (Arc<dyn Lookup>, Vec<String>) {
        let index = &self.set.entries;
        let survey =
            Arc::new(index.survey(subjects, |entry| !entry.labels.is_empty() || entry.error.is_some()));
        let (own_stem, unmatched) = (stem(&index.origin), survey.unmatched.clone());
        let is_owned =
            !index.common.is_empty() && subjects.iter().any(|subject| stem(subject.path) == own_stem);
        (
            Arc::new(Self { survey: Some(survey), owner: is_owned.then_some(own_stem), ..self.clone() }),
            unmatched,
        )
    }
}
