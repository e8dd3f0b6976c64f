//! Otsu's level, as scikit-image finds it.

use crate::channel::abi::Binning;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::Depth;
use crate::ops::reduce::{Reduce, measuring};

const FLOAT_BINS: usize = 256;

/// Returns the level for values that were samples of this depth. If they are all alike, none is above it.
pub fn level(backend: &Backend, values: &Buffer, depth: Depth) -> Result<f32> {
    if !depth.is_float() {
        return Ok(best_bin(&Binning::whole(depth).count(backend, values)?) as f32);
    }
    let found = measuring::plane(backend, values, None, None, &Reduce::new())?.channels.remove(0);
    let [least, most] = [found.min, found.max].map(|end| end.unwrap_or(0.0));
    if least == most {
        return Ok(most as f32);
    }
    let bin = best_bin(&Binning::across([least, most], FLOAT_BINS).count(backend, values)?);
    Ok((least + (bin as f64 + 0.5) / FLOAT_BINS as f64 * (most - least)) as f32)
}

/// Returns the last bin of the lower of the two classes that have the most variance between them.
fn best_bin(counts: &[u64]) -> usize {
    let total: f64 = counts.iter().map(|&count| count as f64).sum();
    let total_sum: f64 = counts.iter().enumerate().map(|(bin, &count)| bin as f64 * count as f64).sum();
    let mut best = counts.iter().position(|&count| count > 0).unwrap_or(0);
    let mut most = 0.0;
    let mut lower = 0.0;
    let mut lower_sum = 0.0;
    for (bin, &count) in counts.iter().enumerate() {
        lower += count as f64;
        lower_sum += bin as f64 * count as f64;
        let upper = total - lower;
        let variance = lower * upper * (lower_sum / lower - (total_sum - lower_sum) / upper).powi(2);
        if lower > 0.0 && upper > 0.0 && variance > most {
            most = variance;
            best = bin;
        }
    }
    best
}
