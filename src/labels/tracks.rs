//! Covers the frames that a tracker missed or a detector skipped, from the labels on either side.

use std::collections::{BTreeMap, BTreeSet};

use crate::region::glide::{Glide, Glides, Position};

/// Labels with no ids are joined across so many steps, as a detector misses an object now and then.
const MAX_STEPS_BRIDGED: usize = 3;
/// With more boxes than this on a frame, finding each one's nearest would take too long.
const MAX_MATCHED: usize = 1000;
/// So many labels on each side of a gap show how the path bends.
const MAX_LABELS_FOR_BEND: usize = 4;

/// One label of a sequence.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub frame: usize,
    pub track: Option<u32>,
    /// The left, top, right and bottom of its bounds.
    pub sides: [f64; 4],
    pub is_normalised: bool,
    /// Whether it only says that its object has left.
    pub is_exit: bool,
}

impl Sighting {
    fn position(&self) -> Position {
        Position { frame: self.frame as f64, sides: self.sides }
    }

    fn distance_to(&self, other: &Self) -> f64 {
        self.sides.iter().zip(other.sides).map(|(own, other)| (own - other).powi(2)).sum()
    }
}

/// Returns the step at which these frames come, which is 1 unless most of them keep to a longer one.
pub fn regular_step(frames: &BTreeSet<usize>) -> usize {
    let mut gaps: Vec<usize> =
        frames.iter().zip(frames.iter().skip(1)).map(|(own, next)| next - own).collect();
    if gaps.len() < 2 {
        return 1;
    }
    gaps.sort_unstable();
    let step = gaps[(gaps.len() - 1) / 2];
    // Sampling by time gives gaps that differ by one, and a missed sample gives a multiple.
    let is_regular = |gap: &&usize| gap.abs_diff(step) <= 1 || gap.is_multiple_of(step);
    if 3 * gaps.iter().filter(is_regular).count() >= 2 * gaps.len() { step } else { 1 }
}

/// Returns the boxes for the frames between these labels, which were made for one frame in every `step`.
pub fn glides(sightings: Vec<Sighting>, step: usize) -> Glides {
    let mut lengths: BTreeMap<Option<u32>, usize> = BTreeMap::new();
    for sighting in &sightings {
        *lengths.entry(sighting.track).or_default() += 1;
    }
    let mut groups: BTreeMap<_, Vec<Sighting>> = BTreeMap::new();
    for sighting in sightings {
        // An id that comes only once joins nothing, as in a table whose ids number its rows.
        let track = sighting.track.filter(|_| lengths[&sighting.track] > 1);
        groups.entry((track, sighting.is_normalised)).or_default().push(sighting);
    }

    let mut all = Vec::new();
    for ((id, _), mut group) in groups {
        if id.is_none() && step == 1 {
            continue;
        }
        group.sort_by_key(|sighting| sighting.frame);
        let samples = group.chunk_by(|own, next| own.frame == next.frame).collect();
        Track { samples, has_id: id.is_some(), step }.add_glides(&mut all);
    }
    Glides::new(all)
}

/// The labels of one id, or all those that have none.
struct Track<'a> {
    /// The labels of each frame that has any, in order.
    samples: Vec<&'a [Sighting]>,
    has_id: bool,
    step: usize,
}

/// One of a track's labels, with the index of its sample.
#[derive(Clone, Copy)]
struct Place<'a> {
    sample: usize,
    sighting: &'a Sighting,
}

const FORWARDS: isize = 1;
const BACKWARDS: isize = -1;

impl<'a> Track<'a> {
    fn add_glides(&self, glides: &mut Vec<Glide>) {
        for (sample, sightings) in self.samples.iter().enumerate() {
            for sighting in sightings.iter().filter(|sighting| !sighting.is_exit) {
                for direction in [FORWARDS, BACKWARDS] {
                    self.add_glides_from(Place { sample, sighting }, direction, glides);
                }
            }
        }
    }

