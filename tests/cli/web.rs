//! The commands that make web assets, and the hints for other tools' habits.

use gpublur::{Channels, Depth};

use crate::files::{contains, decode};
use crate::support::picture::Picture;
use crate::support::sandbox::{SAMPLE, Sandbox};

on_both_devices! {
    fn a_mask_takes_the_shapes_that_other_commands_take(sandbox) {
        let alphas = |options: &str| {
            let cut = decode(&sandbox.ok(&format!("mask in.png - {options} --keep-warm 5")).stdout);
            [(0, 0), (20, 0), (20, 15)].map(|(x, y)| cut.pixel(x, y)[3])
        };
        assert_eq!(alphas("--circle 50%,50%,10"), [0.0, 0.0, 255.0]);
        assert_eq!(alphas("--corners 8"), [0.0, 255.0, 255.0]);
        assert_eq!(alphas("--polygon 0,0,30,0,0,10 --invert"), [0.0, 0.0, 255.0]);
        sandbox.save("matte.png", &Picture::paint([40, 30], Channels::Grey, Depth::U8, |x, y, _| (x + y) as f64 / 35.0 * f64::from(x <= 20 && y <= 15)));
        assert_eq!(alphas("--mask matte.png"), [0.0, 146.0, 255.0]);
    }

    fn labels_follow_a_resize(sandbox) {
        sandbox.write("l.csv", "file,x,y,w,h\nin.png,4,6,12,8\n");
        let redacted = |marks| sandbox.ok(&format!("resize in.png - --size 50% --then redact {marks}")).stdout;
        assert!(redacted("--boxes l.csv") == redacted("--box 2,3,6,4"));
    }

    fn jpeg_options_reach_the_file(sandbox) {
        sandbox.write("in.jpg", SAMPLE);
        let output = |options: &str| sandbox.ok(&format!("in.jpg - --radius 2 {options} --keep-warm 5")).stdout;
        assert!(contains(&output("--progressive"), b"\xff\xc2") && decode(&output("--progressive")) == decode(&output("")));
        for (chroma, factors) in [("420", 0x22), ("422", 0x21), ("444", 0x11)] {
            assert!(contains(&output(&format!("--chroma {chroma}")), &[3, 1, factors, 0, 2, 0x11]), "{chroma}");
        }
    }
}

#[test]
fn srgb_converts_through_the_profile() {
    let sandbox = Sandbox::new();
    let reddish =
        Picture::paint([16, 16], Channels::Rgb, Depth::U8, |_, _, c| [200.0, 100.0, 50.0][c] / 255.0);
    sandbox.write(
        "p3.jpg",
        crate::files::metadata::camera_jpeg(
            &reddish,
            1,
            &moxcms::ColorProfile::new_display_p3().encode().unwrap(),
        ),
    );
    let converted = decode(&sandbox.ok("p3.jpg - --radius 0 --srgb --format png --metadata keep").stdout);
    // These are what the Display P3 matrix gives.
    assert!(
        converted
            .pixel(8, 8)
            .iter()
            .zip([215.0, 93.0, 31.0])
            .all(|(ours, exact)| (ours - exact).abs() <= 2.0),
        "{:?}",
        converted.pixel(8, 8)
    );
}

#[test]
fn sizes_are_spelled_in_five_ways_and_checked_before_any_work() {
    let sandbox = Sandbox::new();
    for (size, sides) in
        [("20x20", [20, 15]), ("20x", [20, 15]), ("x60", [80, 60]), ("8", [8, 6]), ("50%", [20, 15])]
    {
        let result = decode(&sandbox.ok(&format!("resize in.png - --size {size}")).stdout);
        assert_eq!([result.width, result.height], sides);
    }
    sandbox.run("resize in.png out.png --size 900 --max-pixels 5000").expect(1, &["limit"]);
}

#[test]
fn wrong_usage_and_other_tools_habits_get_our_spelling() {
    let sandbox = Sandbox::new();
    for (line, words) in [
        ("resize in.png o.png --size 0x5", "--size"),
        ("resize in.png o.png --size 5 --filter best", "--filter"),
        ("in.png o.png -r 3 --angle 5", "--kernel motion"),
        ("in.png o.png -r 3,4 --kernel disc", "one radius"),
        ("in.png o.png -r 0x3", "--radius 3"),
        ("in.png -blur 0x3 o.png", "--radius"),
        ("in.png -resize 50% o.png", "gpublur resize"),
        ("in.png o.jpg -r 1 -quality 80", "--quality"),
        ("in.png o.jpg -r 1 -strip", "--metadata none"),
        ("in.png -auto-orient -blur 0x3 o.png", "always come out upright"),
        ("in.png o.png -r 1 -colorspace sRGB", "--srgb"),
        ("in.png o.png -radius 3", "write `--radius`"),
        ("in.png o.png -r 1 -format jpg", "write `--format`"),
        ("in.png o.png -r 1 -rotate 90", "no option -rotate"),
        ("in.png o.png -r 1 --then resize -size 5", "write `--size`"),
        ("in.png -vnoout", "gpublur convert"),
        ("redact in.png o.png --box 300x30+80+65", "80,65,300,30"),
        ("identify in.png", "reduce"),
        ("in.png o.png -r 1 --then resize --szie 5", "--size"),
        ("in.png o.png", "gpublur convert"),
    ] {
        sandbox.run(line).expect(2, &[words]);
    }
    sandbox.run("in.png png:- -r 1").expect(0, &["--format png"]);
    sandbox.script("cp in.png a.png; $GPUBLUR a.png in.png out/ -r 1; $GPUBLUR a.png one/ -r 1");
    assert_eq!([sandbox.list("out").len(), sandbox.list("one").len()], [2, 1]);
}

#[test]
fn each_short_help_fits_a_screen() {
    let commands = "blur resize sharpen median morph threshold mask crop adjust overlay shadow convert reduce redact particles voxelize";
    for command in commands.split(' ').chain([""]) {
        assert!(Sandbox::new().ok(&format!("{command} -h")).text().lines().count() <= 42, "{command}");
    }
}

#[test]
fn the_overview_groups_the_commands() {
    let help = Sandbox::new().ok("-h");
    let is_heading = |line: &&str| line.ends_with(':');
    let headings: Vec<&str> = help.text().lines().filter(is_heading).collect();
    assert_eq!(
        headings,
        ["Examples:", "Blur and filter:", "Cut and combine:", "Hide:", "Measure:", "Other:"]
    );
}

#[test]
fn the_help_of_reduce_offers_no_output() {
    let help = Sandbox::new().ok("reduce --help");
    for words in ["--in-place", "--format", "IN and OUT"] {
        assert!(!help.text().contains(words), "{words}");
    }
}
