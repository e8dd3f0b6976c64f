//! The seams of the blur: tile borders, changes of algorithm, and the inputs that each finds hardest.

use gpublur::{Channels, Depth, Edge, Engine, Kernel};

use crate::support::picture::Picture;
use crate::support::reference::{Case, gaussian};
use crate::support::{CHANNELS, EDGES};

/// The σ at which the plan or the kernel changes: tensor-core bands, then each shrink, and for bytes where the
/// cells' blur gets a kernel of its own.
const BYTE_CROSSOVERS: [f64; 7] = [8.5 / 3.7, 16.5 / 3.7, 6.4, 12.8, 25.87, 65.34, 102.63];
const DEEP_CROSSOVERS: [f64; 6] = [8.5 / 4.7, 16.5 / 4.7, 4.2, 10.4, 28.8, 55.72];

fn both_sides() -> impl Iterator<Item = (Depth, f64)> {
    let deep =
        [Depth::U16, Depth::F32].into_iter().flat_map(|depth| DEEP_CROSSOVERS.map(|sigma| (depth, sigma)));
    let all = BYTE_CROSSOVERS.map(|sigma| (Depth::U8, sigma)).into_iter().chain(deep);
    all.flat_map(|(depth, sigma)| [(depth, sigma * 0.999), (depth, sigma * 1.001)])
}

/// The image that drives the error at its centre as far as it can go: white wherever the
/// engine's weight for that pixel is too large, and black (for floats, −1) elsewhere.
fn worst_case(engine: &Engine, depth: Depth, sigma: f64, len: usize) -> Picture {
    // Away from the border a blur is symmetric, so a dot's image shows the weights that the dot's
    // own pixel takes. Floats resolve them, and 16-bit images share the floats' plan.
    let is_centre = |x, y| [x, y] == [len / 2; 2];
    let dot = Picture::paint([len; 2], Channels::Grey, Depth::F32, |x, y, _| f64::from(is_centre(x, y)));
    let case = gaussian(sigma, Edge::Clamp);
    let used = Picture::of(&engine.blur(&dot.image(), &case.blur()).unwrap());
    let exact = case.exact(&dot);
    let low = if depth == Depth::F32 { -1.0 } else { 0.0 };
    let is_too_large = |index: usize| used.values[index] > exact[index];
    Picture::paint(
        [len; 2],
        Channels::Grey,
        depth,
        |x, y, _| if is_too_large(y * len + x) { 1.0 } else { low },
    )
}

