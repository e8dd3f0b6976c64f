//! Discs, lines, and a radius for each pixel, against their definitions in f64.

use gpublur::{Blur, Channels, Color, Depth, Edge, Engine, ErrorKind, Kernel, Region};

use crate::support::picture::Picture;
use crate::support::reference::{assert_close, beyond, weighted};
use crate::support::{EDGES, pixel_types, result_of};

type Taps = Vec<([i64; 2], f64)>;

fn square(reach: i64, weight: impl Fn(f64) -> f64) -> Taps {
    let offsets = (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| [x, y]));
    offsets.map(|[x, y]| ([x, y], weight((x as f64).hypot(y as f64)))).filter(|tap| tap.1 > 0.0).collect()
}

fn disc(radius: f64) -> Taps {
    square(radius as i64 + 2, |distance| (radius - distance + 0.5).clamp(0.0, 1.0))
}

fn bell(sigma: f64) -> Taps {
    square((5.0 * sigma).ceil() as i64, |distance| {
        if distance == 0.0 { 1.0 } else { (-0.5 * (distance / sigma).powi(2)).exp() }
    })
}

fn line(radius: f64, degrees: f64) -> Taps {
    let steps = radius.ceil() as i64;
    let corners = |step: i64| {
        let along = radius * step as f64 / steps as f64;
        let x = along * degrees.to_radians().cos();
        let y = -along * degrees.to_radians().sin();
        let [across, down] = [x, y].map(|at| [1.0 - (at - at.floor()), at - at.floor()]);
        [0, 1, 2, 3].map(|i| {
            ([x.floor() as i64 + i as i64 % 2, y.floor() as i64 + i as i64 / 2], across[i % 2] * down[i / 2])
        })
    };
    (-steps..=steps).flat_map(corners).collect()
}

/// Holds a blur to `slack` times the Gaussian's tolerances, where pixel (x, y) is the mean over `taps(x, y)`.
fn check(
    engines: &[Engine],
    picture: &Picture,
    blur: &Blur,
    (edge, linear): (Edge, bool),
    slack: f64,
    taps: impl Fn(usize, usize) -> Taps,
) {
    // A pixel with no radius is left as it is, so colour that alpha hides is cleared beforehand.
    let width = picture.width;
    let height = picture.height;
    let mut picture = picture.clone();
    let count = picture.channels.count();
    let has_alpha = picture.channels.has_alpha();
    picture
        .values
        .chunks_mut(count)
        .filter(|pixel| has_alpha && pixel[count - 1] == 0.0)
        .for_each(|pixel| pixel.fill(0.0));
    let picture = &picture;
    let source = |index: usize, [x, y]: [i64; 2]| {
        beyond(edge, (index / width) as i64 + y, height) * width
            + beyond(edge, (index % width) as i64 + x, width)
    };
    let rows: Vec<Vec<_>> = (0..width * height)
        .map(|index| {
            taps(index % width, index / width)
                .into_iter()
                .map(|(offset, weight)| (source(index, offset), weight))
                .collect()
        })
        .collect();
    let exact = weighted(picture, linear, |plane| {
        rows.iter().map(|taps| taps.iter().map(|&(at, weight)| plane[at] * weight).sum()).collect()
    });
    for engine in engines {
        assert_close(
            picture,
            &result_of(engine, picture, blur.clone().edge(edge).linear(linear)),
            &exact,
            slack,
            (blur, edge, linear),
        );
    }
}

fn of(kernel: Kernel, radius: f64) -> Blur {
    Blur::new(kernel, radius, radius).unwrap()
}

/// Returns 3 levels in 255 as a multiple of this depth's tolerance.
fn three_levels(depth: Depth) -> f64 {
    match depth {
        Depth::U8 => 3.0,
        Depth::U16 => 3.0 * 257.0 / 4.0,
        _ => 3.0 / 255.0 / 6e-5,
    }
}

fn rise(x: usize, y: usize) -> f64 {
    (((x as f64 + 0.5 - 8.0) * 36.0 + (y as f64 + 0.5 - 4.0) * 12.0) / (36.0 * 36.0 + 12.0 * 12.0))
        .clamp(0.0, 1.0)
}

fn ramp(kernel: Kernel, radius: f64) -> Blur {
    of(kernel, radius).ramp([8.0, 4.0], [44.0, 16.0]).unwrap()
}

