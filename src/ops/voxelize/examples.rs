//! A sphere of a million triangles, as many voxels across as the image is wide.

use super::parameters::Voxelize;
use super::slicer::Slicer;
use crate::error::Result;
use crate::step::bench::{Bench, Measurement, median};
use crate::step::example::OwnExample;

impl Voxelize {
    pub(crate) const EXAMPLES: &[OwnExample<Self>] = &[
        OwnExample::of_frames("voxelize", time_sphere, |_| Self::new(1)),
        OwnExample::of_frames("voxelize surface", time_sphere, |_| Ok(Self::new(1)?.surface(true))),
    ];
}

fn time_sphere(example: &Voxelize, bench: &Bench) -> Result<Measurement> {
    let backend = &bench.session.backend();
    let voxelize = Voxelize::new(bench.input().shape().width)?.surface(example.surface);
    let grid = voxelize.grid(&sphere(), u64::MAX, &mut Vec::new())?;
    let last = grid.size[2] - 1;
    let mut slicer = Slicer::new(backend, grid)?;
    median(&mut || {
        slicer.start_again(backend)?;
        bench.clock(&mut || slicer.slice(backend, last).map(drop))
    })
}

fn sphere() -> Vec<[[f32; 3]; 3]> {
    const RINGS: usize = 500;
    let corner = |ring: usize, around: usize| {
        let [down, round] =
            [ring, around % (2 * RINGS)].map(|step| std::f64::consts::PI * step as f64 / RINGS as f64);
        [down.sin() * round.cos(), down.sin() * round.sin(), down.cos()].map(|at| at as f32)
    };
    let quad = |index: usize| {
        let [a, b, c, d] =
            [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[down, on]| corner(index / (2 * RINGS) + down, index + on));
        [[a, b, c], [a, c, d]]
    };
    (0..2 * RINGS * RINGS).flat_map(quad).collect()
}
