//! Every operation's own examples, so that none can be added without a test on both back ends.

use gpublur::diagnostics::{self, Variant};
use gpublur::{Channels, Depth, Edge, Kernel, Setting};

use crate::support::picture::{Picture, full_scale};
use crate::support::sandbox::Sandbox;
use crate::support::{CPUS, pixel_types, result_of};

on_both_back_ends! {
    fn each_gives_what_the_plainest_code_does(engines) {
        let portable = CPUS.last().unwrap();
        for (channels, depth) in pixel_types() {
            // With no transparency, no colour's last digit is magnified.
            let level = |x, y, channel| if channels.has_alpha() && channel + 1 == channels.count() { 1.0 } else { ((x * 7 + y * 13 + channel * 29) % 64) as f64 / 64.0 };
            let picture = Picture::paint([67, 41], channels, depth, level);
            let limit = match depth { Depth::U8 => 2.0, Depth::U16 => 16.0, Depth::F16 => 2e-3, _ => 2.4e-4 };
            for example in diagnostics::examples() {
                for (variant, step) in example.checked_steps().unwrap() {
                    let expected = result_of(portable, &picture, step.clone());
                    for engine in engines {
                        let result = result_of(engine, &picture, step.clone());
                        assert_eq!(result.values.len(), expected.values.len());
                        for (got, wanted) in result.pixels().zip(expected.pixels()) {
                            let opacity = if result.channels.has_alpha() { got[got.len() - 1].min(wanted[got.len() - 1]) / full_scale(depth) } else { 1.0 };
                            for (got, wanted) in got.iter().zip(wanted) {
                                assert!((got - wanted).abs() * opacity <= limit, "{} with {variant:?} on {}: {got}, not {wanted}", example.name, picture.label());
                            }
                        }
                    }
                }
            }
        }
    }

    fn each_can_be_timed(engines) {
        let examples = diagnostics::examples();
        let variant = Variant { radius: 2.0, kernel: Kernel::Gaussian, edge: Edge::Clamp };
        // A sphere of a million triangles is too slow for the sanitizers.
        let rows: Vec<_> = examples.iter().filter(|example| !example.name.starts_with("voxelize")).map(|example| (example, variant)).collect();
        let image = Picture::noise([24, 20], Channels::Rgb, Depth::U8, 1).image();
        assert_eq!(diagnostics::time(&engines[0], &image, &rows).unwrap().len(), 1 + rows.len());
    }
}

#[test]
fn each_setting_that_a_message_can_name_is_a_flag() {
    let manual = Sandbox::new().run("man").text().replace("\\-", "-");
    for setting in Setting::ALL {
        let flag = format!("--{}", setting.name().replace('_', "-"));
        assert!(manual.contains(&flag), "{flag}");
    }
}
