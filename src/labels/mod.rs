//! Regions that differ from file to file: a detector's labels, and masks.

mod coco;
mod csv;
mod index;
mod masks;
mod text;
mod yolo;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::ops::length::Length;
use crate::ops::region::{Figure, Lookup, Region, Subject};
use index::Index;

/// One thing that a detector found.
#[derive(Debug)]
struct Label {
    figure: Figure,
    /// Its number and its name, as far as they are known, in lower case.
    class: Arc<[String]>,
    score: Option<f64>,
    line: usize,
}

impl Label {
    fn pixel_box(numbers: [f64; 4]) -> Figure {
        Figure::Box(numbers.map(Length::Pixels))
    }

    /// Whether it is a box in pixels that could as well be in shares of the image.
    fn may_be_shares(&self) -> bool {
        matches!(self.figure, Figure::Box(numbers) if numbers.iter().all(|number| yolo::SHARES.contains(&number.resolve(0.0))))
    }
}

/// One image's labels.
#[derive(Debug)]
struct Entry {
    source: Arc<Path>,
    /// An error for a file that is this image's alone and does not parse.
    labels: Result<Vec<Label>>,
    /// The image's size, if the labels state it.
    size: Option<[usize; 2]>,
}

impl Entry {
    fn empty(source: &Arc<Path>, size: Option<[usize; 2]>) -> Self {
        Self { source: source.clone(), labels: Ok(Vec::new()), size }
    }

    fn extend(&mut self, more: impl IntoIterator<Item = Label>) {
        if let Ok(labels) = &mut self.labels {
            labels.extend(more);
        }
    }
}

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
    fn add_to(&self, region: &mut Region, subject: Subject, warnings: &mut Vec<String>) -> Result<()> {
        for Entry { source, labels, size } in self.entries.find(subject, warnings)? {
            let labels = labels.as_ref().map_err(|error| Error::new(error.kind(), error.to_string()))?;
            let origin = |label: &Label| Some(format!("{}, line {}", source.display(), label.line));
            let kept = labels.iter().filter(|label| self.keeps(label));
            region.figures.extend(kept.map(|label| (label.figure.clone(), origin(label))));
            region.sizes.extend(size.map(|size| (size, format!("its entry in {}", source.display()))));
        }
        Ok(())
    }

    fn sources(&self, subject: Subject) -> Option<Vec<PathBuf>> {
        let entries = self.entries.find(subject, &mut Vec::new()).ok()?;
        let class_list = self.class_list.clone().filter(|_| !self.classes.is_empty());
        Some(entries.iter().map(|entry| entry.source.to_path_buf()).chain(class_list).collect())
    }

    fn has_masks(&self) -> bool {
        false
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

/// For the fuzzer.
pub fn parses(bytes: &[u8]) -> bool {
    parse(Path::new("labels"), &text::decode(bytes.to_vec())).is_ok()
}

fn at_line(line: usize, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("line {line}: {cause}"))
}

/// Tables made with floats write class 3 as 3.0.
fn class_name(text: &str) -> String {
    let text = text.trim();
    text.parse::<f64>().map_or_else(|_| text.to_lowercase(), |number| number.to_string())
}

/// Refuses what no detector means, so that it is reported with its line.
fn check_box(numbers @ [.., width, height]: [f64; 4]) -> std::result::Result<[f64; 4], String> {
    if numbers.iter().any(|&number| Length::Pixels(number).coordinate("").is_err()) {
        return Err("a box's numbers must be finite".into());
    }
    if width < 0.0 || height < 0.0 {
        return Err(format!("a box cannot be {width} by {height}; are its corners the wrong way round?"));
    }
    Ok(numbers)
}
