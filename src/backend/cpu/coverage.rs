//! How much of each pixel of a window a region covers; the twin of `kernels/region/coverage.cu`.

use std::f64::consts::FRAC_1_SQRT_2;

use rayon::prelude::*;

use super::processor::Cpu;
use crate::backend::Covering;
use crate::error::Result;
use crate::image::Image;
use crate::memory;
use crate::ops::outline::{Kind, Outline, Point, Side, WHOLE, crosses, seen_from, winds_round};
use crate::ops::patch::{Patch, Spread};

impl Covering for Cpu {
    fn cover(&self, patch: &Patch, mask: Option<Image>) -> Result<Image> {
        cover(patch, mask)
    }

    fn spread(&self, coverage: &mut Image, how: Spread) -> Result<()> {
        spread(coverage, how)
    }
}

fn cover(patch: &Patch, mask: Option<Image>) -> Result<Image> {
    let (shape, [left, top]) = (patch.window.coverage_shape(), patch.window.start);
    let mut coverage = mask.map_or_else(|| Image::zeroed(shape), Ok)?;
    coverage.view_mut()?.par_chunks_mut(shape.width).enumerate().for_each(|(y, row): (usize, &mut [u16])| {
        patch.outlines.iter().for_each(|outline| cover_row(outline, left, top + y, row));
        for m in row {
            *m = if patch.invert { WHOLE - *m } else { *m };
            *m = if patch.is_hard && *m > 0 { WHOLE } else { *m };
        }
    });
    Ok(coverage)
}

/// Raises `row`, which starts at pixel (`left`, `y`), to this shape's coverage.
fn cover_row(outline: &Outline, left: usize, y: usize, row: &mut [u16]) {
    let (left, y) = (left as f64, y as f64 + 0.5);
    let overlap =
        |axis: usize, centre: f64| outline.max[axis].min(centre + 0.5) - outline.min[axis].max(centre - 0.5);
    if overlap(1, y) <= 0.0 {
        return;
    }
    let reach = outline.pad + 1.0;
    let is_near = |[from, to]: &&Side| from[1].min(to[1]) - reach < y && y < from[1].max(to[1]) + reach;
    let sides: Vec<Side> = outline.sides.iter().filter(is_near).copied().collect();
    let [first, end] =
        [outline.min[0].floor(), outline.max[0].ceil()].map(|x| ((x - left) as usize).min(row.len()));
    for (index, coverage) in (first..).zip(&mut row[first..end]) {
        let centre = [left + index as f64 + 0.5, y];
        *coverage = (*coverage).max(match outline.kind {
            Kind::Box => match overlap(0, centre[0]) * overlap(1, y) {
                1.0 => WHOLE,
                area => partly(area),
            },
            Kind::Ellipse => ellipse_coverage(outline, centre),
            Kind::Polygon => polygon_coverage(&sides, outline.pad, centre),
        });
    }
}

fn partly(share: f64) -> u16 {
    (share * f64::from(WHOLE) + 0.5).clamp(1.0, f64::from(WHOLE - 1)) as u16
}

fn ellipse_coverage(outline: &Outline, centre: Point) -> u16 {
    if outline.ellipse_norm(centre, [0.5; 2]) <= 1.0 {
        return WHOLE;
    } else if outline.ellipse_norm(centre, [-0.5; 2]) >= 1.0 {
        return 0;
    }
    // The distance to the rim, by one step of Newton's method.
    let [dx, dy] = outline.ellipse_axes(centre, [0.0; 2]).map(|(offset, radius)| offset / (radius * radius));
    let (norm, slope) = (outline.ellipse_norm(centre, [0.0; 2]).sqrt(), dx.hypot(dy));
    partly(if slope > 0.0 { 0.5 - (norm - 1.0) * norm / slope } else { 1.0 })
}

fn polygon_coverage(sides: &[Side], pad: f64, centre: Point) -> u16 {
    let squared_distance = |side: &Side| {
        let [dx, dy, x, y] = seen_from(side, centre);
        let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (x - along * dx).powi(2) + (y - along * dy).powi(2)
    };
    let distance = sides.iter().map(squared_distance).fold(f64::INFINITY, f64::min).sqrt();
    let beyond = if winds_round(sides, centre) { -distance } else { distance } - pad;
    let on_rim = beyond.abs() < FRAC_1_SQRT_2
        && (pad > 0.0 || sides.iter().any(|side| crosses(side, centre, [0.5; 2])));
    match on_rim {
        true => partly(0.5 - beyond),
        false if beyond < 0.0 => WHOLE,
        false => 0,
    }
}

/// By a Euclidean distance transform: along the columns, then along the rows.
fn spread(coverage: &mut Image, Spread { least, solid, fade }: Spread) -> Result<()> {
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
