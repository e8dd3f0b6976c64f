//! Encodes one restart interval of a baseline JPEG; the twin of `kernels/codec/jpeg/encode.cu`.

use super::abi::{JPEG_AC_CODES, JPEG_CODES};
use super::encoding::JpegEncoding;
use super::fdct::{self, Blocks, LANES};
use crate::image::Shape;
use crate::simd::{Isa, vectorized};

/// No block takes more, with the word that is written ahead.
const MOST_BLOCK_BYTES: usize = 256;
const END_OF_BLOCK: usize = 0;
const SIXTEEN_ZEROS: usize = 15 * 11;

/// One component of a row of MCUs.
struct Component<'a> {
    /// Its blocks in an MCU, across and down.
    sampling: [usize; 2],
    pitch: usize,
    samples: Vec<u8>,
    reciprocals: [f32; 64],
    codes: &'a [u32; JPEG_CODES],
    /// Those of as many MCUs as there are lanes, in rows.
    blocks: Vec<Blocks>,
    dc: i16,
}

/// Returns the stuffed data of these rows of an image.
pub fn encode(isa: Isa, pixels: &[u8], shape: Shape, encoding: &JpegEncoding) -> Vec<u8> {
    let rows: Vec<&[u8]> = pixels.chunks(shape.row_bytes()).collect();
    let [across, down] = encoding.subsampling;
    let mcus_across = shape.width.div_ceil(8 * across);
    let component = |index: usize| {
        let sampling = if index == 0 { [across, down] } else { [1, 1] };
        let table = index.min(1);
        let pitch = 8 * sampling[0] * mcus_across.next_multiple_of(LANES);
        Component {
            sampling,
            pitch,
            samples: vec![0; 8 * sampling[1] * pitch],
            reciprocals: std::array::from_fn(|at| {
                fdct::reciprocal(encoding.tables.quantisation[64 * table + at])
            }),
            codes: &encoding.tables.codes.as_chunks().0[table],
            blocks: (0..sampling[0] * sampling[1]).map(|_| Blocks::EMPTY).collect(),
            dc: 0,
        }
    };
    let mut components: Vec<Component> = (0..shape.channels.count()).map(component).collect();
    let mut bytes = Vec::new();
    let mut cursor = Cursor::default();
    for rows in rows.chunks(8 * down) {
        match &mut components[..] {
            [luma, blue, red] => split_colours(isa, rows, luma, [blue, red]),
            grey => copy_grey(rows, &mut grey[0]),
        }
        for first in (0..mcus_across).step_by(LANES) {
            for own in &mut components {
                transform(isa, own, first);
            }
            bytes.resize(bytes.len().max(cursor.len + 6 * LANES * MOST_BLOCK_BYTES), 0);
            vectorized!(isa, {
                // A copy stays in registers.
                let mut bits = BitWriter { bytes: &mut bytes, at: cursor };
                for mcu in 0..LANES.min(mcus_across - first) {
                    // Luma blocks that lie wholly beyond the image have no detail, and repeat the DC before them.
                    let is_real = |x: usize, y: usize| {
                        8 * ((first + mcu) * across + x) < shape.width && 8 * y < rows.len()
                    };
                    for own in &mut components {
                        for y in 0..own.sampling[1] {
                            for x in 0..own.sampling[0] {
                                let column = mcu * own.sampling[0] + x;
                                let place = is_real(x, y)
                                    .then_some([y * own.sampling[0] + column / LANES, column % LANES]);
                                write_block(own, place, &mut bits);
                            }
                        }
                    }
                }
                cursor = bits.at;
            });
        }
    }
    stuffed(bytes, cursor)
}

fn copy_grey(rows: &[&[u8]], luma: &mut Component) {
    for (y, line) in luma.samples.chunks_mut(luma.pitch).enumerate() {
        let row = rows[y.min(rows.len() - 1)];
        line[..row.len()].copy_from_slice(row);
        repeat_last(line, row.len());
    }
}

fn repeat_last(line: &mut [u8], width: usize) {
    let last = line[width - 1];
    line[width..].fill(last);
}

