//! Triangles to voxels; the twin of `kernels/voxelize/voxelize.cu`. Its bins are bands of whole slices.

use std::ops::Range;

use rayon::prelude::*;

use super::grid::{Corners, Grid, Rule};
use crate::error::Result;
use crate::image::{Image, Shape};

const BAND_SLICES: usize = 4;
/// Up to this many columns, testing them all takes less than clipping the triangle.
const SMALL_BOUNDS: usize = 256;
/// Triangles that one task sorts into bands, or columns that it sums.
const RUN: usize = 1 << 14;

pub fn slab(grid: &Grid, first: usize, counts: &mut Image) -> Result<Image> {
    let slice = grid.slice();
    let depth = grid.slab_depth(first);
    let sort = |(run, triangles): (usize, &[Corners])| {
        let mut bands = vec![Vec::new(); depth.div_ceil(BAND_SLICES)];
        for (index, triangle) in (run * RUN..).zip(triangles) {
            let [x, y, z] = bounds(grid, triangle, first..first + depth);
            if !(x.is_empty() || y.is_empty() || z.is_empty()) {
                let lowest = (z.start - first) / BAND_SLICES;
                let highest = (z.end - 1 - first) / BAND_SLICES;
                for band in &mut bands[lowest..=highest] {
                    band.push(index);
                }
            }
        }
        bands
    };
    let sorted: Vec<Vec<Vec<usize>>> = grid.triangles.par_chunks(RUN).enumerate().map(sort).collect();
    let counts: &mut [u8] = counts.data_mut()?;
    Image::filled(Shape { height: slice.height * depth, ..slice }, |voxels: &mut [u8]| {
        voxels.par_chunks_mut(BAND_SLICES * slice.pixels()).enumerate().for_each(|(band, voxels)| {
            for &index in sorted.iter().flat_map(|bands| &bands[band]) {
                mark(grid, &grid.triangles[index], first + band * BAND_SLICES, voxels);
            }
        });
        if grid.rule != Rule::Touched {
            fill(voxels, counts, grid.rule.counted_bits());
        }
        Ok(())
    })
}

/// Turns each voxel's crossings into 0 or 255, by the running count of those in its column.
fn fill(voxels: &mut [u8], counts: &mut [u8], counted_bits: u8) {
    let mut columns: Vec<Vec<&mut [u8]>> = counts.chunks(RUN).map(|_| Vec::new()).collect();
    for slice in voxels.chunks_mut(counts.len()) {
        for (column, part) in columns.iter_mut().zip(slice.chunks_mut(RUN)) {
            column.push(part);
        }
    }
    columns.into_par_iter().zip(counts.par_chunks_mut(RUN)).for_each(|(parts, counts)| {
        for part in parts {
            for (voxel, count) in part.iter_mut().zip(&mut *counts) {
                *count = count.wrapping_add(*voxel);
                *voxel = if *count & counted_bits == 0 { 0 } else { u8::MAX };
            }
        }
    });
}

/// The voxels of these slices that a triangle may mark.
fn bounds(grid: &Grid, corners: &Corners, slices: Range<usize>) -> [Range<usize>; 3] {
    let half = if grid.rule == Rule::Touched { 0 } else { grid.unit / 2 };
    let bits = grid.unit.ilog2();
    let limits = [0..grid.size[0], 0..grid.size[1], slices];
    [0, 1, 2].map(|axis| {
        let [a, b, c] = corners.map(|corner| corner[axis]);
        let low = (a.min(b).min(c) - 1 + half) >> bits;
        let high = (a.max(b).max(c) + if axis == 2 { half } else { -half }) >> bits;
        limits[axis].start.max(low.max(0) as usize)..limits[axis].end.min((high + 1) as usize)
    })
}

/// Returns the part of a convex polygon, in voxels, that lies within a voxel of these along an axis.
fn clipped(polygon: &[[f64; 3]], axis: usize, voxels: Range<usize>) -> Vec<[f64; 3]> {
    let mut polygon = polygon.to_vec();
    for (limit, sign) in [(voxels.start as f64 - 1.0, 1.0), (voxels.end as f64 + 1.0, -1.0)] {
        let mut kept = Vec::with_capacity(8);
        let inside = |corner: &[f64; 3]| sign * (corner[axis] - limit);
        for (from, to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            if inside(from) >= 0.0 {
                kept.push(*from);
            }
            if (inside(from) >= 0.0) != (inside(to) >= 0.0) {
                let along = inside(from) / (inside(from) - inside(to));
                kept.push([0, 1, 2].map(|own| from[own] + along * (to[own] - from[own])));
            }
        }
        polygon = kept;
    }
    polygon
}

