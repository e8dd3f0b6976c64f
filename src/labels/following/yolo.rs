//! YOLO's boxes, polygons, poses and rotated boxes.

use super::follower::Follower;
use super::motion::{Motion, Point};
use crate::error::Result;
use crate::labels::formats::yolo::{Line, lines, words};
use crate::labels::label::{NORMALISED, at_line};

/// A rotated box is written as its corners.
const ROTATED_BOX_NUMBERS: usize = 8;

fn number(word: &str) -> Option<f64> {
    word.replace(',', ".").parse().ok()
}

/// Whether a line of it is mostly numbers, as no caption's is.
pub fn has_shapes(text: &str) -> bool {
    text.lines().map(words).any(|words| {
        let numbers = words.iter().filter_map(|word| number(word)).count();
        numbers >= 4 && numbers >= words.len() * 2 / 3
    })
}

pub fn rewritten(follower: &Follower, text: &str) -> Result<Option<String>> {
    let Some(change) = follower.own_change(None).map_err(|cause| at_line(1, cause))? else { return Ok(None) };
    let Some(motion) = follower.motion(change, [None; 2]).map_err(|cause| at_line(1, cause))? else {
        return Ok(None);
    };
    // After a plain resize it does not matter whether a line is a pose or a polygon.
    let is_fraction = |word: &str| number(word).is_some_and(|own| NORMALISED.contains(&own));
    let is_normalised = |line: &str| words(line).into_iter().skip(1).take(4).all(is_fraction);
    if motion.only_scales() && text.lines().all(is_normalised) {
        return Ok(None);
    }
    let scheme = follower.changes.scheme();
    let shapes = lines(text, &scheme, false)?;
    if motion.only_scales() {
        return Ok(None);
    }
    let are_rotated_boxes = shapes.iter().all(|line| line.reading().shape_numbers == ROTATED_BOX_NUMBERS);
    let mut shapes = shapes.iter().peekable();
    let mut written = String::new();
    for (number, old) in (1..).zip(text.split_inclusive('\n')) {
        let Some(line) = shapes.next_if(|line| line.number == number) else {
            written += old;
            continue;
        };
        let Some(words) = moved(line, &motion, are_rotated_boxes, scheme.keypoint_width()) else {
            follower.count_dropped();
            continue;
        };
        written += &words.join(" ");
        match old.find('#') {
            Some(comment) => written.extend([" ", &old[comment..]]),
            None => written.push('\n'),
        }
    }
    Ok(Some(written))
}

/// Returns a line's new words, if anything of its shape is left.
fn moved(line: &Line, motion: &Motion, is_rotated_box: bool, keypoint_width: usize) -> Option<Vec<String>> {
    let reading = line.reading();
    let numbers: Vec<f64> = line.words[1..].iter().filter_map(|word| number(word)).collect();
    let in_pixels = |point: Point| [0, 1].map(|axis| point[axis] * motion.source[axis]);
    let fractions = |point: Point| {
        [0, 1].map(|axis| {
            // Integers are written several times as fast as floats.
            let millionths = ((point[axis] / motion.size[axis]).clamp(0.0, 1.0) * 1e6).round() as u32;
            format!("{}.{:06}", millionths / 1_000_000, millionths % 1_000_000)
        })
    };
    let corners: Vec<Point> =
        numbers[..reading.shape_numbers].as_chunks().0.iter().copied().map(in_pixels).collect();
    let shape = match corners[..] {
        [[x, y], [width, height]] => {
            let [left, top, right, bottom] =
                motion.sides([x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0])?;
            vec![[(left + right) / 2.0, (top + bottom) / 2.0], [right - left, bottom - top]]
        }
        _ if is_rotated_box => motion.polygon_of_same_length(&corners)?,
        _ => motion.polygon(&corners)?,
    };
    let mut words = vec![line.words[0].to_owned()];
    words.extend(shape.into_iter().flat_map(fractions));
    let extras = reading.shape_numbers + reading.keypoint_numbers;
    for start in (reading.shape_numbers..extras).step_by(keypoint_width) {
        // A key point that is not seen lies at the origin.
        let point = Some([numbers[start], numbers[start + 1]]).filter(|&point| point != [0.0; 2]);
        let moved = point.and_then(|point| motion.shown_point(in_pixels(point)));
        words.extend(fractions(moved.unwrap_or_default()));
        let is_cut_off = point.is_some() && moved.is_none();
        let flags = &line.words[1..][start + 2..start + keypoint_width];
        words.extend(flags.iter().map(|flag| if is_cut_off { "0".into() } else { flag.replace(',', ".") }));
    }
    words.extend(line.words[1 + extras..].iter().map(|word| word.replace(',', ".")));
    Some(words)
}
