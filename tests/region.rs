//! Regions: what they cover, and blur, reduce and redact within them.

use gpublur::{
    Blur, Channels, Color, Depth, Edge, Engine, Length, Mask, Redact, RedactStyle, Reduce, Region,
};

use crate::support::picture::{Picture, full_scale, random};
use crate::support::reference::{Case, compare, gaussian};
use crate::support::{EDGES, pixel_types};

const SIZE: [usize; 2] = [90, 70];

fn redacted(engine: &Engine, picture: &Picture, redact: &Redact) -> Picture {
    Picture::of(&engine.redact(&picture.image(), redact).unwrap())
}

/// How far a fill takes each pixel from white to black.
fn filled(engine: &Engine, region: &Region) -> Vec<f64> {
    let white = Picture::paint(SIZE, Channels::Grey, Depth::F32, |_, _, _| 1.0);
    redacted(engine, &white, &Redact::new(region.clone())).values.iter().map(|value| 1.0 - value).collect()
}

fn each_pixel<T>(value: impl Fn(f64, f64) -> T) -> Vec<T> {
    (0..SIZE[0] * SIZE[1]).map(|index| value((index % SIZE[0]) as f64, (index / SIZE[0]) as f64)).collect()
}

type Inside = fn(f64, f64) -> bool;

fn shapes() -> Vec<(Region, Inside)> {
    let triangle = [[10.0, 10.0], [70.0, 10.0], [10.0, 55.0]];
    let percent = Length::Percent;
    vec![
        (Region::new().rectangle(-5.0, 10.25, 25.5, 30.75).unwrap(), |x, y| {
            x < 20.5 && (10.25..41.0).contains(&y)
        }),
        (
            Region::new()
                .rectangle(percent(30.0), percent(10.0), percent(20.0), percent(50.0))
                .unwrap()
                .pad(percent(50.0))
                .unwrap(),
            |x, y| (18.0..54.0).contains(&x) && y < 59.5,
        ),
        (Region::new().ellipse(20.0, 30.0, 80.0, 25.0).unwrap(), |x, y| {
            ((x - 60.0) / 40.0).hypot((y - 42.5) / 12.5) < 1.0
        }),
        (Region::new().circle(40.3, 30.6, 0.2).unwrap(), |x, y| (x - 40.3).hypot(y - 30.6) < 0.2),
        (Region::new().circle(40.0, 30.0, 9.0).unwrap().pad(3.5).unwrap(), |x, y| {
            (x - 40.0).hypot(y - 30.0) < 12.5
        }),
        (Region::new().polygon(triangle).unwrap(), |x, y| {
            x > 10.0 && y > 10.0 && (x - 10.0) / 60.0 + (y - 10.0) / 45.0 < 1.0
        }),
    ]
}

/// Whether a shape surely touches a pixel, and whether it may, by points within it and just round it.
fn touches(inside: impl Fn(f64, f64) -> bool, x: f64, y: f64) -> [bool; 2] {
    let any = |slack: f64| {
        let along = |step: usize| -slack + (1.0 + 2.0 * slack) * step as f64 / 16.0;
        (0..17 * 17).any(|point| inside(x + along(point % 17), y + along(point / 17)))
    };
    [any(-1e-6), any(0.02)]
}

/// Far apart, near each other, and at the borders, with soft values in between.
fn soft_mask() -> Picture {
    Picture::paint([150, 100], Channels::Grey, Depth::U16, |x, y, _| match (x, y) {
        (0..20, 0..15) | (140.., 5..30) | (60..75, 40..60) => 1.0,
        (78..90, 45..70) => random(3, x + 200 * y),
        _ => 0.0,
    })
}

