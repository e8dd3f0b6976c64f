//! The labels that every kind of file is read into. A file may have millions, so they are kept small.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::index::{Index, Indexed};
use super::runs::Runs;
use crate::error::{Error, ErrorKind, Result};
use crate::memory;
use crate::region::annotations::{Counting, Figure};
use crate::region::length::Length;
use crate::region::lookup::SourceFile;

/// Detectors let a shape run a little over the border; much more means pixels, not fractions of the image.
pub const NORMALISED: std::ops::RangeInclusive<f64> = -0.5..=1.5;

/// The cause of a label's not being read, to which the caller adds the line.
pub type Parsed<T> = std::result::Result<T, String>;

#[derive(Debug)]
pub enum Geometry {
    /// Left, top, width and height.
    Box([f64; 4]),
    Ellipse([f64; 4]),
    Polygon(Box<[[f64; 2]]>),
    /// Set pixels, in a picture of this size.
    Runs(Box<Runs>, [u32; 2]),
    /// A kind of label that has no area, such as a line. It stops its image unless a filter drops it.
    Other(&'static str),
}

/// One thing that a detector found.
#[derive(Debug)]
pub struct Label {
    pub geometry: Geometry,
    /// Whether its numbers are fractions of the image, and not pixels.
    pub is_normalised: bool,
    /// Its index among the set's classes.
    pub class: u32,
    /// NaN if it has none.
    pub score: f64,
    pub line: u32,
    /// The frame that it is on, from 0, or `EVERY_FRAME`.
    pub frame: u32,
    /// The object that it follows from frame to frame.
    pub track: Option<u32>,
    pub presence: Presence,
}

/// Where a label counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Always,
    /// It is a second reading of its line, which a video's labels never need.
    OnStills,
    /// It only says that its track's object has left.
    Exit,
}

pub const EVERY_FRAME: u32 = u32::MAX;

/// Labels of one image that follow each other in a file.
#[derive(Debug)]
pub struct Entry {
    /// Its file's index among the set's sources.
    pub source: u32,
    pub labels: Range<u32>,
    /// The image's size if the labels state it, and otherwise zeros.
    pub size: [u32; 2],
    /// Set for a file that is this image's alone and does not parse.
    pub error: Option<Box<Error>>,
    /// The name that a file in a folder gives its image.
    pub stated_name: Option<Box<str>>,
    /// The labels are for one frame in every so many, and have the video's own frame numbers.
    pub frame_step: u32,
    pub counting: Counting,
    /// Whether its file is empty, as only YOLO's are on purpose.
    pub is_blank_file: bool,
}

impl Indexed for Entry {
    fn has_labels(&self) -> bool {
        !self.labels.is_empty() || self.error.is_some()
    }

    fn stated_name(&self) -> Option<&str> {
        self.stated_name.as_deref()
    }
}

/// All the labels that were read from a file or a folder.
pub struct LabelSet {
    pub labels: Vec<Label>,
    pub entries: Index<Entry>,
    /// Each class's number and name, as far as they are known, in lower case.
    pub classes: Vec<Vec<String>>,
    class_indices: HashMap<Vec<String>, u32>,
    pub sources: Vec<SourceFile>,
    /// The files that name the classes or the images, on which every image's labels depend.
    pub companions: Vec<SourceFile>,
    /// The first of the sources that holds a copy of its image.
    pub embedding_source: Option<usize>,
    /// Whether it is one file of a format that holds one image's or one video's labels.
    pub is_for_one_input: bool,
    /// Whether COCO's polygons and run lengths are read in place of its boxes.
    pub takes_outlines: bool,
    /// The real paths of the folders of images that a `data.yaml` names.
    pub image_folders: Vec<PathBuf>,
}

impl LabelSet {
    pub fn new(entries: Index<Entry>) -> Self {
        Self {
            labels: Vec::new(),
            entries,
            classes: Vec::new(),
            class_indices: HashMap::new(),
            sources: Vec::new(),
            companions: Vec::new(),
            embedding_source: None,
            is_for_one_input: false,
            takes_outlines: false,
            image_folders: Vec::new(),
        }
    }

    /// Notes a source. This must come before the file is read, so that a later change to it is seen.
    pub fn start_file(&mut self, path: &Path) {
        self.sources.push(SourceFile::now(path));
    }

