//! YOLO text, a file an image. A line is a class, then a box's centre and size, a polygon's corners or a
//! pose, as fractions of the image. Ultralytics may add a score, a track's number or both to any of those.

use super::ultralytics::Scheme;
use crate::error::Result;
use crate::labels::label::{Geometry, LabelSet, NORMALISED, Parsed, Presence, at_line, not_read};

/// One way to read a line.
pub struct Reading {
    geometry: Geometry,
    /// How many of the numbers after the class are its shape's, and how many after those a pose's.
    pub shape_numbers: usize,
    pub keypoint_numbers: usize,
    score: Option<f64>,
    track: Option<u32>,
    presence: Presence,
}

/// What a file as a whole says about its lines.
#[derive(Clone, Copy)]
struct Context<'a> {
    scheme: &'a Scheme,
    /// Whether it is named as a video's frame is.
    may_be_frame: bool,
    /// Whether every line ends in a whole number, as a tracker's do.
    may_be_tracked: bool,
}

/// A line that holds a label.
pub struct Line<'a> {
    pub number: usize,
    pub words: Vec<&'a str>,
    readings: Vec<Reading>,
}

impl Line<'_> {
    /// Returns the reading that holds for a still.
    pub fn reading(&self) -> &Reading {
        self.readings.last().expect("a line has a reading")
    }
}

pub fn lines<'a>(text: &'a str, scheme: &Scheme, may_be_frame: bool) -> Result<Vec<Line<'a>>> {
    let uncommented = text.lines().map(|line| line.split('#').next().unwrap_or(line).trim());
    let lines = (1..).zip(uncommented).filter(|(_, text)| !text.is_empty());
    let may_be_tracked = lines.clone().all(|(_, text)| words(text).last().is_some_and(|word| is_whole(word)));
    let context = Context { scheme, may_be_frame, may_be_tracked };
    let read = |(number, text)| {
        let words = words(text);
        match readings(&words, context) {
            Ok(readings) => Ok(Line { number, words, readings }),
            Err(cause) => Err(other_format(&words).map_or_else(|| at_line(number, cause), not_read)),
        }
    };
    lines.map(read).collect()
}

/// Adds the lines to the image that has been started.
pub fn parse(set: &mut LabelSet, text: &str, scheme: &Scheme, may_be_frame: bool) -> Result<()> {
    let lines = lines(text, scheme, may_be_frame)?;
    set.entries.last_mut().is_blank_file = lines.is_empty();
    for Line { number: line, words, readings } in lines {
        let class = words[0];
        let name = class.parse().ok().and_then(|number: f64| scheme.names.get(number as usize));
        for reading in readings {
            let mut label =
                set.label(reading.geometry, [class].into_iter().chain(name.map(String::as_str)), line);
            label.is_normalised = true;
            label.score = reading.score.unwrap_or(f64::NAN);
            label.track = reading.track;
            label.presence = reading.presence;
            set.add(label)?;
        }
    }
    Ok(())
}

fn is_whole(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn words(text: &str) -> Vec<&str> {
    // A comma is a decimal mark, unless the points or the lack of other separators rule that out.
    let separates = |letter: char| letter.is_whitespace() || letter == ';';
    let has_decimal_commas = !text.contains('.') && text.contains(separates) && !text.contains(", ");
    let words = text.split(|letter| separates(letter) || (letter == ',' && !has_decimal_commas));
    words.filter(|word| !word.is_empty()).collect()
}

fn other_format(words: &[&str]) -> Option<&'static str> {
    let is_name = |word: &str| word.starts_with(char::is_alphabetic);
    match words {
        [first, ..] if first.starts_with("imagesource:") => Some("DOTA"),
        [first, .., name, _] if words.len() == 10 && !is_name(first) && is_name(name) => Some("DOTA"),
        [first, ..] if (15..=16).contains(&words.len()) && is_name(first) => Some("KITTI"),
        [only] if only.to_lowercase().ends_with(".jpg") => Some("WIDER FACE"),
        _ => None,
    }
}

fn readings(words: &[&str], context: Context) -> Parsed<Vec<Reading>> {
    let (&class, words) = words.split_first().unwrap_or((&"", &[]));
    let number = |word: &&str| {
        let number = word.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| format!("'{word:.40}' is not a number; a YOLO line is `class x y width height`"))
    };
    let numbers = words.iter().map(number).collect::<Parsed<Vec<f64>>>()?;
    let lacks_class = class.replace(',', ".").parse().is_ok_and(|number: f64| number.fract() != 0.0);
    if numbers.len() < 4 || lacks_class {
        return Err(
            "a YOLO line is a class, then x y width height or a polygon's corners, then perhaps a score"
                .into(),
        );
    }
    let count = numbers.len();
    let ends_whole = is_whole(words[count - 1]);
    let read = |shape_len: usize, extras_start: usize| {
        let own = reading(&numbers[..shape_len], &numbers[extras_start..], ends_whole, context);
        own.map(|own| Reading { keypoint_numbers: extras_start - shape_len, ..own })
    };
    if let Some(keypoints) = keypoint_numbers(&numbers, ends_whole, context.scheme)? {
        return Ok(vec![read(4, 4 + keypoints)?]);
    } else if count % 2 == 1 {
        return Ok(vec![read(count - 1, count - 1)?]);
    }

    // The last two numbers are a corner, or a score and a track.
    let is_track = ends_whole && numbers[count - 1] > 1.0;
    let may_be_track = ends_whole && context.may_be_tracked && !words.iter().all(|word| is_whole(word));
    if count == 4 || !(is_track || may_be_track) {
        return Ok(vec![read(count, count)?]);
    } else if is_track || count == 6 && context.may_be_frame {
        return Ok(vec![read(count - 2, count - 2)?]);
    } else if count == 6 {
        return Err("this could be a triangle, or a box with a score and a track number; drop the number, or give it a decimal point".into());
    }
    // Track 1 looks like a corner on the bottom edge, so both shapes count.
    let with_corner = Reading { presence: Presence::OnStills, ..read(count, count)? };
    Ok(vec![read(count - 2, count - 2)?, with_corner])
}

