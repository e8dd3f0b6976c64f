//! What a blur means, against the exact result.

use gpublur::{Blur, Channels, Depth, Edge, ErrorKind, Kernel, Pipeline};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::picture::{Picture, full_scale, random};
use crate::support::reference::{Case, gaussian};
use crate::support::{CHANNELS, DEPTHS, EDGES, pixel_types, seeded_runner};

/// One σ for each algorithm, and for each size of tensor-core band and of shrink.
const SIGMAS: [f64; 8] = [0.6, 3.0, 6.0, 7.0, 16.0, 40.0, 150.0, 1200.0];

on_both_back_ends! {
    fn every_pixel_type_matches_the_exact_result(engines) {
        for (channels, depth) in pixel_types() {
            for (index, sigma) in SIGMAS.into_iter().enumerate() {
                let picture = Picture::blocks([83, 61], channels, depth, 1 + (sigma as usize).min(20));
                gaussian(sigma, EDGES[(index + channels.count()) % 3]).check(engines, &picture);
            }
        }
    }

    fn radii_beyond_the_image_follow_the_edge_rule(engines) {
        for size in [[1, 1], [1, 7], [7, 1], [2, 3], [64, 64]] {
            for (edge, sigma) in EDGES.into_iter().flat_map(|edge| [2.0, 50.0, 250.0, 10_000.0].map(|s| (edge, s))) {
                for depth in [Depth::U8, Depth::F32] {
                    gaussian(sigma, edge).check(engines, &Picture::noise(size, Channels::Rgb, depth, 1));
                }
            }
        }
    }

    fn two_radii_are_kept_apart(engines) {
        for radii in [[0.0, 3.0], [3.0, 0.0], [1.0, 6.0], [0.5, 90.0], [400.0, 0.0], [8.0, 70.0], [900.0, 14.0]] {
            for (edge, depth) in EDGES.into_iter().flat_map(|edge| [Depth::U8, Depth::U16].map(|d| (edge, d))) {
                for channels in [Channels::Rgb, Channels::Rgba] {
                    Case { radii, ..gaussian(0.0, edge) }.check(engines, &Picture::blocks([131, 97], channels, depth, 11));
                }
            }
        }
    }

    fn box_and_binomial_kernels_match(engines) {
        for kernel in [Kernel::Box, Kernel::Binomial] {
            for (index, radius) in [1.0, 2.0, 24.0, 25.0, 64.0, 65.0, 700.0, 10_000.0].into_iter().enumerate() {
                for (edge, depth) in EDGES.into_iter().zip([Depth::U8, Depth::F32, Depth::U16].into_iter().cycle().skip(index)) {
                    let picture = Picture::blocks([90, 75], CHANNELS[index % 4], depth, 5);
                    Case { kernel, ..gaussian(radius, edge) }.check(engines, &picture);
                }
            }
        }
    }

    fn binomial_radius_one_is_1_2_1(engines) {
        let dot = Picture::paint([5, 5], Channels::Grey, Depth::U8, |x, y, _| if (x, y) == (2, 2) { 160.0 / 255.0 } else { 0.0 });
        for engine in engines {
            let result = Picture::of(&engine.blur(&dot.image(), &Blur::new(Kernel::Binomial, 1.0, 1.0).unwrap()).unwrap());
            assert_eq!(result.values[5..15], [0.0, 10.0, 20.0, 10.0, 0.0, 0.0, 20.0, 40.0, 20.0, 0.0]);
        }
    }

    fn the_widest_box_adds_up_no_rounding(engines) {
        let picture = Picture::paint([12_000, 1], Channels::Grey, Depth::F32, |_, _, _| 0.7);
        let blur = Blur::new(Kernel::Box, 10_000.0, 0.0).unwrap();
        for engine in engines {
            let result = Picture::of(&engine.blur(&picture.image(), &blur).unwrap());
            assert!(result.values.iter().all(|value| (value - 0.7).abs() < 0.7 * 6e-5));
        }
    }

    fn linear_light_matches_even_near_black(engines) {
        for (channels, depth) in pixel_types() {
            for sigma in [1.0, 7.0, 20.0, 100.0] {
                let stars = Picture::paint([150, 70], channels, depth, |x, y, c| match c {
                    _ if x < 12 && y < 30 => 1.0,
                    1 | 3 => random(5, x / 9 + y / 9 * 50),
                    _ => 0.02 * random(3, x + 150 * y),
                });
                Case { linear: true, ..gaussian(sigma, Edge::Clamp) }.check(engines, &stars);
            }
        }
    }

    fn a_flat_image_stays_exactly_flat(engines) {
        for (index, level) in [255.0, 254.0, 129.0, 1.0].into_iter().enumerate() {
            for (sigma, edge) in SIGMAS.into_iter().flat_map(|sigma| EDGES.map(|edge| (sigma, edge))) {
                for (channels, linear) in [(CHANNELS[index], false), (Channels::Rgba, index % 2 == 0)] {
                    let flat = Picture::paint([75, 50], channels, Depth::U8, |_, _, _| level / 255.0).image();
                    for engine in engines {
                        let result = engine.blur(&flat, &gaussian(sigma, edge).blur().linear(linear)).unwrap();
                        assert_eq!(result.samples(), flat.samples(), "{level} at σ {sigma}, {edge:?}");
                    }
                }
            }
        }
    }

    fn noise_is_neither_darkened_nor_lightened(engines) {
        let noise = Picture::noise([600, 400], Channels::Grey, Depth::U8, 9);
        let gaussians = [0.8, 2.0, 4.0, 6.0, 7.0, 13.0].map(|sigma| gaussian(sigma, Edge::Wrap));
        // A quarter of the first one's results are exact halves.
        let others = [(Kernel::Binomial, [1.0, 0.0]), (Kernel::Binomial, [3.0; 2]), (Kernel::Box, [24.0; 2])];
        for case in gaussians.into_iter().chain(others.map(|(kernel, radii)| Case { kernel, radii, ..gaussian(0.0, Edge::Wrap) })) {
            let exact: f64 = case.exact(&noise).iter().sum();
            for engine in engines {
                let sum: f64 = Picture::of(&engine.blur(&noise.image(), &case.blur()).unwrap()).values.iter().sum();
                let bias = (sum - exact) / noise.values.len() as f64;
                assert!(bias.abs() < 0.05, "{case:?}: {bias}");
            }
        }
    }

    fn hidden_colour_does_not_bleed(engines) {
        let white_then_hidden_red = Picture::paint([2, 1], Channels::Rgba, Depth::U8, |x, _, c| f64::from(x == 0 || c == 0));
        for engine in engines {
            let result = Picture::of(&engine.blur(&white_then_hidden_red.image(), &Blur::gaussian(1.0).unwrap()).unwrap());
            assert_eq!(result.values, [255.0, 255.0, 255.0, 178.0, 255.0, 255.0, 255.0, 77.0]);
        }
    }

    fn one_colour_on_a_transparent_ground_keeps_that_colour(engines) {
        for (depth, sigma) in [Depth::U8, Depth::U16].into_iter().flat_map(|depth| SIGMAS[..6].iter().map(move |&s| (depth, s))) {
            let colour = [255.0, 131.0, 1.0].map(|level| level * full_scale(depth) / 255.0);
            let shape = |x: usize, y: usize| if x.abs_diff(100) + y.abs_diff(70) < 40 { random(1, x + 200 * y) } else { 0.0 };
            let picture = Picture::paint([200, 140], Channels::Rgba, depth, |x, y, c| match c {
                3 => shape(x, y),
                _ if shape(x, y) > 0.0 => colour[c] / full_scale(depth),
                _ => 0.5,
            });
            for engine in engines {
                let result = Picture::of(&engine.blur(&picture.image(), &Blur::gaussian(sigma).unwrap()).unwrap());
                assert!(result.pixel(100, 70)[3] > 0.0);
                for pixel in result.pixels() {
                    assert_eq!(pixel[..3], if pixel[3] > 0.0 { colour } else { [0.0; 3] }, "{depth} at σ {sigma}");
                }
            }
        }
    }

    fn a_tiny_sigma_keeps_the_image(engines) {
        let with_hidden_colour = Picture::paint([3, 3], Channels::Rgba, Depth::U8, |_, _, c| f64::from(c < 3)).image();
        let noise = Picture::noise([3, 3], Channels::Rgb, Depth::U8, 2).image();
        for engine in engines {
            for (image, sigma) in [(&with_hidden_colour, 0.0), (&noise, 1e-200), (&noise, 0.1), (&noise, 0.2)] {
                assert_eq!(engine.blur(image, &Blur::gaussian(sigma).unwrap()).unwrap().samples(), image.samples());
            }
        }
    }

    fn one_nan_is_left_out_and_counted(engines) {
        for depth in [Depth::F16, Depth::F32] {
            let picture = Picture::paint([9, 9], Channels::Grey, depth, |x, y, _| if (x, y) == (4, 4) { f64::NAN } else { 1.0 });
            for engine in engines {
                let outcome = engine.run(&picture.image(), &Pipeline::new().then(Blur::gaussian(1.0).unwrap())).unwrap();
                assert!(Picture::of(&outcome.image.unwrap()).values.iter().all(|value| (value - 1.0).abs() < 1e-6));
                assert_eq!(outcome.warnings, [gpublur::Warning::NonFinite { count: Some(1), frame: None }]);
            }
        }
    }

    fn scattered_non_finite_samples_are_renormalised(engines) {
        for (channels, depth) in pixel_types().filter(|&(_, depth)| full_scale(depth) == 1.0) {
            let mut picture = Picture::noise([70, 45], channels, depth, 4);
            for (index, value) in picture.values.iter_mut().enumerate().filter(|&(index, _)| random(8, index) < 0.1) {
                *value = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][index % 3];
            }
            for sigma in [1.5, 50.0] {
                gaussian(sigma, Edge::Mirror).check(engines, &picture);
            }
        }
    }

    fn under_one_percent_of_the_weight_gives_nan(engines) {
        let half_missing = Picture::paint([40, 3], Channels::Grey, Depth::F32, |x, _, _| if x < 20 { 0.25 } else { f64::NAN });
        for engine in engines {
            let result = Picture::of(&engine.blur(&half_missing.image(), &Blur::gaussian(2.0).unwrap()).unwrap());
            // At x = 24 a share of 1.15% is left; at 25, 0.27%.
            assert!(result.values[..25].iter().all(|value| (value - 0.25).abs() < 1e-5));
            assert!(result.values[25..40].iter().all(|value| value.is_nan()));
        }
    }

    fn floats_of_any_size_and_sign_stay_finite(engines) {
        for (depth, largest) in [(Depth::F16, 65504.0), (Depth::F32, f64::from(f32::MAX)), (Depth::F32, 1e-20)] {
            let sign = |x: usize| if x < 30 { 1.0 } else { -1.0 };
            for sigma in [1.0, 7.0, 40.0] {
                gaussian(sigma, Edge::Clamp).check(engines, &Picture::paint([60, 20], Channels::Rgb, depth, |x, _, _| sign(x) * largest));
            }
        }
    }

    fn any_blur_of_any_small_image_is_within_tolerance(engines) {
        let radius = || prop_oneof![0.0..8.0, 0.0..60.0, 0.0..600.0];
        let kernel = select(vec![Kernel::Gaussian, Kernel::Gaussian, Kernel::Gaussian, Kernel::Box, Kernel::Binomial]);
        let cases = (kernel, [radius(), radius()], any::<[bool; 2]>(), select(&EDGES[..]));
        let pictures = ([1..90_usize, 1..90_usize], select(&CHANNELS[..]), select(&DEPTHS[..]), 1..12_usize);
        let check = |((kernel, radii, [same, linear], edge), (size, channels, depth, side)): ((_, [f64; 2], [bool; 2], _), _)| {
            let radii = if same { [radii[0]; 2] } else { radii };
            let radii = if kernel == Kernel::Gaussian { radii } else { radii.map(f64::round) };
            Case { kernel, radii, edge, linear }.check(engines, &Picture::blocks(size, channels, depth, side));
            Ok(())
        };
        seeded_runner(400).run(&(cases, pictures), check).unwrap();
    }

    fn the_same_blur_gives_the_same_bytes(engines) {
        let image = Picture::noise([700, 300], Channels::Rgba, Depth::F32, 6).image();
        for (engine, sigma) in engines.iter().flat_map(|engine| [2.0, 30.0].map(|sigma| (engine, sigma))) {
            let run = |threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| engine.blur(&image, &Blur::gaussian(sigma).unwrap()).unwrap().into_samples())
            };
            assert_eq!(run(1), run(5));
        }
    }
}

#[test]
fn radii_out_of_range_are_refused() {
    for radius in [-0.1, f64::NAN, f64::INFINITY, 10_000.1] {
        assert_eq!(Blur::gaussian(radius).unwrap_err().kind(), ErrorKind::Usage);
    }
    assert!(Blur::new(Kernel::Box, 1.5, 1.0).unwrap_err().to_string().contains("whole"));
}