    /// Makes this the image that labels are added to. With no name, they are every image's.
    pub fn start_image(&mut self, name: Option<&str>, size: [Option<f64>; 2]) -> Result<()> {
        let source = self.sources.len() as u32 - 1;
        let start = self.labels.len() as u32;
        let size = match size {
            [Some(width @ 1.0..), Some(height @ 1.0..)] => [width as u32, height as u32],
            _ => [0; 2],
        };
        if self.entries.last_named(name).is_some_and(|last| (last.source, last.size) == (source, size)) {
            return Ok(());
        }
        let entry = Entry {
            source,
            labels: start..start,
            size,
            error: None,
            stated_name: None,
            frame_step: 1,
            counting: Counting::Exact,
            is_blank_file: false,
        };
        self.entries.add(name, entry)
    }

    /// Starts the image of a file that is for one alone. In a folder it has the file's `own_name`, since the
    /// `stated_name` goes stale when files are renamed.
    pub fn start_only_image(
        &mut self,
        own_name: Option<&str>,
        stated_name: Option<&str>,
        size: [Option<f64>; 2],
    ) -> Result<()> {
        self.is_for_one_input = own_name.is_none();
        self.start_image(own_name.or(stated_name), size)?;
        self.entries.last_mut().stated_name = own_name.and(stated_name).map(Box::from);
        Ok(())
    }

    /// Returns the index of the class with this number and name, and adds the class if it is new.
    pub fn class(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> u32 {
        let names = names.into_iter().map(|name| class_name(name.as_ref())).filter(|name| !name.is_empty());
        *self.class_indices.entry(names.collect()).or_insert_with_key(|names| {
            self.classes.push(names.clone());
            self.classes.len() as u32 - 1
        })
    }

    /// Returns a label in pixels with no score, on every frame.
    pub fn label(
        &mut self,
        geometry: Geometry,
        class: impl IntoIterator<Item = impl AsRef<str>>,
        line: usize,
    ) -> Label {
        let class = self.class(class);
        Label {
            geometry,
            is_normalised: false,
            class,
            score: f64::NAN,
            line: line as u32,
            frame: EVERY_FRAME,
            track: None,
            presence: Presence::Always,
        }
    }

    pub fn add(&mut self, label: Label) -> Result<()> {
        self.entries.last_mut().labels.end += 1;
        memory::push(&mut self.labels, label)
    }
}

impl Geometry {
    /// Refuses what no detector means, so that it is reported with its line.
    pub fn of_box(numbers @ [.., width, height]: [f64; 4]) -> Parsed<Self> {
        check_finite(&numbers)?;
        if width < 0.0 || height < 0.0 {
            return Err(format!("a box cannot be {width} by {height}; are its corners the wrong way round?"));
        }
        Ok(Self::Box(numbers))
    }

    pub fn of_corners([left, top, right, bottom]: [f64; 4]) -> Parsed<Self> {
        Self::of_box([left, top, right - left, bottom - top])
    }

    pub fn of_centre([x, y, width, height]: [f64; 4]) -> Parsed<Self> {
        Self::of_box([x - width / 2.0, y - height / 2.0, width, height])
    }

    pub fn of_polygon(corners: &[[f64; 2]]) -> Parsed<Self> {
        check_finite(corners.as_flattened())?;
        if corners.len() < 3 {
            Err("a polygon needs three corners or more".into())
        } else {
            Ok(Self::Polygon(corners.into()))
        }
    }

    /// Returns the left, top, right and bottom of a shape that has an area.
    pub fn bounds(&self) -> Option<[f64; 4]> {
        match *self {
            Self::Box([left, top, width, height]) | Self::Ellipse([left, top, width, height]) => {
                Some([left, top, left + width, top + height])
            }
            Self::Polygon(ref corners) => bounds_of(corners),
            Self::Runs(ref runs, _) => runs.bounds().map(|sides| sides.map(f64::from)),
            Self::Other(_) => None,
        }
    }

    pub fn into_ellipse(self) -> Self {
        if let Self::Box(numbers) = self { Self::Ellipse(numbers) } else { self }
    }