/// `extras` are the numbers that follow the shape and any keypoints.
fn reading(shape: &[f64], extras: &[f64], ends_whole: bool, context: Context) -> Parsed<Reading> {
    if let Some(number) = shape.iter().find(|number| !NORMALISED.contains(number)) {
        return Err(format!(
            "{number} is not a fraction of the image, from 0 to 1; pixels are not YOLO shapes"
        ));
    }
    let geometry = match *shape {
        [x, y, width, height] => Geometry::of_centre([x, y, width, height])?,
        _ => Geometry::of_polygon(shape.as_chunks().0)?,
    };
    let mut reading = Reading {
        geometry,
        shape_numbers: shape.len(),
        keypoint_numbers: 0,
        score: None,
        track: None,
        presence: Presence::Always,
    };
    match *extras {
        [score, track] => {
            reading.score = Some(score);
            reading.track = Some(track as u32);
        }
        [track] if ends_whole && context.may_be_frame && context.may_be_tracked => {
            reading.track = Some(track as u32);
        }
        [score] => reading.score = Some(score),
        _ => {}
    }
    Ok(reading)
}

/// Returns how many of the numbers after the box are a pose's keypoints, if the line is a pose.
fn keypoint_numbers(numbers: &[f64], ends_whole: bool, scheme: &Scheme) -> Parsed<Option<usize>> {
    let (&[x, y, width, height], rest) = numbers.split_first_chunk().expect("a line has four numbers");
    let has_only_score_and_track = rest.len() <= 1 || rest.len() == 2 && ends_whole;
    if has_only_score_and_track {
        return Ok(None);
    }
    match scheme.keypoint_numbers {
        Some(0) => return Ok(None),
        Some(count) if (count..=count + 2).contains(&rest.len()) => return Ok(Some(count)),
        Some(count) => {
            return Err(format!("a pose of this set has {count} numbers after its box, not {}", rest.len()));
        }
        None if rest.len() < 6 => return Ok(None),
        None => {}
    }
    // A keypoint lies in or near its box, or at the origin if it was not seen.
    let is_near = |point: &[f64]| {
        point[..2] == [0.0; 2]
            || ((point[0] - x).abs() <= 0.6 * width + 0.01 && (point[1] - y).abs() <= 0.6 * height + 0.01)
    };
    let triples = || rest.chunks_exact(3);
    let has_flags = triples().all(|point| [0.0, 1.0, 2.0].contains(&point[2]));
    // Ultralytics puts just those at the origin whose score is under a half.
    let is_seen = |point: &[f64]| point[2] >= 0.5;
    let has_unseen =
        triples().all(|point| is_seen(point) == (point[..2] != [0.0; 2])) && !triples().all(is_seen);
    let has_scores = triples().len() >= 5
        && triples().filter(|point| is_seen(point)).all(is_near)
        && (has_unseen || is_outlier(numbers, 3) || 2.0 * mean_stride(rest, 3) < mean_stride(rest, 2));
    if (rest.len() % 3 < 2 || ends_whole) && (has_flags || has_scores) {
        return Ok(Some(rest.len() / 3 * 3));
    }
    let may_end_in_track = ends_whole && rest.len() % 2 == 0 && rest.len() >= 8;
    let untracked = if may_end_in_track { &numbers[..numbers.len() - 2] } else { numbers };
    if untracked[4..].chunks_exact(2).all(is_near) && is_outlier(untracked, 2) {
        return Err(
            "this could be a pose or a polygon; give the set's data.yaml, with its kpt_shape if it has poses"
                .into(),
        );
    }
    Ok(None)
}

/// Whether the line's second pair of numbers is unlike a polygon's second corner, which lies beside its
/// neighbours. The points after it take so many numbers each.
fn is_outlier(numbers: &[f64], step: usize) -> bool {
    let points: Vec<&[f64]> =
        numbers[4..].chunks_exact(step).filter(|point| point[..2] != [0.0; 2]).collect();
    let bounds = |axis: usize| {
        let each = points.iter().map(|point| point[axis]);
        each.clone().fold(f64::INFINITY, f64::min)..=each.fold(f64::NEG_INFINITY, f64::max)
    };
    let distance = |a: &[f64], b: &[f64]| (a[0] - b[0]).hypot(a[1] - b[1]);
    let longest_side = points.windows(2).map(|pair| distance(pair[0], pair[1])).fold(0.0, f64::max);
    let is_far = points.first().is_some_and(|next| {
        distance(&numbers[2..], next).min(distance(&numbers[2..], numbers)) > longest_side
    });
    // A pose's first pair is its box's centre, which lies among the points and not on their rim.
    let is_central = (0..2).all(|axis| bounds(axis).contains(&numbers[axis]));
    is_far && (is_central || step == 3)
        || is_central && points.len() == 17 && distance(&numbers[2..], numbers) > longest_side / 2.0
}

/// Returns the mean distance from each point to the next, if a point takes so many numbers. The wrong count mixes
/// up x, y and scores, and so makes the points jump about.
fn mean_stride(numbers: &[f64], step: usize) -> f64 {
    let points: Vec<&[f64]> = numbers.chunks_exact(step).collect();
    let strides = points.windows(2).map(|pair| (pair[0][0] - pair[1][0]).hypot(pair[0][1] - pair[1][1]));
    strides.sum::<f64>() / points.len() as f64
}