    fn add_glides_from(&self, own: Place<'a>, direction: isize, glides: &mut Vec<Glide>) {
        let next = self.neighbour(own, direction);
        let answer = next.and_then(|next| self.neighbour(next, -direction));
        let is_mutual = answer.is_some_and(|answer| std::ptr::eq(answer.sighting, own.sighting));
        // Two labels that pick each other are joined once.
        if (direction == FORWARDS || !is_mutual)
            && let Some(next) = next
        {
            glides.push(self.between(own, next, direction));
        }

        // Where the object is not seen again, it may stay or move on until the next frame that was looked at.
        let goes_on = is_mutual && next.is_some_and(|next| !next.sighting.is_exit);
        if !goes_on || !self.has_id {
            glides.push(self.onwards(own, direction, [0.0; 4]));
        }
        if !goes_on && let Some(previous) = self.visible_neighbour(own, -direction) {
            let velocity = previous.sighting.position().velocity_to(own.sighting.position());
            glides.push(self.onwards(own, direction, velocity));
        }
    }

    fn adjacent(&self, own: Place, direction: isize) -> Option<(usize, &'a [Sighting])> {
        let sample = own.sample.checked_add_signed(direction)?;
        Some((sample, self.samples.get(sample)?))
    }

    /// Returns the label on the next labelled frame that is most likely the same object's.
    fn neighbour(&self, own: Place, direction: isize) -> Option<Place<'a>> {
        let (sample, others) = self.adjacent(own, direction)?;
        let gap = others[0].frame.abs_diff(own.sighting.frame);
        let is_too_far = !self.has_id && gap > self.step.saturating_mul(MAX_STEPS_BRIDGED);
        if is_too_far || others.len() > MAX_MATCHED {
            return None;
        }
        let distance = |other: &Sighting| own.sighting.distance_to(other);
        let sighting = others.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        let earlier = if direction == FORWARDS { own.sighting } else { sighting };
        (!earlier.is_exit).then_some(Place { sample, sighting })
    }

    fn visible_neighbour(&self, own: Place, direction: isize) -> Option<Place<'a>> {
        self.neighbour(own, direction).filter(|next| !next.sighting.is_exit)
    }

    fn between(&self, own: Place, next: Place, direction: isize) -> Glide {
        let from = own.sighting.position();
        let to = next.sighting.position();
        let velocity = from.velocity_to(to);
        let first = own.sighting.frame.min(next.sighting.frame) + 1;
        let end = own.sighting.frame.max(next.sighting.frame);
        let gap = end - first;
        let mut acceleration = [0.0_f64; 4];
        for (near, far, outwards) in [(own, to, -direction), (next, from, direction)] {
            // Over a single frame, rounding can hide a bend.
            let earlier = std::iter::successors(Some(near), |&place| self.visible_neighbour(place, outwards));
            for outer in earlier.skip(1).take(gap.min(MAX_LABELS_FOR_BEND)) {
                let outer = outer.sighting.position();
                let outer_velocity = outer.velocity_to(near.sighting.position());
                for side in 0..4 {
                    let seen = 2.0 * (velocity[side] - outer_velocity[side]) / (far.frame - outer.frame);
                    acceleration[side] = acceleration[side].max(seen.abs());
                }
            }
        }
        Glide { frames: first..end, from, to, acceleration, is_normalised: own.sighting.is_normalised }
    }

    /// Moves a label on at this velocity, through the frames that a step skips.
    fn onwards(&self, own: Place, direction: isize, velocity: [f64; 4]) -> Glide {
        let frame = own.sighting.frame;
        let gap = self.adjacent(own, direction).map(|(_, others)| others[0].frame.abs_diff(frame));
        let skipped = self.step.min(gap.unwrap_or(usize::MAX)) - 1;
        let frames = if direction == FORWARDS {
            frame + 1..(frame + 1).saturating_add(skipped)
        } else {
            frame.saturating_sub(skipped)..frame
        };
        let from = own.sighting.position();
        let sides = std::array::from_fn(|side| from.sides[side] + velocity[side]);
        let to = Position { frame: from.frame + 1.0, sides };
        Glide { frames, from, to, acceleration: [0.0; 4], is_normalised: own.sighting.is_normalised }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_regular_despite_rounding_and_missed_samples() {
        let step = |frames: &[usize]| regular_step(&frames.iter().copied().collect());
        assert_eq!(step(&[0, 5, 10, 15]), 5);
        assert_eq!(step(&[4, 9, 19, 24, 29]), 5);
        assert_eq!(step(&[0, 6, 12, 17, 23]), 6);
        assert_eq!(step(&[0, 1, 2, 3, 20, 21]), 1);
        assert_eq!(step(&[0, 7, 30, 41]), 1);
        assert_eq!(step(&[3, 20]), 1);
    }
}
