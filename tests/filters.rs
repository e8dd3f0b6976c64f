//! Medians, morphology, the guided filter, masks, objects and percentiles, against plain references.

use gpublur::{
    Blur, Channels, Combine, Depth, Edge, Kernel, Median, Morph, MorphOp, MorphShape, Pipeline, Reduce,
    Region, Threshold,
};

use crate::support::picture::{Picture, full_scale, is_float, random};
use crate::support::sandbox::Sandbox;
use crate::support::{DEPTHS, pixel_types, result_of};

fn inside(at: isize, len: usize, edge: Edge) -> usize {
    let len = len as isize;
    (match edge {
        Edge::Wrap => at.rem_euclid(len),
        Edge::Mirror => at.rem_euclid(2 * len).min(2 * len - 1 - at.rem_euclid(2 * len)),
        _ => at.clamp(0, len - 1),
    }) as usize
}

/// Gives `pick` the sorted samples round each one, without NaN and hidden colour.
fn windowed(
    source: &Picture,
    radius: isize,
    is_disc: bool,
    edge: Edge,
    pick: impl Fn(&[f64]) -> f64,
) -> Picture {
    let count = source.channels.count();
    let mut result = source.clone();
    for (index, own) in result.values.iter_mut().enumerate().filter(|(_, own)| !own.is_nan()) {
        let [x, y] = [index / count % source.width, index / count / source.width].map(|at| at as isize);
        let mut samples = Vec::new();
        for down in -radius..=radius {
            for across in (-radius..=radius)
                .filter(|across| !is_disc || across * across + down * down <= radius * radius)
            {
                let pixel = source
                    .pixel(inside(x + across, source.width, edge), inside(y + down, source.height, edge));
                let is_hidden =
                    source.channels.has_alpha() && index % count != count - 1 && pixel[count - 1] == 0.0;
                if !is_hidden && !pixel[index % count].is_nan() {
                    samples.push(pixel[index % count]);
                }
            }
        }
        samples.sort_by(f64::total_cmp);
        *own = if samples.is_empty() { 0.0 } else { pick(&samples) };
    }
    result
}

fn holed(size: [usize; 2], channels: Channels, depth: Depth) -> Picture {
    let mut picture = Picture::noise(size, channels, depth, 5);
    for (index, pixel) in picture.values.chunks_mut(channels.count()).enumerate() {
        if channels.has_alpha() && (index % 5 == 0 || index < 3 * size[0]) {
            pixel[pixel.len() - 1] = 0.0;
        } else if is_float(depth) && channels == Channels::Grey {
            pixel[0] *= [1.0, -1.0, 1.0, f64::NAN][index % 7 % 4];
        }
    }
    picture
}

#[track_caller]
fn assert_same(result: &Picture, expected: &Picture, case: &str) {
    assert_eq!(result.label(), expected.label(), "{case}");
    for (index, (got, wanted)) in result.values.iter().zip(&expected.values).enumerate() {
        assert!(
            got == wanted || (got.is_nan() && wanted.is_nan()),
            "{case} on {} at {index}: {got}, not {wanted}",
            result.label()
        );
    }
}

/// Returns the pixels of each connected set, in the order of their first ones.
fn components(is_set: &[bool], width: usize, takes_corners: bool) -> Vec<Vec<usize>> {
    let mut is_left = is_set.to_vec();
    let mut all = Vec::new();
    for first in 0..is_left.len() {
        let mut found: Vec<usize> =
            std::mem::take(&mut is_left[first]).then_some(first).into_iter().collect();
        let mut next = 0;
        while let Some(&pixel) = found.get(next) {
            for other in pixel.saturating_sub(width + 1)..is_left.len().min(pixel + width + 2) {
                let apart =
                    [(other % width).abs_diff(pixel % width), (other / width).abs_diff(pixel / width)];
                let touches = if takes_corners { apart[0].max(apart[1]) } else { apart[0] + apart[1] } == 1;
                if touches && std::mem::take(&mut is_left[other]) {
                    found.push(other);
                }
            }
            next += 1;
        }
        all.extend(Some(found).filter(|found| !found.is_empty()));
    }
    all
}

