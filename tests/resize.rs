//! What a resize means, against Pillow's definition worked out in f64.

use std::f64::consts::PI;

use gpublur::{Channels, Color, Depth, Engine, ErrorKind, Fit, Pipeline, Resize, ResizeFilter};

use crate::support::picture::{Picture, full_scale, is_float};
use crate::support::reference::{Matrix, assert_close, weighted};
use crate::support::{CHANNELS, DEPTHS, pixel_types, result_of};

const FILTERS: [ResizeFilter; 4] =
    [ResizeFilter::Lanczos, ResizeFilter::Cubic, ResizeFilter::Linear, ResizeFilter::Box];

fn kernel(filter: ResizeFilter, x: f64) -> f64 {
    let d = x.abs();
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { (x * PI).sin() / (x * PI) };
    match filter {
        ResizeFilter::Lanczos if d < 3.0 => sinc(x) * sinc(x / 3.0),
        ResizeFilter::Cubic if d < 1.0 => 1.5 * d.powi(3) - 2.5 * d * d + 1.0,
        ResizeFilter::Cubic if d < 2.0 => -0.5 * (d.powi(3) - 5.0 * d * d + 8.0 * d - 4.0),
        ResizeFilter::Linear if d < 1.0 => 1.0 - d,
        ResizeFilter::Box if -0.5 < x && x <= 0.5 => 1.0,
        _ => 0.0,
    }
}

/// The weights that take the part of an axis from `from` to `to` to so many outputs.
fn matrix(filter: ResizeFilter, inputs: usize, [from, to]: [f64; 2], outputs: usize) -> Matrix {
    let scale = (to - from) / outputs as f64;
    let row = |output: usize| {
        let centre = from + (output as f64 + 0.5) * scale;
        let weight = |input: usize| (input, kernel(filter, (input as f64 - centre + 0.5) / scale.max(1.0)));
        let taps: Vec<_> = (0..inputs).map(weight).filter(|tap| tap.1 != 0.0).collect();
        let total: f64 = taps.iter().map(|tap| tap.1).sum();
        taps.into_iter().map(|(input, weight)| (input, weight / total)).collect()
    };
    (0..outputs).map(row).collect()
}

fn check_part(
    engines: &[Engine],
    picture: &Picture,
    resize: Resize,
    how: (ResizeFilter, bool),
    part: [[f64; 2]; 2],
    size: [usize; 2],
) {
    let (filter, linear) = how;
    let [x, y] =
        [0, 1].map(|axis| matrix(filter, [picture.width, picture.height][axis], part[axis], size[axis]));
    let mut exact = weighted(picture, linear, |plane| {
        crate::support::reference::separable(&plane, picture.width, &x, &y)
    });
    if !is_float(picture.depth) {
        exact.iter_mut().for_each(|value| *value = value.clamp(0.0, full_scale(picture.depth)));
    }
    for engine in engines {
        let result = result_of(engine, picture, resize.clone().filter(filter).linear(linear));
        assert_eq!([result.width, result.height], size);
        assert_close(picture, &result, &exact, 1.0, (how, size));
    }
}

fn check(engines: &[Engine], picture: &Picture, how: (ResizeFilter, bool), size: [usize; 2]) {
    let whole = [picture.width, picture.height].map(|side| [0.0, side as f64]);
    check_part(engines, picture, to(size).fit(Fit::Stretch), how, whole, size);
}

fn to([width, height]: [usize; 2]) -> Resize {
    Resize::new(Some(width), Some(height)).unwrap()
}

/// Hard edges, which overshoot, under an alpha that stays clear of zero.
fn edges(size: [usize; 2], channels: Channels, depth: Depth) -> Picture {
    let mut picture = Picture::blocks(size, channels, depth, 5);
    for pixel in picture.values.chunks_mut(channels.count()).filter(|_| channels.has_alpha()) {
        pixel[channels.count() - 1] = 0.4 * (full_scale(depth) + pixel[channels.count() - 1]);
    }
    Picture::of(&picture.image())
}