/// Repeats the image's edges as libjpeg does: below it, luma repeats its last row, and chroma its own last row.
fn split_colours(isa: Isa, rows: &[&[u8]], luma: &mut Component, mut chromas: [&mut Component; 2]) {
    let [across, down] = luma.sampling;
    let pitch = luma.pitch;
    let width = rows[0].len() / 3;
    let mut full = [(); 2].map(|()| vec![0; 2 * pitch]);
    for (y, line) in luma.samples.chunks_mut(pitch).enumerate() {
        let [blue, red] = full.each_mut().map(|own| &mut own[y % down * pitch..][..pitch]);
        vectorized!(isa, to_ycbcr(rows[y.min(rows.len() - 1)], line, blue, red));
        for own in [line, blue, red] {
            repeat_last(own, width);
        }
        if y % down + 1 < down {
            continue;
        }
        for (chroma, full) in chromas.iter_mut().zip(&full) {
            let start = y / down * chroma.pitch;
            if y + 1 - down >= rows.len() {
                chroma.samples.copy_within(start - chroma.pitch..start, start);
            } else {
                let pair = [&full[..pitch], &full[(down - 1) * pitch..][..pitch]];
                vectorized!(
                    isa,
                    subsample(pair, [across, down], &mut chroma.samples[start..][..chroma.pitch])
                );
            }
        }
    }
}

#[inline(always)]
fn to_ycbcr(pixels: &[u8], luma: &mut [u8], blue: &mut [u8], red: &mut [u8]) {
    const CHROMA_BIAS: i32 = (128 << 16) + 32767;
    for (((&[r, g, b], luma), blue), red) in pixels.as_chunks().0.iter().zip(luma).zip(blue).zip(red) {
        let g = i32::from(g);
        // Each sum's factors add up to a power of two or to zero, so green needs no product.
        let r = i32::from(r) - g;
        let b = i32::from(b) - g;
        *luma = (g + ((19595 * r + 7471 * b + 32768) >> 16)) as u8;
        *blue = ((-11059 * r + 32768 * b + CHROMA_BIAS) >> 16) as u8;
        *red = ((32768 * r - 5329 * b + CHROMA_BIAS) >> 16) as u8;
    }
}

/// The two rows are the same one unless chroma is halved downwards. Along a row, ties go down and up in turn.
#[inline(always)]
fn subsample([upper, lower]: [&[u8]; 2], [across, down]: [usize; 2], target: &mut [u8]) {
    if across == 1 {
        for ((own, &upper), &lower) in target.iter_mut().zip(upper).zip(lower) {
            *own = (u16::from(upper) + u16::from(lower)).div_ceil(2) as u8;
        }
        return;
    }
    // Each half of a word makes one sample.
    const LOW_BYTES: u32 = 0x00ff_00ff;
    let biases = if down == 2 { 0x0002_0001 } else { 0x0002_0000 };
    for ((own, &upper), &lower) in
        target.as_chunks_mut().0.iter_mut().zip(upper.as_chunks().0).zip(lower.as_chunks().0)
    {
        let pairs = |bytes: [u8; 4]| {
            (u32::from_le_bytes(bytes) & LOW_BYTES) + (u32::from_le_bytes(bytes) >> 8 & LOW_BYTES)
        };
        let means = (pairs(upper) + pairs(lower) + biases) >> 2 & LOW_BYTES;
        *own = ((means | means >> 8) as u16).to_le_bytes();
    }
}

fn transform(isa: Isa, own: &mut Component, first_mcu: usize) {
    let across = own.sampling[0];
    for (index, blocks) in own.blocks.iter_mut().enumerate() {
        let corner = 8 * (index / across * own.pitch + first_mcu * across + index % across * LANES);
        vectorized!(isa, blocks.transform(&own.samples[corner..], own.pitch, &own.reciprocals));
    }
}

