//! The labels that every kind of file is read into.

use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::ops::length::Length;
use crate::ops::region::Figure;

/// Detectors let a shape run a little over the border; much more means pixels, not shares.
pub const SHARES: std::ops::RangeInclusive<f64> = -0.5..=1.5;

/// One thing that a detector found.
#[derive(Debug)]
pub struct Label {
    pub figure: Figure,
    /// Its number and its name, as far as they are known, in lower case.
    pub class: Arc<[String]>,
    pub score: Option<f64>,
    pub line: usize,
}

impl Label {
    pub fn pixel_box(numbers: [f64; 4]) -> Figure {
        Figure::Box(numbers.map(Length::Pixels))
    }

    /// Whether it is a box in pixels that could as well be in shares of the image.
    pub fn may_be_shares(&self) -> bool {
        matches!(self.figure, Figure::Box(numbers) if numbers.iter().all(|number| SHARES.contains(&number.resolve(0.0))))
    }
}

/// One image's labels.
#[derive(Debug)]
pub struct Entry {
    pub source: Arc<Path>,
    /// An error for a file that is this image's alone and does not parse.
    pub labels: Result<Vec<Label>>,
    /// The image's size, if the labels state it.
    pub size: Option<[usize; 2]>,
}

impl Entry {
    pub fn empty(source: &Arc<Path>, size: Option<[usize; 2]>) -> Self {
        Self { source: source.clone(), labels: Ok(Vec::new()), size }
    }

    pub fn extend(&mut self, more: impl IntoIterator<Item = Label>) {
        if let Ok(labels) = &mut self.labels {
            labels.extend(more);
        }
    }
}

pub fn at_line(line: usize, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("line {line}: {cause}"))
}

/// Tables made with floats write class 3 as 3.0.
pub fn class_name(text: &str) -> String {
    let text = text.trim();
    text.parse::<f64>().map_or_else(|_| text.to_lowercase(), |number| number.to_string())
}

/// Refuses what no detector means, so that it is reported with its line.
pub fn check_box(numbers @ [.., width, height]: [f64; 4]) -> std::result::Result<[f64; 4], String> {
    if numbers.iter().any(|&number| Length::Pixels(number).coordinate("").is_err()) {
        return Err("a box's numbers must be finite".into());
    }
    if width < 0.0 || height < 0.0 {
        return Err(format!("a box cannot be {width} by {height}; are its corners the wrong way round?"));
    }
    Ok(numbers)
}
