//! Tables of boxes. A row that needs no change keeps its text.

use csv::{ReaderBuilder, StringRecord};

use super::follower::Follower;
use super::motion::{Motion, TurnedBox, pixels, whole_sides};
use crate::error::Result;
use crate::labels::formats::csv::{Form, Header, Marks};
use crate::labels::label::{Parsed, at_line};
use crate::labels::reading;
use crate::text::Lines;
use crate::xml;

struct Table<'a> {
    follower: &'a Follower<'a>,
    header: &'a Header,
    marks: Marks,
}

pub fn rewritten(follower: &Follower, text: &str, header: &Header) -> Result<Option<String>> {
    reading::check(follower.path, text)?;
    if header.file.is_none() && !follower.changes.has_picture(&follower.stem()) {
        return Err(at_line(1, "it has no `file` column, and no video has its name"));
    }
    let table = Table { follower, header, marks: header.marks(text) };
    let body = &text[header.offset..];
    let mut reader = ReaderBuilder::new()
        .delimiter(header.delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(body.as_bytes());
    let mut edits = Vec::new();
    let mut record = StringRecord::new();
    let mut end = header.offset;
    while reader.read_record(&mut record).is_ok_and(|is_read| is_read) {
        let start = end + text[end..].bytes().take_while(|&byte| byte == b'\n').count();
        end = header.offset + reader.position().byte() as usize;
        let mut cells: Vec<String> = record.iter().map(String::from).collect();
        record.trim();
        if !header.is_row(&record) {
            continue;
        }
        let old = cells.clone();
        if !table.edit(&record, &mut cells).map_err(|cause| at_line(Lines::of(text).at(start), cause))? {
            follower.count_dropped();
            edits.push((start..end, String::new()));
        } else if cells != old {
            edits.push((start..end, table.row_of(&cells)));
        }
    }
    Ok((!edits.is_empty()).then(|| xml::edited(text, edits)))
}

impl Table<'_> {
    /// Changes the cells of a row, and returns whether it stays.
    fn edit(&self, row: &StringRecord, cells: &mut [String]) -> Parsed<bool> {
        let Self { follower, header, marks } = *self;
        let change = match header.file {
            Some(index) => follower.changes.of(&row[index])?,
            None => follower.own_change(None)?,
        };
        let Some(change) = change else { return Ok(true) };
        if let Some(index) = header.file
            && let Some(renamed) = change.renamed(&row[index])
        {
            cells[index] = renamed;
        }
        let numbers = header.numbers_in(row, marks)?;
        let geometry = numbers.as_ref().map(|numbers| header.geometry(numbers)).transpose()?;
        let size_columns = header.size_columns(row, geometry.as_ref());
        let Some(motion) = follower.motion(change, Header::sizes_in(row, size_columns))? else {
            return Ok(true);
        };
        let mut set = |index: usize, text: String| {
            if let Some(cell) = cells.get_mut(index) {
                *cell = text.replace('.', marks.decimal.encode_utf8(&mut [0; 4]));
            }
        };
        for (column, side) in size_columns.into_iter().zip(motion.size) {
            if let Some(index) = column {
                set(index, pixels(side));
            }
        }
        let Some(numbers) = numbers else { return Ok(true) };
        let angle = header.angle_in(row, marks)?;
        let radians = if header.names_radians { angle } else { angle.to_radians() };
        let Some((moved, radians)) = self.moved(&numbers, radians, &motion) else {
            return Ok(false);
        };
        for (&index, &number) in header.numbers.iter().zip(&moved) {
            set(index, pixels(number));
        }
        if angle != 0.0
            && let Some(index) = header.rotation()
        {
            set(index, format!("{:.4}", if header.names_radians { radians } else { radians.to_degrees() }));
        }
        // Beside corners, a plain width and height may be the box's own.
        for (axis, column) in header.plain_size_columns().into_iter().enumerate() {
            let is_of_the_box = header.form == Form::Corners && column != size_columns[axis];
            if is_of_the_box && let Some(index) = column {
                set(index, pixels(moved[axis + 2] - moved[axis]));
            }
        }
        Ok(true)
    }

    /// Returns a shape's new numbers and angle.
    fn moved(&self, numbers: &[f64], mut radians: f64, motion: &Motion) -> Option<(Vec<f64>, f64)> {
        let form = self.header.form;
        let geometry = self.header.geometry(numbers).ok()?;
        if form == Form::Polygon {
            let corners = motion.polygon_of_same_length(numbers.as_chunks().0)?;
            return Some((corners.concat(), radians));
        }
        let old = geometry.bounds()?;
        let [left, top, right, bottom] = if radians != 0.0 {
            let moved = motion.turned_box(TurnedBox::of_sides(old, radians))?;
            radians = moved.radians;
            moved.sides()
        } else if form != Form::CentreAndSize && numbers.iter().all(|number| number.fract() == 0.0) {
            // Scripts read whole numbers with `int`.
            whole_sides(motion.sides(old)?, motion.size)
        } else {
            motion.sides(old)?
        };
        let numbers = match form {
            Form::CornerAndSize => [left, top, right - left, bottom - top],
            Form::CentreAndSize => [(left + right) / 2.0, (top + bottom) / 2.0, right - left, bottom - top],
            _ => [left, top, right, bottom],
        };
        Some((numbers.into(), radians))
    }

    fn row_of(&self, cells: &[String]) -> String {
        let delimiter = char::from(self.header.delimiter);
        let quoted = |cell: &String| {
            if cell.contains([delimiter, '"', '\n']) {
                format!("\"{}\"", cell.replace('"', "\"\""))
            } else {
                cell.clone()
            }
        };
        cells.iter().map(quoted).collect::<Vec<_>>().join(&delimiter.to_string()) + "\n"
    }
}
