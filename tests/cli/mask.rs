use gpublur::{Channels, Depth};

use crate::support::sandbox::Sandbox;

on_both_devices! {
    fn with_no_paths_it_draws_mask_png(sandbox) {
        sandbox.run("mask --center 20,10 --radius 15").expect(0, &["wrote mask.png", "40×25"]);
        let mask = sandbox.open("mask.png");
        assert_eq!((mask.channels, mask.depth), (Channels::Grey, Depth::U8));
        assert_eq!(mask.pixel(23, 13), [(255.0 * (1.0 - 3.5_f64.hypot(3.5) / 15.0)).round()]);
    }
}

#[test]
fn only_its_own_mask_png_is_replaced() {
    let sandbox = Sandbox::new();
    sandbox.ok("mask --center 4,4 --radius 4 -q");
    sandbox.ok("mask --center 8,8 --radius 4 -q");
    assert_eq!(sandbox.open("mask.png").width, 16);
    sandbox.ok("mask.png mask.png --radius 1");
    let edited = sandbox.read("mask.png");
    sandbox.run("mask --center 4,4 --radius 4").expect(1, &["mask.png", "-o"]);
    assert_eq!(sandbox.read("mask.png"), edited);
}

#[test]
fn size_depth_and_world_options_shape_the_drawing() {
    let sandbox = Sandbox::new();
    sandbox.ok("mask --center -1,0 --radius 2 --scale 4,2 --origin -1,0 --size 8x4 --depth f32 --invert -o world.tif");
    let mask = sandbox.open("world.tif");
    assert_eq!(mask.label(), "8×4 Grey f32");
    assert!((mask.pixel(4, 2)[0] - 0.25_f64.hypot(0.25) / 2.0).abs() < 1e-6);
}

#[test]
fn an_image_is_cut_cropped_or_flattened() {
    let sandbox = Sandbox::new();
    sandbox.ok("mask in.png cut.png --center 50%,50% --radius 50% --feather 0 --crop");
    let cut = sandbox.open("cut.png");
    assert_eq!((&*cut.label(), cut.pixel(0, 0)), ("30×30 Rgba 8-bit", &[0.0; 4][..]));
    sandbox.ok("mask in.png flat.png --center 20,15 --radius 5 --background #ff8800");
    assert_eq!(sandbox.open("flat.png").pixel(0, 0), [255.0, 136.0, 0.0]);
    sandbox.ok("in.png kept.png --radius 1 --background black --then mask --center 20,15 --radius 5");
    assert_eq!(sandbox.open("kept.png").channels, Channels::Rgba);
    sandbox.run("mask in.png flat.ppm --center 20,15 --radius 5").expect(0, &["warning", "no alpha"]);
    assert_eq!(sandbox.open("flat.ppm").pixel(0, 0), [255.0; 3]);
}

#[test]
fn wrong_usage_exits_2_and_names_the_option() {
    let sandbox = Sandbox::new();
    for (options, word) in [
        ("--center 5,5 --radius -1", "--radius"),
        ("--center five --radius 1", "--center"),
        ("--center 5,nan --radius 1", "--center"),
        ("--center 5,5 --radius 1 --feather -2", "--feather"),
        ("--center 5,5 --radius 1 --size 0x4", "--size"),
        ("--center -5,10 --radius 1", "--size"),
        ("--center 50%,50% --radius 1", "--size"),
        ("--center 1e9,1e9 --radius 1", "--max-pixels"),
        ("--center 5,5 --radius 1 --size 4x4 --scale 0,1", "--scale"),
        ("--center 5,5 --radius 1 --background 300,0,0", "--background"),
        ("--center 5,5 --radius 1 --background red", "--background"),
        ("--center 5,5 --radius 1 --format jpg", "--format"),
        ("--center 5,5 --radius 1 new.png", "-o new.png"),
        ("--center 5,5 --radius 1 in.png out.png --size 4x4", "--size"),
    ] {
        sandbox.run(&format!("mask {options}")).expect(2, &[word]);
    }
    assert_eq!(sandbox.list("."), ["in.png"]);
}

#[test]
fn a_bare_number_is_a_grey_and_not_hex() {
    let sandbox = Sandbox::new();
    for step in [
        "resize --size 900x9 --fit contain --background 114",
        "mask --box 9,9,2,2 --background 114",
        "redact --box 0,0,2,2 --color 114",
    ] {
        sandbox.ok(&format!("{step} in.png out.png"));
        assert_eq!(sandbox.open("out.png").pixel(0, 0)[..3], [114.0; 3], "{step}");
    }
    sandbox.run("redact in.png out.png --box 0,0,2,2 --color 300").expect(2, &["0 to 255"]);
    sandbox.ok("mask in.png out.png --box 9,9,2,2 --background 000080");
    assert_eq!(sandbox.open("out.png").pixel(0, 0)[..3], [0.0, 0.0, 128.0]);
}
