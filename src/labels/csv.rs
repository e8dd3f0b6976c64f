//! Tables of boxes, as programs write them and as spreadsheets save them again.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord, Trim};

use super::index::Index;
use super::label::{Entry, Label, at_line, check_box, class_name};
use crate::error::Result;
use crate::ops::region::Figure;
use crate::text::Lines;

/// How far down the header may stand.
const MAX_TITLE_LINES: usize = 50;

/// Each column's names, the likeliest first, in lower case and with letters and digits only.
const FILE: &[&str] = &["file", "filename", "filepath", "image", "imagename", "imagepath", "path"];
const CORNER_AND_SIZE: [&[&str]; 4] = [&["x", "left"], &["y", "top"], &["w", "width"], &["h", "height"]];
const CORNERS: [&[&str]; 4] = [&["xmin", "x1"], &["ymin", "y1"], &["xmax", "x2"], &["ymax", "y2"]];
const CLASS: &[&str] = &["class", "classid", "classname", "label", "category", "name"];
const SCORE: &[&str] = &["score", "confidence", "conf"];

pub struct Header {
    /// Where it starts in the text.
    offset: usize,
    delimiter: u8,
    names: Vec<String>,
    file: usize,
    numbers: [usize; 4],
    has_corners: bool,
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    reader
        .into_records()
        .map(|record| record.expect("text in memory, with rows of any length, always parses"))
}

fn plain_names(record: &StringRecord) -> Vec<String> {
    let plain = |name: &str| {
        name.split('(').next().unwrap_or(name).chars().filter(char::is_ascii_alphanumeric).collect::<String>()
    };
    record.iter().map(|name| plain(name).to_lowercase()).collect()
}

fn column(names: &[String], wanted: &[&str]) -> Option<usize> {
    wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
}

fn columns(names: &[String], wanted: [&[&str]; 4]) -> Option<[usize; 4]> {
    wanted.iter().map(|wanted| column(names, wanted)).collect::<Option<Vec<_>>>()?.try_into().ok()
}

pub fn header(text: &str) -> Result<Header> {
    let mut offset = 0;
    for line in text.split_inclusive('\n').take(MAX_TITLE_LINES) {
        let spellings = b",;\t|".iter().filter(|_| line.len() < 1 << 16);
        for (delimiter, record) in
            spellings.filter_map(|&delimiter| Some((delimiter, records(line, delimiter).next()?)))
        {
            let names = plain_names(&record);
            let corners = columns(&names, CORNERS);
            if let (Some(file), Some(numbers)) =
                (column(&names, FILE), corners.or(columns(&names, CORNER_AND_SIZE)))
            {
                return Ok(Header {
                    offset,
                    delimiter,
                    names,
                    file,
                    numbers,
                    has_corners: corners.is_some(),
                });
            }
        }
        offset += line.len();
    }
    Err(at_line(1, "found no header with the columns file,x,y,w,h or file,xmin,ymin,xmax,ymax"))
}

impl Header {
    /// The rows below it with their lines, but for blank ones, comments and itself again.
    fn rows<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, StringRecord)> + 'a {
        let mut lines = Lines::of(text);
        let numbered = records(&text[self.offset..], self.delimiter).map(move |record| {
            // A record is taken to start before the blank lines above it.
            let start = self.offset + record.position().map_or(0, |position| position.byte() as usize);
            (
                lines.at(start + text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count()),
                record,
            )
        });
        numbered.filter(|(_, row)| {
            let is_comment = row[0].starts_with('#') && row.len() < self.numbers.len();
            let may_be_header =
                row.get(self.numbers[0]).is_some_and(|cell| cell.starts_with(char::is_alphabetic));
            !(row.iter().all(str::is_empty) || is_comment || may_be_header && plain_names(row) == self.names)
        })
    }

    /// Beside corners, a width and a height are the image's, unless they are just the box's again.
    fn image_size(&self, row: &StringRecord, label: &Label) -> Option<[usize; 2]> {
        let side = |name| {
            row.get(column(&self.names, &[name]).filter(|_| self.has_corners)?)?
                .parse()
                .ok()
                .filter(|&side| side > 0)
        };
        let (size, Figure::Box([.., width, _])) = ([side("width")?, side("height")?], &label.figure) else {
            return None;
        };
        ((width.resolve(0.0) - size[0] as f64).abs() > 1.0).then_some(size)
    }

    fn check(&self) -> std::result::Result<(), String> {
        let is_repeated =
            |&&index: &&usize| self.names.iter().filter(|&name| *name == self.names[index]).count() > 1;
        if let Some(&index) = self.numbers.iter().chain([&self.file]).find(is_repeated) {
            return Err(format!("two columns are named '{}'; keep one", self.names[index]));
        }
        if self.has_corners && columns(&self.names, CORNER_AND_SIZE).is_some() {
            return Err(
                "it has both x,y,w,h and xmin,ymin,xmax,ymax, which may disagree; keep one set".into()
            );
        }
        Ok(())
    }
}

