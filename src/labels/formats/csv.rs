//! Tables of boxes, as programs write them and as spreadsheets save them again.

use std::collections::HashMap;

use csv::{ReaderBuilder, StringRecord, Trim, WriterBuilder};

use crate::error::Result;
use crate::labels::label::{Geometry, LabelSet, Parsed, at_line, class_name, frame_number};
use crate::text::Lines;

/// How far down the header may stand.
const MAX_TITLE_LINES: usize = 50;

/// Each column's names, the likeliest first, in lower case and with letters and digits only.
const FILE: &[&str] = &["file", "filename", "filepath", "image", "imagename", "imagepath", "path"];
const CORNER_AND_SIZE: [&[&str]; 4] = [&["x", "left"], &["y", "top"], &["w", "width"], &["h", "height"]];
const CENTRE_AND_SIZE: [&[&str]; 4] = [
    &["cx", "xc", "xcenter", "xcentre", "centerx", "centrex"],
    &["cy", "yc", "ycenter", "ycentre", "centery", "centrey"],
    CORNER_AND_SIZE[2],
    CORNER_AND_SIZE[3],
];
const CORNERS: [&[&str]; 4] = [&["xmin", "x1"], &["ymin", "y1"], &["xmax", "x2"], &["ymax", "y2"]];
const SIDES: [&[&str]; 4] = [&["left"], &["top"], &["right"], &["bottom"]];
const IMAGE_SIZE: [&[&str]; 2] =
    [&["imagewidth", "imgwidth", "imagew", "imgw"], &["imageheight", "imgheight", "imageh", "imgh"]];
const FRAME: &[&str] = &["frame", "frameindex", "frameidx"];
const TRACK: &[&str] = &[
    "trackid",
    "trackerid",
    "track",
    "objectid",
    "objid",
    "personid",
    "faceid",
    "plateid",
    "vehicleid",
    "subjectid",
    "instanceid",
    "targetid",
    "trackingid",
    "identity",
    "tid",
    "id",
];
const ROTATION: &[&str] =
    &["rotation", "angle", "rotationangle", "theta", "rot", "degrees", "angledeg", "rotationdeg"];
const CLASS: &[&str] = &["class", "classid", "classname", "label", "category", "name"];
const SCORE: &[&str] = &["score", "confidence", "conf"];
/// A value in one of these could move a shape, in a way that only the table's author knows.
const NOT_UNDERSTOOD: &[&str] = &[
    "x3",
    "y3",
    "unit",
    "units",
    "scale",
    "normalized",
    "normalised",
    "radians",
    "anglerad",
    "rotationrad",
    "offsetx",
    "xoffset",
];

/// What a row's numbers are.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    CornerAndSize,
    CentreAndSize,
    Corners,
    Polygon,
}

pub struct Header {
    /// Where it starts in the text.
    pub offset: usize,
    pub delimiter: u8,
    names: Vec<String>,
    /// A table for one video needs only the frame.
    pub file: Option<usize>,
    pub numbers: Vec<usize>,
    pub form: Form,
    /// Whether the rotation's heading says that it is in degrees, or in radians.
    names_degrees: bool,
    pub names_radians: bool,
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

fn form(names: &[String]) -> Option<(Form, Vec<usize>)> {
    let corner = |number: usize| {
        Some([column(names, &[&format!("x{number}")])?, column(names, &[&format!("y{number}")])?])
    };
    let first_number = if corner(0).is_some() && corner(2).is_some() { 0 } else { 1 };
    let corners: Vec<[usize; 2]> = (first_number..).map_while(corner).collect();
    if corners.len() > 2 {
        return Some((Form::Polygon, corners.concat()));
    }
    // Roboflow's x and y are the centre.
    let plain =
        if column(names, &["detectionid"]).is_some() { Form::CentreAndSize } else { Form::CornerAndSize };
    let forms = [
        (Form::Corners, CORNERS),
        (plain, CORNER_AND_SIZE),
        (Form::Corners, SIDES),
        (Form::CentreAndSize, CENTRE_AND_SIZE),
    ];
    forms.into_iter().find_map(|(form, wanted)| Some((form, columns(names, wanted)?.into())))
}

pub fn header(text: &str) -> Result<Header> {
    let mut offset = 0;
    for line in text.split_inclusive('\n').take(MAX_TITLE_LINES) {
        for &delimiter in b",;\t|" {
            // Making a CSV reader takes longer than all the rest of a small file, so unlikely lines are skipped.
            let may_be_header = line.len() < 1 << 16 && line.as_bytes().contains(&delimiter);
            if may_be_header && let Some(header) = Header::of_line(line, offset, delimiter) {
                return Ok(header);
            }
        }
        offset += line.len();
    }
    Err(at_line(1, "found no header with the columns file,x,y,w,h or file,xmin,ymin,xmax,ymax"))
}

impl Header {
    /// Reads a line as the header, if it names the columns of a shape, and those of a file or a frame.
    fn of_line(line: &str, offset: usize, delimiter: u8) -> Option<Self> {
        let record = records(line, delimiter).next()?;
        let names = plain_names(&record);
        let file = column(&names, FILE);
        if file.is_none() && column(&names, FRAME).is_none() {
            return None;
        }
        let (form, numbers) = form(&names)?;
        let heading = column(&names, ROTATION).map(|index| record[index].to_lowercase()).unwrap_or_default();
        let names_degrees = heading.contains("deg") || heading.contains('°');
        let names_radians = heading.contains("rad");
        Some(Self { offset, delimiter, names, file, numbers, form, names_degrees, names_radians })
    }

