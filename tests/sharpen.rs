//! The unsharp mask, against the exact blur.

use gpublur::{Channels, Depth, Edge, Region, Sharpen};

use crate::support::picture::{Picture, full_scale, is_float};
use crate::support::reference::gaussian;
use crate::support::{pixel_types, result_of};

on_both_back_ends! {
    fn every_pixel_type_is_within_one_plus_amount_levels(engines) {
        for (channels, depth) in pixel_types() {
            for (radius, amount) in [(1.0, 1.0), (3.0, 0.5), (6.0, 2.0), (20.0, 1.5)] {
                // Colour under a clear pixel has no blur to be held to.
                let picture = Picture::paint([150, 67], channels, depth, |x, y, c| {
                    if channels.has_alpha() && c + 1 == channels.count() { 1.0 } else { crate::support::picture::random(c as u64, x / 3 + y / 3 * 99) }
                });
                let blurred = gaussian(radius, Edge::Clamp).exact(&picture);
                let saturated = |value: f64| if is_float(depth) { value } else { value.clamp(0.0, full_scale(depth)) };
                let exact: Vec<_> = picture.values.iter().zip(blurred).map(|(own, blur)| saturated(own + amount * (own - blur))).collect();
                for engine in engines {
                    let result = result_of(engine, &picture, Sharpen::new(radius).unwrap().amount(amount).unwrap());
                    // For deeper samples a level is the blur's own tolerance.
                    let level = |value: f64| match depth {
                        Depth::U8 => 1.0,
                        Depth::U16 => 4.0,
                        Depth::F16 => 6e-5 + value.abs().max(1.0) / 2048.0,
                        _ => 6e-5,
                    };
                    assert_eq!(result.values.len(), exact.len());
                    for (got, &wanted) in result.values.iter().zip(&exact) {
                        let levels = (got - wanted).abs() / level(wanted);
                        assert!(levels < 1.0 + amount, "{levels} levels at radius {radius} of {}", picture.label());
                    }
                }
            }
        }
    }

    fn the_threshold_spares_grain_and_alpha_never_moves(engines) {
        for depth in [Depth::U8, Depth::U16] {
            let picture = Picture::paint([64, 40], Channels::Rgba, depth, |x, y, c| match c {
                3 => if y < 20 { 1.0 } else { 0.8 },
                _ => 0.3 + 0.4 * (x / 32) as f64 + 0.01 * ((x + y) % 2) as f64,
            });
            for engine in engines {
                let result = result_of(engine, &picture, Sharpen::new(1.0).unwrap().threshold(0.05).unwrap());
                for (index, (after, before)) in result.pixels().zip(picture.pixels()).enumerate() {
                    assert_eq!((after[0] != before[0], after[3]), ((31..33).contains(&(index % 64)), before[3]));
                }
            }
        }
    }

    fn nothing_moves_outside_a_region(engines) {
        let picture = Picture::noise([60, 40], Channels::Rgb, Depth::U8, 3);
        let left = Region::new().rectangle(0.0, 0.0, 30.0, 40.0).unwrap();
        for engine in engines {
            let result = result_of(engine, &picture, Sharpen::new(1.0).unwrap().region(left.clone()));
            assert!((0..40).all(|y| (0..60).all(|x| (result.pixel(x, y) == picture.pixel(x, y)) == (x >= 30))));
        }
    }
}
