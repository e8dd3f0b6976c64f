use gpublur::diagnostics::suits_the_gpu;
use gpublur::{Channels, Depth, FileOptions, Format, Image};
use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

use super::{decodes_on_the_gpu, encoded_on_the_gpu, gets_the_cpus_verdict, mutated};
use crate::files::metadata::camera_exif;
use crate::files::{decode, encode, encode_with, try_decode};
use crate::support::picture::Picture;
use crate::support::sandbox::SAMPLE;

const SAMPLINGS: [Subsampling; 4] =
    [Subsampling::S444, Subsampling::S422, Subsampling::S440, Subsampling::S420];

/// The sample's top left corner as a JPEG.
fn corner(
    photo: &Picture,
    [width, height]: [usize; 2],
    layout: PixelFormat,
    adjust: impl Fn(Encoder) -> Encoder,
) -> Vec<u8> {
    let rows = photo.values.chunks(3 * photo.width).take(height);
    let pixels = rows.flat_map(|row| row.chunks(3).take(width));
    let pixels: Vec<u8> = pixels
        .flat_map(|pixel| pixel.iter().cycle().take(layout.bytes_per_pixel()))
        .map(|&value| value as u8)
        .collect();
    adjust(Encoder::new(&pixels, width, height, layout).quality(93)).encode().unwrap()
}

pub fn ordinary(photo: &Picture, size: [usize; 2]) -> Vec<Vec<u8>> {
    let colour = SAMPLINGS
        .map(|sampling| corner(photo, size, PixelFormat::Rgb, |encoder| encoder.subsampling(sampling)));
    let others = [
        corner(photo, size, PixelFormat::Grayscale, |encoder| encoder),
        corner(photo, size, PixelFormat::Rgb, |encoder| encoder.restart_blocks(2).optimize_huffman(true)),
    ];
    [&colour[..], &others].concat()
}

/// Sound files whose scans the GPU is not given. The first is progressive.
pub fn unusual(photo: &Picture) -> Vec<Vec<u8>> {
    let colour = |adjust: fn(Encoder) -> Encoder| corner(photo, [70, 50], PixelFormat::Rgb, adjust);
    vec![
        colour(|encoder| encoder.progressive(true)),
        colour(|encoder| encoder.arithmetic(true)),
        colour(|encoder| encoder.subsampling(Subsampling::S411)),
        colour(|encoder| encoder.colorspace(libjpeg_turbo_rs::ColorSpace::Rgb)),
        corner(photo, [70, 50], PixelFormat::Cmyk, |encoder| encoder),
        SAMPLE[..SAMPLE.len() - 2].to_vec(),
    ]
}

pub fn turned(file: &[u8], orientation: u16) -> Vec<u8> {
    let exif = camera_exif(orientation);
    [&file[..2], b"\xff\xe1", &(exif.len() as u16 + 8).to_be_bytes(), b"Exif\0\0", &exif, &file[2..]].concat()
}

pub fn ended_at(file: &[u8], len: usize) -> Vec<u8> {
    [&file[..len], b"\xff\xd9"].concat()
}

#[test]
fn only_whole_ordinary_scans_are_left_to_the_gpu() {
    let photo = decode(SAMPLE);
    for file in ordinary(&photo, [41, 35]) {
        assert!(suits_the_gpu(&file) && suits_the_gpu(&[&file, &SAMPLE[900..]].concat()));
        assert!(!suits_the_gpu(&[&file, SAMPLE].concat()), "the CPU names a second picture");
        for len in 0..file.len() - 2 {
            assert!(!suits_the_gpu(&ended_at(&file, len)), "{len} of {} bytes", file.len());
        }
    }
    assert!(suits_the_gpu(SAMPLE));
    for (index, file) in unusual(&photo).iter().enumerate() {
        assert!(try_decode(file).is_ok() && !suits_the_gpu(file), "file {index}");
    }
}

fn scan_start(file: &[u8]) -> usize {
    file.windows(2).position(|pair| pair == b"\xff\xda").unwrap()
}

#[test]
fn no_damage_that_the_cpu_refuses_is_left_to_the_gpu() {
    let mut taken = 0;
    for (seed, file) in ordinary(&decode(SAMPLE), [41, 35]).into_iter().enumerate() {
        for round in 0..500 {
            let damaged = mutated(&file, scan_start(&file), seed as u64, round);
            if suits_the_gpu(&damaged) {
                taken += 1;
                try_decode(&damaged).unwrap_or_else(|error| panic!("file {seed}, round {round}: {error}"));
            }
        }
    }
    // Changed value bits leave a sound file.
    assert!(taken > 100, "{taken}");
}

#[test]
fn the_cpu_decodes_to_libjpegs_pixels() {
    let photo = decode(SAMPLE);
    for size in [[1, 1], [2, 3], [33, 65], [64, 32], [301, 203]] {
        for (index, file) in ordinary(&photo, size).into_iter().chain(progressive(&photo, size)).enumerate() {
            let theirs = libjpeg_turbo_rs::decompress(&file).unwrap().data;
            assert!(
                decode(&file).values.iter().map(|&value| value as u8).eq(theirs),
                "file {index} of {size:?}"
            );
        }
    }
}