/// in + m·(blur(in·m) / blur(m) − in), on colour times alpha.
fn exact_in_region(case: Case, picture: &Picture, coverage: &[f64]) -> Vec<f64> {
    let count = picture.channels.count();
    let has_alpha = picture.channels.has_alpha();
    let blurred = |values: Vec<f64>| case.exact(&Picture { channels: Channels::Grey, values, ..*picture });
    let weights = blurred(coverage.to_vec());
    let mixed = |channel: usize| -> Vec<f64> {
        let alpha = |pixel: &[f64]| if has_alpha && channel < count - 1 { pixel[count - 1] } else { 1.0 };
        let own: Vec<f64> = picture.pixels().map(|pixel| pixel[channel] * alpha(pixel)).collect();
        let sums = blurred(own.iter().zip(coverage).map(|(value, m)| value * m).collect());
        let mix = |i: usize| {
            if coverage[i] == 0.0 { own[i] } else { own[i] + coverage[i] * (sums[i] / weights[i] - own[i]) }
        };
        (0..own.len()).map(mix).collect()
    };
    let planes: Vec<Vec<f64>> = (0..count).map(mixed).collect();
    let sample = |index: usize| match (index / count, index % count) {
        (i, channel) if has_alpha && channel < count - 1 => planes[channel][i] / planes[count - 1][i],
        (i, channel) => planes[channel][i],
    };
    (0..picture.values.len()).map(sample).collect()
}

/// Noise whose alpha is never 0.
fn visible_noise(size: [usize; 2], channels: Channels, depth: Depth, seed: u64) -> Picture {
    Picture::paint(size, channels, depth, |x, y, c| 0.05 + 0.95 * random(seed, (y * size[0] + x) * 4 + c))
}