on_both_back_ends! {
    fn sizes_round_each_tile_match(engines) {
        // Tensor-core strips, the tile kernel's width at σ 1, the shrink's, and the CPU's.
        let widths = |channels: usize| [128 * (4 / channels), (1024 / channels - 16) / 8 * 8, 1024 / channels / 8 * 8 - 24, 1536 / channels];
        for channels in CHANNELS {
            for (index, width) in widths(channels.count()).into_iter().flat_map(|w| [w - 1, w, w + 1]).enumerate() {
                let height = [7, 8, 9, 15, 16, 17, 31, 32, 33, 1, 2, 19][index];
                for (depth, sigma) in [(Depth::U8, 1.0), (Depth::U8, 3.0), (Depth::U8, 6.0), (Depth::U8, 7.0), (Depth::U16, 1.0), (Depth::F32, 4.5)] {
                    gaussian(sigma, EDGES[index % 3]).check(engines, &Picture::blocks([width, height], channels, depth, 3));
                }
            }
        }
        for height in [127, 128, 129, 257] {
            gaussian(1.5, Edge::Mirror).check(engines, &Picture::noise([5, height], Channels::Rgb, Depth::U8, 1));
        }
    }

    fn sizes_round_each_strip_of_cells_match(engines) {
        for (channels, widths) in [(Channels::Rgb, [304, 320]), (Channels::Rgba, [224, 240])] {
            // The cells reach past the image, so a strip fills up before the image is as wide as one.
            for (index, width) in widths.into_iter().flat_map(|w| [w - 25, w - 16, w - 9, w - 1, w, w + 1]).enumerate() {
                for (depth, sigma) in [(Depth::U8, 7.0), (Depth::U8, 13.0), (Depth::U16, 11.0)] {
                    gaussian(sigma, EDGES[index % 3]).check(engines, &Picture::blocks([width, 19], channels, depth, 3));
                }
            }
        }
    }

    fn images_of_many_tiles_match(engines) {
        for channels in CHANNELS {
            for (index, (depth, sigma)) in [(Depth::U8, 2.0), (Depth::U8, 6.0), (Depth::U8, 14.0), (Depth::F16, 7.0)].into_iter().enumerate() {
                let picture = Picture::blocks([2310 / channels.count(), 290], channels, depth, 9);
                gaussian(sigma, EDGES[(index + channels.count()) % 3]).check(engines, &picture);
            }
        }
    }

    fn an_image_much_larger_than_the_blur_is_extended_by_its_edge_rule(engines) {
        for (channels, depth, radii) in [(Channels::Rgb, Depth::U8, [7.0; 2]), (Channels::Rgba, Depth::F32, [4.5, 6.0]), (Channels::Grey, Depth::U8, [1.0, 20.0]), (Channels::Grey, Depth::U8, [14.0; 2])] {
            let picture = Picture::blocks(radii.map(|sigma: f64| (75.0 * sigma) as usize + 1), channels, depth, 13);
            for edge in [Edge::Mirror, Edge::Wrap] {
                Case { radii, ..gaussian(0.0, edge) }.check(engines, &picture);
            }
        }
    }

    fn running_sums_match_on_both_sides_of_their_crossovers(engines) {
        let radii = [[12.0; 2], [13.0; 2], [24.0; 2], [25.0; 2], [0.0, 70.0], [140.0, 3.0]];
        for (index, radii) in radii.into_iter().enumerate() {
            for (turn, depth) in [Depth::U8, Depth::U16, Depth::F16].into_iter().enumerate() {
                for channels in CHANNELS {
                    let edge = EDGES[(index + turn + channels.count()) % 3];
                    let case = Case { kernel: Kernel::Box, radii, edge, linear: (index + channels.count()) % 4 == 0 };
                    case.check(engines, &Picture::blocks([261 + index, 85], channels, depth, 37));
                }
            }
        }
    }

    fn a_box_has_no_seams_between_its_strips(engines) {
        for (width, radii, channels) in [(3680, [100.0, 4.0], Channels::Rgba), (4003, [31.0, 3.0], Channels::Rgb)] {
            let case = Case { kernel: Kernel::Box, radii, ..gaussian(0.0, Edge::Wrap) };
            case.check(engines, &Picture::blocks([width, 12], channels, Depth::U8, 37));
        }
    }

    fn one_sample_that_is_not_finite_is_noticed_wherever_it_lies(engines) {
        let kernels = [(Kernel::Gaussian, [1.0; 2]), (Kernel::Gaussian, [4.0; 2]), (Kernel::Gaussian, [11.0; 2]), (Kernel::Gaussian, [0.0, 30.0]), (Kernel::Box, [9.0; 2]), (Kernel::Box, [30.0; 2])];
        let places = [(0, 0), (150, 17), (298, 36)];
        for (index, (kernel, radii)) in kernels.into_iter().enumerate() {
            for (turn, (x, y)) in places.into_iter().enumerate() {
                for (depth, channels) in [(Depth::F16, CHANNELS[(index + turn) % 4]), (Depth::F32, CHANNELS[(index + turn + 1) % 4])] {
                    let mut picture = Picture::paint([299, 37], channels, depth, |x, y, _| 0.5 + ((x + y) % 4) as f64 / 8.0);
                    picture.values[(y * 299 + x) * channels.count()] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][(index + turn) % 3];
                    Case { kernel, radii, ..gaussian(0.0, EDGES[turn]) }.check(engines, &picture);
                }
            }
        }
    }

    fn a_huge_float_leaves_no_trace_beyond_its_box(engines) {
        let picture = Picture::paint([200, 200], Channels::Grey, Depth::F32, |x, y, _| if (x, y) == (9, 9) { -3e38 } else { 0.25 });
        for engine in engines {
            let result = Picture::of(&engine.blur(&picture.image(), &Case { kernel: Kernel::Box, ..gaussian(20.0, Edge::Clamp) }.blur()).unwrap());
            let beyond = result.values.iter().enumerate().filter(|(index, _)| (index % 200).max(index / 200) > 29);
            for (index, value) in beyond {
                assert!((value - 0.25).abs() < 1e-5, "sample {index} is {value}");
            }
        }
    }

    fn alpha_weights_unless_every_pixel_is_opaque(engines) {
        for channels in [Channels::GreyAlpha, Channels::Rgba] {
            for hole in [None, Some((0, 0)), Some((40, 30))] {
                let level = |x: usize, y: usize, channel: usize| match hole == Some((x, y)) {
                    is_hole if channel + 1 == channels.count() => f64::from(!is_hole),
                    is_hole => if is_hole { 1.0 } else { ((x * y + channel) % 7) as f64 / 20.0 },
                };
                let picture = Picture::paint([41, 31], channels, Depth::U8, level);
                for (sigma, edge) in [(1.0, Edge::Clamp), (7.0, Edge::Clamp), (7.0, Edge::Wrap), (13.0, Edge::Mirror)] {
                    gaussian(sigma, edge).check(engines, &picture);
                }
            }
        }
    }

    fn a_shrink_matches_wherever_its_last_tile_starts(engines) {
        for (channels, widths) in [(Channels::Rgba, 205..230), (Channels::Rgb, 285..310)] {
            for (width, sigma) in widths.flat_map(|width| [(width, 7.0), (width - 15, 13.0)]) {
                gaussian(sigma, Edge::Clamp).check(engines, &Picture::blocks([width, 5], channels, Depth::U8, 7));
            }
        }
    }

    fn blocks_that_take_several_steps_down_a_strip_match(engines) {
        for (index, sigma) in [7.0, 13.0, 12.0, 27.0].into_iter().enumerate() {
            let picture = Picture::blocks([3, 45_001 + 7 * index], CHANNELS[3 - index], Depth::U8, 23);
            gaussian(sigma, Edge::Clamp).check(engines, &picture);
        }
    }

    fn a_faint_white_stays_white(engines) {
        let level = |x: usize, y: usize, channel| if channel == 3 { f64::from(!(x + y).is_multiple_of(3)) / 255.0 } else { 1.0 };
        let picture = Picture::paint([90, 90], Channels::Rgba, Depth::U8, level);
        for (kernel, radius) in [(Kernel::Gaussian, 7.0), (Kernel::Gaussian, 13.0), (Kernel::Box, 26.0)] {
            let blur = Case { kernel, ..gaussian(radius, Edge::Wrap) }.blur();
            for engine in engines {
                let result = Picture::of(&engine.blur(&picture.image(), &blur).unwrap());
                assert!(result.pixels().all(|pixel| pixel[0] >= 254.0 && pixel[3] == 1.0), "{kernel:?} {radius}");
            }
        }
    }

    fn very_tall_and_very_wide_images_fit_the_grid(engines) {
        for size in [[2, 600_000], [600_000, 2]] {
            for depth in [Depth::U8, Depth::U16] {
                gaussian(1.0, Edge::Clamp).check(engines, &Picture::noise(size, Channels::Grey, depth, 3));
            }
        }
    }

    fn both_sides_of_each_crossover_match(engines) {
        for (index, (depth, sigma)) in both_sides().enumerate() {
            let ramp = Picture::paint([256, 1], Channels::Grey, depth, |x, _, _| x as f64 / 255.0);
            let blocks = Picture::blocks([203, 150], CHANNELS[index / 2 % 4], depth, sigma as usize);
            let noise = Picture::noise([77, 66], Channels::Rgba, depth, 5);
            for edge in EDGES {
                [&ramp, &blocks, &noise].into_iter().for_each(|picture| gaussian(sigma, edge).check(engines, picture));
            }
        }
    }

    fn worst_case_patterns_stay_within_tolerance(engines) {
        for (depth, sigma) in both_sides().filter(|&(_, sigma)| sigma < 30.0) {
            let case = gaussian(sigma, Edge::Clamp);
            let len = (11.0 * sigma) as usize;
            if depth != Depth::U8 {
                case.check(engines, &worst_case(&engines[0], depth, sigma, len));
            }
            // Stripes at a shrink's own spacing alias into a flat error, and a white frame round a
            // black square is all tail.
            for period in [2, 4, 8] {
                let stripes = |x: usize, y: usize, _| f64::from((x % period < period / 2) ^ (y % period < period / 2 && x > len / 2));
                case.check(engines, &Picture::paint([len, len], Channels::Grey, depth, stripes));
            }
            let cut = (sigma * if depth != Depth::U8 { 4.7 } else if sigma < 6.4 { 3.7 } else { 4.0 }) as usize;
            let frame = |x: usize, y: usize, _| f64::from(x.abs_diff(len / 2).max(y.abs_diff(len / 2)) > cut);
            case.check(engines, &Picture::paint([len, len], Channels::Grey, depth, frame));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_offsets_pass_four_gigabytes() {
    let width = 40_000;
    let height = 27_500;
    let mut samples = vec![200_u8; width * height * 4];
    samples[(height - 1) * width * 4..].chunks_mut(4).for_each(|pixel| pixel[0] = 0);
    let image = gpublur::Image::new(width, height, Channels::Rgba, gpublur::Samples::U8(samples)).unwrap();
    let column =
        Picture::paint(
            [1, 200],
            Channels::Grey,
            Depth::U8,
            |_, y, _| if y < 199 { 200.0 / 255.0 } else { 0.0 },
        );
    for case in [gaussian(3.0, Edge::Clamp), gaussian(20.0, Edge::Clamp)] {
        let result = crate::support::GPU[0].blur(&image, &case.blur()).unwrap().into_samples();
        let gpublur::Samples::U8(result) = result else { panic!("the depth changed") };
        for (y, wanted) in (height - 200..).zip(case.exact(&column)) {
            assert!((f64::from(result[((y + 1) * width - 1) * 4]) - wanted).abs() < 1.0, "row {y}");
        }
    }
}