    /// Returns the rows below it with their lines, but for blank ones, comments and repeats of the header.
    fn rows<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, StringRecord)> + 'a {
        let mut lines = Lines::of(text);
        let numbered = records(&text[self.offset..], self.delimiter).map(move |record| {
            // A record is taken to start before the blank lines above it.
            let start = self.offset + record.position().map_or(0, |position| position.byte() as usize);
            let blank_lines = text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
            (lines.at(start + blank_lines), record)
        });
        numbered.filter(|(_, row)| self.is_row(row))
    }

    pub fn is_row(&self, row: &StringRecord) -> bool {
        let is_comment = row[0].starts_with('#') && row.len() < self.numbers.len();
        let may_be_header =
            row.get(self.numbers[0]).is_some_and(|cell| cell.starts_with(char::is_alphabetic));
        !(row.iter().all(str::is_empty) || is_comment || may_be_header && plain_names(row) == self.names)
    }

    pub fn marks(&self, text: &str) -> Marks {
        let shown = self
            .rows(text)
            .find_map(|(_, row)| self.numbers.iter().find_map(|&index| shown_mark(row.get(index)?)));
        Marks {
            decimal: shown.unwrap_or(if self.delimiter == b';' { ',' } else { '.' }),
            is_shown: shown.is_some(),
        }
    }

    /// Returns the numbers of a row's shape, unless they are all blank.
    pub fn numbers_in(&self, row: &StringRecord, marks: Marks) -> Parsed<Option<Vec<f64>>> {
        if self.numbers.iter().all(|&index| row.get(index) == Some("")) {
            return Ok(None);
        }
        self.numbers
            .iter()
            .map(|&index| number(row.get(index).unwrap_or_default(), marks))
            .collect::<Parsed<_>>()
            .map(Some)
    }

    pub fn rotation(&self) -> Option<usize> {
        column(&self.names, ROTATION)
    }

    pub fn angle_in(&self, row: &StringRecord, marks: Marks) -> Parsed<f64> {
        let cell = self.rotation().and_then(|index| row.get(index)).filter(|cell| !cell.is_empty());
        cell.map_or(Ok(0.0), |cell| number(cell, marks))
    }

    pub fn plain_size_columns(&self) -> [Option<usize>; 2] {
        ["width", "height"].map(|name| column(&self.names, &[name]))
    }

    /// Beside corners, a plain width and a height are the image's, unless they are just the box's again.
    pub fn size_columns(&self, row: &StringRecord, geometry: Option<&Geometry>) -> [Option<usize>; 2] {
        let plain = self.plain_size_columns();
        let is_the_box = match (geometry, Self::sizes_in(row, plain)) {
            (Some(Geometry::Box([.., width, height])), [Some(across), down]) => {
                (width - across).abs() <= 1.0 && down.is_none_or(|down| (height - down).abs() <= 1.0)
            }
            (_, [across, _]) => across.is_none(),
        };
        if self.form == Form::Corners && !is_the_box {
            plain
        } else {
            IMAGE_SIZE.map(|names| column(&self.names, names))
        }
    }

    pub fn sizes_in(row: &StringRecord, columns: [Option<usize>; 2]) -> [Option<f64>; 2] {
        columns.map(|index| row.get(index?)?.parse::<u32>().ok().map(f64::from))
    }

    fn check(&self) -> Parsed<()> {
        let is_repeated =
            |&&index: &&usize| self.names.iter().filter(|&name| *name == self.names[index]).count() > 1;
        if let Some(&index) = self.numbers.iter().chain(&self.file).find(is_repeated) {
            return Err(format!("two columns are named '{}'; keep one", self.names[index]));
        }
        if self.form == Form::Corners && columns(&self.names, CORNER_AND_SIZE).is_some() {
            return Err(
                "it has both x,y,w,h and xmin,ymin,xmax,ymax, which may disagree; keep one set".into()
            );
        }
        Ok(())
    }

    fn check_row(&self, row: &StringRecord) -> Parsed<()> {
        let is_telling = |(index, cell): &(usize, &str)| {
            let is_neutral =
                ["", "0", "1", "px", "pixel", "pixels", "false"].contains(&&*cell.to_lowercase());
            !is_neutral && NOT_UNDERSTOOD.contains(&&*self.names[*index]) && !self.numbers.contains(index)
        };
        let holds_rows =
            |cell: &str| cell.contains('\n') && cell.matches(char::from(self.delimiter)).count() >= 4;
        if row.iter().skip(self.names.len()).any(|cell| !cell.is_empty()) {
            Err("it has more cells than the header; are there decimal commas, or a comma in a name?".into())
        } else if row.iter().any(holds_rows) {
            Err("a quote opens here and takes in the rows below".into())
        } else if self.file.is_some_and(|file| row.get(file).unwrap_or_default().is_empty()) {
            Err("it names no file".into())
        } else if let Some((index, _)) = row.iter().enumerate().take(self.names.len()).find(is_telling) {
            Err(format!(
                "the column '{}' could change where the shape lies; apply it, and remove it",
                self.names[index]
            ))
        } else {
            Ok(())
        }
    }

    pub fn geometry(&self, numbers: &[f64]) -> Parsed<Geometry> {
        match (self.form, numbers) {
            (Form::CornerAndSize, &[x, y, width, height]) => Geometry::of_box([x, y, width, height]),
            (Form::CentreAndSize, &[x, y, width, height]) => Geometry::of_centre([x, y, width, height]),
            (Form::Corners, &[left, top, right, bottom]) => Geometry::of_corners([left, top, right, bottom]),
            _ => Geometry::of_polygon(numbers.as_chunks().0),
        }
    }
}

