//! A perceptual hash, and the grouping of pictures by it.

use std::collections::BTreeMap;
use std::f32::consts::PI;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::device::cpu::rows::prefetch;
use crate::simd::{Isa, vectorized};

/// A picture is shrunk to a square of this side.
pub const SIDE: usize = 32;
/// So many of its lowest frequencies count, along each axis.
const FREQUENCIES: usize = 14;
/// Two pictures are alike from this correlation on.
const LEAST_CORRELATION: f32 = 0.93;
/// A search looks under each quarter of the key, and under every value that differs from that in one bit.
/// So it finds all keys that differ in up to 7 bits, and most that differ in a few more.
const QUARTERS: usize = 4;
const MOST_DIFFERING_BITS: u32 = 12;

/// What a picture looks like at a glance. Resizing, recompressing and a change of brightness hardly alter it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The signs of the 64 lowest frequencies, by which it is looked up.
    key: u64,
    /// Each frequency's strength, by which two are compared.
    spectrum: Box<[i8]>,
}

impl Fingerprint {
    /// Takes a square of luma whose samples have this smallest step. A blank one has no fingerprint.
    pub(crate) fn of(luma: &[f32], step: f32) -> Option<Self> {
        let mean = luma.iter().sum::<f32>() / luma.len() as f32;
        let deviation = (luma.iter().map(|own| (own - mean).powi(2)).sum::<f32>() / luma.len() as f32).sqrt();
        if deviation <= step.max(0.004 * mean.abs()) {
            return None;
        }
        let wave = |frequency: usize| {
            std::array::from_fn(|at| ((at as f32 + 0.5) * frequency as f32 * PI / SIDE as f32).cos())
        };
        let waves: [[f32; SIDE]; FREQUENCIES] = std::array::from_fn(wave);
        let dot = |wave: &[f32; SIDE], line: &[f32]| wave.iter().zip(line).map(|(a, b)| a * b).sum::<f32>();
        let mut strengths = Vec::new();
        for (across, wave) in waves.iter().enumerate() {
            let column: Vec<f32> =
                luma.chunks(SIDE).map(|row| dot(wave, row) - mean * wave.iter().sum::<f32>()).collect();
            // A picture's strengths fall with frequency. Evening that out lets detail count as much as layout.
            for (down, wave) in waves.iter().enumerate() {
                strengths.push(dot(wave, &column) * (across as f32).hypot(down as f32));
            }
        }
        let largest = strengths.iter().fold(f32::MIN_POSITIVE, |largest, own| largest.max(own.abs()));
        let spectrum: Box<[i8]> = strengths.iter().map(|own| (127.0 * own / largest).round() as i8).collect();
        // Symmetry leaves strengths near zero, whose signs are noise.
        let bit = |index: usize| u64::from(spectrum[index / 8 * FREQUENCIES + index % 8 + 1] > 3) << index;
        Some(Self { key: (0..64).map(bit).sum(), spectrum })
    }

    /// Whether the two pictures are the same, or nearly so.
    pub fn is_like(&self, other: &Self) -> bool {
        let dot = |a: &Self, b: &Self| {
            a.spectrum.iter().zip(&b.spectrum).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>() as f32
        };
        dot(self, other) >= LEAST_CORRELATION * (dot(self, self) * dot(other, other)).sqrt()
    }

    /// Returns the indices of each group of two or more. Each member is like the group's first, so a slow drift
    /// does not chain unlike pictures together.
    pub fn groups(all: &[&Self]) -> Vec<Vec<usize>> {
        let mut leaders = Leaders::with_room_for(all);
        let mut followers = BTreeMap::<usize, Vec<usize>>::new();
        for (index, own) in all.iter().enumerate() {
            match leaders.find(own.key, |leader| own.is_like(all[leader])) {
                Some(leader) => followers.entry(leader).or_insert_with(|| vec![leader]).push(index),
                None => leaders.add(own.key, index),
            }
        }
        followers.into_values().collect()
    }
}

/// The first picture of each group, filed under each quarter of its key. A search waits mostly for memory,
/// so the lists lie in one array, and are all prefetched before any is read.
struct Leaders {
    lists: Vec<Range<u32>>,
    keys: Vec<u64>,
    indices: Vec<usize>,
}

fn lists_of(key: u64) -> [usize; QUARTERS] {
    std::array::from_fn(|quarter| quarter << 16 | usize::from((key >> (16 * quarter)) as u16))
}

impl Leaders {
    fn with_room_for(all: &[&Fingerprint]) -> Self {
        let mut lists = vec![0..0; QUARTERS << 16];
        for list in all.iter().flat_map(|own| lists_of(own.key)) {
            lists[list].end += 1;
        }
        let mut total = 0;
        for list in &mut lists {
            let room = list.end;
            *list = total..total;
            total += room;
        }
        Self { lists, keys: vec![0; total as usize], indices: vec![0; total as usize] }
    }

    fn add(&mut self, key: u64, index: usize) {
        for list in lists_of(key) {
            let place = self.lists[list].end as usize;
            self.keys[place] = key;
            self.indices[place] = index;
            self.lists[list].end += 1;
        }
    }

    fn find(&self, key: u64, is_like: impl Fn(usize) -> bool) -> Option<usize> {
        // Each quarter has 17 lists to search: its own, and one for each of its 16 bits flipped.
        let near: [Range<usize>; QUARTERS * 17] = std::array::from_fn(|number| {
            let flip = 1 << (number / QUARTERS) >> 1;
            let list = &self.lists[lists_of(key)[number % QUARTERS] ^ flip];
            list.start as usize..list.end as usize
        });
        for places in &near {
            prefetch(&self.keys[places.clone()]);
        }
        vectorized!(Isa::best(), {
            for places in near {
                for (own, &index) in self.keys[places.clone()].iter().zip(&self.indices[places]) {
                    if (own ^ key).count_ones() <= MOST_DIFFERING_BITS && is_like(index) {
                        return Some(index);
                    }
                }
            }
            None
        })
    }
}