on_both_back_ends! {
    fn opaque_bytes_shrink_over_several_tiles(engines) {
        for channels in CHANNELS {
            let mut picture = Picture::noise([1701, 43], channels, Depth::U8, 9);
            for pixel in picture.values.chunks_mut(channels.count()).filter(|_| channels.has_alpha()) {
                pixel[channels.count() - 1] = 255.0;
            }
            check(engines, &picture, (ResizeFilter::Lanczos, false), [503, 13]);
        }
    }

    fn every_pixel_type_and_filter_matches_the_exact_result(engines) {
        for (channels, depth) in pixel_types() {
            for (filter, size) in FILTERS.into_iter().flat_map(|filter| [[31, 17], [211, 97], [83, 7]].map(|size| (filter, size))) {
                check(engines, &edges([83, 61], channels, depth), (filter, false), size);
            }
            check(engines, &edges([83, 61], channels, depth), (ResizeFilter::Linear, true), [29, 71]);
        }
    }

    fn extreme_ratios_and_single_pixels_match(engines) {
        let cases = [([1, 1], [7, 5]), ([97, 89], [1, 1]), ([5003, 3], [2, 11]), ([3, 5003], [13, 2]), ([2, 2], [1201, 3]), ([2400, 131], [600, 33]), ([1900, 70], [47, 69])];
        for (index, (from, size)) in cases.into_iter().enumerate() {
            for (channels, depth) in CHANNELS.into_iter().zip(DEPTHS.into_iter().cycle().skip(index)).chain([(Channels::Rgb, Depth::U8), (Channels::Rgba, Depth::U8)]) {
                check(engines, &edges(from, channels, depth), (ResizeFilter::Lanczos, false), size);
            }
        }
    }

    fn cover_takes_the_middle(engines) {
        let picture = edges([120, 60], Channels::Rgb, Depth::U8);
        check_part(engines, &picture, to([25, 25]).fit(Fit::Cover), (ResizeFilter::Lanczos, false), [[30.0, 90.0], [0.0, 60.0]], [25, 25]);
    }

    fn the_nearest_pixel_keeps_a_mask_s_classes(engines) {
        for (depth, size) in [Depth::U8, Depth::U16].into_iter().flat_map(|depth| [[31, 17], [211, 97], [160, 64]].map(|size| (depth, size))) {
            let mask = Picture::of(&Picture::noise([640, 128], Channels::Grey, depth, 3).image());
            let nearest = |at: usize, axis: usize| (2 * at + 1) * [640, 128][axis] / (2 * size[axis]);
            let exact: Vec<f64> = (0..size[0] * size[1]).map(|at| mask.pixel(nearest(at % size[0], 0), nearest(at / size[0], 1))[0]).collect();
            for engine in engines {
                let result = result_of(engine, &mask, to(size).fit(Fit::Stretch).filter(ResizeFilter::Nearest));
                assert!(result.values == exact, "{depth:?} to {size:?}");
            }
        }
    }

    fn hidden_colour_does_not_bleed(engines) {
        let picture = Picture::paint([64, 64], Channels::Rgba, Depth::U8, |x, _, c| [[0.0, 1.0, 0.0, 0.0], [1.0, 0.0, 0.0, 1.0]][x / 8 % 2][c]);
        for engine in engines {
            let result = result_of(engine, &picture, to([23, 23]));
            assert!(result.pixels().all(|pixel| pixel[1] == 0.0 && pixel[0] == if pixel[3] > 0.0 { 255.0 } else { 0.0 }));
        }
    }

    fn contain_pads_with_nothing_a_colour_or_a_backdrop(engines) {
        let picture = Picture::paint([80, 40], Channels::Rgb, Depth::U8, |_, _, c| [0.2, 0.4, 0.6][c]);
        let square = || to([20, 20]).fit(Fit::Contain);
        for engine in engines {
            let rim_and_middle = |resize: Resize| {
                let result = result_of(engine, &picture, resize);
                assert_eq!([result.width, result.height], [20, 20]);
                [4, 5].map(|y| result.pixel(10, y).to_vec())
            };
            assert_eq!(rim_and_middle(square()), [[0.0; 4], [51.0, 102.0, 153.0, 255.0]]);
            assert_eq!(rim_and_middle(square().background("red".parse::<Color>().unwrap())), [[255.0, 0.0, 0.0], [51.0, 102.0, 153.0]]);
            assert_eq!(rim_and_middle(square().backdrop(3.0).unwrap()), [[51.0, 102.0, 153.0]; 2]);
        }
    }
}

#[test]
fn sides_round_to_nearest_and_are_at_least_one() {
    let engine = &crate::support::CPUS[0];
    let picture = Picture::noise([300, 200], Channels::Grey, Depth::U8, 1);
    for (resize, size) in [
        (to([100, 100]), [100, 67]),
        (Resize::new(None, Some(50)).unwrap(), [75, 50]),
        (Resize::new(Some(1), None).unwrap(), [1, 1]),
        (Resize::percent(0.01).unwrap(), [1, 1]),
        (Resize::percent(150.0).unwrap(), [450, 300]),
        (to([900, 900]).enlarge(false), [300, 200]),
    ] {
        let result = result_of(engine, &picture, resize);
        assert_eq!([result.width, result.height], size);
    }
    assert_eq!(Resize::new(None, None).unwrap_err().kind(), ErrorKind::Usage);
    assert!(engine.run(&picture.image(), &Pipeline::new().then(Resize::percent(1e12).unwrap())).is_err());
}
