//! What ffmpeg shows for a video's output is what it shows for the input.

use gpublur::{Channels, Depth};

use super::videos::{FFMPEG, probe};
use crate::files::colour::{PQ, PQ_WHITE, assert_near, patch, patches, png_with};
use crate::files::contains;
use crate::support::picture::Picture;
use crate::support::sandbox::Sandbox;

/// Red, green, blue and alpha of each of five bars.
const BARS: [[f64; 4]; 5] = [
    [0.0, 0.0, 0.0, 255.0],
    [255.0; 4],
    [31.0, 31.0, 31.0, 255.0],
    [32.0, 192.0, 64.0, 255.0],
    [200.0, 40.0, 90.0, 128.0],
];
const ACCURATE: &str = "-sws_flags bicubic+accurate_rnd+full_chroma_int";
const CONTAINERS: [&str; 6] = ["mp4", "mkv", "avi", "mov", "webm", "ts"];

/// A file's name, its size, its pixel format, its range, its matrix and its encoder.
type Source<'a> = (&'a str, [usize; 2], &'a str, &'a str, &'a str, &'a str);

const SOURCES: [Source; 19] = [
    ("a.mp4", [160, 48], "yuv420p", "tv", "bt709", "libx264"),
    ("a.mp4", [160, 48], "yuvj420p", "pc", "bt470bg", "libx264"),
    ("a.mp4", [1280, 32], "yuv420p", "tv", "bt709", "libx264"),
    ("a.mkv", [160, 48], "yuv422p10le", "pc", "bt709", "libx264"),
    ("a.mkv", [160, 48], "yuv420p10le", "tv", "bt2020nc", "libx265"),
    ("a.mp4", [161, 47], "yuv444p", "pc", "smpte170m", "libx264 -qp 0"),
    ("a.avi", [160, 48], "yuvj422p", "pc", "bt470bg", "mjpeg"),
    ("a.webm", [161, 47], "yuv420p", "pc", "bt709", "libvpx-vp9"),
    ("a.webm", [160, 48], "yuva420p", "tv", "bt709", "libvpx-vp9"),
    ("a.mkv", [161, 47], "yuv420p10le", "tv", "bt709", "ffv1"),
    ("a.mkv", [160, 48], "yuv444p16le", "pc", "bt709", "ffv1"),
    ("a.mkv", [160, 48], "yuva420p", "tv", "smpte170m", "ffv1"),
    ("a.mkv", [160, 48], "yuv411p", "pc", "smpte170m", "ffv1"),
    ("a.mkv", [160, 48], "gray", "pc", "", "ffv1"),
    ("a.mov", [160, 48], "yuva444p10le", "tv", "bt709", "prores_ks"),
    ("a.mov", [1280, 32], "rgb24", "pc", "", "png"),
    ("a.mov", [161, 47], "rgb48be", "pc", "", "png"),
    ("a.mov", [160, 48], "argb", "pc", "", "qtrle"),
    ("a.mkv", [160, 48], "gbrp10le", "pc", "", "ffv1"),
];

/// Returns the arguments that read a file with its alpha, which for VP9 only libvpx does.
fn input(sandbox: &Sandbox, name: &str) -> String {
    let is_vp9 = probe(sandbox, name, "stream=codec_name").contains("vp9");
    format!("{} -i {name}", if is_vp9 { "-c:v libvpx-vp9" } else { "" })
}

/// Returns the middle of each bar of the first frame, as ffmpeg shows it.
fn shown(sandbox: &Sandbox, name: &str) -> Vec<[f64; 4]> {
    let input = input(sandbox, name);
    sandbox.script(&format!("{FFMPEG} {input} -y -frames:v 1 {ACCURATE} -pix_fmt rgba shown.png"));
    let frame = sandbox.open("shown.png");
    (0..5)
        .map(|bar| frame.pixel((2 * bar + 1) * frame.width / 10, frame.height / 2).try_into().unwrap())
        .collect()
}

