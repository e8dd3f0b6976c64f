//! Bands, no-data, masks and wide integers stay what they were.

use gpublur::{Channels, Depth};

use super::line;
use crate::support::picture::Picture;
use crate::support::sandbox::Sandbox;
use crate::support::tiffs::{FLOAT, SIGNED, Tiff, UNSIGNED};

const SIZE: [usize; 2] = [80, 70];

fn numbers(sandbox: &Sandbox, line: &str) -> String {
    sandbox.ok(&format!("reduce {line}")).text().trim().into()
}

on_both_devices! {
    fn a_mask_gives_a_map_no_data_and_keeps_its_bands(sandbox) {
        let heights = Tiff { no_data: Some("-9999"), ..Tiff::grey(SIZE, SIGNED, 2) };
        sandbox.write("heights.tif", heights.of(|_, _, _| 515.0));
        sandbox.ok("mask heights.tif cut.tif --box 8,8,16,16");
        let entry = &sandbox.ok("reduce cut.tif --json").json_lines()[0];
        assert_eq!([&entry["count"], &entry["channels"][0]["max"], &entry["channels"][0]["non_finite"]], [256, 515, 0]);
        assert_eq!(entry["depth"], "i16");
        sandbox.ok("mask heights.tif filled.tif --box 8,8,16,16 --background -100");
        assert_eq!(numbers(sandbox, "filled.tif --op min,max"), "-100 515");

        // These have no value to spare, so the file gets a mask.
        sandbox.write("bands.tif", Tiff { samples: 4, ..Tiff::grey(SIZE, UNSIGNED, 2) }.of(|_, _, band| 100.0 * band as f64));
        sandbox.ok("mask bands.tif round.tif --center 40,35 --radius 20 --crop --then blur -r 3");
        assert_eq!(numbers(sandbox, "round.tif --op min,max"), "0 100 200 300 0 100 200 300");
        assert_eq!(numbers(sandbox, "round.tif --op area"), "1264");
        sandbox.run("convert round.tif round.png").expect(0, &["bands"]);
        assert_eq!((sandbox.open("round.png").pixel(0, 0)[1], sandbox.open("round.png").pixel(20, 20)[1]), (0.0, 65535.0));
    }

    fn a_histogram_spans_a_maps_data(sandbox) {
        let heights = Tiff { no_data: Some("-9999"), ..Tiff::grey(SIZE, FLOAT, 4) };
        sandbox.write("heights.tif", heights.of(|x, y, _| if y < 10 { -9999.0 } else { 500.0 + (x / 40 * 256) as f64 }));
        let entry = &sandbox.ok("reduce heights.tif --histogram --json").json_lines()[0];
        let channel = &entry["channels"][0];
        assert_eq!([&entry["count"], &channel["histogram"][0], &channel["histogram"][255]], [4800, 2400, 2400]);
        assert_eq!(channel["histogram_range"], serde_json::json!([500.0, 756.0]));
    }

    fn wide_integers_are_exact_where_they_are_moved_compared_or_counted(sandbox) {
        for (kind, bytes, first) in [(UNSIGNED, 4, 4_000_000_001_i64), (SIGNED, 4, -2_000_000_003), (SIGNED, 8, 1 << 33 | 1)] {
            sandbox.write("ids.tif", Tiff::grey(SIZE, kind, bytes).of(|x, _, _| (first + x as i64 / 10) as f64));
            for steps in ["crop --box 10,0,30,70", "median -r 1 --then crop --box 10,0,30,70", "crop --box 10,0,30,70 --then resize --size 200% --filter nearest"] {
                for limit in ["", "--max-pixels 3000"] {
                    sandbox.ok(&line(steps, &format!("ids.tif part.tif {limit}")));
                    let expected = [1, 3, 2, 2].map(|step| (first + step).to_string()).join(" ");
                    assert_eq!(numbers(sandbox, "part.tif --op min,max,mean,median"), expected, "{steps} {limit}");
                }
            }
            assert_eq!(numbers(sandbox, &format!("ids.tif --per-class --op class,area --where class={}", first + 5)), format!("{} 700", first + 5));
            sandbox.ok(&format!("threshold ids.tif above.png --level {}", first + 6));
            assert_eq!(numbers(sandbox, "above.png --op sum"), "178500");
            sandbox.run("ids.tif soft.tif -r 1").expect(0, &["rounded"]);
        }
    }
}

#[test]
fn masks_of_zeros_and_ones_and_stacks_of_masks_select_their_pixels() {
    let sandbox = Sandbox::new();
    let is_cell = |x: usize, y: usize| f64::from(x < 10 && y < 20);
    sandbox.write("cells.tif", Tiff::grey(SIZE, UNSIGNED, 1).of(|x, y, _| 10.0 + 190.0 * is_cell(x, y)));
    for (kind, bytes) in [(UNSIGNED, 1), (UNSIGNED, 2), (SIGNED, 8)] {
        sandbox.write("mask.tif", Tiff::grey(SIZE, kind, bytes).of(|x, y, _| is_cell(x, y)));
        assert_eq!(numbers(&sandbox, "cells.tif --mask mask.tif --op mean,area"), "200 200");
    }
    for frame in 0..3 {
        let picture = Picture::paint([8, 8], Channels::Grey, Depth::U8, |x, _, _| f64::from(x <= frame));
        sandbox.save(&format!("{frame}.png"), &picture);
    }
    sandbox.ok("convert %d.png stack.tif");
    sandbox.write("masks.tif", sandbox.read("stack.tif"));
    assert_eq!(numbers(&sandbox, "stack.tif --mask masks.tif --op mean,area"), "255 8\n255 16\n255 24");
    assert_eq!(numbers(&sandbox, "stack.tif --mask masks.tif --frame 1 --op area"), "16");
    sandbox.run("redact 0.png o.png --mask masks.tif").expect(1, &["masks.tif has 3 frames"]);
}

#[test]
fn a_world_file_follows_its_picture() {
    let sandbox = Sandbox::new();
    sandbox.write("in.pgw", "10\r\n0\r\n0\r\n-10\r\n1005,0\r\n1995\r\n");
    sandbox.ok("crop in.png out.jpg --box 4,6,20,20 --then resize --size 50%");
    assert_eq!(sandbox.read("out.jgw"), b"20\n0\n0\n-20\n1050\n1930\n");
    sandbox.write("in.pgw", "10 0 0");
    sandbox.run("in.png out.png -r 1").expect(1, &["in.pgw", "six numbers"]);
}

#[test]
fn an_output_of_the_same_stem_leaves_the_inputs_world_file_alone() {
    let sandbox = Sandbox::new();
    let world = b"10\n0\n0\n-10\n1005\n1995\n";
    sandbox.write("in.wld", world);
    sandbox.ok("crop in.png in.jpg --box 4,6,20,20 --then resize --size 50%");
    sandbox.ok("crop in.png in.tif --box 4,6,20,20");
    assert_eq!(sandbox.read("in.wld"), world);
    assert_eq!(sandbox.read("in.jgw"), b"20\n0\n0\n-20\n1050\n1930\n");
}