    /// Turns a box or an ellipse clockwise about its centre.
    pub fn rotated(self, degrees: f64) -> Parsed<Self> {
        const ELLIPSE_CORNERS: usize = 64;
        check_finite(&[degrees])?;
        if degrees % 180.0 == 0.0 {
            return Ok(self);
        }
        let ([left, top, width, height], offsets): (_, Vec<[f64; 2]>) = match self {
            Self::Box(numbers) => (numbers, vec![[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]),
            Self::Ellipse(numbers) => {
                // The polygon's sides touch the ellipse from outside.
                let step = std::f64::consts::TAU / ELLIPSE_CORNERS as f64;
                let corner = |index| {
                    let (sin, cos) = (index as f64 * step).sin_cos();
                    [sin, cos].map(|at| at / (step / 2.0).cos())
                };
                (numbers, (0..ELLIPSE_CORNERS).map(corner).collect())
            }
            other => return Ok(other),
        };
        let (sin, cos) = degrees.to_radians().sin_cos();
        let turned = |[across, down]: [f64; 2]| {
            let x = across * width / 2.0;
            let y = down * height / 2.0;
            [left + width / 2.0 + x * cos - y * sin, top + height / 2.0 + x * sin + y * cos]
        };
        Ok(Self::Polygon(offsets.into_iter().map(turned).collect()))
    }
}

/// Returns the left, top, right and bottom of some points.
pub fn bounds_of(points: &[[f64; 2]]) -> Option<[f64; 4]> {
    let each = points.iter().map(|&[x, y]| [x, y, x, y]);
    each.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}

pub fn check_finite(numbers: &[f64]) -> Parsed<()> {
    if numbers.iter().all(|&number| Length::Pixels(number).coordinate("").is_ok()) {
        Ok(())
    } else {
        Err("a shape's numbers must all be there, and be finite".into())
    }
}

impl Label {
    /// Returns its shape, or the name of its kind if it has no area.
    pub fn figure(&self) -> std::result::Result<Figure, &'static str> {
        let length = |number| Length::of_label(number, self.is_normalised);
        match &self.geometry {
            Geometry::Box(numbers) => Ok(Figure::Box(numbers.map(length))),
            Geometry::Ellipse(numbers) => Ok(Figure::Ellipse(numbers.map(length))),
            Geometry::Polygon(corners) => {
                Ok(Figure::Polygon(corners.iter().map(|corner| corner.map(length)).collect()))
            }
            Geometry::Runs(..) => Err("a mask"),
            Geometry::Other(kind) => Err(kind),
        }
    }

    /// Whether it is in pixels, and could as well be as fractions of the image.
    pub fn may_be_normalised(&self) -> bool {
        let numbers = match &self.geometry {
            Geometry::Box(numbers) | Geometry::Ellipse(numbers) => numbers,
            Geometry::Polygon(corners) => corners.as_flattened(),
            Geometry::Runs(..) | Geometry::Other(_) => return false,
        };
        !self.is_normalised && numbers.iter().all(|number| NORMALISED.contains(number))
    }
}

pub fn at_line(line: usize, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("line {line}: {cause}"))
}

/// Refuses a format that gpublur recognises but does not read.
pub fn not_read(format: &str) -> Error {
    Error::unsupported(format!(
        "these are {format} labels, which gpublur does not read; export them as COCO or YOLO"
    ))
}

/// Returns a class's name or number in one spelling. Tables made with floats write class 3 as 3.0.
pub fn class_name(text: &str) -> String {
    if let Ok(number) = text.trim().parse::<f64>() {
        return number.to_string();
    }
    // Spreadsheets bring in no-break spaces, which look like the plain ones that people type.
    text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Returns what counts of a class's name. People write `number plate`, `number-plate` and `NumberPlate` alike.
pub fn class_letters(text: &str) -> String {
    let name = class_name(text);
    if name.parse::<f64>().is_ok() {
        return name;
    }
    name.replace(|letter: char| !letter.is_alphanumeric() && !"+#".contains(letter), "")
}

/// Returns the number of a frame, which the file counts from `first`.
pub fn frame_number(number: f64, first: u32) -> Parsed<u32> {
    if number.fract() == 0.0 && (f64::from(first)..f64::from(EVERY_FRAME)).contains(&number) {
        Ok(number as u32 - first)
    } else {
        Err(format!("{number} is not a frame's number, as those count from {first}"))
    }
}