fn make(sandbox: &Sandbox, source: usize) -> &'static str {
    let (name, size, pixel_format, range, matrix, encoder) = SOURCES[source];
    sandbox.save(
        "bars.png",
        &Picture::paint(size, Channels::Rgba, Depth::U8, |x, _, c| BARS[5 * x / size[0]][c] / 255.0),
    );
    let colours = match matrix {
        "" => String::new(),
        _ => {
            let own = matrix.replace("bt2020nc", "bt2020").replace("bt470bg", "bt601");
            format!("-vf scale=out_range={range}:out_color_matrix={own} -colorspace {matrix}")
        }
    };
    sandbox.script(&format!(
        "{FFMPEG} -y -loop 1 -i bars.png -frames:v 8 {colours} -color_range {range} -pix_fmt {pixel_format} -c:v {encoder} {name}"
    ));
    name
}

fn check_sources(sources: impl Iterator<Item = usize>) {
    let sandbox = Sandbox::new();
    for source in sources {
        let name = make(&sandbox, source);
        let before = shown(&sandbox, name);
        for (index, container) in CONTAINERS.into_iter().enumerate() {
            let step = ["blur -r 0", "resize --size 135x41 --fit stretch"][(source + index) % 2];
            let case = format!("{:?}, {step}, {container}", SOURCES[source]);
            let ran = sandbox.run(&format!("{step} {name} out.{container}"));
            assert_eq!(ran.status, Some(0), "{case}: {}", ran.stderr);
            let is_flattened = ran.stderr.contains("flattened");
            assert!(!is_flattened || ["mp4", "avi", "ts"].contains(&container), "{case}");
            for (own, mut wanted) in
                shown(&sandbox, &format!("out.{container}")).into_iter().zip(before.clone())
            {
                if is_flattened {
                    wanted = wanted.map(|level| 255.0 + (level - 255.0) * wanted[3] / 255.0);
                    wanted[3] = 255.0;
                }
                assert!((0..4).all(|c| (own[c] - wanted[c]).abs() <= 4.0), "{case}: {own:?} for {wanted:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn every_layout_looks_the_same_in_every_container_first_half() {
    check_sources(0..SOURCES.len() / 2);
}

#[test]
#[ignore = "needs ffmpeg"]
fn every_layout_looks_the_same_in_every_container_second_half() {
    check_sources(SOURCES.len() / 2..SOURCES.len());
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_lossless_video_stays_so_unless_a_quality_is_given() {
    let sandbox = Sandbox::new();
    for (name, pixel_format, encoder, containers) in [
        ("a.mkv", "yuv444p16le", "ffv1", &["mkv", "mov", "avi"][..]),
        ("a.mkv", "yuva420p", "ffv1", &["mkv", "webm"]),
        ("a.mkv", "gbrp10le", "ffv1", &["mkv", "mp4"]),
        ("a.mov", "rgb48be", "png", &["mov", "mkv"]),
        ("a.avi", "bgr24", "rawvideo", &["avi", "mp4", "webm"]),
        ("a.mp4", "yuv420p", "libx264 -qp 0", &["mp4", "ts"]),
        ("a.mp4", "yuv420p12le", "libx265 -x265-params lossless=1:log-level=error", &["mp4"]),
        ("a.webm", "yuv420p", "libvpx-vp9 -lossless 1", &["webm"]),
    ] {
        sandbox.script(&format!(
            "{FFMPEG} -y -f lavfi -i testsrc2=96x64:d=0.12 -pix_fmt {pixel_format} -c:v {encoder} {name}"
        ));
        let samples = |name: &str| {
            sandbox.script(&format!(
                "{FFMPEG} {} -pix_fmt {pixel_format} -f rawvideo - | cksum",
                input(&sandbox, name)
            ))
        };
        let before = samples(name);
        for container in containers {
            sandbox.ok(&format!("{name} out.{container} -r 0"));
            assert_eq!(samples(&format!("out.{container}")), before, "{pixel_format} {encoder} {container}");
        }
        sandbox.ok(&format!("{name} --in-place -r 0"));
        assert_eq!(samples(name), before, "{pixel_format} {encoder}");
        sandbox.run(&format!("{name} small.mp4 -r 0 --quality 50")).expect(0, &[]);
        assert_ne!(samples("small.mp4"), before);
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_blur_brings_out_no_colour_from_under_the_alpha() {
    let sandbox = Sandbox::new();
    let halves = |x: usize, _, channel: usize| [[0.0, 0.0, 1.0, 1.0], [1.0, 0.0, 0.0, 0.0]][x / 32][channel];
    sandbox.save("halves.png", &Picture::paint([64, 32], Channels::Rgba, Depth::U8, halves));
    sandbox.script(&format!(
        "{FFMPEG} -i halves.png -pix_fmt yuva444p -c:v ffv1 a.mkv; $GPUBLUR a.mkv b.mkv -r 4; {FFMPEG} -i b.mkv b.png"
    ));
    let blurred = sandbox.open("b.png");
    assert!(
        matches!(blurred.pixel(32, 16), [..4.0, _, 250.0..256.0, 100.0..130.0]),
        "{:?}",
        blurred.pixel(32, 16)
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn hdr_stays_hdr_with_its_mastering_data_or_is_tone_mapped() {
    let sandbox = Sandbox::new();
    let display = [34_000, 16_000, 13_250, 34_500, 7500, 3000, 15_635, 16_450, 152, 38_528, 0, 50]
        .map(u16::to_be_bytes);
    let picture = patches(&[[PQ_WHITE; 3], [0.38; 3], [0.5, 0.45, 0.4], [0.7518; 3]]);
    sandbox.write("hdr.png", png_with(&picture, &[(b"cICP", &PQ), (b"mDCV", display.as_flattened())]));
    sandbox.ok("hdr.png sdr.png -r 0 --srgb");
    sandbox.ok("hdr.png hdr.mp4 -r 0 --quality 100");
    for container in ["mp4", "mkv"] {
        sandbox.ok(&format!("hdr.mp4 out.{container} -r 0"));
        let tags =
            probe(&sandbox, &format!("out.{container}"), "stream=pix_fmt,color_transfer,color_primaries");
        assert_eq!(tags, "pix_fmt=yuv420p10le\ncolor_transfer=smpte2084\ncolor_primaries=bt2020");
        sandbox.ok(&format!("out.{container} back.png -r 0 --frame 0"));
        assert!(
            contains(&sandbox.read("back.png"), &PQ)
                && contains(&sandbox.read("back.png"), display.as_flattened())
        );
    }
    for output in ["a.mp4 --srgb", "a.avi", "a.y4m", "a.jpg --frame 0"] {
        sandbox.run(&format!("hdr.mp4 {output} -r 0 --quality 100")).expect(0, &[]);
        sandbox.script(&format!(
            "{FFMPEG} -y -i {} {ACCURATE} -pix_fmt rgb24 shown.png",
            output.split(' ').next().unwrap()
        ));
        for index in 0..4 {
            assert_near(
                patch(&sandbox.open("shown.png"), index),
                patch(&sandbox.open("sdr.png"), index),
                4.0,
                output,
            );
        }
    }
    sandbox.script("$GPUBLUR redact hdr.mp4 white.mp4 --box 0,0,100%,100% --color white; $GPUBLUR white.mp4 white.png -r 0 --frame 0");
    assert_near(patch(&sandbox.open("white.png"), 1), [255.0 * PQ_WHITE; 3], 1.0, "a white fill");
}

#[test]
#[ignore = "needs ffmpeg with zscale"]
fn the_tone_curve_is_ffmpeg_s() {
    let sandbox = Sandbox::new();
    let tints = [[1.0, 1.0, 1.0], [1.0, 0.93, 0.85], [0.9, 1.0, 0.92], [0.9, 0.92, 1.0]];
    let ramps = Picture::paint([256, 4], Channels::Rgb, Depth::U16, |x, y, c| {
        0.15 + 0.7 * x as f64 / 255.0 * tints[y][c]
    });
    sandbox.write("hdr.png", png_with(&ramps, &[(b"cICP", &PQ)]));
    sandbox.script(&format!(
        "$GPUBLUR hdr.png ours.png -r 0 --srgb
         {FFMPEG} -i hdr.png -vf format=gbrp16,zscale=tin=smpte2084:pin=bt2020:min=gbr:t=linear:p=bt709:m=gbr:npl=203,\
         format=gbrpf32le,tonemap=mobius:param=0.6:desat=0:peak=1000,zscale=tin=linear:t=iec61966-2-1,format=gbrp16 theirs.png"
    ));
    let [ours, theirs] = ["ours.png", "theirs.png"].map(|name| sandbox.open(name).values);
    assert_eq!(ours.len(), theirs.len());
    for (index, (own, other)) in ours.iter().zip(theirs).enumerate() {
        assert!((own - other).abs() < 257.0, "sample {index}: {own} for {other}");
    }
}
