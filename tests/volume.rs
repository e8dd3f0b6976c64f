//! The blur across frames, against the exact three-dimensional one.

use gpublur::{Channels, Depth, Edge, Engine, Kernel};

use crate::files::frames::stack_of;
use crate::support::picture::{Picture, random};
use crate::support::reference::{Case, compare, gaussian};
use crate::support::{EDGES, frames_of, pixel_types};

fn stack(size: [usize; 2], frames: usize, channels: Channels, depth: Depth) -> Vec<Picture> {
    // Blocks, which are harder on a blur than noise, and alpha that is never 0.
    let level = |x: usize, y: usize, z: usize, c: usize| {
        0.1 + 0.9 * random(z as u64 / 2, (y / 3 * 99 + x / 3) * 4 + c).round()
    };
    (0..frames).map(|z| Picture::paint(size, channels, depth, |x, y, c| level(x, y, z, c))).collect()
}

fn check(engine: &Engine, case: Case, radius_z: f64, pages: &[Picture]) {
    let results = frames_of(engine, &stack_of(pages), case.blur().radius_z(radius_z).unwrap());
    let first = &pages[0];
    let len = pages[0].values.len();
    // Each frame, unrounded, becomes one row of a picture that is then blurred along y.
    let values = pages.iter().flat_map(|page| case.exact(page)).collect();
    let rows = Picture { width: first.width * first.height, height: pages.len(), values, ..*first };
    let exact = Case { radii: [0.0, radius_z], ..case }.exact(&rows);
    assert_eq!(results.len(), pages.len());
    for (z, (result, exact)) in results.iter().zip(exact.chunks(len)).enumerate() {
        compare(first, result, exact)
            .unwrap_or_else(|fault| panic!("{case:?}, {radius_z} of {}, frame {z}: {fault}", first.label()));
    }
}

on_both_back_ends! {
    fn every_pixel_type_is_within_the_tolerances(engines) {
        let radii = [(1.2, 2.0), (0.0, 0.7), (9.0, 30.0), (0.6, 5.0), (2.0, 0.1)].into_iter().cycle();
        let cases = radii.zip(EDGES.into_iter().cycle()).zip(engines.iter().cycle());
        for ((channels, depth), (((sigma, radius_z), edge), engine)) in pixel_types().zip(cases) {
            check(engine, gaussian(sigma, edge), radius_z, &stack([53, 9], 41, channels, depth));
        }
    }

    fn so_are_the_other_kernels_and_linear_light(engines) {
        let pages = stack([34, 5], 70, Channels::Rgb, Depth::U8);
        for kernel in [Kernel::Box, Kernel::Binomial] {
            check(&engines[0], Case { kernel, ..gaussian(2.0, Edge::Mirror) }, 3.0, &pages);
        }
        check(&engines[0], Case { linear: true, ..gaussian(1.0, Edge::Clamp) }, 1.5, &pages[..2]);
    }

    fn a_nan_is_left_out_of_every_frame_near_it(engines) {
        let mut pages = vec![Picture::paint([30, 9], Channels::Grey, Depth::F32, |_, _, _| 1.0); 9];
        pages[4].values[100] = f64::NAN;
        let results = frames_of(&engines[0], &stack_of(&pages), gaussian(1.0, Edge::Clamp).blur().radius_z(1.0).unwrap());
        assert!(results.len() == 9 && results.iter().flat_map(|frame| &frame.values).all(|value| (value - 1.0).abs() < 6e-5));
    }
}
