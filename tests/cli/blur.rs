use gpublur::{Blur, Edge, Format, Kernel};

use crate::support::picture::Picture;
use crate::support::reference::gaussian;
use crate::support::sandbox::{Ran, SAMPLE, Sandbox, small_picture};

on_both_devices! {
    fn the_main_job_blurs_a_photo(sandbox) {
        sandbox.write("photo.jpg", SAMPLE);
        assert_eq!(sandbox.ok("photo.jpg out.png --radius 3").stdout, b"");
        let exact = gaussian(3.0, Edge::Clamp).exact(&sandbox.open("photo.jpg"));
        assert!(sandbox.open("out.png").values.iter().zip(exact).all(|(got, wanted)| (got - wanted).abs() < 1.0));
    }

    fn a_chain_gives_what_its_steps_give_through_files(sandbox) {
        let mask = "mask --center 50%,50% --radius 40%";
        let chained = sandbox.ok(&format!("in.png all.png --radius 3 --then {mask} -q --then reduce --json --compression small"));
        sandbox.ok("in.png 1.png --radius 3");
        sandbox.ok(&format!("{mask} 1.png 2.png"));
        assert_eq!(sandbox.open("all.png"), sandbox.open("2.png"));
        assert_eq!(chained.json_lines()[0]["channels"], sandbox.ok("reduce 2.png --json").json_lines()[0]["channels"]);
    }

    fn verbose_names_the_device_and_the_stages(sandbox) {
        sandbox.run("in.png out.png --radius 1 -v").expect(0, &["device: ", "as asked", "decode", "blur", "encode"]);
    }
}

#[test]
fn every_spelling_of_the_command_means_the_same() {
    let sandbox = Sandbox::new();
    sandbox.ok("in.png a.png --radius 3");
    for line in [
        "blur in.png b.png --sigma 3",
        "--radius=3px in.png -o b.png",
        "--cpu blur -r 3,3 -- in.png b.png",
        "in.png -qr3 -o b.png",
    ] {
        sandbox.ok(line);
        assert_eq!(sandbox.read("b.png"), sandbox.read("a.png"), "{line}");
        std::fs::remove_file(sandbox.path("b.png")).unwrap();
    }
    sandbox.write("mask", sandbox.read("in.png"));
    sandbox.ok("./mask b.PNG --radius 3");
    assert_eq!(sandbox.read("b.PNG"), sandbox.read("a.png"));
}

#[test]
fn the_options_reach_the_blur() {
    let sandbox = Sandbox::new();
    Ran::of(
        sandbox.command("in.png out.png --kernel box --edge wrap --linear").args(["--radius", "2, 5"]),
        &[],
    )
    .expect(0, &[]);
    let blur = Blur::new(Kernel::Box, 2.0, 5.0).unwrap().edge(Edge::Wrap).linear(true);
    assert_eq!(
        sandbox.open("out.png"),
        Picture::of(&crate::support::CPUS[0].blur(&small_picture().image(), &blur).unwrap())
    );
    assert!(sandbox.ok("blur --help").text().contains("2,5 is two radii"));
    assert!(sandbox.ok("--help").text().contains("0.2 s"));
}

#[test]
fn wrong_usage_exits_2_and_names_the_option() {
    let sandbox = Sandbox::new();
    for radius in ["-1", "nan", "inf", "10001", "abc", "1,2,3", "101%", "1.5 --kernel box", ""] {
        sandbox.run(&format!("in.png out.png --radius {radius}")).expect(2, &["--radius"]);
    }
    for (line, word) in [
        ("in.png out.png", "--radius"),
        ("in.png --radius 1", "no output"),
        ("in.png a.png b.png --radius 1", "--out-dir"),
        ("in.png out.heic --radius 1", "not a format"),
        ("in.png out.png --radius 1 --quality 0", "--quality"),
        ("in.png out.png --radius 1 --cpu --then reduce --gpu", "--gpu"),
        ("in.png out.png --radius 1 --then", "--then"),
        ("in.png out.png --radius 1 --then --then reduce", "--then"),
        ("in.png out.png --radius 1 --then --cpu", "--then"),
        ("in.png out.png --radius 1 --then reduce other.png", "--then"),
        ("in.png out.png --radius 1 --then devices", "--then"),
        ("in.png - --radius 1 --then reduce", "standard output"),
        ("", "Usage"),
    ] {
        sandbox.run(line).expect(2, &[word]);
    }
    assert_eq!(sandbox.list("."), ["in.png"]);
}

#[test]
fn a_bad_input_exits_1_and_leaves_no_output() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.png", b"");
    sandbox.write("text.png", b"hello");
    sandbox.write("cut.jpg", &SAMPLE[..SAMPLE.len() / 2]);
    for (name, cause) in [
        ("missing.png", "No such file"),
        ("empty.png", "empty"),
        ("text.png", "not an image"),
        ("cut.jpg", "truncated"),
    ] {
        sandbox.run(&format!("{name} out.png --radius 3")).expect(1, &[name, cause]);
    }
    assert_eq!(sandbox.list("."), ["cut.jpg", "empty.png", "in.png", "text.png"]);
}

#[test]
fn pipes_carry_images_and_keep_their_format() {
    let sandbox = Sandbox::new();
    assert!(
        Ran::of(&mut sandbox.command("- - --radius 1"), SAMPLE)
            .expect(0, &[])
            .stdout
            .starts_with(b"\xff\xd8")
    );
    let copy = sandbox.ok("in.png - --radius 0 --format qoi").stdout;
    assert_eq!(copy, crate::files::encode(&small_picture().image(), Format::Qoi));

    sandbox.write("photo.jpg", SAMPLE);
    let closed = sandbox
        .shell("$GPUBLUR photo.jpg - --radius 1 --format ppm | head -c 2; exit ${PIPESTATUS[0]}")
        .expect(0, &[]);
    assert_eq!((closed.text(), &*closed.stderr), ("P6", ""));
}
