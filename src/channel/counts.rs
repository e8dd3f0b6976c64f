//! Histograms and exact percentiles of a plane of values. Only finite ones count.

use std::collections::BTreeSet;

use super::abi::{BIN_HIGH_BITS, BIN_LOW_BITS, BIN_SPAN, BIN_WHOLE, Binning, CHANNEL_COUNT, CountArgs};
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Depth;

const SIGN_BIT: u32 = 1 << 31;

/// Returns an integer that has the order of its float.
pub fn key_of(value: f32) -> u32 {
    let bits = value.to_bits();
    if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits }
}

pub fn value_of(key: u32) -> f32 {
    f32::from_bits(if key & SIGN_BIT == 0 { !key } else { key ^ SIGN_BIT })
}

impl Binning {
    const OF_HIGH_BITS: Self =
        Self { rule: BIN_HIGH_BITS as i32, bins: 1 << 16, high_bits: 0, span: [0.0; 2] };

    /// Returns a binning with a bin for each integer of this depth.
    pub fn whole(depth: Depth) -> Self {
        Self { rule: BIN_WHOLE as i32, bins: depth.full_scale() as u32 + 1, ..Self::OF_HIGH_BITS }
    }

    /// Returns a binning with equal bins across a span. The first and the last also take the values beyond it.
    pub fn across(span: [f64; 2], bins: usize) -> Self {
        Self { rule: BIN_SPAN as i32, bins: bins as u32, high_bits: 0, span }
    }

    pub fn bin_in_span(self, value: f64) -> u32 {
        let [start, end] = self.span;
        (((value - start) * f64::from(self.bins) / (end - start)) as u32).min(self.bins - 1)
    }

    fn bin_of(self, value: f32) -> Option<u32> {
        if !value.is_finite() {
            return None;
        }
        match self.rule as usize {
            BIN_WHOLE => Some((value as u32).min(self.bins - 1)),
            BIN_SPAN => Some(self.bin_in_span(value.into())),
            BIN_HIGH_BITS => Some(key_of(value) >> 16),
            _ => (key_of(value) >> 16 == self.high_bits).then(|| key_of(value) & 0xffff),
        }
    }

    pub fn count(self, backend: &Backend, values: &Buffer) -> Result<Vec<u64>> {
        let Backend::Cuda(stream) = backend else {
            let mut counts = vec![0; self.bins as usize];
            for y in 0..values.shape().height {
                for bin in values.cpu_view().row(y).iter().filter_map(|&value| self.bin_of(value)) {
                    counts[bin as usize] += 1;
                }
            }
            return Ok(counts);
        };
        let counts = stream.zeroed::<u64>(self.bins as usize)?;
        let args = CountArgs { values: values.gpu().plane(), counts: counts.address(), binning: self };
        // SAFETY: the values are floats, and no rule gives a bin beyond the last.
        unsafe {
            stream.kernel(&CHANNEL_COUNT, Depth::U8, [])?.launch(values.gpu().view().pixel_blocks(), &args)
        }?;
        stream.download_table(&counts)
    }
}

/// Returns the bin that holds this rank, and the rank among that bin's own.
fn place_of(counts: &[u64], mut rank: u64) -> (u32, u64) {
    let mut bin = 0;
    while rank >= counts[bin] {
        rank -= counts[bin];
        bin += 1;
    }
    (bin as u32, rank)
}

/// The search for a channel's percentiles, once its values have been counted. A float's low bits take a second count.
pub struct Ranks<'a> {
    counts: Vec<u64>,
    is_float: bool,
    percents: &'a [f64],
}

impl<'a> Ranks<'a> {
    /// Returns the first binning, for values that were samples of this depth.
    pub fn binning(depth: Depth) -> Binning {
        if depth.is_float() { Binning::OF_HIGH_BITS } else { Binning::whole(depth) }
    }

    pub fn new(counts: Vec<u64>, depth: Depth, percents: &'a [f64]) -> Self {
        Self { counts, is_float: depth.is_float(), percents }
    }

    /// Returns the two ranks that a percentile lies between, and how far it is from the first.
    fn place(&self, percent: f64) -> Option<([u64; 2], f64)> {
        let last = self.counts.iter().sum::<u64>().checked_sub(1)?;
        let place = percent / 100.0 * last as f64;
        Some(([place as u64, last.min(place as u64 + 1)], place.fract()))
    }

    /// Returns the binnings of the second count.
    pub fn finer(&self) -> Vec<Binning> {
        if !self.is_float {
            return Vec::new();
        }
        let mut bins = BTreeSet::new();
        for (ranks, _) in self.percents.iter().filter_map(|&percent| self.place(percent)) {
            bins.extend(ranks.map(|rank| place_of(&self.counts, rank).0));
        }
        let binning = |high_bits| Binning { rule: BIN_LOW_BITS as i32, high_bits, ..Binning::OF_HIGH_BITS };
        bins.into_iter().map(binning).collect()
    }

    /// Returns the percentiles of what the values stand for, as NumPy interpolates them.
    pub fn percentiles(&self, finer_counts: &[Vec<u64>], meaning: &dyn Fn(f64) -> f64) -> Vec<Option<f64>> {
        let finer = self.finer();
        let of_rank = |rank: u64| {
            let (bin, rest) = place_of(&self.counts, rank);
            let Some(index) = finer.iter().position(|binning| binning.high_bits == bin) else {
                return meaning(bin.into());
            };
            let (low_bits, _) = place_of(&finer_counts[index], rest);
            meaning(value_of(bin << 16 | low_bits).into())
        };
        let percentile = |&percent: &f64| {
            let (ranks, share) = self.place(percent)?;
            let [below, above] = ranks.map(of_rank);
            // NumPy goes from the nearer of the two.
            Some(if share < 0.5 {
                below + (above - below) * share
            } else {
                above - (above - below) * (1.0 - share)
            })
        };
        self.percents.iter().map(percentile).collect()
    }
}
