//! Damaged files are errors: never grey pixels, and never a panic.

use crate::support::read_everything;
use gpublur::{Channels, Depth, FileOptions, Format};
use libjpeg_turbo_rs::{Encoder, PixelFormat};
use tiff::encoder::colortype;
use tiff::tags::Tag;

use super::{FORMATS, decode, encode, encode_with, forms, frames, metadata, try_decode};
use crate::support::picture::{Picture, random};
use crate::support::sandbox::SAMPLE;
use crate::voxelize::{binary_stl, cuboid};

fn noise() -> Picture {
    Picture::noise([24, 20], Channels::Rgb, Depth::U8, 1)
}

/// Each way that a JPEG's scans can be laid out.
fn jpegs() -> Vec<Vec<u8>> {
    let pixels: Vec<u8> = noise().values.iter().map(|&value| value as u8).collect();
    let encoder = || Encoder::new(&pixels, 24, 20, PixelFormat::Rgb);
    [encoder(), encoder().progressive(true), encoder().restart_blocks(1), encoder().arithmetic(true)]
        .map(|encoder| encoder.encode().unwrap())
        .into()
}

/// Small files that claim 60,000 by 60,000 pixels.
pub fn huge_headers() -> Vec<(&'static str, Vec<u8>)> {
    let patched = |format, at: usize, size: &[u8]| {
        let mut file = encode(&noise().image(), format);
        file[at..at + size.len()].copy_from_slice(size);
        file
    };
    let mut png = patched(Format::Png, 16, b"\0\0\xea\x60\0\0\xea\x60");
    let checksum = crc32fast::hash(&png[12..29]);
    png[29..33].copy_from_slice(&checksum.to_be_bytes());
    let frame =
        encode(&noise().image(), Format::Jpeg).windows(2).position(|pair| pair == b"\xff\xc0").unwrap();
    let sides = [Tag::ImageWidth, Tag::ImageLength, Tag::RowsPerStrip].map(|tag| (tag, &[60_000][..]));
    vec![
        ("huge.png", png),
        ("huge.jpg", patched(Format::Jpeg, frame + 5, b"\xea\x60\xea\x60")),
        ("huge.gif", patched(Format::Gif, 6, b"\x60\xea\x60\xea")),
        ("huge.bmp", patched(Format::Bmp, 18, b"\x60\xea\0\0\x60\xea\0\0")),
        ("huge.tga", patched(Format::Tga, 12, b"\x60\xea\x60\xea")),
        ("huge.tif", forms::tiff_with::<colortype::Gray8>(&[0], &sides)),
        ("huge.ppm", b"P6 60000 60000 255\n".to_vec()),
        ("huge.hdr", b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 60000 +X 60000\n".to_vec()),
    ]
}

#[test]
fn a_file_cut_anywhere_is_refused_or_whole() {
    let lossy_webp = encode_with(&FileOptions::new().quality(80).unwrap(), &noise().image(), Format::WebP);
    for file in
        FORMATS.map(|format| encode(&noise().image(), format)).into_iter().chain(jpegs()).chain([lossy_webp])
    {
        let whole = decode(&file);
        for len in 0..file.len() {
            let is_wrong = try_decode(&file[..len]).is_ok_and(|image| Picture::of(&image) != whole);
            assert!(!is_wrong, "{len} of {} bytes that start {:x?}", file.len(), &file[..4]);
        }
    }
}

#[test]
fn a_sequence_cut_anywhere_is_refused_or_has_every_frame() {
    for file in [frames::animated_gif(), frames::animated_png(), frames::animated_webp(), frames::stack()] {
        let whole = frames::all_frames(&file);
        assert_eq!(read_everything(&file, None).unwrap(), 2);
        for len in (0..file.len()).filter(|&len| read_everything(&file[..len], None).is_ok()) {
            // A GIF does not count its frames, so one that is cut between two can only be warned of.
            let engine = &crate::support::CPUS[0];
            let options = FileOptions::new();
            let copy = |source: &_, target: &_| {
                engine.run_file(source, Some(target), &gpublur::Pipeline::new(), &options)
            };
            let (frames, outcome) = crate::support::through_files(&file[..len], copy).unwrap();
            let is_warned = file.starts_with(b"GIF")
                && outcome.warnings.contains(&gpublur::Warning::Loss(gpublur::Loss::NoEndMarker));
            assert!(frames == whole || is_warned, "{len} of {} bytes of {:x?}", file.len(), &file[..4]);
        }
    }
}

#[test]
fn mutated_meshes_are_errors_or_slices() {
    let cube = cuboid([0.0; 3], [3.0, 2.0, 1.0]);
    let corner = |[x, y, z]: [f32; 3]| format!("{x} {y} {z}\n");
    let facet = |own: &[[f32; 3]; 3]| {
        format!(
            "facet normal 0 0 0\nouter loop\nvertex {}endloop\nendfacet\n",
            own.map(corner).join("vertex ")
        )
    };
    let text_stl = format!("solid\n{}endsolid\n", cube.iter().map(facet).collect::<String>());
    let obj: String =
        cube.iter().map(|own| format!("v {}f -3 -2 -1\n", own.map(corner).join("v "))).collect();
    for (seed, file) in [binary_stl(&cube), text_stl.into(), obj.into()].into_iter().enumerate() {
        let voxelize = gpublur::Voxelize::new(6).unwrap().surface(seed == 2);
        let mut read = 0;
        assert_eq!(read_everything(&file, Some(&voxelize)).unwrap(), 2);
        for round in 0..300 {
            let mut mutated = file.clone();
            let chance = |draw: usize| random(seed as u64, 2 * round + draw);
            let place = (chance(0) * file.len() as f64) as usize;
            match round % 3 {
                0 => mutated.truncate(place),
                1 => mutated[place] = (chance(1) * 256.0) as u8,
                _ => mutated[place] = b'0' + (chance(1) * 10.0) as u8,
            }
            read += usize::from(read_everything(&mutated, Some(&voxelize)).is_ok());
        }
        assert!((10..290).contains(&read), "{read} of mesh {seed}'s mutations were read");
    }
}

#[test]
fn a_jpeg_may_lack_its_end_marker_or_run_on_past_it() {
    for file in jpegs().into_iter().take(3) {
        assert!(
            decode(&file[..file.len() - 2]) == decode(&file)
                && decode(&[&file, SAMPLE].concat()) == decode(&file)
        );
    }
    let cut_then_ended = [&SAMPLE[..SAMPLE.len() / 2], b"\xff\xd9"].concat();
    assert!(try_decode(&cut_then_ended).is_err());
}

#[test]
fn mutated_files_are_errors_or_images_that_can_be_written() {
    let camera = metadata::camera_jpeg(&noise(), 6, &[0; 130]);
    let tagged = FORMATS.map(|format| encode(&try_decode(&camera).unwrap(), format));
    let others =
        [camera, frames::animated_gif(), frames::animated_png(), frames::animated_webp(), frames::stack()];
    let mut refused = 0;
    let mut read = 0;
    let odd = crate::support::data::FILES
        .iter()
        .filter(|(name, file)| name.starts_with("tiff") && file.len() < 3000 && !name.contains("old"));
    for (seed, file) in
        tagged.into_iter().chain(others).chain(jpegs()).chain(odd.map(|file| file.1.into())).enumerate()
    {
        let frame_count = read_everything(&file, None).unwrap_or(1);
        for round in 0..300 {
            let chance = |draw: usize| random(seed as u64, round * 8 + draw);
            let mut mutated = file.clone();
            for change in 0..1 + round % 3 {
                // Headers are at the start, or in a TIFF at the end.
                let place = (chance(2 * change).powi(3) * file.len() as f64) as usize;
                mutated[if round % 4 == 0 { file.len() - 1 - place } else { place }] =
                    (chance(2 * change + 1) * 256.0) as u8;
            }
            let options = FileOptions::new().format(Format::Tga).max_pixels(1 << 16);
            // The last frame of an animation is built on all those before it.
            match options.frame(round % frame_count).decode(&mutated) {
                Ok(image) => {
                    read += 1;
                    assert_eq!(
                        try_decode(&encode(&image, [Format::Png, Format::Tiff][round % 2])).unwrap().width(),
                        image.width()
                    );
                }
                Err(error) => {
                    refused += 1;
                    assert!(!error.to_string().contains("gave up"), "a panic on file {seed}, round {round}");
                }
            }
        }
    }
    assert!(refused > 1000 && read > 1000, "{refused} refused, {read} read");
}

#[test]
fn damage_that_a_checksum_or_a_length_can_show_is_refused() {
    let picture = Picture::noise([96, 64], Channels::Rgb, Depth::U8, 1);
    // A JPEG has neither a checksum nor a length of its pixels.
    for format in FORMATS.into_iter().filter(|&format| format != Format::Jpeg) {
        let file = encode(&picture.image(), format);
        let whole = decode(&file);
        for round in 0..60 {
            let start = ((0.1 + 0.7 * random(4, round)) * file.len() as f64) as usize;
            let is_wrong = |bytes: &[u8]| try_decode(bytes).is_ok_and(|image| Picture::of(&image) != whole);
            assert!(
                !is_wrong(&[&file[..start], &file[start + 512..]].concat()),
                "{format} without 512 bytes at {start}"
            );
            // The other formats have no checksum of their pixels.
            if [Format::Png, Format::Tiff].contains(&format) {
                let mut damaged = file.clone();
                damaged[start..start + [1, 512][round % 2]].fill(0);
                assert!(!is_wrong(&damaged), "{format} with zeros at {start}");
            }
        }
    }
}
