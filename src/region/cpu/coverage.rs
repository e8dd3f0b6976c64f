//! How much of each pixel of a window a region covers; the twin of `kernels/region/coverage.cu`.

use std::f64::consts::FRAC_1_SQRT_2;

use rayon::prelude::*;

use crate::error::Result;
use crate::image::Image;
use crate::memory;
use crate::region::abi::{RIM_SAMPLE_STRIDE, RIM_SAMPLES};
use crate::region::outline::{Kind, Outline, Point, Side, WHOLE, crosses, seen_from, winds_round};
use crate::region::patch::{Patch, Spread};

pub fn cover(patch: &Patch, mask: Option<Image>) -> Result<Image> {
    let shape = patch.window.coverage_shape();
    let [left, top] = patch.window.start;
    let mut coverage = mask.map_or_else(|| Image::zeroed(shape), Ok)?;
    coverage.data_mut()?.par_chunks_mut(shape.width).enumerate().for_each(|(y, row): (usize, &mut [u16])| {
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
    let left = left as f64;
    let y = y as f64 + 0.5;
    let overlap =
        |axis: usize, centre: f64| outline.max[axis].min(centre + 0.5) - outline.min[axis].max(centre - 0.5);
    if overlap(1, y) <= 0.0 {
        return;
    }
    let [first, end] =
        [outline.min[0].floor(), outline.max[0].ceil()].map(|x| ((x - left) as usize).min(row.len()));
    if outline.kind == Kind::Polygon {
        let cover = if outline.pad > 0.0 { cover_padded_row } else { cover_polygon_row };
        return cover(outline, [left + first as f64 + 0.5, y], &mut row[first..end]);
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
    let [(x, x_radius), (y, y_radius)] = outline.ellipse_axes(centre, [0.0; 2]);
    let corner = |dx: f64, dy: f64| disc_area((x + dx) / x_radius, (y + dy) / y_radius);
    partly(
        (corner(0.5, 0.5) - corner(-0.5, 0.5) - corner(0.5, -0.5) + corner(-0.5, -0.5)) * x_radius * y_radius,
    )
}

/// Returns the signed area of the unit disc within the rectangle from its centre to this point.
fn disc_area(x: f64, y: f64) -> f64 {
    let height_at = |along: f64| ((1.0 - along) * (1.0 + along)).sqrt();
    let under_arc = |along: f64| (along * height_at(along) + along.asin()) / 2.0;
    let [width, height] = [x, y].map(|side| side.abs().min(1.0));
    let straight = width.min(height_at(height));
    (straight * height + under_arc(width) - under_arc(straight)).copysign(x * y)
}

/// Each side adds the area on its right, with the sign of its direction. `start` is the centre of the first pixel.
fn cover_polygon_row(outline: &Outline, [start, y]: Point, row: &mut [u16]) {
    let index = |x: f64| ((x - start + 0.5) as usize).min(row.len());
    let mut areas = vec![0.0; row.len()];
    let mut is_crossed = vec![false; row.len()];
    // A side adds its whole height to all the pixels after those that it passes through.
    let mut heights = vec![0.0; row.len() + 1];
    for side @ [from, to] in &outline.sides {
        let [entry, exit] = [from[1], to[1]].map(|own| own.clamp(y - 0.5, y + 0.5));
        let is_level = from[1] == to[1];
        if entry == exit && !(is_level && (from[1] - y).abs() < 0.5) {
            continue;
        }
        let x_at = |own: f64| from[0] + (own - from[1]) / (to[1] - from[1]) * (to[0] - from[0]);
        let ends = if is_level { [from[0], to[0]] } else { [x_at(entry), x_at(exit)] };
        let columns = index(ends[0].min(ends[1]))..index(ends[0].max(ends[1]) + 1.0);
        heights[columns.end] += exit - entry;
        for x in columns {
            let centre = start + x as f64;
            areas[x] += (exit - entry) * share_on_right(ends.map(|end| centre + 0.5 - end));
            is_crossed[x] |= crosses(side, [centre, y], [0.5; 2]);
        }
    }
    let mut height = 0.0;
    for (x, coverage) in row.iter_mut().enumerate() {
        height += heights[x];
        let area = f64::abs(height + areas[x]);
        if is_crossed[x] {
            *coverage = partly(area).max(*coverage);
        } else if area > 0.5 {
            *coverage = WHOLE;
        }
    }
}

/// Returns the mean share of a pixel's width that lies right of a line, whose ends are so far from its right edge.
fn share_on_right([a, b]: [f64; 2]) -> f64 {
    let integral = |distance: f64| distance.clamp(0.0, 1.0).powi(2) / 2.0 + (distance - 1.0).max(0.0);
    if (a - b).abs() < 1e-6 { ((a + b) / 2.0).clamp(0.0, 1.0) } else { (integral(a) - integral(b)) / (a - b) }
}

/// Returns the stretch of the line at height `y` that is within `reach` of a side.
fn stretch_near(&[from, to]: &Side, y: f64, reach: f64) -> Option<[f64; 2]> {
    let dx = to[0] - from[0];
    let dy = to[1] - from[1];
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
fn cover_padded_row(Outline { sides, pad, .. }: &Outline, [start, y]: Point, row: &mut [u16]) {
    const RIM: f64 = 0.75;
    let index = |x: f64| ((x - start).ceil() as usize).min(row.len());
    // Each holds changes from one pixel to the next: of the winding, and of the number of sides that
    // surely cover a pixel, and that may.
    let mut changes = vec![[0_i32; 3]; row.len() + 1];
    let mut near = Vec::new();
    let is_in_reach = |[from, to]: &Side| (from[1].min(to[1]) - y).max(y - from[1].max(to[1])) < pad + 1.0;
    let sides: Vec<Side> = sides.iter().copied().filter(is_in_reach).collect();
    for side @ [from, to] in &sides {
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
    let mut counts = [0; 3];
    let mut own = Vec::new();
    for (x, (coverage, change)) in row.iter_mut().zip(changes).enumerate() {
        counts = [0, 1, 2].map(|index| counts[index] + change[index]);
        let [is_inside, is_sure, is_near] = counts.map(|count| count != 0);
        if is_sure || (is_inside && (!is_near || *pad > RIM)) {
            *coverage = WHOLE;
        } else if is_near {
            own.clear();
            own.extend(near.iter().filter(|(columns, _)| columns.contains(&x)).map(|(_, side)| *side));
            *coverage = rim_coverage(&sides, &own, is_inside, *pad, [start + x as f64, y]).max(*coverage);
        }
    }
}

fn distance_to(sides: &[Side], point: Point) -> f64 {
    let squared_distance = |side: &Side| {
        let [dx, dy, x, y] = seen_from(side, point);
        let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (x - along * dx).powi(2) + (y - along * dy).powi(2)
    };
    sides.iter().map(squared_distance).fold(f64::INFINITY, f64::min).sqrt()
}

/// Returns a padded polygon's coverage of a pixel, from the sides that reach its row and those `near` it.
fn rim_coverage(sides: &[Side], near: &[Side], is_inside: bool, pad: f64, centre: Point) -> u16 {
    let distance = distance_to(near, centre);
    let beyond = if is_inside { -distance } else { distance } - pad;
    if beyond.abs() >= FRAC_1_SQRT_2 {
        return if beyond < 0.0 { WHOLE } else { 0 };
    } else if pad >= FRAC_1_SQRT_2 {
        return partly(0.5 - beyond);
    }
    // The shape may be thinner than the pixel, so the distance to one rim does not tell the area.
    let is_covered = |&sample: &usize| {
        let offsets = [sample, sample * RIM_SAMPLE_STRIDE % RIM_SAMPLES];
        let point = [0, 1].map(|axis| centre[axis] - 0.5 + (offsets[axis] as f64 + 0.5) / RIM_SAMPLES as f64);
        distance_to(near, point) < pad || winds_round(sides, point)
    };
    partly((0..RIM_SAMPLES).filter(is_covered).count() as f64 / RIM_SAMPLES as f64)
}

/// Pads or feathers the coverage by a Euclidean distance transform: along the columns, then along the rows.
pub fn spread(coverage: &mut Image, Spread { least, solid, fade }: Spread) -> Result<()> {
    let width = coverage.width();
    let coverage: &mut [u16] = coverage.data_mut()?;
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
                let x = x as f64;
                let height = f64::from(down).powi(2);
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
