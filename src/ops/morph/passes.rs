//! A shape as a few passes over a table, which both devices run.
//!
//! The table starts as the image with a margin of the radius. Each entry is the extreme of a run that starts there,
//! and each widening doubles that run. Two runs that overlap then cover any row of the shape.

use serde::{Deserialize, Serialize};

/// The pixels round each one that a [`Morph`](crate::Morph) looks at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MorphShape {
    /// Those within the radius.
    #[default]
    Disc,
    /// Those within the radius along each axis.
    Square,
}

/// An offset along x and y.
pub type Tap = [usize; 2];

pub enum Pass {
    /// Each entry of the table takes in the one at this offset, and the table shrinks by that much.
    Widen(Tap),
    /// Each result takes in the table's entries at these offsets.
    Gather(Vec<Tap>),
}

impl MorphShape {
    /// Returns how far it reaches to each side, so many rows from its middle one.
    pub(super) fn half_width(self, radius: usize, rows: usize) -> usize {
        match self {
            Self::Disc => radius.pow(2).saturating_sub(rows.pow(2)).isqrt(),
            Self::Square => radius,
        }
    }

    pub(super) fn passes(self, radius: usize) -> Vec<Pass> {
        let side = 2 * radius + 1;
        let runs = || (0..=side.ilog2()).map(|doublings| 1 << doublings);
        let mut passes = Vec::new();
        if self == Self::Square {
            let longest = 1 << side.ilog2();
            for run in runs().take_while(|&run| run < longest) {
                passes.extend([Pass::Widen([run, 0]), Pass::Widen([0, run])]);
            }
            let rest = side - longest;
            passes.push(Pass::Gather(vec![[0, 0], [rest, 0], [0, rest], [rest, rest]]));
            return passes;
        }
        for run in runs() {
            if run > 1 {
                passes.push(Pass::Widen([run / 2, 0]));
            }
            let mut taps = Vec::new();
            for y in 0..side {
                let half = self.half_width(radius, y.abs_diff(radius));
                if (run..2 * run).contains(&(2 * half + 1)) {
                    taps.extend([[radius - half, y], [radius + half + 1 - run, y]]);
                }
            }
            taps.dedup();
            if !taps.is_empty() {
                passes.push(Pass::Gather(taps));
            }
        }
        passes
    }
}