/// Returns those of these voxels along an axis that the polygon may touch.
fn extent(polygon: &[[f64; 3]], axis: usize, voxels: Range<usize>) -> Range<usize> {
    let each = polygon.iter().map(|corner| corner[axis]);
    let least = each.clone().fold(f64::INFINITY, f64::min);
    let most = each.fold(f64::NEG_INFINITY, f64::max);
    voxels.start.max((least - 0.5) as usize)..voxels.end.min((most + 1.5) as usize)
}

fn mark(grid: &Grid, corners: &Corners, first: usize, voxels: &mut [u8]) {
    let [width, height, _] = grid.size;
    let half = grid.unit / 2;
    let [columns, rows, slices] = bounds(grid, corners, first..first + voxels.len() / (width * height));
    let centre = |voxel: usize| voxel as i32 * grid.unit + half;
    // A large triangle passes through few of the voxels within its bounds.
    let in_band = (columns.len() * rows.len() > SMALL_BOUNDS).then(|| {
        let whole = corners.map(|corner| corner.map(|at| f64::from(at) / f64::from(grid.unit)));
        clipped(&whole, 2, slices.clone())
    });
    let rows = in_band.as_ref().map_or(rows.clone(), |part| extent(part, 1, rows));
    let columns_of = |y: usize| match &in_band {
        Some(part) => extent(&clipped(part, 1, y..y + 1), 0, columns.clone()),
        None => columns.clone(),
    };
    for (x, y) in rows.flat_map(|y| columns_of(y).map(move |x| (x, y))) {
        let at = |z: usize| ((z - first) * height + y) * width + x;
        if grid.rule == Rule::Touched {
            let touched = slices.clone().filter(|&z| touches(corners, [x, y, z].map(centre), half.into()));
            touched.for_each(|z| voxels[at(z)] = u8::MAX);
        } else if let Some((sign, height)) = crossing(corners, centre(x), centre(y)) {
            let z = ((height.round_ties_even() as i32 - 1 + half) / grid.unit) as usize;
            if slices.contains(&z) {
                voxels[at(z)] = voxels[at(z)].wrapping_add_signed(sign);
            }
        }
    }
}

/// Whether no axis separates the triangle from a cube.
fn touches(corners: &Corners, centre: [i32; 3], half: f64) -> bool {
    let between = |from: [i32; 3], to: [i32; 3]| [0, 1, 2].map(|axis| f64::from(to[axis] - from[axis]));
    let v = corners.map(|corner| between(centre, corner));
    let edges = [0, 1, 2].map(|i| between(corners[i], corners[(i + 1) % 3]));
    let cross = |p: [f64; 3], q: [f64; 3], axis: usize| {
        p[(axis + 1) % 3] * q[(axis + 2) % 3] - p[(axis + 2) % 3] * q[(axis + 1) % 3]
    };
    let [x, y, z] = [0, 1, 2].map(|axis| cross(edges[0], edges[1], axis));
    let separates = |(edge, axis): (usize, usize)| {
        let own = cross(edges[edge], v[edge], axis);
        let other = cross(edges[edge], v[(edge + 2) % 3], axis);
        let reach = half * (edges[edge][(axis + 1) % 3].abs() + edges[edge][(axis + 2) % 3].abs());
        own.min(other) > reach || own.max(other) < -reach
    };
    (x * v[0][0] + y * v[0][1] + z * v[0][2]).abs() <= half * (x.abs() + y.abs() + z.abs())
        && !(0..9).map(|i| (i / 3, i % 3)).any(separates)
}

/// Which way the ray up through (x, y) crosses the triangle, and at what height. A ray through an
/// edge or a corner is taken to pass just beside it, on the same side for every triangle.
fn crossing(corners: &Corners, x: i32, y: i32) -> Option<(i8, f64)> {
    let edges = [0, 1, 2].map(|i| {
        let from = corners[(i + 1) % 3];
        let to = corners[(i + 2) % 3];
        let dx = i64::from(to[0] - from[0]);
        let dy = i64::from(to[1] - from[1]);
        let area = dx * i64::from(y - from[1]) - dy * i64::from(x - from[0]);
        (area, [area, -dy, dx].into_iter().find(|&side| side != 0).unwrap_or(0).signum())
    });
    let (total, signs) =
        edges.iter().fold((0, 0), |(total, signs), (area, sign)| (total + area, signs + sign));
    let rise = |i: usize| edges[i].0 as f64 * f64::from(corners[i][2] - corners[0][2]);
    (signs.abs() == 3)
        .then(|| ((signs / 3) as i8, f64::from(corners[0][2]) + (rise(1) + rise(2)) / total as f64))
}
