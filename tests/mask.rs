//! The mask, against its formula.

use gpublur::Length::Percent;
use gpublur::{Channels, Color, Depth, Engine, ErrorKind, Mask, Pipeline};

use crate::support::picture::{Picture, full_scale, is_float};
use crate::support::{DEPTHS, pixel_types};

fn formula(distance: f64, radius: f64, feather: f64) -> f64 {
    (if feather == 0.0 { radius - distance + 0.5 } else { (radius - distance) / feather }).clamp(0.0, 1.0)
}

fn in_pixels(centre: [f64; 2], radius: f64, feather: f64) -> impl Fn(usize, usize) -> f64 {
    move |x, y| formula((x as f64 + 0.5 - centre[0]).hypot(y as f64 + 0.5 - centre[1]), radius, feather)
}

fn draw(engine: &Engine, mask: &Mask, size: [usize; 2], depth: Depth) -> Picture {
    Picture::of(&engine.draw(mask, size, depth, &Pipeline::new()).unwrap().image.unwrap())
}

/// `wanted(x, y, channel)` is from 0 to 1. Beyond rounding, only f32's last digits may differ.
fn assert_rounds_to(result: &Picture, wanted: impl Fn(usize, usize, usize) -> f64) {
    let rounding = match result.depth {
        Depth::F16 => 1.0 / 4096.0,
        Depth::F32 => 0.0,
        depth => 0.5 / full_scale(depth),
    };
    for (index, pixel) in result.pixels().enumerate() {
        let x = index % result.width;
        let y = index / result.width;
        for (channel, value) in pixel.iter().enumerate() {
            let got = value / full_scale(result.depth);
            let wanted = wanted(x, y, channel);
            assert!(
                (got - wanted).abs() <= rounding + 6e-7,
                "{} at ({x}, {y}, {channel}): {got}, not {wanted}",
                result.label()
            );
        }
    }
}

