//! Links a video's detections into tracks, and fills in the frames on which the detector missed them.

use crate::outcome::detection::Detection;

/// A track survives so many frames without a sighting.
const MOST_MISSED_FRAMES: usize = 12;
/// It also covers so many before its first sighting and after its last, while a face turns or comes into view.
const LEAD_FRAMES: usize = 5;
/// A track's speed at one end is measured to the sighting that lies so many further in.
const SPEED_STEPS: usize = 3;

struct Track {
    number: usize,
    /// Its sightings, in order.
    seen: Vec<Detection>,
}

fn frame_of(detection: &Detection) -> usize {
    detection.frame.expect("a sequence's detections have frames")
}

/// Returns the box on the line through two sightings, on a frame between or beyond them.
fn along(from: &Detection, to: &Detection, frame: usize) -> [f64; 4] {
    let span = frame_of(to) as f64 - frame_of(from) as f64;
    let share = if span == 0.0 { 0.0 } else { (frame as f64 - frame_of(from) as f64) / span };
    [0, 1, 2, 3].map(|index| from.bounds[index] + share * (to.bounds[index] - from.bounds[index]))
}

fn centre([x, y, width, height]: [f64; 4]) -> [f64; 2] {
    [x + width / 2.0, y + height / 2.0]
}

impl Track {
    fn last(&self) -> &Detection {
        self.seen.last().expect("a track starts with a sighting")
    }

    /// Returns the box on a later frame, if the track keeps the speed of its last few sightings.
    fn extended_forwards(&self, frame: usize) -> [f64; 4] {
        let earlier = &self.seen[(self.seen.len() - 1).saturating_sub(SPEED_STEPS)];
        along(earlier, self.last(), frame)
    }

    /// Returns the box on an earlier frame, if the track had the speed of its first few sightings.
    fn extended_backwards(&self, frame: usize) -> [f64; 4] {
        let later = &self.seen[(self.seen.len() - 1).min(SPEED_STEPS)];
        along(later, &self.seen[0], frame)
    }

    /// Returns how far a detection lies from where the track should be, in its own sizes, if it could be the track's.
    fn distance_to(&self, detection: &Detection) -> Option<f64> {
        let last = self.last();
        let size = |own: &Detection| own.bounds[2].max(own.bounds[3]);
        let [x, y] = centre(detection.bounds);
        let from = |[own_x, own_y]: [f64; 2]| (x - own_x).hypot(y - own_y) / size(last);
        let predicted = self.extended_forwards(frame_of(detection));
        let distance = from(centre(last.bounds)).min(from(centre(predicted)));
        let reach = 1.0 + 0.1 * (frame_of(detection) - frame_of(last)) as f64;
        let is_alike = detection.class == last.class && (0.5..=2.0).contains(&(size(detection) / size(last)));
        (is_alike && distance <= reach).then_some(distance)
    }

    /// Returns its sightings, and the boxes that it supposes on other frames.
    fn filled(&self, frames: usize, picture: [f64; 2]) -> Vec<Detection> {
        let mut all = self.seen.clone();
        let mut suppose = |frame: usize, boxes: &[[f64; 4]]| {
            let side = |axis: usize| {
                let start = boxes.iter().map(|own| own[axis]).fold(f64::INFINITY, f64::min).floor().max(0.0);
                let end = boxes
                    .iter()
                    .map(|own| own[axis] + own[axis + 2])
                    .fold(0.0, f64::max)
                    .ceil()
                    .min(picture[axis]);
                [start, end - start]
            };
            let [[x, width], [y, height]] = [0, 1].map(side);
            all.push(Detection {
                bounds: [x, y, width, height],
                score: None,
                frame: Some(frame),
                ..self.seen[0].clone()
            });
        };
        for pair in self.seen.windows(2) {
            for frame in frame_of(&pair[0]) + 1..frame_of(&pair[1]) {
                suppose(frame, &[along(&pair[0], &pair[1], frame)]);
            }
        }
        // Beyond its ends a face may have stayed, or moved on.
        let first = &self.seen[0];
        for frame in frame_of(first).saturating_sub(LEAD_FRAMES)..frame_of(first) {
            suppose(frame, &[first.bounds, self.extended_backwards(frame)]);
        }
        let last = self.last();
        for frame in (frame_of(last) + 1..frames).take(LEAD_FRAMES) {
            suppose(frame, &[last.bounds, self.extended_forwards(frame)]);
        }
        for own in &mut all {
            own.track = Some(self.number);
        }
        all
    }
}

/// Takes each frame's detections, and returns them all in the order of their frames.
pub fn linked(frames: Vec<Vec<Detection>>, picture: [f64; 2]) -> Vec<Detection> {
    let total = frames.len();
    let mut open: Vec<Track> = Vec::new();
    let mut numbers = 1..;
    let mut all = Vec::new();
    for (frame, detections) in frames.into_iter().enumerate() {
        let has_ended = |track: &mut Track| frame - frame_of(track.last()) > MOST_MISSED_FRAMES + 1;
        all.extend(open.extract_if(.., has_ended).flat_map(|track| track.filled(total, picture)));
        let mut pairs = Vec::new();
        for (index, detection) in detections.iter().enumerate() {
            for (track, own) in open.iter().enumerate() {
                if let Some(distance) = own.distance_to(detection) {
                    pairs.push((distance, track, index));
                }
            }
        }
        // The nearest pairs are joined first, and each track and each detection only once.
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut unjoined: Vec<Option<Detection>> = detections.into_iter().map(Some).collect();
        for (_, track, index) in pairs {
            if frame_of(open[track].last()) < frame {
                open[track].seen.extend(unjoined[index].take());
            }
        }
        for (detection, number) in unjoined.into_iter().flatten().zip(&mut numbers) {
            open.push(Track { number, seen: vec![detection] });
        }
    }
    all.extend(open.iter().flat_map(|track| track.filled(total, picture)));
    all.sort_by_key(|own| (own.frame, own.track));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_track_bridges_missed_frames_and_reaches_past_its_ends() {
        let left_on = |frame: usize| 10.0 * frame as f64;
        let sighting = |frame| Detection {
            bounds: [left_on(frame), 5.0, 30.0, 30.0],
            class: "face".into(),
            score: Some(0.9),
            frame: Some(frame),
            track: None,
        };
        let is_seen = |frame: &usize| (10..14).contains(frame) || (22..25).contains(frame);
        let frames =
            (0..40).map(|frame| Some(frame).filter(is_seen).map(sighting).into_iter().collect()).collect();
        let all = linked(frames, [500.0, 50.0]);
        assert_eq!(all.iter().map(frame_of).collect::<Vec<_>>(), (5..30).collect::<Vec<_>>());
        for own in all {
            let [left, _, width, _] = own.bounds;
            assert!(
                own.track == Some(1)
                    && left <= left_on(frame_of(&own))
                    && left + width >= left_on(frame_of(&own)) + 30.0
            );
        }
    }
}
