//! HDR, and the colours that a user types.

use gpublur::{Channels, Depth};

use super::{contains, decode, encode};
use crate::support::picture::Picture;
use crate::support::sandbox::Sandbox;

pub const PQ: [u8; 4] = [9, 16, 0, 1];
pub const HLG: [u8; 4] = [9, 18, 0, 1];
/// BT.2408 gives these signals for reference white.
pub const PQ_WHITE: f64 = 0.5807;
const HLG_WHITE: f64 = 0.75;

/// Returns a PNG with these chunks after its header.
pub fn png_with(picture: &Picture, chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let plain = encode(&picture.image(), gpublur::Format::Png);
    let mut file = plain[..33].to_vec();
    for (name, data) in chunks {
        let body = [&name[..], data].concat();
        file.extend(
            [&(data.len() as u32).to_be_bytes(), &body[..], &crc32fast::hash(&body).to_be_bytes()].concat(),
        );
    }
    [&file, &plain[33..]].concat()
}

/// Returns a picture with a square of 16 pixels for each colour.
pub fn patches(colours: &[[f64; 3]]) -> Picture {
    Picture::paint([16 * colours.len(), 16], Channels::Rgb, Depth::U16, |x, _, channel| {
        colours[x / 16][channel]
    })
}

/// Returns the colour of such a square, from 0 to 255.
pub fn patch(picture: &Picture, index: usize) -> [f64; 3] {
    let scale = if picture.depth == Depth::U8 { 1.0 } else { 257.0 };
    std::array::from_fn(|channel| picture.pixel(16 * index + 8, 8)[channel] / scale)
}

#[track_caller]
pub fn assert_near(own: [f64; 3], wanted: [f64; 3], tolerance: f64, case: &str) {
    assert!(
        (0..3).all(|index| (own[index] - wanted[index]).abs() <= tolerance),
        "{case}: {own:?} for {wanted:?}"
    );
}

on_both_devices! {
    fn hdr_is_tone_mapped_wherever_it_cannot_stay(sandbox) {
        // Each has black, 26 cd/m² as an 18% grey GPU is, reference white and 1000 cd/m².
        for (code_points, signals) in [(PQ, [0.0, 0.38, PQ_WHITE, 0.7518]), (HLG, [0.0, 0.38, HLG_WHITE, 1.0])] {
            let light_levels: &[u8] = &[0, 0x98, 0x96, 0x80, 0, 0x3d, 0x09, 0];
            let picture = patches(&signals.map(|signal| [signal; 3]));
            sandbox.write("hdr.png", png_with(&picture, &[(b"cICP", &code_points), (b"cLLI", light_levels)]));
            let kept = sandbox.ok("hdr.png - -r 0").stdout;
            assert!(decode(&kept) == picture && contains(&kept, &code_points) && contains(&kept, light_levels));
            for options in ["--srgb", "--metadata none", "--format jpg", "--format tif", "--format webp", "--format bmp"] {
                let file = sandbox.run(&format!("hdr.png - -r 0 {options}")).expect(0, &[]).stdout;
                assert!(!contains(&file, b"cICP") && !contains(&file, b"cicp"), "{options}");
                for (index, level) in [0.0, 100.0, 231.0, 251.0].into_iter().enumerate() {
                    assert_near(patch(&decode(&file), index), [level; 3], 1.5, options);
                }
            }
        }
    }

    fn a_typed_colour_is_srgb_on_any_picture(sandbox) {
        let grey = patches(&[[0.3; 3]]);
        // The Display P3 matrix gives the second colour for the first.
        let cases = [
            ([12, 13, 0, 1], "255,0,0", [234.0, 51.0, 35.0]),
            (PQ, "white", [255.0 * PQ_WHITE; 3]),
            (HLG, "white", [255.0 * HLG_WHITE; 3]),
        ];
        for (code_points, colour, samples) in cases {
            sandbox.write("in.png", png_with(&grey, &[(b"cICP", &code_points)]));
            for step in [
                format!("redact --box 0,0,16,16 --color {colour}"),
                format!("mask --box 0,0,1,1 --background {colour}"),
                format!("resize --size 64x16 --fit contain --background {colour}"),
            ] {
                assert_near(patch(&decode(&sandbox.ok(&format!("{step} in.png -o -")).stdout), 0), samples, 1.0, &step);
            }
        }
        sandbox.write("in.png", png_with(&grey, &[(b"cICP", &[12, 13, 0, 1])]));
        sandbox.script("$GPUBLUR mask in.png cut.png --box 0,0,1,1; $GPUBLUR cut.png flat.jpg -r 0 --background '#1da1f2'");
        assert_near(patch(&decode(&sandbox.ok("flat.jpg - -r 0 --srgb --format png").stdout), 0), [29.0, 161.0, 242.0], 4.0, "flattened");
    }
}

#[test]
fn highlights_keep_their_hue() {
    // This orange has sRGB's primaries, and red at 4,000 cd/m², green at 1,000 and blue at 100.
    let sandbox = Sandbox::new();
    sandbox.write("hdr.png", png_with(&patches(&[[0.9026, 0.7518, 0.5081]]), &[(b"cICP", &[1, 16, 0, 1])]));
    let [red, green, blue] = patch(&decode(&sandbox.ok("hdr.png - -r 0 --srgb").stdout), 0)
        .map(|level| ((level / 255.0 + 0.055) / 1.055).powf(2.4));
    assert!(red > 0.98 && (green / red - 0.25).abs() < 0.005 && (blue / red - 0.025).abs() < 0.002);
}
