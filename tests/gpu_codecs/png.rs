use gpublur::{Channels, Depth, FileOptions, Format};
use png::{BitDepth, ColorType};
use zlib_rs::{DeflateConfig, Strategy};

use super::{decodes_on_the_gpu, encoded_on_the_gpu, gets_the_cpus_verdict, mutated};
use crate::files::png_rows::{COLOURS, deflated, random_rows, theirs, wrapped};
use crate::files::{decode, encode};
use crate::support::CHANNELS;
use crate::support::picture::{Picture, random};
use crate::support::sandbox::SAMPLE;

const SIZE: [usize; 2] = [400, 300];

/// Returns filtered rows of a photo, of flat artwork and of noise.
fn contents() -> [(&'static str, Vec<u8>); 3] {
    let photo = decode(SAMPLE);
    let rows = |byte: &dyn Fn(usize, usize) -> u8| {
        (0..SIZE[1])
            .flat_map(|y| std::iter::once(2).chain((0..3 * SIZE[0]).map(move |x| byte(x, y))))
            .collect()
    };
    let level = |x: usize, y: usize| photo.pixel(x / 3, y)[x % 3] as u8;
    [
        ("photo", rows(&|x, y| level(x, y + 1).wrapping_sub(level(x, y)))),
        ("flat", rows(&|x, y| if y % 50 == 0 { (x / 90) as u8 } else { 0 })),
        ("noise", rows(&|x, y| (random(y as u64, x) * 256.0) as u8)),
    ]
}

fn file_of(stream: &[u8]) -> Vec<u8> {
    wrapped(stream, SIZE, ColorType::Rgb, BitDepth::Eight)
}

/// Deflates with a flush after every `block` bytes, which ends a block and adds an empty stored one.
fn flushed(rows: &[u8], block: usize) -> Vec<u8> {
    use std::io::Write;
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    rows.chunks(block).for_each(|part| encoder.write_all(part).and_then(|()| encoder.flush()).unwrap());
    encoder.finish().unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_undoes_any_mix_of_filters_for_every_pixel_size() {
    for size in [[1, 1], [1, 70], [2, 33], [63, 32], [64, 65], [97, 300], [530, 40]] {
        for (colour, depth) in
            COLOURS.into_iter().flat_map(|colour| [(colour, BitDepth::Eight), (colour, BitDepth::Sixteen)])
        {
            for filters in [&[0, 1, 2, 3, 4][..], &[4]] {
                decodes_on_the_gpu(
                    &random_rows(size, colour, depth, filters),
                    &format!("{size:?} {colour:?} {depth:?} {filters:?}"),
                );
            }
        }
    }
}

fn inflates_from_every_encoder((name, rows): (&str, Vec<u8>)) {
    let check = |stream: &[u8], how: String| decodes_on_the_gpu(&file_of(stream), &format!("{name}, {how}"));
    for level in 0..=9 {
        check(&deflated(&rows, DeflateConfig::new(level)), format!("zlib's level {level}"));
    }
    for strategy in
        [Strategy::Default, Strategy::Filtered, Strategy::HuffmanOnly, Strategy::Rle, Strategy::Fixed]
    {
        // The least memory makes thousands of tiny blocks.
        for mem_level in [1, 9] {
            let config = DeflateConfig { strategy, mem_level, ..DeflateConfig::new(6) };
            check(&deflated(&rows, config), format!("{strategy:?} in memory {mem_level}"));
        }
    }
    for level in [1, 6, 12] {
        let mut compressor = libdeflater::Compressor::new(libdeflater::CompressionLvl::new(level).unwrap());
        let mut stream = vec![0; compressor.zlib_compress_bound(rows.len())];
        let len = compressor.zlib_compress(&rows, &mut stream).unwrap();
        check(&stream[..len], format!("libdeflate's level {level}"));
    }
    check(&flushed(&rows, 3 * SIZE[0] + 1), "a flush a row".into());

    let image = decode(&file_of(&deflated(&rows, DeflateConfig::new(1)))).image();
    let gpublur::Samples::U8(pixels) = image.clone().into_samples() else { panic!("it has 8 bits") };
    // The fastest makes one huge block.
    for compression in [png::Compression::Fastest, png::Compression::Fast, png::Compression::High] {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, SIZE[0] as u32, SIZE[1] as u32);
        encoder.set_color(ColorType::Rgb);
        encoder.set_compression(compression);
        encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
        decodes_on_the_gpu(&file, &format!("{name}, the png crate's {compression:?}"));
    }
    decodes_on_the_gpu(&encode(&image, Format::Png), &format!("{name}, the CPU's encoder"));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_inflates_a_photo_from_every_encoder() {
    let [photo, ..] = contents();
    inflates_from_every_encoder(photo);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_inflates_flat_artwork_from_every_encoder() {
    let [_, flat, _] = contents();
    inflates_from_every_encoder(flat);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_inflates_noise_from_every_encoder() {
    let [.., noise] = contents();
    inflates_from_every_encoder(noise);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_is_not_misled_by_false_headers() {
    // Stored blocks whose bytes are themselves a stream of many sound blocks.
    let [(_, photo), ..] = contents();
    let inner = deflated(&photo, DeflateConfig { mem_level: 3, ..DeflateConfig::new(6) });
    let mut rows: Vec<u8> = inner.into_iter().cycle().take(photo.len()).collect();
    rows.iter_mut().step_by(3 * SIZE[0] + 1).for_each(|filter| *filter = 0);
    decodes_on_the_gpu(&file_of(&deflated(&rows, DeflateConfig::new(0))), "false headers");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_finishes_a_stream_that_never_falls_into_step() {
    // The fixed code gives each of these bytes eight bits, so a reader that starts between two stays there.
    let rows: Vec<u8> = (0..(3 * SIZE[0] + 1) * SIZE[1]).map(|_| 0).collect();
    let mut stream = vec![0x78, 0x01];
    let mut pending = 0b011_u32;
    let mut count = 3;
    for _ in &rows {
        pending |= u32::from(0x30_u8.reverse_bits()) << count;
        stream.push(pending as u8);
        pending >>= 8;
    }
    count += 7;
    stream.extend(&pending.to_le_bytes()[..usize::div_ceil(count, 8)]);
    stream.extend(libdeflater::adler32(&rows).to_be_bytes());
    let file = file_of(&stream);
    assert_eq!(decode(&file).values.len(), 3 * SIZE[0] * SIZE[1]);
    gets_the_cpus_verdict(&file, "equal codes");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_a_damaged_png_the_cpus_verdict() {
    for (seed, (name, rows)) in contents().into_iter().enumerate() {
        for strategy in [Strategy::Default, Strategy::Fixed] {
            let stream = deflated(&rows, DeflateConfig { strategy, mem_level: 6, ..DeflateConfig::new(6) });
            // The chunks' own checksums are made afterwards, so that the damage reaches the kernels.
            for round in 0..40 {
                gets_the_cpus_verdict(
                    &file_of(&mutated(&stream, 0, seed as u64, round)),
                    &format!("{name}, round {round}"),
                );
            }
        }
        for wrong in
            [&rows[1..], &rows[..rows.len() - 1], &[&rows[..], &[0]].concat(), &[&[5], &rows[1..]].concat()]
        {
            assert!(!gets_the_cpus_verdict(&file_of(&deflated(wrong, DeflateConfig::new(1))), name));
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_writes_a_photo_and_a_blank_as_pngs_that_hold_every_sample() {
    writes_every_sample([
        decode(SAMPLE),
        Picture::paint([3000, 200], Channels::Rgb, Depth::U8, |_, _, _| 0.0),
    ]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_writes_8_bit_pngs_that_hold_every_sample() {
    writes_every_sample(patterns(Depth::U8));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_writes_16_bit_pngs_that_hold_every_sample() {
    writes_every_sample(patterns(Depth::U16));
}

fn patterns(depth: Depth) -> Vec<Picture> {
    let mut pictures = Vec::new();
    for channels in CHANNELS {
        for size in [[1, 1], [1, 300], [63, 64], [517, 263]] {
            pictures.extend([
                Picture::noise(size, channels, depth, 1),
                Picture::blocks(size, channels, depth, 23),
            ]);
        }
    }
    pictures
}

fn writes_every_sample(pictures: impl IntoIterator<Item = Picture>) {
    for picture in pictures {
        let source = encode(&picture.image(), Format::Png);
        let written = encoded_on_the_gpu(&source, Format::Png, &FileOptions::new());
        assert!(theirs(&written) == Some(theirs(&source).unwrap()), "{}", picture.label());
        decodes_on_the_gpu(&written, &picture.label());
    }
}

/// Returns a PNG of random indices, some of which lie past a palette of so many `colours`.
pub fn indexed(size: [usize; 2], depth: BitDepth, colours: Option<usize>, opacities: &[u8]) -> Vec<u8> {
    let noise = |seed, len| (0..len).map(|index| (random(seed, index) * 256.0) as u8).collect::<Vec<_>>();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size[0] as u32, size[1] as u32);
    encoder.set_depth(depth);
    if let Some(colours) = colours {
        encoder.set_color(ColorType::Indexed);
        encoder.set_palette(noise(1, 3 * colours));
    }
    if !opacities.is_empty() {
        encoder.set_trns(opacities);
    }
    let rows = noise(2, (size[0] * depth as usize).div_ceil(8) * size[1]);
    encoder.write_header().unwrap().write_image_data(&rows).unwrap();
    file
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_looks_up_palettes_and_greys_of_few_bits() {
    for size in [[1, 1], [3, 40], [17, 9], [301, 67]] {
        for depth in [BitDepth::One, BitDepth::Two, BitDepth::Four, BitDepth::Eight] {
            let most = 1 << depth as usize;
            let kinds: [(Option<usize>, &[u8]); 5] = [
                (Some(most), &[]),
                (Some(most - 1), &[7]),
                (Some(most), &[0, 99]),
                (None, &[]),
                (None, &[0, 1]),
            ];
            for (colours, opacities) in kinds {
                let label = format!("{size:?} {depth:?} {colours:?} {opacities:?}");
                decodes_on_the_gpu(&indexed(size, depth, colours, opacities), &label);
            }
            gets_the_cpus_verdict(&indexed(size, depth, Some(1), &[1, 2, 3]), "too many opacities");
        }
    }
}
