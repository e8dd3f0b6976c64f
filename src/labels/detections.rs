//! A detector's output as a whole: which kind of file it is, and which of its labels are wanted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::index::Index;
use super::label::{Entry, Label, at_line, class_name};
use super::{coco, csv, yolo};
use crate::error::{Error, Result};
use crate::ops::region::{Lookup, Marks, Region, Subject};
use crate::text;

/// A detector's output, read once for any number of images: YOLO text, COCO JSON or CSV.
///
/// ```no_run
/// use gpublur::{Labels, Redact, Region};
///
/// let faces = Labels::open("detections.json")?.class("face")?.min_score(0.25)?;
/// let redact = Redact::new(Region::new().labels(faces).pad(8.0)?);
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Labels {
    entries: Arc<Index<Entry>>,
    /// The file of YOLO's class names, if there is one.
    class_list: Option<PathBuf>,
    classes: Vec<String>,
    min_score: f64,
}

impl Labels {
    /// Reads a file, whose content tells its kind, or a folder of YOLO files named as the images are.
    ///
    /// # Errors
    /// If it cannot be read, is over 2 GiB, or has a line that does not parse or is ambiguous. In a
    /// folder, such a file fails only its own image.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let entries = if path.is_dir() {
            yolo::folder(path)
        } else {
            text::read(path).and_then(|text| parse(path, &text))
        };
        let entries = Arc::new(entries.map_err(|error| error.about(path))?);
        let class_list = Some(yolo::class_list(path)).filter(|list| list.is_file());
        Ok(Self { entries, class_list, classes: Vec::new(), min_score: f64::NEG_INFINITY })
    }

    /// Keeps only this class, by its name or number, and any others that were named so.
    ///
    /// # Errors
    /// If no label at all is of that class.
    pub fn class(mut self, class: &str) -> Result<Self> {
        let wanted = class_name(class);
        let all = || all_labels(&self.entries);
        if !all().any(|label| label.class.contains(&wanted)) {
            let known: std::collections::BTreeSet<_> = all().filter_map(|label| label.class.last()).collect();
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
        if min_score > 1.0
            && !all_labels(&self.entries).any(|label| label.score.is_some_and(|score| score > 1.0))
        {
            return Err(Error::usage(format!("scores run from 0 to 1, so none can reach {min_score}")));
        }
        Ok(Self { min_score, ..self })
    }

    fn keeps(&self, label: &Label) -> bool {
        let is_wanted = self.classes.is_empty()
            || label.class.is_empty()
            || label.class.iter().any(|name| self.classes.contains(name));
        is_wanted && !label.score.is_some_and(|score| score < self.min_score)
    }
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
        let marks_of = |Entry { source, labels, size }: &Entry| {
            let labels = labels.as_ref().map_err(|error| Error::new(error.kind(), error.to_string()))?;
            let figure = |label: &Label| {
                (label.figure.clone(), Some(format!("{}, line {}", source.display(), label.line)))
            };
            Ok(Marks {
                figures: labels.iter().filter(|label| self.keeps(label)).map(figure).collect(),
                size: size.map(|size| (size, format!("its entry in {}", source.display()))),
                ..Marks::default()
            })
        };
        self.entries.find(subject, warnings)?.into_iter().map(marks_of).collect()
    }

    fn sources(&self, subject: Subject) -> Option<Vec<PathBuf>> {
        let entries = self.entries.find(subject, &mut Vec::new()).ok()?;
        let class_list = self.class_list.clone().filter(|_| !self.classes.is_empty());
        Some(entries.iter().map(|entry| entry.source.to_path_buf()).chain(class_list).collect())
    }
}

fn all_labels(entries: &Index<Entry>) -> impl Iterator<Item = &Label> {
    entries.all().flat_map(|entry| entry.labels.iter().flatten())
}

fn parse(path: &Path, text: &str) -> Result<Index<Entry>> {
    let is_named = |extensions: &[&str]| {
        path.extension()
            .is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
    };
    let entries =
        if is_named(&["json"]) || text.trim_start().starts_with(['{', '[']) && csv::header(text).is_err() {
            coco::parse(path, text)?
        } else if is_named(&["csv", "tsv"]) || csv::header(text).is_ok() {
            csv::parse(path, text)?
        } else {
            return yolo::file(path, text);
        };
    let labels = || all_labels(&entries);
    match labels().map(|label| label.line).min().filter(|_| labels().all(Label::may_be_shares)) {
        Some(line) => Err(at_line(
            line,
            "every box lies within 0 to 1, so they look like shares of the image; give them in pixels",
        )),
        None => Ok(entries),
    }
}

/// Says whether the bytes are a sound label file of any kind, for the fuzzer.
pub fn parses(bytes: &[u8]) -> bool {
    parse(Path::new("labels"), &text::decode(bytes)).is_ok()
}
