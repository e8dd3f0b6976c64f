//! A perceptual hash, and the grouping of pictures by it.

use std::f32::consts::PI;

use serde::{Deserialize, Serialize};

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
            strengths.extend(
                waves
                    .iter()
                    .enumerate()
                    .map(|(down, wave)| dot(wave, &column) * (across as f32).hypot(down as f32)),
            );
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
        #[derive(Clone)]
        struct Leader {
            key: u64,
            index: usize,
        }
        let mut tables = vec![Vec::<Leader>::new(); QUARTERS << 16];
        let mut followers = std::collections::BTreeMap::<usize, Vec<usize>>::new();
        for (index, own) in all.iter().enumerate() {
            let places: [usize; QUARTERS] = std::array::from_fn(|quarter| {
                quarter << 16 | usize::from((own.key >> (16 * quarter)) as u16)
            });
            let flips = [0].into_iter().chain((0..16).map(|bit| 1 << bit));
            let mut near = flips.flat_map(|flip| places.map(|place| place ^ flip));
            let is_like = |leader: &&Leader| {
                (leader.key ^ own.key).count_ones() <= MOST_DIFFERING_BITS && own.is_like(all[leader.index])
            };
            match near.find_map(|place| tables[place].iter().find(is_like)) {
                Some(leader) => {
                    followers.entry(leader.index).or_insert_with(|| vec![leader.index]).push(index)
                }
                None => places.iter().for_each(|&place| tables[place].push(Leader { key: own.key, index })),
            }
        }
        followers.into_values().collect()
    }
}
