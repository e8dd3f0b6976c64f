//! HEIC and AVIF through the system's libheif, and JPEG XL, on files from their own tools.

use gpublur::{Channels, Depth};

use crate::files::metadata::camera_jpeg;
use crate::files::{contains, psnr, try_decode};
use crate::support::picture::{Picture, random};
use crate::support::sandbox::Sandbox;

fn smooth(channels: Channels, depth: Depth) -> Picture {
    Picture::paint([192, 128], channels, depth, |x, y, c| 0.2 + (x + c * y) as f64 / 800.0)
}

fn with_files() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.save("rgb.png", &smooth(Channels::Rgb, Depth::U8));
    sandbox.save("rgba.png", &smooth(Channels::Rgba, Depth::U8));
    sandbox.script("mkdir set; heif-enc -q 90 rgb.png -o set/a.heic; avifenc --lossless rgba.png set/b.avif; cjxl -d 0 rgb.png set/c.jxl; cjxl -d 0.5 rgb.png set/d.jxl");
    sandbox
}

#[test]
#[ignore = "needs libheif, heif-enc, avifenc and cjxl"]
fn each_is_read_and_becomes_what_can_be_written() {
    let sandbox = with_files();
    sandbox.run("set out --radius 0").expect(0, &[]);
    assert_eq!(sandbox.list("out"), ["a.jpg", "b.avif", "c.png", "d.jpg"]);
    assert!(
        sandbox.open("set/b.avif") == sandbox.open("rgba.png")
            && sandbox.open("out/c.png") == sandbox.open("rgb.png")
    );
    assert!(
        ["out/a.jpg", "out/d.jpg"]
            .iter()
            .all(|name| psnr(&sandbox.open(name), &sandbox.open("rgb.png")) > 40.0)
    );
    sandbox.script("$GPUBLUR rgba.png ours.avif -r 0 --quality 90; avifdec ours.avif theirs.png");
    assert!(psnr(&sandbox.open("theirs.png"), &sandbox.open("rgba.png")) > 40.0);
    sandbox.script("cp set/c.jxl set/c.png");
    sandbox.run("set again --radius 0").expect(2, &["c.jxl", "c.png"]);
}

#[test]
#[ignore = "needs libheif, heif-enc, avifenc and cjxl"]
fn tiles_turns_and_deep_samples_come_out_as_they_are_shown() {
    let sandbox = with_files();
    let source = sandbox.open("rgb.png");
    sandbox.script(
        "avifenc --lossless --grid 3x2 rgb.png grid.avif; avifenc --lossless --irot 1 rgb.png turned.avif",
    );
    assert!(sandbox.open("grid.avif") == source);
    assert!(
        sandbox.open("turned.avif")
            == Picture::paint([128, 192], Channels::Rgb, Depth::U8, |x, y, c| source.pixel(191 - y, x)[c]
                / 255.0)
    );
    sandbox.save("deep.png", &smooth(Channels::Rgb, Depth::U16));
    sandbox.script(
        "avifenc -d 10 --min 0 --max 0 --cicp 12/13/1 deep.png deep.avif; cjxl -d 0 deep.png deep.jxl",
    );
    let (deep, ten_bits) = (sandbox.open("deep.png"), sandbox.open("deep.avif"));
    assert!(
        sandbox.open("deep.jxl") == deep
            && ten_bits.values.iter().zip(&deep.values).all(|(a, b)| (a - b).abs() < 200.0)
    );
    assert!(contains(&sandbox.run("deep.avif - -r 0 --format jpg").stdout, b"ICC_PROFILE"));
}

#[test]
#[ignore = "needs libheif, heif-enc, avifenc and cjxl"]
fn limits_cuts_and_mutations_are_errors() {
    let sandbox = with_files();
    for name in ["set/a.heic", "set/b.avif", "set/c.jxl", "set/d.jxl"] {
        sandbox
            .run(&format!("{name} out.png -r 0 --max-pixels 999"))
            .expect(1, &["192×128 is over the limit"]);
        let file = sandbox.read(name);
        assert!((1..40).all(|part| try_decode(&file[..file.len() * part / 40]).is_err()), "{name}");
        for round in 0..40 {
            let mut mutated = file.clone();
            mutated[(random(1, round).powi(2) * file.len() as f64) as usize] =
                (256.0 * random(2, round)) as u8;
            assert!(
                !try_decode(&mutated).is_err_and(|error| error.to_string().contains("gave up")),
                "{name}, round {round}"
            );
        }
    }
}

#[test]
#[ignore = "needs libheif, heif-enc, avifenc and cjxl"]
fn a_redaction_leaves_no_trace() {
    let sandbox = Sandbox::new();
    let output =
        |secret: f64, encode: &str| {
            let picture = Picture::paint([96, 64], Channels::Rgb, Depth::U8, |x, y, _| {
                if x < 32 && y < 32 { secret } else { 0.5 }
            });
            sandbox.write("a.jpg", camera_jpeg(&picture, 1, &[]));
            sandbox.script(&format!("rm -f b.*; {encode}; $GPUBLUR redact b.* out.avif --box 0,0,64,64"));
            sandbox.read("out.avif")
        };
    for encode in [
        "heif-enc -L -t 32 a.jpg -o b.heic",
        "avifenc --min 0 --max 0 a.jpg b.avif",
        "cjxl -d 0 --lossless_jpeg=0 a.jpg b.jxl",
    ] {
        assert!(output(0.0, encode) == output(1.0, encode), "{encode}");
    }
}

#[test]
fn without_the_library_the_package_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("in.heic", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic");
    sandbox
        .shell("GPUBLUR_LIBHEIF=missing.so $GPUBLUR in.heic out.png -r 1")
        .expect(1, &["in.heic", "libheif1"]);
    assert!(sandbox.script("GPUBLUR_LIBHEIF=missing.so $GPUBLUR devices").contains("libheif1"));
}

#[test]
#[ignore = "needs libheif, heif-enc, avifenc and cjxl"]
fn deep_samples_are_written_as_bytes_with_a_warning() {
    let sandbox = with_files();
    for (channels, bytes) in [(Channels::Rgb, "rgb.png"), (Channels::Rgba, "rgba.png")] {
        sandbox.save("deep.png", &smooth(channels, Depth::U16));
        sandbox.run("deep.png out.avif -r 0 --quality 90").expect(0, &["AVIF cannot hold 16-bit"]);
        assert!(psnr(&sandbox.open("out.avif"), &sandbox.open(bytes)) > 40.0);
    }
}

#[test]
#[ignore = "needs libheif, avifenc and cjxl"]
fn a_container_may_have_data_after_its_last_box() {
    let sandbox = Sandbox::new();
    sandbox.save("a.png", &Picture::noise([24, 16], Channels::Rgb, Depth::U8, 1));
    sandbox.script("avifenc --lossless a.png a.avif; cjxl -d 0 --container=1 a.png a.jxl");
    for name in ["a.avif", "a.jxl"] {
        for more in [&b"\n"[..], b"appended by a program"] {
            sandbox.write("longer", [&sandbox.read(name), more].concat());
            sandbox.ok("longer b.png -r 0");
            assert_eq!(sandbox.open("b.png"), sandbox.open("a.png"), "{name}");
        }
    }
}
