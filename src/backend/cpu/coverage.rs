//! How much of each pixel of a window a region covers; the twin of `kernels/region/coverage.cu`.

use std::f64::consts::FRAC_1_SQRT_2;

use rayon::prelude::*;

use super::processor::Cpu;
use crate::backend::Covering;
use crate::error::Result;
use crate::image::Image;
use crate::memory;
use crate::ops::outline::{Kind, Outline, Point, Side, WHOLE, crosses, seen_from};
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
    let [first, end] =
        [outline.min[0].floor(), outline.max[0].ceil()].map(|x| ((x - left) as usize).min(row.len()));
    if outline.kind == Kind::Polygon {
        return cover_polygon_row(outline, [left + first as f64 + 0.5, y], &mut row[first..end]);
    }
    for (index, coverage) in (first..).zip(&mut row[first..end]) {
        let centre = [left + index as f64 + 0.5, y];
        *coverage = (*coverage).max(match outline.kind {
            Kind::Box => match overlap(0, centre[0]) * overlap(1, y) {
                1.0 => WHOLE,
                area => partly(area),
            },
            _ => ellipse_coverage(outline, centre),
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

/// Returns the stretch of the line at height `y` that is within `reach` of a side.
fn stretch_near(&[from, to]: &Side, y: f64, reach: f64) -> Option<[f64; 2]> {
    let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
    // The stretch ends on the disc round one of the side's ends, or on a line beside the side.
    let slant = if dy == 0.0 { 0.0 } else { reach * dx / dx.hypot(dy) };
    let along = [-slant, slant]
        .map(|offset| if dy == 0.0 { 0.0 } else { ((y + offset - from[1]) / dy).clamp(0.0, 1.0) });
    let chord = |along: f64| {
        let squared = reach * reach - (y - from[1] - along * dy).powi(2);
        (squared >= 0.0 && reach > 0.0)
            .then(|| [-1.0, 1.0].map(|sign| from[0] + along * dx + sign * squared.sqrt()))
    };
    [0.0, 1.0].into_iter().chain(along).filter_map(chord).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// Only the pixels on the rim are measured against the sides, so the cost does not grow with the padding.
/// `start` is the centre of the row's first pixel.
fn cover_polygon_row(Outline { sides, pad, .. }: &Outline, [start, y]: Point, row: &mut [u16]) {
    const RIM: f64 = 0.75;
    let index = |x: f64| ((x - start).ceil() as usize).min(row.len());
    // Each holds changes from one pixel to the next: of the winding, and of the number of sides that
    // surely cover a pixel, and that may.
    let (mut changes, mut near) = (vec![[0_i32; 3]; row.len() + 1], Vec::new());
    for side @ [from, to] in
        sides.iter().filter(|[from, to]| (from[1].min(to[1]) - y).max(y - from[1].max(to[1])) < pad + 1.0)
    {
        if (from[1] <= y) != (to[1] <= y) {
            let crossing = from[0] + (y - from[1]) / (to[1] - from[1]) * (to[0] - from[0]);
            changes[index(crossing)][0] += if to[1] > from[1] { 1 } else { -1 };
        }
        for (count, reach) in [(1, pad - RIM), (2, pad + RIM)] {
            if let Some([first, end]) = stretch_near(side, y, reach).map(|ends| ends.map(index)) {
                changes[first][count] += 1;
                changes[end][count] -= 1;
                near.extend((count == 2).then_some((first..end, *side)));
            }
        }
    }
    let (mut counts, mut own) = ([0; 3], Vec::new());
    for (x, (coverage, change)) in row.iter_mut().zip(changes).enumerate() {
        counts = [0, 1, 2].map(|index| counts[index] + change[index]);
        let [is_inside, is_sure, is_near] = counts.map(|count| count != 0);
        if is_sure || (is_inside && (!is_near || *pad > RIM)) {
            *coverage = WHOLE;
        } else if is_near {
            own.clear();
            own.extend(near.iter().filter(|(columns, _)| columns.contains(&x)).map(|(_, side)| *side));
            *coverage = polygon_coverage(&own, is_inside, *pad, [start + x as f64, y]).max(*coverage);
        }
    }
}

fn polygon_coverage(sides: &[Side], is_inside: bool, pad: f64, centre: Point) -> u16 {
    let squared_distance = |side: &Side| {
        let [dx, dy, x, y] = seen_from(side, centre);
        let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (x - along * dx).powi(2) + (y - along * dy).powi(2)
    };
    let distance = sides.iter().map(squared_distance).fold(f64::INFINITY, f64::min).sqrt();
    let beyond = if is_inside { -distance } else { distance } - pad;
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
    let mut distances = memory::zeroed::<u32>(coverage.len())?;
    let mut nearest = vec![u32::MAX; width];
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

    let reach = (solid + fade).ceil() as u32;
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