on_both_back_ends! {
    fn a_median_is_the_rank_of_the_sorted_window(engines) {
        let cases = [(1, 50.0, Edge::Clamp), (2, 50.0, Edge::Mirror), (2, 100.0, Edge::Wrap), (3, 20.0, Edge::Clamp), (3, 50.0, Edge::Mirror), (4, 50.0, Edge::Wrap), (11, 30.0, Edge::Clamp), (15, 50.0, Edge::Wrap), (17, 0.0, Edge::Mirror), (17, 61.5, Edge::Clamp)];
        for (channels, depth) in pixel_types() {
            for (radius, percent, edge) in cases {
                let picture = holed(if radius > 4 { [5, 11] } else { [19, 37] }, channels, depth);
                let expected = windowed(&picture, radius, false, edge, |sorted| sorted[((sorted.len() as f64 * percent / 100.0) as usize).min(sorted.len() - 1)]);
                for engine in engines {
                    let median = Median::new(radius as usize).unwrap().percentile(percent).unwrap().edge(edge);
                    assert_same(&result_of(engine, &picture, median), &expected, &format!("radius {radius}, {percent}%"));
                }
            }
        }
        for depth in DEPTHS {
            for (size, radius) in [([2100, 2], 1), ([2100, 2], 4), ([70, 131], 2), ([70, 131], 3), ([35, 67], 5), ([34, 3], 16), ([2, 200], 16)] {
                let wide = holed(size, Channels::Grey, depth);
                let expected = windowed(&wide, radius, false, Edge::Clamp, |sorted| sorted[sorted.len() / 2]);
                assert_same(&result_of(&engines[0], &wide, Median::new(radius as usize).unwrap()), &expected, "several tiles");
            }
        }
    }

    fn morphology_takes_the_extremes_of_its_shape(engines) {
        for (channels, depth) in pixel_types() {
            for (radius, shape, edge) in [(0, MorphShape::Disc, Edge::Clamp), (1, MorphShape::Disc, Edge::Clamp), (5, MorphShape::Disc, Edge::Wrap), (3, MorphShape::Square, Edge::Mirror), (31, MorphShape::Disc, Edge::Mirror), (32, MorphShape::Disc, Edge::Clamp)] {
                let picture = holed(if radius > 5 { [66, 1] } else { [67, 35] }, channels, depth);
                let eroded = windowed(&picture, radius, shape == MorphShape::Disc, edge, |sorted| sorted[0]);
                let opened = windowed(&eroded, radius, shape == MorphShape::Disc, edge, |sorted| sorted[sorted.len() - 1]);
                for engine in engines {
                    let morph = |op| Morph::new(op, radius as usize).unwrap().shape(shape).edge(edge);
                    assert_same(&result_of(engine, &picture, morph(MorphOp::Erode)), &eroded, &format!("erode {radius}"));
                    assert_same(&result_of(engine, &picture, morph(MorphOp::Open)), &opened, &format!("open {radius}"));
                }
            }
        }
    }

    fn the_guided_filter_follows_its_formula(engines) {
        for (depth, limit) in [(Depth::U8, 0.51), (Depth::U16, 1.0), (Depth::F32, 1e-5)] {
            let picture = Picture::noise([23, 19], Channels::Rgb, depth, 2);
            let with = |value: &dyn Fn(usize) -> f64| Picture { values: (0..picture.values.len()).map(value).collect(), ..picture.clone() };
            let boxed = |plane: Picture| windowed(&plane, 2, false, Edge::Clamp, |all| all.iter().sum::<f64>() / 25.0).values;
            let means = boxed(picture.clone());
            let squares = boxed(with(&|index| picture.values[index].powi(2)));
            let gain = |index: usize| 1.0 / (1.0 + (0.2 * full_scale(depth)).powi(2) / (squares[index] - means[index].powi(2)));
            let gains = boxed(with(&gain));
            let offsets = boxed(with(&|index| (1.0 - gain(index)) * means[index]));
            let result = result_of(&engines[0], &picture, Blur::new(Kernel::Guided, 2.0, 2.0).unwrap().threshold(0.2).unwrap());
            for (index, got) in result.values.iter().enumerate() {
                assert!((got - gains[index] * picture.values[index] - offsets[index]).abs() <= limit, "{depth} at {index}");
            }
        }
    }

    fn combining_saturates_and_keeps_to_its_region(engines) {
        let picture = Picture::noise([21, 17], Channels::Grey, Depth::U8, 3);
        let blur = Blur::gaussian(2.0).unwrap();
        let median = Median::new(2).unwrap();
        let blurred = result_of(&engines[0], &picture, blur.clone()).values;
        let medians = result_of(&engines[0], &picture, median.clone()).values;
        let less = result_of(&engines[0], &picture, blur.combine(Combine::Subtract)).values;
        let top = Region::new().rectangle(0.0, 0.0, 21.0, 5.0).unwrap();
        let over = result_of(&engines[0], &picture, median.combine(Combine::Divide).region(top)).values;
        for (index, &own) in picture.values.iter().enumerate() {
            assert_eq!(less[index], (own - blurred[index]).max(0.0));
            assert_eq!(over[index], if index < 105 { (own * 255.0 / medians[index]).round_ties_even().min(255.0) } else { own });
        }
    }

    fn objects_are_filled_sized_and_numbered_as_a_flood_finds_them(engines) {
        for (width, level, is_cleaned) in [(1, 100.0, false), (67, 160.0, false), (67, 110.0, true), (300, 150.0, true)] {
            let picture = Picture::noise([width, 53], Channels::Grey, Depth::U8, 4);
            let mut is_set: Vec<bool> = picture.values.iter().map(|&value| value > level).collect();
            let is_inner = |&pixel: &usize| (1..width - 1).contains(&(pixel % width)) && (1..52).contains(&(pixel / width));
            let spaces = components(&is_set.iter().map(|own| !own).collect::<Vec<_>>(), width, false);
            for &pixel in spaces.iter().filter(|space| is_cleaned && space.iter().all(is_inner)).flatten() {
                is_set[pixel] = true;
            }
            let least = if is_cleaned { 4 } else { 0 };
            let mut expected = Picture { depth: Depth::U16, values: vec![0.0; is_set.len()], ..picture.clone() };
            for (index, object) in components(&is_set, width, true).iter().filter(|object| object.len() >= least).enumerate() {
                object.iter().for_each(|&pixel| expected.values[pixel] = index as f64 + 1.0);
            }
            let threshold = Threshold::new(level).unwrap().fill_holes(is_cleaned).min_area(least as u32).objects(true);
            assert_same(&result_of(&engines[0], &picture, threshold), &expected, "objects");
        }
        let dots = Picture::paint([600, 500], Channels::Grey, Depth::U8, |x, y, _| f64::from(x % 2 + y % 2 == 0));
        assert_eq!(result_of(&engines[0], &dots, Threshold::otsu().objects(true)).pixel(598, 498), [75_000.0]);
    }

    fn otsu_s_level_parts_two_populations(engines) {
        for depth in DEPTHS {
            let picture = Picture::paint([40, 9], Channels::Rgb, depth, |x, y, _| if x < 10 { 0.8 + 0.1 * random(1, y * 40 + x) } else { 0.125 });
            let expected = Picture::paint([40, 9], Channels::Grey, Depth::U8, |x, _, _| f64::from(x >= 10));
            assert_same(&result_of(&engines[0], &picture, Threshold::otsu().invert(true)), &expected, "Otsu");
        }
    }

    fn percentiles_and_classes_match_sorted_samples(engines) {
        for depth in DEPTHS {
            let picture = holed([30, 20], Channels::Grey, depth);
            let labels = Picture::paint([30, 20], Channels::Grey, Depth::U8, |x, y, _| if y < 5 { (x / 10) as f64 / 255.0 } else { 0.0 });
            let reduce = Reduce::new().percentile(37.5).unwrap().histogram_across(-1e6, 1e6).unwrap();
            let pipeline = Pipeline::new().then(reduce.clone()).then(reduce.per_label(labels.image()));
            let entries = engines[0].measure(&picture.image(), &pipeline).unwrap().statistics;
            assert_eq!(entries.len(), 3);
            let class = entries[2].class.unwrap();
            assert_eq!((class.value, class.area, class.center, class.bounds), (2, 50, [24.5, 2.0], [20, 0, 10, 5]));
            for (number, entry) in entries.iter().enumerate() {
                let own = picture.values.iter().zip(&labels.values).filter(|&(value, &label)| !value.is_nan() && (number == 0 || label == number as f64));
                let mut sorted: Vec<f64> = own.map(|(&value, _)| value).collect();
                sorted.sort_by(f64::total_cmp);
                let place = 0.375 * (sorted.len() - 1) as f64;
                let expected = sorted[place as usize] + place.fract() * (sorted[place as usize + 1] - sorted[place as usize]);
                assert!((entry.channels[0].percentiles[0].value.unwrap() - expected).abs() < 1e-9, "{depth}");
                assert_eq!(entry.channels[0].histogram.as_ref().unwrap()[127..137].iter().sum::<u64>(), sorted.len() as u64);
            }
        }
    }
}

