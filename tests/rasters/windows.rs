//! A small `--max-pixels` sends a small TIFF through in windows, and the whole picture's result is the reference.

use serde_json::Value;

use super::line;
use crate::support::picture::random;
use crate::support::sandbox::Sandbox;
use crate::support::tiffs::{FLOAT, PLAIN, SIGNED, Tiff, UNSIGNED};

const SIZE: [usize; 2] = [301, 263];
const SMALL: &str = "--max-pixels 40000";

fn ground(x: usize, y: usize, band: usize) -> f64 {
    (100.0
        + 60.0 * (x as f64 / 17.0 + band as f64).sin() * (y as f64 / 11.0).cos()
        + 40.0 * random(1, y * 999 + x))
    .round()
}

fn write_maps(sandbox: &Sandbox) {
    let is_hole = |x: usize, y: usize| (x / 23 + y / 29).is_multiple_of(7);
    let heights = Tiff { no_data: Some("-9999"), ..Tiff::grey(SIZE, SIGNED, 2) };
    sandbox.write(
        "heights.tif",
        heights.of(|x, y, band| if is_hole(x, y) { -9999.0 } else { ground(x, y, band) }),
    );
    sandbox
        .write("photo.tif", Tiff { samples: 3, photometric: 2, ..Tiff::grey(SIZE, UNSIGNED, 1) }.of(ground));
    sandbox.write("bands.tif", Tiff { samples: 3, is_planar: true, ..Tiff::grey(SIZE, FLOAT, 4) }.of(ground));
    sandbox.write(
        "strips.tif",
        Tiff { chunk: [0, 3], compression: PLAIN, ..Tiff::grey(SIZE, UNSIGNED, 2) }.of(ground),
    );
}

#[track_caller]
fn assert_alike(whole: &Value, windows: &Value, tolerance: f64, case: &str) {
    match (whole, windows) {
        (Value::Object(whole), Value::Object(windows)) => {
            for (key, own) in whole.iter().filter(|(key, _)| *key != "path") {
                assert_alike(own, &windows[key], tolerance, &format!("{case}: {key}"));
            }
        }
        (Value::Array(whole), Value::Array(windows)) if whole.len() == windows.len() => {
            whole
                .iter()
                .zip(windows)
                .for_each(|(whole, windows)| assert_alike(whole, windows, tolerance, case));
        }
        (Value::Number(whole), Value::Number(windows)) => {
            let [whole, windows] = [whole, windows].map(|own| own.as_f64().unwrap());
            let tolerance =
                if case.ends_with("focus") || case.ends_with("sharpness") { 2e-3 } else { tolerance };
            assert!(
                (whole - windows).abs() <= tolerance * whole.abs().max(1.0),
                "{case}: {windows}, not {whole}"
            );
        }
        _ => assert_eq!(whole, windows, "{case}"),
    }
}

