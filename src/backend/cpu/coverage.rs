//! How much of each pixel of a window a region covers; the twin of `kernels/coverage.cu`.

use rayon::prelude::*;

use crate::error::Result;
use crate::image::Image;
use crate::memory;
use crate::ops::outline::WHOLE;
use crate::ops::patch::{Patch, Spread};

pub fn cover(patch: &Patch, mask: Option<Image>) -> Result<Image> {
    let (shape, [left, top]) = (patch.window.coverage_shape(), patch.window.start);
    let mut coverage = mask.map_or_else(|| Image::filled(shape, |_: &mut [u16]| Ok(())), Ok)?;
    coverage.view_mut()?.par_chunks_mut(shape.width).enumerate().for_each(|(y, row): (usize, &mut [u16])| {
        patch.outlines.iter().for_each(|outline| outline.cover_row(left, top + y, row));
        for m in row {
            *m = if patch.invert { WHOLE - *m } else { *m };
            *m = if patch.is_hard && *m > 0 { WHOLE } else { *m };
        }
    });
    Ok(coverage)
}

/// By a Euclidean distance transform: along the columns, then along the rows.
pub fn spread(coverage: &mut Image, Spread { least, solid, fade }: Spread) -> Result<()> {
    let width = coverage.width();
    let coverage: &mut [u16] = coverage.view_mut()?;
    let mut distances = memory::zeroed::<u16>(coverage.len())?;
    let mut nearest = vec![u16::MAX; width];
    for (row, seeds) in distances.chunks_mut(width).zip(coverage.chunks(width)) {
        for (nearest, &m) in nearest.iter_mut().zip(seeds) {
            *nearest = if m >= least { 0 } else { nearest.saturating_add(1) };
        }
        row.copy_from_slice(&nearest);
    }
    for row in distances.chunks_mut(width).rev() {
        for (nearest, own) in nearest.iter_mut().zip(row) {
            *nearest = nearest.saturating_add(1).min(*own);
            *own = *nearest;
        }
    }

    let reach = (solid + fade).ceil() as u16;
    coverage.par_chunks_mut(width).zip(distances.par_chunks(width)).for_each_init(
        Vec::new,
        |hull, (row, down)| {
            // The lower envelope of a parabola for each column: where it is, its height, and from
            // which x on it is the lowest.
            hull.clear();
            for (x, &down) in down.iter().enumerate().filter(|&(_, &down)| down < reach) {
                let (x, height) = (x as f64, f64::from(down).powi(2));
                let from = loop {
                    let Some(&(other, its_height, its_from)) = hull.last() else { break f64::NEG_INFINITY };
                    match ((height - its_height) / (x - other) + x + other) / 2.0 {
                        crossing if crossing > its_from => break crossing,
                        _ => _ = hull.pop(),
                    }
                };
                hull.push((x, height, from));
            }
            let mut rest = &hull[..];
            for (x, m) in row.iter_mut().enumerate().filter(|_| !hull.is_empty()) {
                while rest.get(1).is_some_and(|&(_, _, from)| from <= x as f64) {
                    rest = &rest[1..];
                }
                let distance = ((x as f64 - rest[0].0).powi(2) + rest[0].1).sqrt() as f32;
                *m = (*m).max(((1.0 - (distance - solid) / fade) * f32::from(WHOLE) + 0.5) as u16);
            }
        },
    );
    Ok(())
}