#[test]
fn the_command_measures_each_object_and_refuses_by_name() {
    let sandbox = Sandbox::new();
    sandbox
        .write("cells.pgm", [b"P5 5 2 255\n".as_slice(), &[90, 0, 0, 200, 210, 100, 0, 0, 0, 250]].concat());
    sandbox.ok("threshold cells.pgm labels.png --level 50 --objects");
    assert_eq!(
        sandbox.ok("reduce cells.pgm --mask labels.png --per-class --op class,area,median").text(),
        "1 2 95\n2 3 210\n"
    );
    assert_eq!(sandbox.ok("reduce labels.png --per-class --total --op class,area").text(), "0 5\n1 2\n2 3\n");
    sandbox.run("median cells.pgm o.png -r 1 --radius-z 1").expect(2, &["--radius-z"]);
    let dots = (0..600 * 500).map(|index| u8::from(index % 2 + index / 600 % 2 == 0));
    sandbox.write("dots.pgm", b"P5 600 500 255\n".iter().copied().chain(dots).collect::<Vec<_>>());
    sandbox.run("threshold dots.pgm many.png --level 0 --objects").expect(1, &["65,535", "TIFF"]);
    sandbox.ok("threshold dots.pgm many.tif --level 0 --objects");
    assert_eq!(sandbox.ok("reduce many.tif --op max").text(), "75000\n");
    sandbox.run("median cells.pgm o.png -r 251").expect(2, &["250"]);
    sandbox.run("reduce in.png --mask labels.png --per-class").expect(1, &["5×2"]);
}