on_both_back_ends! {
    fn a_drawn_mask_follows_the_formula(engines) {
        let circles = [([20.0, 15.0], 12.0, 12.0), ([-5.0, 10.25], 30.5, 4.0), ([9.5, 9.5], 0.0, 0.0), ([20.5, 3.5], 7.0, 90.0), ([-6000.3, -5000.0], 7840.0, 0.0)];
        for (engine, depth) in engines.iter().flat_map(|engine| DEPTHS.map(|depth| (engine, depth))) {
            for (centre, radius, feather) in circles {
                let mask = Mask::circle(centre[0], centre[1], radius).unwrap().feather(feather).unwrap();
                let m = in_pixels(centre, radius, feather);
                assert_rounds_to(&draw(engine, &mask, [41, 30], depth), |x, y, _| m(x, y));
                assert_rounds_to(&draw(engine, &mask.invert(true), [1030, 5], depth), |x, y, _| 1.0 - m(x, y));
            }
        }
    }

    fn percentages_and_the_default_feather(engines) {
        let mask = Mask::circle(Percent(25.0), Percent(50.0), Percent(40.0)).unwrap();
        let m = in_pixels([20.0, 25.0], 20.0, 20.0);
        engines.iter().for_each(|engine| assert_rounds_to(&draw(engine, &mask, [80, 50], Depth::U16), |x, y, _| m(x, y)));
    }

    fn world_coordinates_follow_the_formula(engines) {
        for (scale, origin) in [([2.0, 2.0], [0.0, 0.0]), ([10.0, -4.0], [1.0, 0.5])] {
            let mask = Mask::circle(0.25, -0.125, 0.9).unwrap().world(scale, origin).unwrap();
            let world = |i: usize, len: f64, axis: usize| ((i as f64 + 0.5) / len - 0.5) * scale[axis] + origin[axis];
            let m = |x, y, _| formula((world(x, 64.0, 0) - 0.25).hypot(world(y, 48.0, 1) + 0.125), 0.9, 0.9);
            engines.iter().for_each(|engine| assert_rounds_to(&draw(engine, &mask, [64, 48], Depth::F32), m));
        }
    }

    fn a_hard_edge_is_one_pixel_wide_in_any_world(engines) {
        let mask = Mask::circle(0.0, 0.0, 0.75).unwrap().feather(0.0).unwrap().world([2.0; 2], [0.0; 2]).unwrap();
        let m = in_pixels([32.0; 2], 24.0, 0.0);
        engines.iter().for_each(|engine| assert_rounds_to(&draw(engine, &mask, [64; 2], Depth::U8), |x, y, _| m(x, y)));
    }

    fn cutting_multiplies_alpha_and_flattening_mixes(engines) {
        let mask = Mask::circle(17.0, 9.0, 14.0).unwrap().feather(6.0).unwrap();
        let m = in_pixels([17.0, 9.0], 14.0, 6.0);
        for (engine, (channels, depth)) in engines.iter().flat_map(|engine| pixel_types().map(move |kind| (engine, kind))) {
            let source = Picture::noise([37, 21], channels, depth, 3);
            let colours = if channels.count() > 2 { 3 } else { 1 };
            let level = |x, y, c: usize| source.pixel(x, y).get(c).map_or(1.0, |value| value / full_scale(depth));
            let alpha = |x, y| m(x, y) * level(x, y, colours);

            let cut = Picture::of(&engine.mask(&source.image(), &mask).unwrap());
            assert_eq!((cut.channels.count(), cut.depth), (colours + 1, depth));
            assert_rounds_to(&cut, |x, y, c| match c {
                _ if c == colours => alpha(x, y),
                _ if cut.pixel(x, y)[colours] == 0.0 => 0.0,
                _ => level(x, y, c),
            });

            for (ground, count) in [([255, 255, 255], colours), ([255, 0, 0], 3)] {
                let onto = mask.clone().background(Color::rgb(ground[0], ground[1], ground[2]));
                let flat = Picture::of(&engine.mask(&source.image(), &onto).unwrap());
                assert_eq!(flat.channels.count(), count);
                assert_rounds_to(&flat, |x, y, c| alpha(x, y) * level(x, y, c % colours) + (1.0 - alpha(x, y)) * f64::from(ground[c]) / 255.0);
            }
        }
    }

    fn what_was_cut_is_gone(engines) {
        for (engine, depth) in engines.iter().flat_map(|engine| DEPTHS.map(|depth| (engine, depth))) {
            let mut source = Picture::noise([8, 8], Channels::Rgba, depth, 1);
            source.values[..4].fill(if is_float(depth) { f64::NAN } else { 1.0 });
            let cut = Picture::of(&engine.mask(&source.image(), &Mask::circle(4.0, 4.0, 2.0).unwrap()).unwrap());
            assert_eq!(cut.pixels().filter(|pixel| *pixel == [0.0; 4]).count(), 64 - 12);
        }
    }

    fn an_inscribed_circle_is_symmetric(engines) {
        for (engine, side) in engines.iter().flat_map(|engine| [8, 9].map(|side| (engine, side))) {
            let mask = Mask::circle(Percent(50.0), Percent(50.0), Percent(50.0)).unwrap().feather(0.0).unwrap();
            let disc = draw(engine, &mask, [side; 2], Depth::U16);
            assert!(disc.values.iter().any(|&value| value > 0.0 && value < 65535.0), "the edge is anti-aliased");
            for (x, y) in (0..side * side).map(|index| (index % side, index / side)) {
                for twin in [disc.pixel(side - 1 - x, y), disc.pixel(x, side - 1 - y), disc.pixel(y, x)] {
                    assert_eq!(disc.pixel(x, y), twin);
                }
            }
        }
    }

    fn cropping_keeps_the_circles_box(engines) {
        for (engine, (channels, depth)) in engines.iter().flat_map(|engine| pixel_types().map(move |kind| (engine, kind))) {
            let source = Picture::noise([40, 30], channels, depth, 2).image();
            for (centre, corner, size) in [([18.0, 15.0], [8, 5], [20, 20]), ([35.5, 4.0], [25, 0], [15, 14])] {
                let mask = Mask::circle(centre[0], centre[1], 10.0).unwrap().feather(0.0).unwrap();
                let [whole, cropped] = [false, true].map(|crop| Picture::of(&engine.mask(&source, &mask.clone().crop(crop)).unwrap()));
                assert_eq!([cropped.width, cropped.height], size);
                for (index, pixel) in cropped.pixels().enumerate() {
                    assert_eq!(pixel, whole.pixel(corner[0] + index % size[0], corner[1] + index / size[0]));
                }
            }
            let missed = engine.mask(&source, &Mask::circle(-50.0, 0.0, 5.0).unwrap().crop(true)).unwrap_err();
            assert!(missed.to_string().contains("leaves nothing"));
        }
    }
}

#[test]
fn bad_circles_are_refused() {
    let circle = Mask::circle(0.0, 0.0, 1.0).unwrap();
    let bad = [
        Mask::circle(0.0, 0.0, -1.0),
        Mask::circle(f64::NAN, 0.0, 1.0),
        circle.clone().feather(-1.0),
        circle.world([0.0, 1.0], [0.0; 2]),
    ];
    bad.into_iter().for_each(|mask| assert_eq!(mask.unwrap_err().kind(), ErrorKind::Usage));
}
