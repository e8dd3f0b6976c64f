//! `crop`, `adjust`, `overlay` and `shadow`, against f64 references.

use gpublur::{
    Adjust, Anchor, BlendMode, Channels, Color, Crop, Depth, Fit, Overlay, Pipeline, Redact, Region, Resize,
    Shadow,
};

use crate::support::picture::{Picture, full_scale, is_float};
use crate::support::{DEPTHS, pixel_types, result_of};

/// Returns red, green, blue and alpha, with white as 1. Beyond the picture all is transparent.
fn rgba(picture: &Picture, x: isize, y: isize) -> [f64; 4] {
    if !(0..picture.width as isize).contains(&x) || !(0..picture.height as isize).contains(&y) {
        return [0.0; 4];
    }
    let full = full_scale(picture.depth);
    match *picture.pixel(x as usize, y as usize) {
        [grey] => [grey, grey, grey, full],
        [grey, alpha] => [grey, grey, grey, alpha],
        [red, green, blue] => [red, green, blue, full],
        [red, green, blue, alpha] => [red, green, blue, alpha],
        _ => unreachable!(),
    }
    .map(|value| value / full)
}

/// Colour counts as far as its alpha lets it show.
#[track_caller]
fn assert_within_a_level(result: &Picture, expected: impl Fn(isize, isize) -> [f64; 4]) {
    let level = match result.depth {
        Depth::F16 => 2e-3,
        Depth::F32 => 1.0 / 65535.0,
        depth => 1.0 / full_scale(depth),
    };
    for index in 0..(result.width * result.height) as isize {
        let [x, y] = [index % result.width as isize, index / result.width as isize];
        let [got, wanted] = [rgba(result, x, y), expected(x, y)];
        for channel in 0..4 {
            let weight = if channel < 3 { wanted[3] } else { 1.0 };
            assert!(
                (got[channel] - wanted[channel]).abs() * weight <= level,
                "{} at {x},{y}: {got:?}, not {wanted:?}",
                result.label()
            );
        }
    }
}

fn adjusted([red, green, blue, alpha]: [f64; 4], depth: Depth, to_grey: bool) -> [f64; 4] {
    let limit = |value: f64| if is_float(depth) { value } else { value.clamp(0.0, 1.0) };
    let toned =
        [red, green, blue].map(|value| limit((limit(limit((value - 0.1) / 0.8) * 1.1) - 0.5) * 0.9 + 0.5));
    let grey = 0.213 * toned[0] + 0.715 * toned[1] + 0.072 * toned[2];
    let [red, green, blue] = toned.map(|value| limit(grey + 1.3 * (value - grey)));
    let grey = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    if to_grey { [grey, grey, grey, alpha] } else { [red, green, blue, alpha] }
}

fn composited(below: [f64; 4], above: [f64; 4], mode: BlendMode) -> [f64; 4] {
    if mode == BlendMode::Under {
        return composited(above, below, BlendMode::Over);
    }
    let alpha = above[3] + below[3] * (1.0 - above[3]);
    let colour = |channel: usize| {
        let [back, front] = [below[channel], above[channel]];
        let blend = match mode {
            BlendMode::Multiply => back * front,
            BlendMode::Screen => 1.0 - (1.0 - back) * (1.0 - front),
            BlendMode::Difference => (back - front).abs(),
            _ => front,
        };
        let sum =
            above[3] * ((1.0 - below[3]) * front + below[3] * blend) + (1.0 - above[3]) * below[3] * back;
        if alpha > 0.0 { sum / alpha } else { 0.0 }
    };
    [colour(0), colour(1), colour(2), alpha]
}

