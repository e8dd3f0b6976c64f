//! What is written is read back.

use gpublur::{Channels, Color, Compression, Depth, FileOptions, Format};
use proptest::sample::select;

use super::{FORMATS, decode, encode, encode_with, psnr, try_decode};
use crate::support::picture::{Picture, is_float, random};
use crate::support::sandbox::{SAMPLE, Sandbox};
use crate::support::{CHANNELS, DEPTHS, pixel_types, seeded_runner};

fn holds(format: Format, channels: Channels, depth: Depth) -> bool {
    match format {
        Format::Tiff => true,
        Format::Png | Format::Pam => !is_float(depth),
        Format::Pnm => !is_float(depth) && !channels.has_alpha(),
        Format::Tga => depth == Depth::U8,
        Format::WebP | Format::Qoi | Format::Bmp => depth == Depth::U8 && channels.count() > 2,
        // With alpha it premultiplies, which rounds.
        Format::Exr => is_float(depth) && !channels.has_alpha(),
        _ => false,
    }
}

#[test]
fn lossless_formats_return_every_pixel_type_that_they_hold() {
    let check = |(size, channels, depth, side, seed): ([usize; 2], _, _, usize, u64)| {
        let picture = Picture::paint(size, channels, depth, |x, y, c| {
            random(seed, (x / side + y / side * 99) * 4 + c).max(0.01)
        });
        for format in FORMATS.into_iter().filter(|&format| holds(format, channels, depth)) {
            assert!(decode(&encode(&picture.image(), format)) == picture, "{} as {format}", picture.label());
        }
        Ok(())
    };
    let cases =
        ([1..70_usize, 1..70_usize], select(&CHANNELS[..]), select(&DEPTHS[..]), 1..20_usize, 0..99_u64);
    seeded_runner(150).run(&cases, check).unwrap();
}

#[test]
fn every_format_takes_every_pixel_type() {
    for (format, (channels, depth)) in
        FORMATS.into_iter().flat_map(|format| pixel_types().map(move |kind| (format, kind)))
    {
        let white = Picture::paint([9, 5], channels, depth, |_, _, _| 1.0);
        let back = decode(&encode(&white.image(), format));
        assert!(
            back == Picture::paint([9, 5], back.channels, back.depth, |_, _, _| 1.0),
            "{} as {format}",
            white.label()
        );
    }
}

#[test]
fn sixteen_bits_stay_sixteen_bits() {
    let pixel = Picture::paint([1, 1], Channels::Grey, Depth::U16, |_, _, _| f64::from(0x1234) / 65535.0);
    assert_eq!(encode(&pixel.image(), Format::Pnm), b"P5\n1 1\n65535\n\x12\x34");
    assert_eq!(decode(&encode(&pixel.image(), Format::Png)).values, [f64::from(0x1234)]);
}

#[test]
fn png_strips_of_any_content_join_up() {
    // Even noise, noise so skewed that its codes must be limited, and flat rows, in one stream.
    let level = |x: usize, y: usize, c: usize| match (y / 150, random(1, (y * 700 + x) * 4 + c)) {
        (0, chance) => chance,
        (1, chance) => -chance.log2() / 255.0,
        _ => (y % 7) as f64 / 7.0,
    };
    for (channels, depth) in [(Channels::Rgb, Depth::U8), (Channels::GreyAlpha, Depth::U16)] {
        let picture = Picture::paint([700, 500], channels, depth, level);
        let [fast, small] = [Compression::Fast, Compression::Small].map(|effort| {
            encode_with(&FileOptions::new().compression(effort), &picture.image(), Format::Png)
        });
        assert!(decode(&fast) == picture && decode(&small) == picture && small.len() < fast.len());
    }
    let flat = Picture::paint([1000, 1000], Channels::Rgb, Depth::U8, |_, _, _| 0.5);
    assert!(encode(&flat.image(), Format::Png).len() < 10_000);
}

#[test]
fn jpeg_strips_decode_as_one_whole_jpeg_would() {
    use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};
    let photo = decode(SAMPLE);
    let tall = Picture::paint([1001, 2500], Channels::Rgb, Depth::U8, |x, y, c| {
        photo.values[(y % 540 * 960 + x % 960) * 3 + c] / 255.0
    });
    let bytes: Vec<u8> = tall.values.iter().map(|&value| value as u8).collect();
    let whole = Encoder::new(&bytes, 1001, 2500, PixelFormat::Rgb)
        .quality(90)
        .subsampling(Subsampling::S420)
        .encode()
        .unwrap();
    let ours = decode(&encode(&tall.image(), Format::Jpeg));
    assert!(ours == decode(&whole) && psnr(&ours, &tall) > 35.0);
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let image = try_decode(SAMPLE).unwrap();
    for format in [Format::Png, Format::Jpeg, Format::Tiff, Format::Exr] {
        let with = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| encode(&image, format))
        };
        assert!(with(1) == with(7), "{format}");
    }
}

#[test]
fn floats_are_linear_light_and_integers_are_not() {
    let grey = Picture::paint([1, 1], Channels::Grey, Depth::F32, |_, _, _| 0.2140);
    assert!((decode(&encode(&grey.image(), Format::Png)).values[0] / 65535.0 - 0.5).abs() < 1e-4);
    let ramp = Picture::paint([256, 1], Channels::Grey, Depth::U8, |x, _, _| x as f64 / 255.0);
    let halves = try_decode(&encode(&ramp.image(), Format::Exr)).unwrap();
    assert_eq!((halves.depth(), decode(&encode(&halves, Format::Tga))), (Depth::F16, ramp));
}

#[test]
fn each_forced_loss_gets_a_warning() {
    let sandbox = Sandbox::new();
    let save = |channels, depth, name: &str| {
        let picture = Picture::paint([20, 20], channels, depth, |_, _, c| [1.0, 0.0, 0.0, 0.4][c]);
        FileOptions::new()
            .background(Color::rgb(0, 0, 255))
            .save(&picture.image(), sandbox.path(name))
            .unwrap()
            .iter()
            .map(|warning| format!("{warning}\n"))
            .collect::<String>()
    };
    assert!(save(Channels::Rgb, Depth::U16, "a.webp").contains("16-bit"));
    assert!(save(Channels::Rgb, Depth::F32, "a.png").contains("f32"));
    let bright = Picture::paint([1, 1], Channels::Grey, Depth::F32, |_, _, _| 4.0).image();
    assert!(
        FileOptions::new().save(&bright, sandbox.path("a.png")).unwrap()[0].to_string().contains("clipped")
    );
    assert!(save(Channels::Rgb, Depth::U8, "a.pgm").contains("grey"));
    assert_eq!(save(Channels::Rgba, Depth::F16, "a.exr"), "");
    for name in ["a.ppm", "a.gif"] {
        assert!(save(Channels::Rgba, Depth::U8, name).contains("alpha"));
        assert_eq!(sandbox.open(name).pixel(0, 0), [102.0, 0.0, 153.0]);
    }
    let wide = Picture::paint([16_384, 1], Channels::Rgb, Depth::U8, |_, _, _| 0.0);
    assert!(
        FileOptions::new()
            .encode(&wide.image(), Format::WebP, Vec::new())
            .unwrap_err()
            .to_string()
            .contains("16383")
    );
}

#[test]
fn a_tga_has_no_runs_to_cross_its_rows() {
    let flat = Picture::paint([5, 4], Channels::Rgb, Depth::U8, |_, _, _| 1.0);
    let file = encode(&flat.image(), Format::Tga);
    assert_eq!((file[2], &file[18..78]), (2, &[255; 60][..]));
}
