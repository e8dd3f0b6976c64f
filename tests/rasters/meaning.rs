//! Bands, no-data, masks and wide integers stay what they were.

use gpublur::{Channels, Depth};
use tiff::encoder::colortype::{ColorType, Gray16, GrayI16};
use tiff::encoder::{TiffEncoder, TiffValue};

use super::line;
use crate::support::picture::Picture;
use crate::support::sandbox::Sandbox;
use crate::support::tiffs::{FLOAT, SIGNED, Tiff, UNSIGNED};

const SIZE: [usize; 2] = [80, 70];

fn numbers(sandbox: &Sandbox, line: &str) -> String {
    sandbox.ok(&format!("reduce {line}")).text().trim().into()
}

/// Three flat slices of 8×8, which ImageJ's description makes a stack.
fn described_stack<Kind: ColorType<Inner: Copy>>(sample: Kind::Inner) -> Vec<u8>
where
    [Kind::Inner]: TiffValue,
{
    let mut file = std::io::Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    for _ in 0..3 {
        let mut page = encoder.new_image::<Kind>(8, 8).unwrap();
        page.encoder()
            .write_tag(tiff::tags::Tag::ImageDescription, "ImageJ=1.54\nimages=3\nslices=3\n")
            .unwrap();
        page.write_data(&[sample; 64]).unwrap();
    }
    file.into_inner()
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

    fn padding_and_a_background_of_no_data_invent_no_heights(sandbox) {
        for (kind, bytes, no_data) in [(FLOAT, 4, Some("-9999")), (SIGNED, 2, None), (UNSIGNED, 2, Some("0"))] {
            sandbox.write("heights.tif", Tiff { no_data, ..Tiff::grey([80, 40], kind, bytes) }.of(|_, _, _| 515.0));
            for limit in ["", "--max-pixels 3000"] {
                sandbox.ok(&format!("resize heights.tif square.tif --size 80 --fit contain --filter box {limit}"));
                assert_eq!(numbers(sandbox, "square.tif --op min,max,area,pixels"), "515 515 3200 6400");
            }
            sandbox.ok("resize heights.tif grey.tif --size 80 --fit contain --filter box --background 114");
            assert_eq!(numbers(sandbox, "grey.tif --op min,max,area"), "114 515 6400");
            if let Some(no_data) = no_data {
                sandbox.ok(&format!("mask heights.tif round.tif --circle 40,20,15 --background {no_data}"));
                assert_eq!(numbers(sandbox, "round.tif --op min,max"), "515 515");
            }
        }
    }

    fn another_depth_keeps_data_and_no_data_apart(sandbox) {
        for (kind, bytes, no_data) in [(FLOAT, 4, "-9999"), (FLOAT, 4, "nan"), (SIGNED, 2, "-9999"), (UNSIGNED, 2, "0")] {
            let heights = Tiff { no_data: Some(no_data), ..Tiff::grey(SIZE, kind, bytes) };
            let height = |x: usize, y: usize, _| if y < 10 { no_data.parse().unwrap() } else { [500.0, 700.0, 1500.0][(x / 30).min(2)] };
            sandbox.write("heights.tif", heights.of(height));
            sandbox.ok("adjust heights.tif preview.tif --levels auto --depth 8");
            assert_eq!(numbers(sandbox, "preview.tif --op min,median,max,area"), "1 51 255 4800", "{no_data}");
        }
        // These have no value to spare, so their padding is a mask.
        sandbox.write("bands.tif", Tiff { samples: 5, ..Tiff::grey([80, 40], UNSIGNED, 2) }.of(|_, _, _| 514.0));
        sandbox.ok("resize bands.tif square.tif --size 80 --fit contain --depth 8");
        assert_eq!(numbers(sandbox, "square.tif --op max,area"), "2 2 2 2 2 3200");
        let coast = Tiff { no_data: Some("-9999"), ..Tiff::grey(SIZE, FLOAT, 4) };
        sandbox.write("coast.tif", coast.of(|x, y, _| if y < 10 { -9999.0 } else { x as f64 - 9.0 }));
        sandbox.run("convert coast.tif whole.tif --depth 16").expect(0, &["clipped"]);
        assert_eq!(numbers(sandbox, "whole.tif --op min,max,area"), "1 70 4800");
    }

    fn objects_keep_their_numbers_or_are_refused(sandbox) {
        sandbox.write("cells.tif", Tiff::grey(SIZE, UNSIGNED, 1).of(|x, _, _| (x % 2) as f64));
        let objects = |output: &str| sandbox.run(&format!("threshold --level 0 --objects cells.tif {output}"));
        objects("o.tif --depth f32").expect(0, &[]);
        assert_eq!(numbers(sandbox, "o.tif --op max"), "40");
        objects("o.png --depth 8").expect(1, &["cannot number"]);
        objects("o.jpg").expect(1, &["cannot number"]);
        objects("o.jpg --then adjust --levels auto").expect(0, &[]);
    }

    fn a_stack_is_cut_and_padded_with_zeros(sandbox) {
        sandbox.write("stack.tif", described_stack::<Gray16>(u16::MAX));
        sandbox.ok("mask stack.tif cut.tif --box 0,0,4,4");
        assert_eq!(numbers(sandbox, "cut.tif --total --op min,sum"), format!("0 {}", 3 * 16 * 65535));
        sandbox.ok("resize stack.tif wide.tif --size 16x8 --fit contain");
        assert_eq!(numbers(sandbox, "wide.tif --total --op min,sum"), format!("0 {}", 3 * 64 * 65535));
    }

    fn a_stack_of_signed_samples_is_padded_with_zeros_too(sandbox) {
        sandbox.write("stack.tif", described_stack::<GrayI16>(-7));
        sandbox.ok("resize stack.tif wide.tif --size 16x8 --fit contain");
        assert_eq!(numbers(sandbox, "wide.tif --total --op min,max,area"), "-7 0 384");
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

#[test]
fn gdal_s_sidecar_gives_the_no_data_and_is_kept_true() {
    let sandbox = Sandbox::new();
    sandbox.write("dem.tif", Tiff::grey(SIZE, FLOAT, 4).of(|_, y, _| if y < 10 { -9999.0 } else { 515.0 }));
    sandbox.write(
        "dem.tif.aux.xml",
        r#"<PAMDataset><SRS>EPSG:32633</SRS><GeoTransform>1000, 10, 0, 5000, 0, -10</GeoTransform>
<PAMRasterBand band="1"><NoDataValue>-9.999E+03</NoDataValue>
<Metadata><MDI key="STATISTICS_MEAN">515</MDI><MDI key="SURVEY">2020</MDI></Metadata></PAMRasterBand></PAMDataset>"#,
    );
    let sidecar = |name: &str| String::from_utf8(sandbox.read(format!("{name}.aux.xml"))).unwrap();
    sandbox.ok("crop dem.tif part.tif --box 4,2,40,40 --then resize --size 50% --filter box");
    assert_eq!(numbers(&sandbox, "part.tif --op min,max,area"), "515 515 320");
    assert!(sidecar("part.tif").contains("EPSG:32633</SRS><GeoTransform>1040, 20, 0, 4980, 0, -20<"));
    // The earlier output's sidecar goes with it.
    sandbox.ok("redact dem.tif part.tif --box 4,2,9,9");
    assert!(!sandbox.path("part.tif.aux.xml").exists());
    sandbox.write("mine.tif.aux.xml", "mine");
    sandbox.run("convert dem.tif mine.tif --no-clobber").expect(1, &["mine.tif.aux.xml"]);
    assert_eq!(sidecar("mine.tif"), "mine");
    sandbox.run("adjust dem.tif preview.png --levels 0,600 --depth 8").expect(0, &["no-data value"]);
    assert!(!sidecar("preview.png").contains("NoDataValue"));
    sandbox.ok("dem.tif --in-place --radius 1");
    assert!(sidecar("dem.tif").contains("SURVEY") && !sidecar("dem.tif").contains("STATISTICS"));
    assert_eq!(numbers(&sandbox, "dem.tif --op area"), "4800");
}

#[test]
fn a_folder_finds_its_sidecars_and_resumes_by_them() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "maps/deep/dem.tif",
        Tiff::grey(SIZE, FLOAT, 4).of(|_, y, _| if y < 10 { -1.0 } else { 515.0 }),
    );
    let area = || {
        sandbox.run("convert maps out --resume").expect(0, &[]);
        numbers(&sandbox, "out/deep/dem.tif --op area")
    };
    assert_eq!(area(), "5600");
    let sidecar =
        r#"<PAMDataset><PAMRasterBand band="1"><NoDataValue>-1</NoDataValue></PAMRasterBand></PAMDataset>"#;
    sandbox.write("maps/deep/dem.tif.aux.xml", sidecar);
    assert_eq!(area(), "4800");
    sandbox.write("scans/a.PNG", sandbox.read("in.png"));
    sandbox.write("scans/a.PGW", "2\n0\n0\n-2\n1\n-1\n");
    sandbox.run("convert scans placed").expect(0, &[]);
    assert_eq!(sandbox.list("placed").len(), 2);
}
