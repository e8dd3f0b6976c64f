//! PNG's common kind has a decoder of its own, which must agree with the png crate's.

use gpublur::Samples;
use png::{BitDepth, ColorType, chunk};

use super::try_decode;
use crate::support::picture::random;

pub const COLOURS: [ColorType; 4] =
    [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];

/// Random residuals, each row with one of these filters.
pub fn random_rows(
    [width, height]: [usize; 2],
    colour: ColorType,
    depth: BitDepth,
    filters: &[u8],
) -> Vec<u8> {
    let line_bytes = 1 + width * colour.samples() * depth as usize / 8;
    let byte = |index: usize| match (index % line_bytes, random(width as u64, index)) {
        (0, chance) => filters[(chance * filters.len() as f64) as usize],
        // Small steps bring out Paeth's ties.
        (_, chance) if (index / line_bytes).is_multiple_of(2) => ((chance * 5.0) as u8).wrapping_sub(2),
        (_, chance) => (chance * 256.0) as u8,
    };
    let lines: Vec<u8> = (0..line_bytes * height).map(byte).collect();
    wrapped(&deflated(&lines, zlib_rs::DeflateConfig::new(1)), [width, height], colour, depth)
}

pub fn deflated(bytes: &[u8], config: zlib_rs::DeflateConfig) -> Vec<u8> {
    let mut room = vec![0; 2 * zlib_rs::compress_bound(bytes.len())];
    zlib_rs::compress_slice(&mut room, bytes, config).0.to_vec()
}

/// Makes a PNG of a zlib stream, in several chunks.
pub fn wrapped(stream: &[u8], [width, height]: [usize; 2], colour: ColorType, depth: BitDepth) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    let mut writer = encoder.write_header().unwrap();
    stream.chunks(stream.len() / 3).for_each(|part| writer.write_chunk(chunk::IDAT, part).unwrap());
    writer.write_chunk(chunk::tEXt, b"Comment\0after the pixels").unwrap();
    drop(writer);
    file
}

fn ours(file: &[u8]) -> Option<Vec<u8>> {
    match try_decode(file).ok()?.into_samples() {
        Samples::U8(bytes) => Some(bytes),
        Samples::U16(samples) => Some(samples.into_iter().flat_map(u16::to_be_bytes).collect()),
        other => panic!("a PNG gave {other:?}"),
    }
}

pub fn theirs(file: &[u8]) -> Option<Vec<u8>> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().ok()?;
    let mut bytes = vec![0; reader.output_buffer_size()?];
    reader.next_frame(&mut bytes).and_then(|_| reader.finish()).ok().map(|()| bytes)
}

#[test]
fn any_mix_of_filters_is_undone_for_every_pixel_size() {
    // Round the 32 rows and the 96 diagonals that are worked at once.
    let sizes =
        [[1, 1], [1, 70], [2, 33], [63, 32], [64, 65], [65, 31], [95, 1], [96, 2], [97, 64], [230, 40]];
    for (colour, size) in COLOURS.into_iter().flat_map(|colour| sizes.map(|size| (colour, size))) {
        for depth in [BitDepth::Eight, BitDepth::Sixteen] {
            for filters in [&[0, 1, 2, 3, 4][..], &[4], &[0, 1, 2]] {
                let file = random_rows(size, colour, depth, filters);
                assert!(
                    ours(&file) == Some(theirs(&file).unwrap()),
                    "{size:?} {colour:?} {depth:?} {filters:?}"
                );
            }
        }
    }
}

#[test]
fn damage_is_refused_wherever_the_png_crate_refuses_it() {
    assert!(ours(&random_rows([9, 40], ColorType::Rgb, BitDepth::Eight, &[4, 4, 4, 5])).is_none());
    let whole = random_rows([5, 4], ColorType::Rgb, BitDepth::Eight, &[1, 4]);
    // The pixels need neither the comment nor the end marker.
    let pixels_end = whole.len() - 48;
    for place in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[place] ^= 4;
        let expected = if place < pixels_end { theirs(&flipped) } else { theirs(&whole) };
        assert!(ours(&flipped) == expected, "byte {place}");
        assert!(ours(&whole[..place]) == theirs(&whole).filter(|_| place >= pixels_end), "{place} bytes");
    }
}
