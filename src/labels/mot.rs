//! MOT's tracks: a line a box, as `frame,id,left,top,width,height` and then perhaps a score and a class.

use super::label::{Geometry, LabelSet, SHARES, at_line, frame_number};
use crate::error::Result;

fn numbers(line: &str) -> Option<Vec<f64>> {
    let words = line.split([',', ' ', '\t', ';']).filter(|word| !word.is_empty());
    words.map(|word| word.parse().ok()).collect()
}

/// Whether the text starts as tracks do. YOLO's lines have shares where these have pixels.
pub fn is_tracks(text: &str) -> bool {
    let first = text.lines().find(|line| !line.trim().is_empty()).and_then(numbers).unwrap_or_default();
    matches!(first[..], [frame, track, _, _, width, height, ..]
        if first.len() <= 10 && [frame, track].map(f64::fract) == [0.0; 2] && !SHARES.contains(&width) && !SHARES.contains(&height))
}

/// Adds the lines to the film that has been started.
pub fn parse(set: &mut LabelSet, text: &str) -> Result<()> {
    for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()) {
        let at = |cause| at_line(line, cause);
        let numbers = numbers(text).unwrap_or_default();
        let [frame, _, left, top, width, height, ref rest @ ..] = numbers[..] else {
            return Err(at("a MOT line starts `frame,id,left,top,width,height`".into()));
        };
        // A number that is not known is -1. In a line of ten, the last three are a place in the world.
        let known = |index: usize| rest.get(index).copied().filter(|&number| number >= 0.0);
        let class = known(1).filter(|_| rest.len() < 4).map(|class| class.to_string());
        let mut label = set.label(Geometry::of_box([left, top, width, height]).map_err(at)?, class, line);
        (label.frame, label.score) = (frame_number(frame, 1).map_err(at)?, known(0).unwrap_or(f64::NAN));
        set.add(label)?;
    }
    Ok(())
}
