//! Finds the part of a picture that has the most detail.

use super::parameters::Framing;
use crate::convolution::resample::ResizeFilter;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Channels, Depth, convert};
use crate::missing;

/// The picture is judged at this size, at which noise has averaged out.
const LONGER_SIDE: usize = 512;

/// Returns the place for the framing's part with the largest sum of differences between neighbouring pixels.
pub fn richest(backend: &Backend, source: &Buffer, framing: &Framing) -> Result<Window> {
    let shape = source.shape();
    let sides = [shape.width, shape.height];
    let small = sides.map(|side| side.min(LONGER_SIDE));
    let steps = [0, 1].map(|axis| sides[axis] as f64 / small[axis] as f64);
    let filters = [0, 1].map(|axis| ResizeFilter::Box.along(sides[axis], 0.0, steps[axis], small[axis]));
    let shrunk =
        backend.download(&missing::resample(backend, source, filters, false, !shape.depth.is_float())?)?;
    let weighted = convert::map_pixels(&shrunk, Channels::Rgba, Depth::F32, &|[colour @ .., alpha]| {
        for value in colour {
            *value *= *alpha;
        }
    })?;
    let pixels = weighted.data::<[f32; 4]>();

    let mut sums = small.map(|side| vec![0.0; side]);
    for (index, pixel) in pixels.iter().enumerate() {
        let place = [index % small[0], index / small[0]];
        for axis in (0..2).filter(|&axis| place[axis] > 0) {
            let neighbour = pixels[index - if axis == 0 { 1 } else { small[0] }];
            let difference: f32 = pixel.iter().zip(neighbour).map(|(own, other)| (own - other).abs()).sum();
            if !difference.is_finite() {
                continue;
            }
            // Both pixels get it, or the best part would lie half a pixel too far on.
            sums[axis][place[axis] - 1] += f64::from(difference);
            sums[axis][place[axis]] += f64::from(difference);
            sums[1 - axis][place[1 - axis]] += 2.0 * f64::from(difference);
        }
    }
    let size = [0, 1].map(|axis| {
        ((framing.step[axis] * framing.size[axis] as f64).round() as usize).clamp(1, sides[axis])
    });
    let start = [0, 1].map(|axis| {
        let length = ((size[axis] as f64 / steps[axis]).round() as usize).clamp(1, small[axis]);
        (best_share(&sums[axis], length) * (sides[axis] - size[axis]) as f64).round() as usize
    });
    Ok(Window { start, end: [0, 1].map(|axis| start[axis] + size[axis]) })
}

/// Returns the share of the spare room that lies before the best run of this length. Runs that are all but as good
/// take in the same detail, so the middle one of them centres it.
fn best_share(sums: &[f64], length: usize) -> f64 {
    let totals: Vec<f64> = sums.windows(length).map(|run| run.iter().sum()).collect();
    let most = totals.iter().copied().fold(0.0, f64::max);
    let best = totals.iter().position(|&total| total == most).unwrap_or(0);
    let is_good = |total: &&f64| **total >= 0.999 * most;
    let first = best - totals[..best].iter().rev().take_while(is_good).count();
    let last = best + totals[best + 1..].iter().take_while(is_good).count();
    if totals.len() == 1 { 0.5 } else { (first + last) as f64 / 2.0 / (totals.len() - 1) as f64 }
}
