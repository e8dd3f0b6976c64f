//! YOLO text, a file an image. A line is a class, then a box's centre and size or a polygon's
//! corners, in shares of the image, and perhaps a score.

use std::path::{Path, PathBuf};

use super::index::Index;
use super::label::{Entry, Label, SHARES, at_line, check_box, class_name};
use crate::error::{Error, Result};
use crate::ops::length::Length;
use crate::ops::region::Figure;
use crate::text;

/// Labelling tools keep the classes' names here, one a line.
const CLASS_LIST: &str = "classes.txt";

pub fn file(path: &Path, text: &str) -> Result<Index<Entry>> {
    let labels = parse(text, &class_names(path))?;
    Ok(Index::common(path, Entry { source: path.into(), labels: Ok(labels), size: None }))
}

pub fn folder(folder: &Path) -> Result<Index<Entry>> {
    let names = class_names(folder);
    let index = Index::folder(folder, |path| {
        let is_label = path.extension()?.eq_ignore_ascii_case("txt") && !path.ends_with(CLASS_LIST);
        let labels = is_label.then(|| text::read(path).and_then(|text| parse(&text, &names)))?;
        Some(Entry { source: path.into(), labels: labels.map_err(|error| error.about(path)), size: None })
    })?;
    if index.all().next().is_none() {
        return Err(Error::usage("it holds no YOLO .txt files; for COCO or CSV, name the file itself"));
    }
    Ok(index)
}

/// For a label file, or a folder of them.
pub fn class_list(labels: &Path) -> PathBuf {
    if labels.is_dir() { labels.join(CLASS_LIST) } else { labels.with_file_name(CLASS_LIST) }
}

fn class_names(labels: &Path) -> Vec<String> {
    text::read(&class_list(labels)).unwrap_or_default().lines().map(class_name).collect()
}

fn parse(text: &str, names: &[String]) -> Result<Vec<Label>> {
    let lines = (1..).zip(text.lines().map(|line| line.split('#').next().unwrap_or(line).trim()));
    let label = |(line, text)| parse_line(line, text, names).map_err(|cause| at_line(line, cause));
    lines.filter(|(_, text)| !text.is_empty()).map(label).collect()
}

fn parse_line(line: usize, text: &str, names: &[String]) -> std::result::Result<Label, String> {
    // A comma is a decimal mark, unless the points or the lack of other separators rule that out.
    let separates = |letter: char| letter.is_whitespace() || letter == ';';
    let has_decimal_commas = !text.contains('.') && text.contains(separates) && !text.contains(", ");
    let mut words = text
        .split(|letter| separates(letter) || (letter == ',' && !has_decimal_commas))
        .filter(|word| !word.is_empty());
    let class = class_name(words.next().unwrap_or_default());
    let number = |word: &str| {
        let number = word.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| format!("'{word:.40}' is not a number; a YOLO line is `class x y width height`"))
    };
    let mut numbers = words.map(number).collect::<std::result::Result<Vec<f64>, _>>()?;
    if numbers.len() < 4 || class.parse().is_ok_and(|number: f64| number.fract() != 0.0) {
        return Err(
            "a YOLO line is a class, then x y width height or a polygon's corners, then perhaps a score"
                .into(),
        );
    }
    let score = if numbers.len() % 2 == 1 { numbers.pop() } else { None };
    if let Some(number) = numbers.iter().find(|number| !SHARES.contains(number)) {
        return Err(format!(
            "{number} is not a share of the image, from 0 to 1; pixels, track numbers and keypoints are not YOLO shapes"
        ));
    }
    let percent = |share: f64| Length::Percent(100.0 * share);
    let figure = match numbers[..] {
        [x, y, width, height] => {
            Figure::Box(check_box([x - width / 2.0, y - height / 2.0, width, height])?.map(percent))
        }
        [_, _, _, _, _, _]
            if score.is_none()
                && text.contains('.')
                && matches!(text.rsplit(['\t', ' ', ',', ';']).next(), Some("0" | "1")) =>
        {
            return Err("this could be a triangle, or a box with a score and a track number; drop the number, or give it a decimal point".into());
        }
        _ => Figure::Polygon(
            numbers.as_chunks().0.iter().map(|corner: &[f64; 2]| corner.map(percent)).collect(),
        ),
    };
    let name = class.parse().ok().and_then(|number: usize| names.get(number)).cloned();
    Ok(Label { figure, class: [class].into_iter().chain(name).collect(), score, line })
}