on_both_back_ends! {
    fn a_fill_takes_every_pixel_that_a_shape_or_its_rest_touches_and_no_other(engines) {
        for (index, (region, inside)) in shapes().into_iter().enumerate() {
            for invert in [false, true] {
                let touched = each_pixel(|x, y| touches(|x, y| inside(x, y) != invert, x, y));
                for (i, (m, [surely, perhaps])) in filled(&engines[0], &region.clone().invert(invert)).into_iter().zip(touched).enumerate() {
                    assert!(m == 1.0 && perhaps || m == 0.0 && !surely, "shape {index}, {invert}, pixel {i}");
                }
            }
        }
    }

    fn coverage_is_the_area_however_thin_the_shape(engines) {
        let polygon = |corners: &[[f64; 2]]| Region::new().polygon(corners.iter().copied()).unwrap();
        let strip = polygon(&[[2.0, 4.45], [30.0, 4.45], [30.0, 4.55], [2.0, 4.55]]);
        let mut cases: Vec<(Region, Inside)> = vec![
            (strip.clone(), |x, y| (2.0..30.0).contains(&x) && (y - 4.5).abs() < 0.05),
            (strip.pad(0.1).unwrap(), |x, y| ((x - 16.0).abs() - 14.0).max(0.0).hypot(((y - 4.5).abs() - 0.05).max(0.0)) < 0.1),
            (polygon(&[[3.0, 3.0], [12.2, 40.0], [12.0, 40.0]]), |x, y| y < 40.0 && (9.0..9.2).contains(&((x - 3.0) * 37.0 / (y - 3.0))) && y > 3.0),
            (Region::new().ellipse(2.0, 4.4, 30.0, 0.2).unwrap(), |x, y| ((x - 17.0) / 15.0).hypot((y - 4.5) / 0.1) < 1.0),
        ];
        cases.extend(shapes());
        let white = Picture::paint(SIZE, Channels::Grey, Depth::F32, |_, _, _| 1.0);
        for (index, (region, inside)) in cases.into_iter().enumerate() {
            let cut = Picture::of(&engines[0].mask(&white.image(), &Mask::region(region)).unwrap());
            // The points are a Fibonacci lattice.
            let area = |x: f64, y: f64| {
                let is_inside = |&point: &u32| inside(x + (f64::from(point) + 0.5) / 987.0, y + (f64::from(point * 610 % 987) + 0.5) / 987.0);
                (0..987).filter(is_inside).count() as f64 / 987.0
            };
            for (i, (pixel, area)) in cut.pixels().zip(each_pixel(area)).enumerate() {
                assert!((pixel[1] - area).abs() < 0.012, "shape {index}, pixel {i}: {} for {area}", pixel[1]);
            }
        }
    }

    fn a_feather_fades_outwards_from_the_union(engines) {
        // Two halves, whose seam must not show in the rest's feather.
        let halves = Region::new().rectangle(20.0, 20.0, 20.0, 30.0).unwrap().rectangle(40.0, 20.0, 20.0, 30.0).unwrap();
        let region = halves.feather(8.0).unwrap();
        let outwards = each_pixel(|x, y| (20.0 - x).max(x - 59.0).max(0.0).hypot((20.0 - y).max(y - 49.0).max(0.0)));
        let inwards = each_pixel(|x, y| (x - 19.0).min(60.0 - x).min(y - 19.0).min(50.0 - y).max(0.0));
        for (region, distances) in [(region.clone(), outwards), (region.invert(true), inwards)] {
            for (i, (m, distance)) in filled(&engines[0], &region).into_iter().zip(distances).enumerate() {
                assert!((m - (1.0 - (distance - 0.5) / 8.0).clamp(0.0, 1.0)).abs() < 2e-5, "pixel {i} is {m}");
            }
        }
    }

    fn padding_grows_a_mask_or_a_polygon_by_that_distance(engines) {
        let dot = Picture::paint(SIZE, Channels::Rgb, Depth::U8, |x, y, _| f64::from((x, y) == (30, 20)) / 255.0);
        let grown = filled(&engines[0], &Region::new().mask(dot.image()).pad(6.0).unwrap());
        assert_eq!(grown, each_pixel(|x, y| f64::from((x - 30.0).hypot(y - 20.0) < 7.0)));
        let square = Region::new().polygon([[30.0, 20.0], [50.0, 20.0], [50.0, 40.0], [30.0, 40.0]]).unwrap();
        let distances = each_pixel(|x, y| (30.0 - x - 1.0).max(x - 50.0).max(0.0).hypot((20.0 - y - 1.0).max(y - 40.0).max(0.0)));
        for (m, distance) in filled(&engines[0], &square.pad(Length::Percent(25.0)).unwrap()).into_iter().zip(distances) {
            assert!(m == 1.0 && distance < 5.25 || m == 0.0 && distance >= 5.0, "{m} at {distance}");
        }
    }

    fn a_fill_leaves_nothing_and_no_style_touches_the_outside(engines) {
        let (region, _) = shapes().remove(2);
        let covered = filled(&engines[0], &region);
        for (engine, (channels, depth)) in engines.iter().cycle().zip(pixel_types()) {
            let first = Picture::noise(SIZE, channels, depth, 1);
            let mut second = first.clone();
            for (index, value) in second.values.iter_mut().enumerate().filter(|(index, _)| covered[index / channels.count()] > 0.0) {
                *value = if index % 7 == 0 { f64::NAN } else { 0.0 };
            }
            let fill = Redact::new(region.clone().feather(3.0).unwrap()).color(Color::rgb(255, 255, 255));
            let result = redacted(engine, &first, &fill);
            assert!(result == redacted(engine, &second, &fill) && result.pixel(60, 42).iter().all(|&value| value == full_scale(depth)), "{}", first.label());
            for style in [RedactStyle::Fill, RedactStyle::Pixelate, RedactStyle::Blur] {
                let result = redacted(engine, &first, &Redact::new(region.clone()).style(style));
                let same = result.pixels().zip(first.pixels()).map(|(a, b)| a == b);
                let [kept_inside, changed_outside] = same.zip(&covered).fold([0, 0], |[kept, changed], (same, &m)| {
                    [kept + usize::from(same && m > 0.0), changed + usize::from(!same && m == 0.0)]
                });
                assert!(kept_inside < 20 && changed_outside == 0, "{style:?} of {}", first.label());
            }
        }
    }

    fn pixelate_and_blur_size_themselves_to_each_shape(engines) {
        let picture = Picture::noise([300, 200], Channels::Rgb, Depth::U16, 2);
        let boxes = [[3, 5, 16, 16], [40, 20, 250, 45], [10, 100, 32, 30]];
        let add = |region: Region, [x, y, w, h]: [usize; 4]| region.rectangle(x as f64, y as f64, w as f64, h as f64).unwrap();
        let redact = Redact::new(boxes.into_iter().fold(Region::new(), add));
        let [squares, blurred] = [RedactStyle::Pixelate, RedactStyle::Blur].map(|style| redacted(&engines[0], &picture, &redact.clone().style(style)));
        for shape @ [left, top, width, height] in boxes {
            let side = width.div_ceil(4);
            let alone = Picture::of(&engines[0].blur(&picture.image(), &Blur::gaussian(side as f64).unwrap().region(add(Region::new(), shape))).unwrap());
            for (x, y) in [(0, 0), (side - 1, side.min(height - 1)), (width - 1, height - 1)] {
                let cell = |at: usize, len: usize| at / side * side..len.min(at / side * side + side);
                let reds: Vec<f64> = cell(x, width).flat_map(|x| cell(y, height).map(move |y| (x, y))).map(|(x, y)| picture.pixel(left + x, top + y)[0]).collect();
                assert!((squares.pixel(left + x, top + y)[0] - reds.iter().sum::<f64>() / reds.len() as f64).abs() < 0.6);
                assert_eq!(blurred.pixel(left + x, top + y), alone.pixel(left + x, top + y));
            }
        }
    }

    fn a_blur_in_a_region_is_within_the_tolerances(engines) {
        let mask = soft_mask();
        let boxes = [[0, 0, 20, 15], [140, 5, 10, 25], [60, 40, 15, 20], [78, 45, 12, 25], [30, 90, 3, 2]];
        let add = |region: Region, &[x, y, w, h]: &[i32; 4]| region.rectangle(f64::from(x), f64::from(y), f64::from(w), f64::from(h)).unwrap();
        let in_box = |x: usize, y: usize| boxes.iter().any(|&[l, t, w, h]| (l..l + w).contains(&(x as i32)) && (t..t + h).contains(&(y as i32)));
        let hard = Picture::paint([150, 100], Channels::Grey, Depth::U16, |x, y, _| in_box(x, y).into());
        let regions = [(Region::new().mask(mask.image()), &mask), (boxes.iter().fold(Region::new(), add), &hard)];
        let cases = [0.8, 3.0, 9.0, 40.0, 2.0].into_iter().cycle().zip(EDGES.into_iter().cycle());
        for ((engine, (channels, depth)), (sigma, edge)) in engines.iter().cycle().zip(pixel_types()).zip(cases) {
            let picture = visible_noise([150, 100], channels, depth, 5);
            let case = gaussian(sigma, edge);
            for (region, coverage) in &regions {
                let coverage: Vec<f64> = coverage.values.iter().map(|m| m / 65535.0).collect();
                let result = Picture::of(&engine.blur(&picture.image(), &case.blur().region(region.clone())).unwrap());
                compare(&picture, &result, &exact_in_region(case, &picture, &coverage))
                    .unwrap_or_else(|fault| panic!("{case:?} of {}: {fault}", picture.label()));
                assert!(result.pixels().zip(picture.pixels()).zip(&coverage).all(|((a, b), &m)| m > 0.0 || a == b));
            }
        }
    }

    fn a_region_that_is_everything_blurs_in_linear_light_and_round_nan_as_no_region_does(engines) {
        let everything = Region::new().invert(true);
        for depth in [Depth::U8, Depth::U16, Depth::F32] {
            let mut picture = visible_noise(SIZE, Channels::Rgb, depth, 6);
            picture.values[1000] = if depth == Depth::F32 { f64::NAN } else { 0.0 };
            let case = Case { linear: true, ..gaussian(2.5, Edge::Mirror) };
            let result = Picture::of(&engines[0].blur(&picture.image(), &case.blur().region(everything.clone())).unwrap());
            compare(&picture, &result, &case.exact(&picture)).unwrap();
        }
    }

    fn a_sharp_subject_casts_no_halo(engines) {
        let is_disc = |x: usize, y: usize| (x as f64 - 44.5).hypot(y as f64 - 34.5) < 15.0;
        let picture = Picture::paint(SIZE, Channels::Rgb, Depth::U8, |x, y, c| f64::from(c == if is_disc(x, y) { 0 } else { 2 }));
        let disc = Picture::paint(SIZE, Channels::Grey, Depth::U8, |x, y, _| is_disc(x, y).into());
        for region in [Region::new().mask(disc.image()), Region::new().circle(45.0, 35.0, 16.0).unwrap()] {
            let blur = Blur::gaussian(8.0).unwrap().region(region.invert(true));
            assert!(Picture::of(&engines[0].blur(&picture.image(), &blur).unwrap()) == picture);
        }
    }

    fn reduce_counts_the_pixels_that_are_half_covered(engines) {
        let mask = soft_mask();
        let reduce = Reduce::new().histogram(true).sharpness(true);
        for (engine, (channels, depth)) in engines.iter().cycle().zip(pixel_types()) {
            let picture = Picture::noise([150, 100], channels, depth, 8);
            let part = |keeps: &dyn Fn(usize) -> bool, width: usize| {
                let values: Vec<f64> = picture.pixels().enumerate().filter(|&(i, _)| keeps(i)).flat_map(|(_, pixel)| pixel).copied().collect();
                Picture { width, height: values.len() / channels.count() / width, values, ..picture }
            };
            let parts = [
                (Region::new().mask(mask.image()), part(&|i| mask.values[i] >= 32768.0, 1)),
                (Region::new().rectangle(6.5, 9.6, 100.0, 70.8).unwrap(), part(&|i| (6..107).contains(&(i % 150)) && (10..80).contains(&(i / 150)), 101)),
            ];
            for (region, part) in parts {
                let ours = engine.reduce(&picture.image(), &reduce.clone().region(region)).unwrap();
                let alone = engine.reduce(&part.image(), &reduce).unwrap();
                assert_eq!((ours.width, ours.count), (150, alone.count));
                assert!(part.width == 1 || ours.sharpness == alone.sharpness);
                for (ours, alone) in ours.channels.iter().zip(&alone.channels) {
                    assert_eq!((ours.min, ours.max, ours.exact_sum, &ours.histogram), (alone.min, alone.max, alone.exact_sum, &alone.histogram));
                    assert!((ours.stddev.unwrap() - alone.stddev.unwrap()).abs() < 1e-9);
                }
            }
            let nothing = engine.reduce(&picture.image(), &Reduce::new().region(Region::new())).unwrap();
            assert_eq!((nothing.count, nothing.channels[0].mean), (0, None));
        }
    }
}

#[test]
fn a_shape_that_touches_no_pixel_is_an_error() {
    let engine = &crate::support::CPUS[0];
    let picture = Picture::noise(SIZE, Channels::Grey, Depth::U8, 1);
    let hit = Region::new().rectangle(0.0, 0.0, 5.0, 5.0).unwrap();
    // The last two have bounds that overlap a corner of the image.
    for region in [
        hit.clone().rectangle(90.0, 0.0, 5.0, 5.0),
        hit.clone().circle(-8.0, -8.0, 11.0),
        hit.clone().polygon([[-10.0, 8.0], [8.0, -10.0], [-10.0, -10.0]]),
    ] {
        let error = engine.redact(&picture.image(), &Redact::new(region.unwrap())).unwrap_err();
        assert!(error.to_string().contains("touches no pixel of this 90×70 image"), "{error}");
    }
    let round_it = Region::new().polygon([[-1e6, -10.0], [1e6, -10.0], [0.0, 1e6]]).unwrap();
    assert!(filled(engine, &round_it).iter().all(|&m| m == 1.0));
    assert!(hit.clone().rectangle(0.0, 0.0, 0.0, 5.0).is_err() && hit.circle(f64::NAN, 0.0, 1.0).is_err());
}
