//! YOLO text, a file an image. A line is a class, then a box's centre and size or a polygon's
//! corners, in shares of the image, and perhaps a score.

use super::label::{Geometry, LabelSet, Parsed, SHARES, at_line, not_read};
use super::ultralytics::Scheme;
use crate::error::Result;

/// Adds the lines to the image that has been started. Those that `may_be_tracks` can end in a track's number.
pub fn parse(set: &mut LabelSet, text: &str, scheme: &Scheme, may_be_tracks: bool) -> Result<()> {
    let lines = (1..).zip(text.lines().map(|line| line.split('#').next().unwrap_or(line).trim()));
    for (line, text) in lines.filter(|(_, text)| !text.is_empty()) {
        let words = words(text);
        let (class, geometry, score) = match parse_line(&words, scheme, may_be_tracks) {
            Ok(parsed) => parsed,
            Err(cause) => return Err(other_format(&words).map_or_else(|| at_line(line, cause), not_read)),
        };
        let name = class.parse().ok().and_then(|number: f64| scheme.names.get(number as usize));
        let mut label = set.label(geometry, [class].into_iter().chain(name.map(String::as_str)), line);
        (label.is_in_shares, label.score) = (true, score.unwrap_or(f64::NAN));
        set.add(label)?;
    }
    Ok(())
}

fn words(text: &str) -> Vec<&str> {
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

fn parse_line<'a>(
    words: &[&'a str],
    scheme: &Scheme,
    may_be_tracks: bool,
) -> Parsed<(&'a str, Geometry, Option<f64>)> {
    let (&class, words) = words.split_first().unwrap_or((&"", &[]));
    let number = |word: &&str| {
        let number = word.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| format!("'{word:.40}' is not a number; a YOLO line is `class x y width height`"))
    };
    let mut numbers = words.iter().map(number).collect::<Parsed<Vec<f64>>>()?;
    if numbers.len() < 4 || class.replace(',', ".").parse().is_ok_and(|number: f64| number.fract() != 0.0) {
        return Err(
            "a YOLO line is a class, then x y width height or a polygon's corners, then perhaps a score"
                .into(),
        );
    }
    let has_fraction = |word: &&str| word.contains(['.', ',']);
    let ends_whole = numbers.len() == 6 && words.iter().any(has_fraction) && !has_fraction(&words[5]);
    if ends_whole && (may_be_tracks || numbers[5] > 1.0) {
        numbers.pop();
    } else if ends_whole {
        return Err("this could be a triangle, or a box with a score and a track number; drop the number, or give it a decimal point".into());
    }
    if let Some(keypoints) = keypoint_numbers(&numbers, scheme)? {
        numbers.drain(4..4 + keypoints);
        numbers.truncate(5);
    }
    let score = if numbers.len() % 2 == 1 { numbers.pop() } else { None };
    if let Some(number) = numbers.iter().find(|number| !SHARES.contains(number)) {
        return Err(format!("{number} is not a share of the image, from 0 to 1; pixels are not YOLO shapes"));
    }
    let geometry = match numbers[..] {
        [x, y, width, height] => Geometry::of_box([x - width / 2.0, y - height / 2.0, width, height]),
        _ => Geometry::of_polygon(numbers.as_chunks().0),
    };
    Ok((class, geometry?, score))
}

/// Returns how many of the numbers after the box are a pose's keypoints, if the line is a pose.
fn keypoint_numbers(numbers: &[f64], scheme: &Scheme) -> Parsed<Option<usize>> {
    let (&[x, y, width, height], rest) = numbers.split_first_chunk().expect("a line has four numbers");
    match scheme.keypoint_numbers {
        _ if rest.len() <= 1 => return Ok(None),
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
    let has_scores = triples().len() >= 5
        && triples().filter(|point| point[2] >= 0.5).all(is_near)
        && is_outlier(numbers, 3);
    if rest.len() % 3 < 2 && (has_flags || has_scores) {
        return Ok(Some(rest.len() / 3 * 3));
    }
    if rest.chunks_exact(2).all(is_near) && is_outlier(numbers, 2) {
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