/// The mark that a number shows to be the decimal one. 1,234 and 1.234 show nothing.
fn shown_mark(number: &str) -> Option<char> {
    let (whole, fraction) = number.rsplit_once(['.', ','])?;
    let (mark, digits) = (number[whole.len()..].chars().next()?, whole.trim_start_matches(['-', '+']));
    let could_group = fraction.len() == 3 && (1..=3).contains(&digits.len()) && !digits.starts_with('0');
    (!could_group && !whole.contains(mark)).then_some(mark)
}

/// `file_mark` is the decimal mark that the file's other numbers or its delimiter show.
fn number(cell: &str, file_mark: char, is_shown: bool) -> std::result::Result<f64, String> {
    let digits: String = cell.trim_end_matches("px").replace('−', "-").split_whitespace().collect();
    let mark = shown_mark(&digits).unwrap_or(file_mark);
    let grouping = if mark == '.' { ',' } else { '.' };
    if !is_shown && !digits.contains(mark) && digits.contains(grouping) {
        return Err(format!(
            "in '{cell:.40}' the '{grouping}' could mark thousands or decimals; save numbers without grouping"
        ));
    }
    let number = digits
        .replace(grouping, "")
        .replace(mark, ".")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| match cell {
        "" => "one of the box's four numbers is missing".into(),
        _ => format!("'{cell:.40}' is not a number of pixels"),
    })
}

pub fn parse(path: &Path, text: &str) -> Result<Index<Entry>> {
    let header = header(text)?;
    header.check().map_err(|cause| at_line(Lines::of(text).at(header.offset), cause))?;
    let shown = header
        .rows(text)
        .find_map(|(_, row)| header.numbers.iter().find_map(|&index| shown_mark(row.get(index)?)));
    let mark = shown.unwrap_or(if header.delimiter == b';' { ',' } else { '.' });
    let class_columns: Vec<usize> = CLASS.iter().filter_map(|name| column(&header.names, &[name])).collect();
    let score = column(&header.names, SCORE);

    let mut classes: HashMap<Vec<String>, Arc<[String]>> = HashMap::new();
    let mut label = |line: usize, row: &StringRecord| {
        let cell = |index: usize| row.get(index).unwrap_or_default();
        if row.iter().skip(header.names.len()).any(|cell| !cell.is_empty()) {
            return Err("it has more cells than the header; are there decimal commas, or a comma in a name?"
                .to_owned());
        } else if row
            .iter()
            .any(|cell| cell.contains('\n') && cell.matches(char::from(header.delimiter)).count() >= 4)
        {
            return Err("a quote opens here and takes in the rows below".to_owned());
        } else if cell(header.file).is_empty() {
            return Err("it names no file".to_owned());
        } else if header.numbers.iter().all(|&index| row.get(index) == Some("")) {
            return Ok(None);
        }
        let [x, y, third, fourth] = header.numbers.map(|index| number(cell(index), mark, shown.is_some()));
        let (x, y, third, fourth) = (x?, y?, third?, fourth?);
        let numbers = if header.has_corners { [x, y, third - x, fourth - y] } else { [x, y, third, fourth] };
        let names =
            class_columns.iter().map(|&index| class_name(cell(index))).filter(|name| !name.is_empty());
        let class = classes.entry(names.collect()).or_insert_with_key(|names| names[..].into()).clone();
        let score = score.map(cell).and_then(|cell| match cell.replace(',', ".") {
            percent if percent.ends_with('%') => {
                percent.trim_end_matches('%').trim().parse().ok().map(|percent: f64| percent / 100.0)
            }
            share => share.parse().ok(),
        });
        Ok(Some(Label { figure: Label::pixel_box(check_box(numbers)?), class, score, line }))
    };
    let (mut index, source) = (Index::list(path), Arc::<Path>::from(path));
    for (line, row) in header.rows(text) {
        let label = label(line, &row).map_err(|cause| at_line(line, cause))?;
        let size = label.as_ref().and_then(|label| header.image_size(&row, label));
        index.entry(&row[header.file], || Entry::empty(&source, size)).extend(label);
    }
    Ok(index)
}