on_both_devices! {
    fn every_step_gives_the_whole_pictures_result(sandbox) {
        write_maps(sandbox);
        let exact = [
            "median -r 3",
            "median -r 2 --edge wrap",
            "morph --op close -r 4 --edge mirror --combine subtract",
            "crop --box 31,17,250,222",
            "resize --size 83% --filter nearest",
            "threshold --level 120 --ellipse 20,20,250,200",
            "redact --box 20,30,200,100 --ellipse 90,90,150,150",
            "mask --polygon 10,10,290,40,100,250 --crop",
        ];
        let close = [
            "blur -r 2.5",
            "blur -r 4 --edge wrap",
            "blur -r 2 --ellipse 30,20,240,200 --feather 9 --tint #ff000033",
            "blur -r 3 --ramp 0,0,100%,100%",
            "blur -r 5 --kernel motion --angle 70",
            "blur -r 3 --kernel guided",
            "adjust --contrast 1.2 --then sharpen",
            "resize --size 37%",
            "resize --size 500x333 --fit contain --background black",
            "crop --box 9,9,280,240 --then resize --size 400x150 --fit cover --then blur -r 1",
            "redact --box 21,33,130,100 --box 100,100,160,150 --style pixelate",
            "redact --box 21,33,50,40 --box 100,100,40,60 --style blur",
            "mask --center 150,130 --radius 120 --background 7",
        ];
        for input in ["heights.tif", "photo.tif", "bands.tif", "strips.tif"] {
            for (steps, limit) in exact.map(|own| (own, 0.0)).into_iter().chain(close.map(|own| (own, 1.0))) {
                sandbox.run(&line(steps, &format!("{input} whole.tif"))).expect(0, &[]);
                sandbox.run(&line(steps, &format!("{input} windows.tif {SMALL}"))).expect(0, &[]);
                let [whole, windows] = ["whole.tif", "windows.tif"].map(|name| sandbox.open(name));
                assert_eq!(whole.label(), windows.label(), "{steps} {input}");
                for (index, (whole, windows)) in whole.values.iter().zip(&windows.values).enumerate() {
                    let limit = if input == "bands.tif" { limit / 100.0 } else { limit };
                    let is_alike = (whole - windows).abs() <= limit || whole.is_nan() && windows.is_nan();
                    assert!(is_alike, "{steps} {input} at {index}: {windows}, not {whole}");
                }
            }
        }
    }

    fn measurements_are_the_whole_pictures(sandbox) {
        write_maps(sandbox);
        sandbox.write("long.tif", Tiff::grey([2500, 130], UNSIGNED, 1).of(ground));
        for input in ["heights.tif", "photo.tif", "bands.tif", "strips.tif", "long.tif"] {
            for steps in ["reduce --json --histogram", "reduce --json --ellipse 20,10,270,110", "median -r 1 --then reduce --json"] {
                let [whole, windows] = ["", SMALL].map(|limit| sandbox.ok(&line(steps, &format!("{input} {limit}"))).json_lines());
                assert_alike(&whole.into(), &windows.into(), 1e-6, &format!("{steps} {input}"));
            }
            let [whole, windows] = ["", SMALL].map(|limit| sandbox.ok(&format!("reduce {input} --op median,p1,p99.5 {limit}")));
            assert_eq!(whole.text(), windows.text());
        }
        let [whole, windows] = ["", SMALL].map(|limit| sandbox.ok(&format!("reduce heights.tif --per-class --json {limit}")).json_lines());
        assert_alike(&whole.into(), &windows.into(), 1e-9, "classes");
    }

    fn a_small_result_goes_to_any_format_and_through_any_step(sandbox) {
        write_maps(sandbox);
        for (name, limit) in [("whole.png", ""), ("windows.png", SMALL)] {
            sandbox.ok(&format!("crop photo.tif {name} --box 40,50,120,130 --then adjust --levels auto {limit}"));
        }
        assert_eq!(sandbox.open("whole.png").values, sandbox.open("windows.png").values);
        sandbox.ok(&format!("heights.tif first.tif -r 3 {SMALL}"));
        sandbox.ok(&format!("heights.tif again.tif -r 3 {SMALL} -j 1"));
        assert!(sandbox.read("first.tif") == sandbox.read("again.tif"));
    }
}

#[test]
fn what_cannot_go_in_windows_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    write_maps(&sandbox);
    sandbox
        .run(&format!("threshold photo.tif o.tif --level 9 --objects {SMALL}"))
        .expect(1, &["finding objects needs the whole picture", "--max-pixels"]);
    sandbox.run(&format!("photo.tif o.png -r 1 {SMALL}")).expect(1, &["photo.tif", "only one TIFF"]);
    sandbox.run(&format!("photo.tif o.tif -r 90 {SMALL}")).expect(1, &["photo.tif", "--max-pixels"]);
    assert!(!sandbox.path("o.tif").exists() && !sandbox.path("o.png").exists());
}

#[test]
fn a_header_that_claims_more_than_its_file_holds_is_refused() {
    let sandbox = Sandbox::new();
    let mut file = Tiff { chunk: [0, 999], ..Tiff::grey([251, 241], UNSIGNED, 1) }.of(|_, _, _| 0.0);
    for own in [251_u32, 241, 999] {
        let place = file.windows(4).rposition(|bytes| bytes == own.to_le_bytes()).unwrap();
        file[place..][..4].copy_from_slice(&90_000_u32.to_le_bytes());
    }
    sandbox.write("liar.tif", file);
    sandbox.run("reduce liar.tif").expect(1, &["liar.tif", "90000×90000", "more than the file holds"]);
}

#[test]
fn a_crop_reads_only_its_own_tiles_and_a_failure_leaves_nothing() {
    let sandbox = Sandbox::new();
    let mut file = Tiff::grey(SIZE, UNSIGNED, 1).of(ground);
    let middle = file.len() * 3 / 4;
    file[middle..][..40].fill(0xff);
    sandbox.write("torn.tif", file);
    sandbox.ok(&format!("crop torn.tif top.tif --box 5,5,200,60 {SMALL}"));
    sandbox.run(&format!("torn.tif out.tif -r 1 {SMALL}")).expect(1, &["torn.tif", "damaged"]);
    write_maps(&sandbox);
    sandbox.shell(&format!("ulimit -f 20; $GPUBLUR photo.tif out.tif -r 1 {SMALL}")).expect(1, &["out.tif"]);
    assert!(!sandbox.list(".").iter().any(|name| name.contains("out")));
}
