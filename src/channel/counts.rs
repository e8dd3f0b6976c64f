//! Histograms and exact percentiles of a plane of values. Only finite ones count.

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

    /// Has a bin for each integer of this depth.
    pub fn whole(depth: Depth) -> Self {
        Self { rule: BIN_WHOLE as i32, bins: depth.full_scale() as u32 + 1, ..Self::OF_HIGH_BITS }
    }

    /// Has equal bins across a span. Those at the ends take the rest.
    pub fn across(span: [f64; 2], bins: usize) -> Self {
        Self { rule: BIN_SPAN as i32, bins: bins as u32, high_bits: 0, span }
    }

    fn bin_of(self, value: f32) -> Option<u32> {
        let [start, end] = self.span;
        match self.rule as usize {
            _ if !value.is_finite() => None,
            BIN_WHOLE => Some((value as u32).min(self.bins - 1)),
            BIN_SPAN => Some(
                (((f64::from(value) - start) * f64::from(self.bins) / (end - start)) as u32)
                    .min(self.bins - 1),
            ),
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

/// Returns the percentiles of values that were samples of this depth, as NumPy interpolates them.
pub fn percentiles(
    backend: &Backend,
    values: &Buffer,
    depth: Depth,
    percents: &[f64],
) -> Result<Vec<Option<f64>>> {
    let binning = if depth.is_float() { Binning::OF_HIGH_BITS } else { Binning::whole(depth) };
    let counts = binning.count(backend, values)?;
    let Some(last) = counts.iter().sum::<u64>().checked_sub(1) else { return Ok(vec![None; percents.len()]) };
    // A float's low bits take a second pass, which neighbouring ranks mostly share.
    let mut low_counts = (u32::MAX, Vec::new());
    let mut of_rank = |rank: u64| -> Result<f64> {
        let (bin, rest) = place_of(&counts, rank);
        if !depth.is_float() {
            return Ok(bin.into());
        }
        if low_counts.0 != bin {
            low_counts = (
                bin,
                Binning { rule: BIN_LOW_BITS as i32, high_bits: bin, ..binning }.count(backend, values)?,
            );
        }
        Ok(value_of(bin << 16 | place_of(&low_counts.1, rest).0).into())
    };
    let mut found = Vec::new();
    for percent in percents {
        let place = percent / 100.0 * last as f64;
        let below = of_rank(place as u64)?;
        let above = of_rank(last.min(place as u64 + 1))?;
        let share = place.fract();
        // NumPy goes from the nearer of the two.
        found.push(Some(if share < 0.5 {
            below + (above - below) * share
        } else {
            above - (above - below) * (1.0 - share)
        }));
    }
    Ok(found)
}
