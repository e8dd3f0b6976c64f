//! MOT's tracks: a line a box, as `frame,id,left,top,width,height` and then perhaps a score and a class.

use crate::error::Result;
use crate::labels::label::{Geometry, LabelSet, NORMALISED, at_line, frame_number};
use crate::region::annotations::Counting;

fn numbers(line: &str) -> Option<Vec<f64>> {
    let words = line.split([',', ' ', '\t', ';', '"']).filter(|word| !word.is_empty());
    words.map(|word| word.parse().ok()).collect()
}

/// A spreadsheet saves an empty row as its separators.
fn is_blank(line: &str) -> bool {
    numbers(line.trim()).is_some_and(|numbers| numbers.is_empty())
}

/// Whether the text starts as tracks do. YOLO's lines have fractions where these have pixels.
pub fn is_tracks(text: &str) -> bool {
    // The second line tells, if the first is broken.
    let mut lines = text.lines().filter(|line| !is_blank(line)).take(2).filter_map(numbers);
    lines.any(|row| {
        let [frame, track, _, _, width, height, ..] = row[..] else { return false };
        let starts_whole = frame.fract() == 0.0 && track.fract() == 0.0;
        let is_in_pixels = !NORMALISED.contains(&width) && !NORMALISED.contains(&height);
        row.len() <= 10 && starts_whole && is_in_pixels
    })
}

/// Adds the lines to the video that has been started.
pub fn parse(set: &mut LabelSet, text: &str) -> Result<()> {
    set.entries.last_mut().counting = Counting::CornerFromZeroOrOne;
    let first_label = set.labels.len();
    let mut column_count = None;
    for (line, row) in (1..).zip(text.split_inclusive('\n')).filter(|(_, row)| !is_blank(row)) {
        let at = |cause| at_line(line, cause);
        let numbers = numbers(row.trim_end()).unwrap_or_default();
        let [frame, track, left, top, width, height, ref rest @ ..] = numbers[..] else {
            return Err(at("a MOT line starts `frame,id,left,top,width,height`".into()));
        };
        if numbers.len() < *column_count.get_or_insert(numbers.len()) && !row.ends_with('\n') {
            return Err(at("the file ends inside this line, so it was cut short".into()));
        }
        // A number that is not known is -1. In a line of ten, the last three are a place in the world.
        let known = |index: usize| rest.get(index).copied().filter(|&number| number >= 0.0);
        let class = known(1).filter(|_| rest.len() < 4).map(|class| class.to_string());
        let mut label = set.label(Geometry::of_box([left, top, width, height]).map_err(at)?, class, line);
        label.frame = frame_number(frame, 1).map_err(at)?;
        label.track = (track >= 0.0).then_some(track as u32);
        label.score = known(0).unwrap_or(f64::NAN);
        set.add(label)?;
    }

    // In ground truth the score's column is a flag, which says whether a benchmark counts the box.
    let labels = &mut set.labels[first_label..];
    if labels.iter().all(|label| label.score.is_nan() || label.score == 0.0 || label.score == 1.0) {
        for label in labels {
            label.score = f64::NAN;
        }
    }
    Ok(())
}