on_both_back_ends! {
    fn adjust_is_css_s_filters(engines) {
        let [black, white] = [10.0, 90.0].map(gpublur::Length::Percent);
        let adjust = Adjust::new().levels(black, white).unwrap().brightness(1.1).unwrap().contrast(0.9).unwrap().saturation(1.3).unwrap();
        for (channels, depth) in pixel_types() {
            let picture = Picture::noise([37, 9], channels, depth, 1);
            for (engine, to_grey) in engines.iter().flat_map(|engine| [(engine, false), (engine, true)]) {
                let result = result_of(engine, &picture, adjust.clone().grey(to_grey));
                assert_eq!(result.channels.count() < 3, to_grey || channels.count() < 3);
                assert_within_a_level(&result, |x, y| adjusted(rgba(&picture, x, y), depth, to_grey));
                let part = Region::new().rectangle(3.0, 2.0, 20.0, 5.0).unwrap();
                let result = result_of(engine, &picture, adjust.clone().grey(to_grey).region(part));
                assert_within_a_level(&result, |x, y| {
                    let own = rgba(&picture, x, y);
                    if (3..23).contains(&x) && (2..7).contains(&y) { adjusted(own, depth, to_grey) } else { own }
                });
            }
        }
    }

    fn auto_levels_reach_black_and_white(engines) {
        let dim = Picture { values: vec![300.0, 400.0, 700.0], ..Picture::noise([3, 1], Channels::Grey, Depth::U16, 1) };
        assert_eq!(result_of(&engines[0], &dim, Adjust::new().auto_levels()).values, [0.0, 16384.0, 65535.0]);
    }

    fn an_overlay_is_composited_as_the_w3c_says(engines) {
        let modes = [BlendMode::Over, BlendMode::Under, BlendMode::Multiply, BlendMode::Screen, BlendMode::Difference];
        for (channels, depth) in pixel_types() {
            let picture = Picture::noise([30, 12], channels, depth, 1);
            for (layer_channels, mode) in crate::support::CHANNELS.into_iter().flat_map(|own| modes.map(|mode| (own, mode))) {
                // It hangs over the top.
                let layer = Picture::noise([13, 14], layer_channels, depth, 2);
                let overlay = Overlay::new(layer.image()).anchor("bottom-right".parse().unwrap()).margin(3.0).unwrap();
                let result = result_of(&engines[0], &picture, overlay.opacity(0.8).unwrap().mode(mode));
                assert_within_a_level(&result, |x, y| {
                    let [red, green, blue, alpha] = rgba(&layer, x - 14, y + 5);
                    composited(rgba(&picture, x, y), [red, green, blue, 0.8 * alpha], mode)
                });
            }
        }
    }

    fn an_overlay_takes_the_picture_s_depth_and_light(engines) {
        let layer = Picture::paint([2, 2], Channels::Rgb, Depth::U8, |_, _, _| 128.0 / 255.0);
        for (depth, expected) in [(Depth::U16, 32896.0), (Depth::F32, 0.21586)] {
            let picture = Picture::noise([2, 2], Channels::Grey, depth, 1);
            let result = result_of(&engines[0], &picture, Overlay::new(layer.image()));
            assert!(result.values.len() == 12 && result.values.iter().all(|value| (value - expected).abs() < 1e-5), "{result:?}");
        }
    }

    fn the_input_can_be_laid_over_anything_but_a_redaction(engines) {
        let picture = Picture::noise([20, 10], Channels::Rgb, Depth::U8, 1);
        let dimmed = Pipeline::new().then(Adjust::new().brightness(0.0).unwrap()).then(Overlay::of_input());
        assert_eq!(Picture::of(&engines[0].run(&picture.image(), &dimmed).unwrap().image.unwrap()), picture);
        let hidden = Pipeline::new().then(Redact::new(Region::new().rectangle(0.0, 0.0, 5.0, 5.0).unwrap()));
        assert!(engines[0].run(&picture.image(), &hidden.then(Overlay::of_input())).unwrap_err().to_string().contains("bring back"));
    }

    fn a_shadow_is_the_blurred_alpha_underneath(engines) {
        let weight = |distance: isize| (-(distance * distance) as f64 / 8.0).exp();
        let total: f64 = (-30..=30).map(weight).sum();
        for (channels, depth) in pixel_types() {
            let picture = Picture::noise([9, 7], channels, depth, 1);
            let shadow = Shadow::new(2.0).unwrap().offset(-2.0, 9.0).unwrap().color(Color::rgb(255, 0, 0), 0.7).unwrap();
            let result = result_of(&engines[0], &picture, shadow);
            assert_eq!([result.width, result.height], [8 + 9 + 4, 7 + 15]);
            assert_within_a_level(&result, |x, y| {
                let cast = |index: isize| rgba(&picture, index % 9, index / 9)[3] * weight(x - 6 - index % 9) * weight(y - 9 - index / 9);
                let shade = (0..63).map(cast).sum::<f64>() / (total * total);
                composited([1.0, 0.0, 0.0, 0.7 * shade], rgba(&picture, x - 8, y), BlendMode::Over)
            });
        }
    }

    fn a_crop_and_a_trim_keep_exactly_their_pixels(engines) {
        for (channels, depth) in pixel_types() {
            let noise = Picture::noise([40, 30], channels, depth, 1);
            let is_inside = |x, y| (7..33).contains(&x) && (4..19).contains(&y);
            let is_alpha = |channel: usize| channels.has_alpha() && channel + 1 == channels.count();
            // A transparent border may hide any colours.
            let border = |x, y, channel| if is_alpha(channel) { 0.0 } else if channels.has_alpha() { noise.pixel(x, y)[channel] / full_scale(depth) } else { 1.0 };
            let picture = Picture::paint([40, 30], channels, depth, |x, y, channel| if is_inside(x, y) { 0.1 + 0.8 * noise.pixel(x, y)[channel] / full_scale(depth) } else { border(x, y, channel) });
            let expected = Picture::paint([26, 15], channels, depth, |x, y, channel| picture.pixel(x + 7, y + 4)[channel] / full_scale(depth));
            assert_eq!(result_of(&engines[0], &picture, Crop::new(Region::new().rectangle(7.0, 4.0, 26.0, 15.0).unwrap())), expected);
            assert_eq!(result_of(&engines[0], &picture, Crop::trim()), expected);
            let larger = Pipeline::new().then(Crop::trim()).then(Resize::percent(200.0).unwrap());
            assert_eq!(engines[0].run(&picture.image(), &larger).unwrap().size, [52, 30]);
        }
    }

    fn an_anchor_picks_what_a_resize_keeps(engines) {
        for depth in DEPTHS {
            let picture = Picture::paint([60, 10], Channels::Grey, depth, |x, y, _| if (41..49).contains(&x) { ((x + y) % 2) as f64 } else { x as f64 / 255.0 });
            let square = Resize::new(Some(10), Some(10)).unwrap().fit(Fit::Cover);
            let first_column = |resize: Resize| (result_of(&engines[0], &picture, resize).values[0] / full_scale(depth) * 255.0).round();
            assert_eq!(first_column(square.clone().anchor("right".parse().unwrap())), 50.0);
            assert_eq!(first_column(square.clone().anchor(Anchor::percent(20.0, 0.0).unwrap())), 10.0);
            assert_eq!(first_column(square.keep_detail()), 40.0);
            let padded = result_of(&engines[0], &picture, Resize::new(Some(60), Some(30)).unwrap().fit(Fit::Contain).anchor("bottom".parse().unwrap()));
            assert_eq!([padded.pixel(0, 19)[1], padded.pixel(0, 20)[1]], [0.0, full_scale(depth)]);
        }
    }
}
