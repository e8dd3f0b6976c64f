//! Boxes for the frames that lie between two labels of one object.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

/// Where an object is on one frame.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Position {
    pub frame: f64,
    /// The left, top, right and bottom of its bounds.
    pub sides: [f64; 4],
}

impl Position {
    /// Returns how far each side moves in a frame, on the way to another position.
    pub fn velocity_to(self, other: Self) -> [f64; 4] {
        std::array::from_fn(|side| (other.sides[side] - self.sides[side]) / (other.frame - self.frame))
    }
}

/// A box that moves at an even speed through some frames.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Glide {
    pub frames: Range<usize>,
    pub from: Position,
    pub to: Position,
    /// The most that each side was seen to accelerate just before and after, which says how much its path bends.
    pub acceleration: [f64; 4],
    /// Whether its numbers are fractions of the image, and not pixels.
    pub is_normalised: bool,
}

impl Glide {
    /// Returns its sides on a frame. If it `allows_for_bends`, they enclose the curved paths too.
    pub fn sides_on(&self, frame: usize, allows_for_bends: bool) -> [f64; 4] {
        let elapsed = frame as f64 - self.from.frame;
        let remaining = self.to.frame - frame as f64;
        let velocity = self.from.velocity_to(self.to);
        let mut sides: [f64; 4] =
            std::array::from_fn(|side| self.from.sides[side] + velocity[side] * elapsed);
        if !allows_for_bends {
            return sides;
        }
        for axis in 0..2 {
            // A parabola leaves its chord by half of this. The cap keeps a long gap from hiding the whole scene.
            let size = sides[axis + 2] - sides[axis];
            let margin = |side: usize| (self.acceleration[side] * elapsed * remaining).abs().min(size.abs());
            sides[axis] -= margin(axis);
            sides[axis + 2] += margin(axis + 2);
        }
        sides
    }

    /// Returns the binary logarithm of its length, so glides of one level are within a factor of two in length.
    fn level(&self) -> u32 {
        self.frames.len().ilog2()
    }
}

/// Glides in an order that finds those of one frame quickly, however long and many they are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Glides(Vec<Glide>);

impl Glides {
    pub fn new(mut all: Vec<Glide>) -> Self {
        all.retain(|glide| !glide.frames.is_empty());
        all.sort_by_key(|glide| (glide.level(), glide.frames.start));
        Self(all)
    }

    pub fn all(&self) -> &[Glide] {
        &self.0
    }

    /// Returns each glide that passes through any of these frames, once for each such frame.
    pub fn during(&self, frames: RangeInclusive<usize>) -> Vec<(&Glide, usize)> {
        let (first, last) = frames.into_inner();
        let mut found = Vec::new();
        let Some(longest) = self.0.last() else { return found };
        for level in 0..=longest.level() {
            let earliest = first.saturating_sub(2_usize.saturating_pow(level + 1));
            let start =
                self.0.partition_point(|glide| (glide.level(), glide.frames.start) < (level, earliest));
            let end = self.0.partition_point(|glide| (glide.level(), glide.frames.start) <= (level, last));
            for glide in &self.0[start..end] {
                let shared = glide.frames.start.max(first)..glide.frames.end.min(last.saturating_add(1));
                found.extend(shared.map(|frame| (glide, frame)));
            }
        }
        found
    }
}
