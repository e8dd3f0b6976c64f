//! The forms of AVIF that libheif's versions read differently, and HDR from each format's own encoder.

use gpublur::{Channels, Depth};

use super::videos::FFMPEG;
use crate::files::colour::{PQ, PQ_WHITE, assert_near, patch, patches, png_with};
use crate::files::contains;
use crate::support::picture::Picture;
use crate::support::sandbox::Sandbox;

fn read(sandbox: &Sandbox, name: &str) -> Picture {
    sandbox.run(&format!("{name} read.png -r 0")).expect(0, &[]);
    sandbox.open("read.png")
}

#[test]
#[ignore = "needs libheif, avifenc and ffmpeg"]
fn limited_grey_and_alpha_fill_their_range() {
    let sandbox = Sandbox::new();
    sandbox
        .save("bars.png", &Picture::paint([128, 64], Channels::Rgb, Depth::U8, |x, _, _| f64::from(x >= 16)));
    for options in ["-r limited -d 8", "-r limited -d 10", "-r full -d 12", "-r limited --grid 2x1"] {
        sandbox.script(&format!("avifenc -y 400 --min 0 --max 0 {options} bars.png a.avif"));
        let bars = read(&sandbox, "a.avif");
        assert_eq!([patch(&bars, 0), patch(&bars, 1)], [[0.0; 3], [255.0; 3]], "{options}");
    }
    sandbox.script(&format!(
        "{FFMPEG} -i bars.png -filter_complex 'format=gray,split[a][b];[a]format=yuv444p[colour];\
         [b]lut=y=16+val*219/255,setparams=range=tv[alpha]' -map [colour] -map [alpha] -color_range tv -crf 0 b.avif"
    ));
    let cut = read(&sandbox, "b.avif");
    assert_eq!([cut.pixel(8, 8)[3], cut.pixel(24, 8)[3]], [0.0, 255.0]);
}

#[test]
#[ignore = "needs libheif and avifenc"]
fn alpha_is_cropped_turned_and_mirrored_with_its_picture() {
    let sandbox = Sandbox::new();
    sandbox.write("a.avif", include_bytes!("../data/avif/rotated_alpha.avif"));
    let turned = read(&sandbox, "a.avif");
    assert_eq!([turned.width, turned.height], [64, 96]);
    assert!(
        turned.pixel(32, 8)[0] > 190.0 && turned.pixel(32, 8)[3] == 255.0 && turned.pixel(32, 88)[3] == 0.0
    );

    // With no alpha libheif does the same, and green stands in for it.
    let noise = Picture::noise([32, 24], Channels::Rgb, Depth::U8, 3);
    sandbox.save("rgb.png", &noise);
    sandbox.save(
        "rgba.png",
        &Picture::paint([32, 24], Channels::Rgba, Depth::U8, |x, y, c| {
            noise.pixel(x, y)[[0, 1, 2, 1][c]] / 255.0
        }),
    );
    for options in ["--irot 1", "--irot 3 --imir 0", "--imir 1", "--crop 4,2,20,16 --irot 2"] {
        sandbox.script(&format!(
            "for name in rgb rgba; do avifenc --lossless {options} $name.png $name.avif; done"
        ));
        let [opaque, cut] = ["rgb.avif", "rgba.avif"].map(|name| read(&sandbox, name));
        assert_eq!([opaque.width, opaque.height], [cut.width, cut.height], "{options}");
        assert!(opaque.pixels().zip(cut.pixels()).all(|(a, b)| [a[0], a[1], a[2], a[1]] == b), "{options}");
    }
}

#[test]
#[ignore = "needs libheif"]
fn a_gain_map_goes_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("a.avif", include_bytes!("../data/avif/gain_map.avif"));
    sandbox.run("a.avif b.avif -r 1").expect(0, &["its HDR gain map was dropped"]);
}

#[test]
#[ignore = "needs libheif, avifenc and cjxl"]
fn hdr_from_every_format_gets_the_same_curve() {
    let sandbox = Sandbox::new();
    let picture = patches(&[[0.38; 3], [PQ_WHITE; 3], [0.5, 0.45, 0.4], [0.7518; 3]]);
    sandbox.write("hdr.png", png_with(&picture, &[(b"cICP", &PQ)]));
    sandbox.save("plain.png", &picture);
    sandbox.save("plain.ppm", &picture);
    // It holds the same patches. Debian's heif-enc writes no code points.
    sandbox.write("a.heic", include_bytes!("../data/avif/pq.heic"));
    sandbox.script(
        "$GPUBLUR hdr.png sdr.png -r 0 --srgb; avifenc -d 10 --cicp 9/16/9 --min 0 --max 0 plain.png a.avif
         for distance in 0 1; do cjxl -d $distance -x color_space=RGB_D65_202_Rel_PeQ plain.ppm $distance.jxl; done",
    );
    for name in ["a.avif", "a.heic", "0.jxl", "1.jxl"] {
        sandbox.ok(&format!("{name} mapped.png -r 0 --srgb"));
        for index in 0..4 {
            assert_near(
                patch(&sandbox.open("mapped.png"), index),
                patch(&sandbox.open("sdr.png"), index),
                2.5,
                name,
            );
        }
        assert_near(patch(&read(&sandbox, name), 1), [255.0 * PQ_WHITE; 3], 1.0, name);
        assert!(contains(&sandbox.read("read.png"), b"cICP\x09\x10"), "{name}");
    }
}