/// Returns the mark that a number shows to be the decimal one. 1,234 and 1.234 show nothing.
fn shown_mark(number: &str) -> Option<char> {
    let (whole, fraction) = number.rsplit_once(['.', ','])?;
    let mark = number[whole.len()..].chars().next()?;
    let digits = whole.trim_start_matches(['-', '+']);
    let could_group = fraction.len() == 3 && (1..=3).contains(&digits.len()) && !digits.starts_with('0');
    (!could_group && !whole.contains(mark)).then_some(mark)
}

/// How a table writes its numbers.
#[derive(Clone, Copy)]
pub struct Marks {
    pub decimal: char,
    /// Whether a number shows that mark, and not just the delimiter.
    is_shown: bool,
}

fn number(cell: &str, Marks { decimal: file_mark, is_shown }: Marks) -> Parsed<f64> {
    if let Ok(whole) = cell.parse::<i32>() {
        return Ok(whole.into());
    }
    let digits: String = cell.trim_end_matches("px").replace('−', "-").split_whitespace().collect();
    let mark = shown_mark(&digits).unwrap_or(file_mark);
    let grouping = if mark == '.' { ',' } else { '.' };
    if !is_shown && !digits.contains(mark) && digits.contains(grouping) {
        return Err(format!(
            "in '{cell:.40}' the '{grouping}' could mark thousands or decimals; save numbers without grouping"
        ));
    }
    match digits.replace(grouping, "").replace(mark, ".").parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ if cell.is_empty() => Err("one of the box's four numbers is missing".into()),
        _ => Err(format!("'{cell:.40}' is not a number of pixels")),
    }
}