/// The block's `place` is its index in `blocks` and its lane there.
#[inline(always)]
fn write_block(own: &mut Component, place: Option<[usize; 2]>, bits: &mut BitWriter) {
    let codes = own.codes;
    let Some([index, lane]) = place else {
        bits.put(codes, JPEG_AC_CODES, 0);
        return bits.put(codes, END_OF_BLOCK, 0);
    };
    let Blocks { coefficients, used } = &own.blocks[index];
    let dc = coefficients[0][lane];
    bits.put(codes, JPEG_AC_CODES, dc - std::mem::replace(&mut own.dc, dc));
    let mut rest = (u64::from(used[1][lane]) << 32 | u64::from(used[0][lane])) & !1;
    let mut last = 0;
    while rest != 0 {
        let place = rest.trailing_zeros() as usize;
        let mut zeros = place - 1 - last;
        while zeros >= 16 {
            bits.put(codes, SIXTEEN_ZEROS, 0);
            zeros -= 16;
        }
        bits.put(codes, 11 * zeros, coefficients[place][lane]);
        last = place;
        rest &= rest - 1;
    }
    if last < 63 {
        bits.put(codes, END_OF_BLOCK, 0);
    }
}

/// The whole bytes so far, and the bits beyond them, which are the lowest of `buffer`.
#[derive(Clone, Copy, Default)]
struct Cursor {
    len: usize,
    count: u32,
    buffer: u64,
}

struct BitWriter<'a> {
    bytes: &'a mut [u8],
    at: Cursor,
}

impl BitWriter<'_> {
    /// Writes the code for this value's size, of those from `first_code` on, and then the value.
    #[inline(always)]
    fn put(&mut self, codes: &[u32; JPEG_CODES], first_code: usize, value: i16) {
        let value = i32::from(value);
        let size = 32 - value.unsigned_abs().leading_zeros();
        let code = codes[first_code + size as usize];
        let count = (code >> 16) + size;
        let bits = (code & 0xffff) << size | (value + (value >> 31)) as u32 & ((1 << size) - 1);
        let at = &mut self.at;
        at.buffer = at.buffer << count | u64::from(bits);
        at.count += count;
        self.bytes[at.len..][..8].copy_from_slice(&(at.buffer << (64 - at.count)).to_be_bytes());
        at.len += at.count as usize / 8;
        at.count %= 8;
    }
}

/// Pads the last byte with ones, and puts a zero after each 0xff.
fn stuffed(mut bytes: Vec<u8>, end: Cursor) -> Vec<u8> {
    bytes[end.len] |= 0xff >> end.count;
    let plain = &bytes[..end.len + usize::from(end.count > 0)];
    let mut stuffed = Vec::with_capacity(plain.len() + plain.len() / 32);
    let mut start = 0;
    for at in memchr::memchr_iter(0xff, plain) {
        stuffed.extend_from_slice(&plain[start..=at]);
        stuffed.push(0);
        start = at + 1;
    }
    stuffed.extend_from_slice(&plain[start..]);
    stuffed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::jpeg::encoding::{Settings, coded_data, with_library};
    use crate::image::{Channels, Depth};

    #[test]
    fn the_data_is_libjpegs_on_every_instruction_set() {
        let kinds = [[1, 1], [2, 1], [1, 2], [2, 2]].map(|own| (Channels::Rgb, own));
        for (channels, subsampling) in kinds.into_iter().chain([(Channels::Grey, [1, 1])]) {
            for ([width, height], quality) in
                [([1, 1], 90), ([9, 17], 1), ([23, 6], 75), ([300, 42], 100), ([517, 35], 50)]
            {
                let shape = Shape::new(width, height, channels, Depth::U8).unwrap();
                let sample = |at: usize| {
                    ((at as u32).wrapping_pow(2).wrapping_mul(2_654_435_761) >> (24 + at / 90 % 8)) as u8
                };
                let pixels: Vec<u8> = (0..shape.samples()).map(sample).collect();
                let settings = Settings { quality, subsampling, is_progressive: false };
                let theirs = with_library(&pixels, shape, settings).unwrap();
                let encoding = JpegEncoding::of(shape, settings).unwrap();
                for isa in Isa::all() {
                    assert!(
                        encode(isa, &pixels, shape, &encoding) == coded_data(&theirs).unwrap(),
                        "{shape} in {subsampling:?}"
                    );
                }
            }
        }
    }
}
