//! How finely a mesh is sliced, and the grid that follows from that.

use rayon::prelude::*;

use serde::{Deserialize, Serialize};

use super::grid::{Corners, Grid, Rule};
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Setting, message};
use crate::outcome::warning::Warning;

const MAX_RESOLUTION: usize = 1 << 16;
/// Steps along the longest side, at most. Their products fit 64 bits with room to spare.
const STEPS: usize = 1 << 26;

/// Turns a mesh into a stack of 8-bit masks, with [`Engine::voxelize_file`](crate::Engine::voxelize_file).
///
/// The grid is the mesh's bounding box. Voxel (x, y, z) is pixel (x, y) of slice z, and is 255 if
/// its centre is inside the mesh.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Voxelize {
    pub(crate) resolution: usize,
    pub(crate) surface: bool,
}

impl Voxelize {
    /// With this many voxels along the mesh's longest side.
    ///
    /// # Errors
    /// If that is not from 1 to 65,536.
    pub fn new(resolution: usize) -> Result<Self> {
        if !(1..=MAX_RESOLUTION).contains(&resolution) {
            return Err(Error::usage(format!(
                "the resolution must be from 1 to {MAX_RESOLUTION}, not {resolution}"
            )));
        }
        Ok(Self { resolution, surface: false })
    }

    /// Marks the voxels that a triangle touches instead, which needs no closed mesh.
    #[must_use]
    pub fn surface(self, surface: bool) -> Self {
        Self { surface, ..self }
    }

    pub(crate) fn grid(
        &self,
        mesh: &[[[f32; 3]; 3]],
        max_voxels: u64,
        warnings: &mut Vec<Warning>,
    ) -> Result<Grid> {
        let extreme = |pick: fn(f32, f32) -> f32| {
            [0, 1, 2].map(|axis| {
                f64::from(mesh.as_flattened().iter().map(|corner| corner[axis]).fold(f32::NAN, pick))
            })
        };
        let low = extreme(f32::min);
        let high = extreme(f32::max);
        let longest = (0..3).map(|axis| high[axis] - low[axis]).fold(0.0, f64::max);
        if longest == 0.0 {
            return Err(Error::unsupported("the mesh has no extent: all its vertices are one point"));
        }
        let unit = STEPS / self.resolution.next_power_of_two();
        let steps = (unit * self.resolution) as f64;
        // A side that is whole voxels but for the rounding of its f32 ends gets no empty layer.
        let side = |axis: usize| {
            (((high[axis] - low[axis]) / longest - 1e-6) * self.resolution as f64).ceil().max(1.0) as usize
        };
        let size @ [width, height, depth] = [0, 1, 2].map(side);
        if (width * height * depth) as u64 > max_voxels {
            let message = message![
                format!("a grid of {width}×{height}×{depth} is over the limit of {max_voxels}; lower "),
                Setting::Resolution,
                ", or raise ",
                Setting::MaxPixels
            ];
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        let snap = |corner: [f32; 3]| {
            [0, 1, 2].map(|axis| {
                (((f64::from(corner[axis]) - low[axis]) / longest * steps).round() as i32)
                    .min((size[axis] * unit) as i32)
            })
        };
        let triangles: Vec<Corners> = mesh.par_iter().map(|triangle| triangle.map(snap)).collect();
        let rule = match edge_balance(&triangles) {
            _ if self.surface => Rule::Touched,
            [0, _] => Rule::Winding,
            [_, 0] => Rule::Parity,
            _ => {
                warnings.push(Warning::OpenMesh);
                Rule::Parity
            }
        };
        Ok(Grid { size, unit: unit as i32, triangles, rule })
    }
}

/// Two checksums of the edges by position. The first is 0 if each has a twin that runs the other
/// way, and the second if each has a twin at all.
fn edge_balance(triangles: &[Corners]) -> [u64; 2] {
    let hash = |ends: [[i32; 3]; 2]| {
        ends.as_flattened().iter().fold(1_u64, |bits, &at| {
            let bits = (bits ^ at as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32)
        })
    };
    let edges = triangles.par_iter().flat_map_iter(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let sums = edges
        .map(|[from, to]| [hash([from, to]), hash([to, from])])
        .map(|[own, twin]| [own.wrapping_sub(twin), own ^ twin]);
    sums.reduce(|| [0; 2], |a, b| [a[0].wrapping_add(b[0]), a[1] ^ b[1]])
}
