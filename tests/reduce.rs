//! The statistics, against plain sums.

use gpublur::{Channels, Depth, Engine, Image, Reduce, Samples};

use crate::support::picture::{Picture, full_scale, is_float, random};
use crate::support::pixel_types;

fn check(engine: &Engine, picture: &Picture, skip_transparent: bool) {
    let found = engine
        .reduce(&picture.image(), &Reduce::new().histogram(true).skip_transparent(skip_transparent))
        .unwrap();
    let skips = skip_transparent && picture.channels.has_alpha();
    let pixels: Vec<&[f64]> =
        picture.pixels().filter(|pixel| !skips || pixel[pixel.len() - 1] != 0.0).collect();
    assert_eq!((found.count, found.channels.len()), (pixels.len() as u64, picture.channels.count()));
    for (index, channel) in found.channels.iter().enumerate() {
        let values: Vec<f64> =
            pixels.iter().map(|pixel| pixel[index]).filter(|value| value.is_finite()).collect();
        let n = values.len() as f64;
        let sum = values.iter().sum::<f64>();
        let deviation = (values.iter().map(|value| (value - sum / n).powi(2)).sum::<f64>() / n).sqrt();
        let close = |got: Option<f64>, wanted: f64| {
            assert!(
                (got.unwrap() - wanted).abs() <= 1e-9 * wanted.abs(),
                "{}: {got:?}, not {wanted}",
                picture.label()
            )
        };
        assert_eq!(channel.min, values.iter().copied().reduce(f64::min));
        assert_eq!(channel.max, values.iter().copied().reduce(f64::max));
        assert_eq!(channel.exact_sum, (!is_float(picture.depth)).then_some(sum as u128));
        assert_eq!(channel.non_finite as usize, pixels.len() - values.len());
        close(channel.sum, sum);
        close(channel.mean, sum / n);
        close(channel.stddev, deviation);

        let range = if is_float(picture.depth) { 1.0 } else { full_scale(picture.depth) + 1.0 };
        let mut bins = vec![0; 256];
        values.iter().for_each(|value| bins[((value / range * 256.0) as usize).min(255)] += 1);
        assert_eq!(channel.histogram, Some(bins));
    }
}

on_both_back_ends! {
    fn every_pixel_type_matches_plain_sums(engines) {
        for (channels, depth) in pixel_types() {
            for size in [[1, 1], [15, 3], [16, 2], [17, 33], [1, 300], [521, 257]] {
                let picture = Picture::noise(size, channels, depth, 11);
                engines.iter().for_each(|engine| check(engine, &picture, false));
            }
        }
    }

    fn transparent_pixels_and_non_finite_samples_are_skipped(engines) {
        for (channels, depth) in pixel_types() {
            let picture = Picture::paint([67, 40], channels, depth, |x, y, c| match random(2, (y * 67 + x) * 4 + c) {
                chance if chance < 0.3 => 0.0,
                chance if chance > 0.9 && is_float(depth) => [f64::NAN, f64::INFINITY, -3.0, 70.0][x % 4],
                chance => chance,
            });
            engines.iter().for_each(|engine| [false, true].into_iter().for_each(|opaque| check(engine, &picture, opaque)));
        }
    }

    fn with_no_pixel_counted_there_are_no_statistics(engines) {
        let clear = Picture::paint([20, 20], Channels::Rgba, Depth::U8, |_, _, c| f64::from(c < 3)).image();
        for engine in engines {
            let found = engine.reduce(&clear, &Reduce::new().skip_transparent(true).sharpness(true)).unwrap();
            let red = &found.channels[0];
            assert_eq!((found.count, red.exact_sum), (0, None));
            assert_eq!([found.sharpness, red.min, red.max, red.sum, red.mean, red.stddev], [None; 6]);
        }
    }

    fn sums_do_not_overflow(engines) {
        let wide = Image::new(65538, 1, Channels::Grey, Samples::U16(vec![65535; 65538])).unwrap();
        let large = Image::new(4105, 4105, Channels::Grey, Samples::U8(vec![255; 4105 * 4105])).unwrap();
        for engine in engines {
            for (image, sum) in [(&wide, 65538 * 65535), (&large, 4105 * 4105 * 255)] {
                let grey = engine.reduce(image, &Reduce::new()).unwrap().channels.remove(0);
                assert_eq!((grey.name, grey.exact_sum, grey.stddev, grey.histogram), ("y", Some(sum), Some(0.0), None));
            }
        }
    }

    fn float_results_repeat(engines) {
        let image = Picture::noise([900, 700], Channels::Rgb, Depth::F32, 1).image();
        for engine in engines {
            let run = |threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| engine.reduce(&image, &Reduce::new().sharpness(true)).unwrap())
            };
            assert_eq!(run(1), run(7));
        }
    }

    fn sharpness_follows_its_formula(engines) {
        for (channels, depth) in pixel_types() {
            let picture = Picture::blocks([290, 150], channels, depth, 6);
            let luma: Vec<f64> = picture.pixels().map(|p| if p.len() > 2 { 0.299 * p[0] + 0.587 * p[1] + 0.114 * p[2] } else { p[0] }).collect();
            let anchors = || (0..150 - 16).flat_map(|y| (0..290 - 16).map(move |x| y * 290 + x));
            type Luma<'a> = &'a dyn Fn(usize, usize) -> f64;
            let mean = |term: &dyn Fn(Luma) -> f64| {
                anchors().map(|anchor| term(&|dx, dy| luma[anchor + dy * 290 + dx])).sum::<f64>() / anchors().count() as f64
            };
            let contrast = |d| mean(&|at| (at(d, 0) - at(0, 0)) * (at(d, 1) - at(0, 1)) + (at(0, d) - at(0, 0)) * (at(1, d) - at(1, 0)));
            let covariance = mean(&|at| at(0, 0) * at(1, 1)) - mean(&|at| at(0, 0)) * mean(&|at| at(1, 1));
            let wanted = (contrast(2) / (contrast(16) + covariance)).sqrt();
            for engine in engines {
                let found = engine.reduce(&picture.image(), &Reduce::new().sharpness(true)).unwrap().sharpness.unwrap();
                assert!((found - wanted).abs() < 1e-4, "{}: {found}, not {wanted}", picture.label());
            }
        }
    }
}