#[test]
fn many_threads_decode_what_one_does_and_refuse_what_it_does() {
    let photo = decode(SAMPLE);
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let one = pool(1);
    let many = pool(8);
    let noise = Picture::noise([300, 200], Channels::Rgb, Depth::U8, 1);
    let mut files = ordinary(&photo, [photo.width, photo.height]);
    files.push(encode_with(&FileOptions::new().quality(100).unwrap(), &noise.image(), Format::Jpeg));
    for (seed, file) in files.into_iter().enumerate() {
        assert!(file.len() > 64 << 10, "file {seed} is too small to be shared out");
        let damaged = (0..6).map(|round| mutated(&file, scan_start(&file), seed as u64, round));
        for (index, file) in
            [file.clone(), ended_at(&file, file.len() - 900)].into_iter().chain(damaged).enumerate()
        {
            let read = || (suits_the_gpu(&file), try_decode(&file).ok().map(Image::into_samples));
            let alone = one.install(read);
            assert!(alone == many.install(read) && (index > 0 || alone.0), "file {seed}, version {index}");
        }
    }
}

fn progressive(photo: &Picture, size: [usize; 2]) -> [Vec<u8>; 4] {
    SAMPLINGS.map(|sampling| {
        corner(photo, size, PixelFormat::Rgb, |encoder| encoder.subsampling(sampling).progressive(true))
    })
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_decodes_jpegs_to_the_cpus_pixels() {
    let photo = decode(SAMPLE);
    decodes_on_the_gpu(SAMPLE, "the sample");
    for size in [[1, 1], [2, 3], [33, 65], [64, 32], [301, 203], [photo.width, photo.height]] {
        for (index, file) in ordinary(&photo, size).into_iter().chain(progressive(&photo, size)).enumerate() {
            decodes_on_the_gpu(&file, &format!("file {index} of {size:?}"));
        }
    }
    for (index, file) in ordinary(&photo, [131, 77]).iter().enumerate() {
        (1..=8).for_each(|tag| {
            decodes_on_the_gpu(&turned(file, tag), &format!("file {index} in orientation {tag}"))
        });
    }
    // Flat areas repeat a few bits for ever, and noise has long blocks that never end early.
    let flat = Picture::blocks([1500, 900], Channels::Rgb, Depth::U8, 500);
    for (picture, quality) in [(flat, 90), (Picture::noise([300, 200], Channels::Rgb, Depth::U8, 1), 100)] {
        decodes_on_the_gpu(
            &encode_with(&FileOptions::new().quality(quality).unwrap(), &picture.image(), Format::Jpeg),
            &picture.label(),
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_a_damaged_jpeg_the_cpus_verdict() {
    let mut taken = 0;
    for (seed, file) in ordinary(&decode(SAMPLE), [301, 203]).into_iter().enumerate() {
        for round in 0..60 {
            // A third of the rounds may also hit the tables.
            let start = if round < 20 { 20 } else { scan_start(&file) };
            taken += usize::from(gets_the_cpus_verdict(
                &mutated(&file, start, seed as u64, round),
                &format!("file {seed}, round {round}"),
            ));
        }
    }
    assert!(taken > 20, "{taken}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_writes_the_cpus_coefficients() {
    let coefficients = |file: &[u8]| {
        let read = libjpeg_turbo_rs::read_coefficients(file).unwrap();
        (read.quant_tables, read.components.into_iter().map(|component| component.blocks).collect::<Vec<_>>())
    };
    let mut pictures = vec![decode(SAMPLE)];
    for size in [[1, 1], [9, 17], [16, 16], [23, 8], [131, 77], [700, 41]] {
        for channels in [Channels::Grey, Channels::Rgb] {
            pictures.extend([
                Picture::noise(size, channels, Depth::U8, 2),
                Picture::blocks(size, channels, Depth::U8, 11),
            ]);
        }
    }
    let mut sources: Vec<Vec<u8>> =
        pictures.iter().map(|picture| encode(&picture.image(), Format::Png)).collect();
    // A JPEG passes its sampling on.
    sources.extend(ordinary(&pictures[0], [131, 77]));
    for (index, source) in sources.iter().enumerate() {
        for quality in [1, 75, 95] {
            let options = FileOptions::new().quality(quality).unwrap();
            let ours = encoded_on_the_gpu(source, Format::Jpeg, &options);
            let theirs = encode_with(&options, &try_decode(source).unwrap(), Format::Jpeg);
            assert!(coefficients(&ours) == coefficients(&theirs), "file {index} at quality {quality}");
            decodes_on_the_gpu(&ours, &format!("file {index} at quality {quality}"));
        }
    }
}