on_both_back_ends! {
    fn discs_match_for_every_pixel_type(engines) {
        for (index, (channels, depth)) in pixel_types().enumerate() {
            for (turn, radius) in [0.7, 2.0, 5.3, 12.0].into_iter().enumerate() {
                let how = (EDGES[(index + turn) % 3], turn == 2);
                check(engines, &Picture::blocks([53, 41], channels, depth, 6), &of(Kernel::Disc, radius), how, 1.0, |_, _| disc(radius));
            }
        }
    }

    fn lines_match_for_every_pixel_type(engines) {
        for (index, (channels, depth)) in pixel_types().enumerate() {
            for (turn, (radius, angle)) in [(0.6, 10.0), (7.0, 0.0), (9.5, 45.0), (30.0, 90.0), (25.0, -160.0)].into_iter().enumerate() {
                let blur = of(Kernel::Motion, radius).angle(angle).unwrap();
                let how = (EDGES[(index + turn) % 3], turn == 2);
                check(engines, &Picture::blocks([53, 41], channels, depth, 6), &blur, how, 1.0, |_, _| line(radius, angle));
            }
        }
    }

    fn discs_and_lines_match_across_bands_and_beyond_the_image(engines) {
        for (size, radius) in [([9, 700], 9.0), ([600, 9], 9.0), ([140, 70], 25.0), ([1, 1], 3.0), ([7, 5], 40.0), ([3, 4], 130.0)] {
            for (edge, (channels, depth)) in EDGES.into_iter().zip([(Channels::Rgba, Depth::U8), (Channels::Rgb, Depth::U8), (Channels::Grey, Depth::F32)]) {
                let picture = Picture::blocks(size, channels, depth, 4);
                let taps = disc(radius);
                check(engines, &picture, &of(Kernel::Disc, radius), (edge, false), 1.0, |_, _| taps.clone());
                check(engines, &picture, &of(Kernel::Motion, radius).angle(62.0).unwrap(), (edge, false), 1.0, |_, _| line(radius, 62.0));
            }
        }
    }

    fn a_ramp_is_within_three_levels_of_each_pixel_s_gaussian(engines) {
        for (index, (channels, depth)) in pixel_types().enumerate() {
            let picture = Picture::blocks([56, 24], channels, depth, 1 + index % 7);
            let edge = EDGES[index % 3];
            check(engines, &picture, &ramp(Kernel::Gaussian, 5.0), (edge, false), three_levels(depth), |x, y| bell(5.0 * rise(x, y)));
            let tilted = ramp(Kernel::Gaussian, 3.0).focus(0.25).unwrap();
            check(engines, &picture, &tilted, (edge, false), three_levels(depth), |x, y| bell(3.0 * (rise(x, y) - 0.25).abs() / 0.75));
        }
    }

    fn a_map_and_a_disc_give_each_pixel_its_own_radius(engines) {
        let map = Picture::noise([56, 24], Channels::Grey, Depth::U8, 5);
        let share = |x, y| map.pixel(x, y)[0] / 255.0;
        for (index, (channels, depth)) in pixel_types().enumerate() {
            let picture = Picture::blocks([56, 24], channels, depth, 5);
            let how = (EDGES[index % 3], false);
            check(engines, &picture, &of(Kernel::Gaussian, 4.0).map(map.image()).unwrap(), how, three_levels(depth), |x, y| bell(4.0 * share(x, y)));
            check(engines, &picture, &of(Kernel::Disc, 9.0).map(map.image()).unwrap(), how, 1.0, |x, y| disc(9.0 * share(x, y)));
            check(engines, &picture, &ramp(Kernel::Disc, 7.0), how, 1.0, |x, y| disc(7.0 * rise(x, y)));
        }
    }

    fn a_pixel_with_no_radius_is_untouched(engines) {
        let picture = Picture::noise([56, 24], Channels::Rgba, Depth::U16, 2);
        for (engine, kernel) in engines.iter().flat_map(|engine| [(engine, Kernel::Gaussian), (engine, Kernel::Disc)]) {
            let result = result_of(engine, &picture, ramp(kernel, 9.0));
            assert!((0..4).all(|y| (0..7).all(|x| result.pixel(x, y) == picture.pixel(x, y))));
        }
    }

    fn the_sharp_part_casts_no_halo(engines) {
        let picture = Picture::paint([60, 30], Channels::Rgb, Depth::U8, |x, _, _| if x < 30 { 0.2 } else { 1.0 });
        let left = Region::new().rectangle(0.0, 0.0, 30.0, 30.0).unwrap();
        for blur in [ramp(Kernel::Gaussian, 9.0), ramp(Kernel::Disc, 9.0), of(Kernel::Disc, 6.0), of(Kernel::Motion, 6.0)] {
            engines.iter().for_each(|engine| assert_eq!(result_of(engine, &picture, blur.clone().region(left.clone())), picture));
        }
    }

    fn highlights_bloom_and_a_tint_is_laid_over(engines) {
        let star = Picture::paint([31, 31], Channels::Grey, Depth::U8, |x, y, _| f64::from((x, y) == (15, 15)));
        let area: f64 = disc(5.0).iter().map(|tap| tap.1).sum();
        for engine in engines {
            let bloomed = result_of(engine, &star, of(Kernel::Disc, 5.0).highlights(40.0).unwrap());
            assert!((bloomed.pixel(17, 13)[0] - 40.0 * 255.0 / area).abs() < 1.0 && bloomed.pixel(20, 20) == [0.0]);
            let tinted = result_of(engine, &star, of(Kernel::Gaussian, 1.0).tint("white".parse::<Color>().unwrap(), 0.4).unwrap());
            assert_eq!(tinted.pixel(0, 0), [102.0]);
        }
    }

    fn a_percentage_is_of_the_shorter_side(engines) {
        let picture = Picture::blocks([90, 50], Channels::Rgb, Depth::U8, 7);
        for engine in engines {
            let relative = result_of(engine, &picture, Blur::percent(Kernel::Gaussian, 6.0, 6.0).unwrap());
            assert_eq!(relative, result_of(engine, &picture, of(Kernel::Gaussian, 3.0)));
        }
    }
}

#[test]
fn settings_that_mean_nothing_together_are_refused() {
    for refused in [
        of(Kernel::Gaussian, 2.0).angle(9.0),
        of(Kernel::Gaussian, 2.0).highlights(2.0),
        of(Kernel::Gaussian, 2.0).focus(0.5),
        of(Kernel::Box, 2.0).ramp([0.0, 0.0], [1.0, 1.0]),
        of(Kernel::Disc, 2.0).ramp([1.0, 1.0], [1.0, 1.0]),
        of(Kernel::Disc, 2.0).radius_z(1.0),
        Blur::new(Kernel::Disc, 2.0, 3.0),
        Blur::new(Kernel::Motion, 501.0, 501.0),
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Usage);
    }
}
