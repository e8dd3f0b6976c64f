//! `convert`, `--depth`, patterns of names, several sizes, and overlay files.

use gpublur::{Channels, Depth};

use crate::support::picture::Picture;
use crate::support::sandbox::{SAMPLE, Sandbox};

fn scan_of(file: &[u8]) -> &[u8] {
    &file[file.windows(2).rposition(|marker| marker == [0xff, 0xda]).unwrap()..]
}

on_both_devices! {
    fn an_unchanged_jpeg_keeps_its_coded_data(sandbox) {
        sandbox.write("set/a.jpg", [SAMPLE, b"a secret after the end"].concat());
        sandbox.write("labels/a.txt", "");
        for line in ["convert set/a.jpg out.jpg", "convert set/a.jpg out.jpg --metadata none", "redact set/a.jpg out.jpg --boxes labels"] {
            sandbox.run(line).expect(0, &[]);
            assert!(scan_of(&sandbox.read("out.jpg")) == scan_of(SAMPLE), "{line}");
            assert_eq!(sandbox.open("out.jpg"), sandbox.open("set/a.jpg"));
        }
        for line in ["convert set/a.jpg out.jpg --quality 50%", "redact set/a.jpg out.jpg --box 1,1,9,9"] {
            sandbox.run(line).expect(0, &[]);
            assert!(scan_of(&sandbox.read("out.jpg")) != scan_of(SAMPLE), "{line}");
        }
        sandbox.ok("convert in.png p.jpg --progressive");
        sandbox.ok("convert p.jpg again.jpg");
        assert!(sandbox.read("again.jpg") == sandbox.read("p.jpg"));
    }

    fn the_last_step_rounds_once_to_the_depth(sandbox) {
        sandbox.save("two.png", &Picture { values: vec![0.0, 1.0], ..Picture::noise([2, 1], Channels::Grey, Depth::U8, 1) });
        sandbox.ok("resize two.png deep.png --size 1x1 --fit stretch --depth 16");
        assert!((sandbox.open("deep.png").values[0] - 128.5).abs() <= 0.5);
        sandbox.ok("resize two.png real.tif --size 1x1 --fit stretch --depth f32");
        assert!((sandbox.open("real.tif").values[0] - 0.5 / 255.0).abs() < 1e-8);
        sandbox.ok("adjust two.png levels.png --levels 0,4 --depth 16");
        assert_eq!(sandbox.open("levels.png").values, [0.0, 16384.0]);
        for (name, depth) in [("real.tif", "f32"), ("real.exr", "f32"), ("deep.png", "16")] {
            sandbox.ok("in.png soft.png -r 1");
            sandbox.run(&format!("convert soft.png {name} --depth {depth}")).expect(0, &[]);
            sandbox.ok(&format!("convert {name} back.png --depth 8"));
            assert_eq!(sandbox.open("back.png"), sandbox.open("soft.png"), "{name}");
        }
        sandbox.run("convert in.png out.jpg --depth 16").expect(2, &["JPEG cannot hold 16-bit"]);
    }

    fn several_sizes_are_each_what_one_gives(sandbox) {
        sandbox.write("set/a.jpg", SAMPLE);
        sandbox.write("set/sub/b.png", sandbox.read("in.png"));
        let line = "resize set web/{dir}/{stem}-{width}.{ext} --size 20x --size 300x --then sharpen";
        let ran = sandbox.run(&format!("{line} -v")).expect(0, &[]);
        assert_eq!(ran.stderr.matches("decode").count(), 2, "{}", ran.stderr);
        assert_eq!(sandbox.list("web"), ["a-20.jpg", "a-300.jpg", "sub/b-20.png", "sub/b-300.png"]);
        sandbox.ok("resize set/a.jpg one.jpg --size 300x --then sharpen");
        assert!(sandbox.read("one.jpg") == sandbox.read("web/a-300.jpg"));
    }

    fn each_file_gets_its_own_overlay(sandbox) {
        for (name, level) in [("a", 0.2), ("b", 0.8)] {
            sandbox.write(format!("set/{name}.png"), sandbox.read("in.png"));
            sandbox.save(&format!("marks/{name}.tif"), &Picture::paint([4, 3], Channels::Grey, Depth::U16, |_, _, _| level));
        }
        sandbox.ok("overlay set out --image marks --size 100% --background none");
        for (name, level) in [("a", 51.0), ("b", 204.0)] {
            assert!(sandbox.open(format!("out/{name}.png")).values.iter().all(|&value| value == level));
        }
        sandbox.run("overlay set marks --image marks --format tif").expect(2, &["cannot also write"]);
    }
}

#[test]
fn names_that_would_collide_are_refused_before_any_write() {
    let sandbox = Sandbox::new();
    ["set/a.png", "set/sub/a.png"].iter().for_each(|name| sandbox.write(name, sandbox.read("in.png")));
    for (line, cause) in [
        ("convert set out/{stem}.jpg", "both set/a.png and set/sub/a.png"),
        (
            "resize set out/{dir}/{stem}{width}.png --size 50x --size 60x --no-enlarge",
            "two sizes of set/a.png",
        ),
        ("resize set out/{dir}/{stem}.png --size 5x --size 6x", "{width}"),
        ("resize in.png out/a.png --size 5x --size 6x", "{width}"),
        ("convert set out/{stem}{size}.png", "placeholders are"),
        ("crop set out/{dir}/{width}.png --trim", "trimmed"),
        ("convert set set/{dir}/{stem}.{ext}", "would replace this input"),
        ("frobnicate in.png out/a.png", "neither a command nor a file"),
    ] {
        sandbox.run(line).expect(2, &[cause]);
        assert!(!sandbox.path("out").exists(), "{line}");
    }
}

#[test]
fn outputs_beside_their_inputs_are_not_taken_again() {
    let sandbox = Sandbox::new();
    sandbox.write("set/a.png", sandbox.read("in.png"));
    for _ in 0..2 {
        sandbox.ok("resize set set/{dir}/{stem}-{height}.png --size x9");
    }
    assert_eq!(
        sandbox.list("set").iter().filter(|name| !name.starts_with('.')).collect::<Vec<_>>(),
        ["a-9.png", "a.png"]
    );
}

#[test]
fn a_mode_sets_the_channels_and_flattens_onto_the_background() {
    let sandbox = Sandbox::new();
    sandbox.save("clear.png", &Picture::paint([2, 1], Channels::Rgba, Depth::U8, |_, _, _| 0.0));
    sandbox.ok("convert clear.png flat.png --mode rgb --background red");
    assert_eq!(sandbox.open("flat.png").pixel(0, 0), [255.0, 0.0, 0.0]);
}