pub fn parse(set: &mut LabelSet, text: &str) -> Result<()> {
    let header = header(text)?;
    let header_line = Lines::of(text).at(header.offset);
    header.check().map_err(|cause| at_line(header_line, cause))?;
    let marks = header.marks(text);
    let class_columns: Vec<usize> = CLASS.iter().filter_map(|name| column(&header.names, &[name])).collect();
    let [score, frame, track] = [SCORE, FRAME, TRACK].map(|wanted| column(&header.names, wanted));
    let mut track_numbers: HashMap<String, u32> = HashMap::new();

    let mut largest_angle = 0.0_f64;
    for (line, row) in header.rows(text) {
        let at = |cause| at_line(line, cause);
        header.check_row(&row).map_err(at)?;
        let cell = |index: usize| row.get(index).unwrap_or_default();
        let number_in = |index: usize| number(cell(index), marks);
        let file = header.file.map(cell);
        let filled = |column: Option<usize>| column.filter(|&index| !cell(index).is_empty());
        let Some(numbers) = header.numbers_in(&row, marks).map_err(at)? else {
            set.start_image(file, [None; 2])?;
            continue;
        };
        let angle = header.angle_in(&row, marks).map_err(at)?;
        largest_angle = largest_angle.max(angle.abs());
        let degrees = if header.names_radians { angle.to_degrees() } else { angle };
        let geometry = header.geometry(&numbers).map_err(at)?;
        set.start_image(file, Header::sizes_in(&row, header.size_columns(&row, Some(&geometry))))?;
        let class = class_columns.iter().map(|&index| cell(index));
        let mut label = set.label(geometry.rotated(degrees).map_err(at)?, class, line);
        label.score = score.and_then(|index| read_score(cell(index))).unwrap_or(f64::NAN);
        // Beside a file's name, a frame that is not a number only says where a still came from.
        let frame = filled(frame)
            .filter(|&index| file.is_none() || cell(index).parse::<f64>().is_ok_and(|own| own >= 0.0));
        if let Some(index) = frame {
            label.frame = number_in(index).and_then(|number| frame_number(number, 0)).map_err(at)?;
            // Trackers give -1 to what they have not joined to a track.
            if let Some(id) = filled(track).map(|index| class_name(cell(index))).filter(|id| id != "-1") {
                let next_number = track_numbers.len() as u32;
                label.track = Some(*track_numbers.entry(id).or_insert(next_number));
            }
        }
        set.add(label)?;
    }
    let may_be_radians = largest_angle > 0.0 && largest_angle <= std::f64::consts::TAU;
    if may_be_radians && !header.names_degrees && !header.names_radians {
        let cause = "its angles could be degrees or radians; head the column `rotation (degrees)` or `rotation (radians)`";
        return Err(at_line(header_line, cause));
    }
    Ok(())
}

/// Returns the table with the cells that `change` gives for a heading and a cell, and without its title or comments.
pub fn with_cells_changed(text: &str, change: impl Fn(&str, &str) -> Option<String>) -> Option<String> {
    let header = header(text).ok()?;
    let headings = records(&text[header.offset..], header.delimiter).next()?;
    let mut writer = WriterBuilder::new().delimiter(header.delimiter).flexible(true).from_writer(Vec::new());
    writer.write_record(&headings).ok()?;
    let mut is_changed = !text[..header.offset].trim().is_empty() || text.contains("\n#");
    for (_, row) in header.rows(text) {
        for (heading, cell) in headings.iter().zip(&row) {
            let changed = change(heading, cell);
            is_changed |= changed.is_some();
            writer.write_field(changed.as_deref().unwrap_or(cell)).ok()?;
        }
        writer.write_record(None::<&[u8]>).ok()?;
    }
    if is_changed { String::from_utf8(writer.into_inner().ok()?).ok() } else { Some(text.into()) }
}

fn read_score(cell: &str) -> Option<f64> {
    let number = cell.replace(',', ".");
    match number.strip_suffix('%') {
        Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
        None => number.parse().ok(),
    }
}
