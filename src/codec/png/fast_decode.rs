//! Decodes the common kind of file in half the time that the png crate takes: one picture, not
//! interlaced, with its samples stored as they are.
//!
//! Anything else, and anything amiss, is left to that crate, which then says what is wrong.

use bytemuck::Pod;
use png::{ColorType, Info};

use super::chunk::chunks;
use super::unfilter::unfilter;
use crate::codec::convert;
use crate::image::{Depth, Image, Samples, Shape};
use crate::memory;

/// The chunks after the pixels that have no bearing on them.
const NOTES: [&[u8; 4]; 5] = [b"tEXt", b"zTXt", b"iTXt", b"tIME", b"eXIf"];

/// `info` is what the chunks before the pixels say.
pub fn decode(file: &[u8], info: &Info, shape: Shape) -> Option<Image> {
    let is_expanded =
        info.color_type == ColorType::Indexed || (info.bit_depth as u8) < 8 || info.trns.is_some();
    if is_expanded || info.interlaced || info.animation_control.is_some() {
        return None;
    }
    let samples = match shape.depth {
        Depth::U16 => Samples::U16(read(file, shape)?),
        _ => Samples::U8(read(file, shape)?),
    };
    Image::new(shape.width, shape.height, shape.channels, samples).ok()
}

fn read<T: Pod>(file: &[u8], shape: Shape) -> Option<Vec<T>> {
    // Each row comes with its filter's number.
    let filtered_bytes = shape.bytes() + shape.height;
    let mut samples: Vec<T> = memory::zeroed(filtered_bytes.div_ceil(size_of::<T>())).ok()?;
    let bytes = &mut bytemuck::cast_slice_mut(&mut samples)[..filtered_bytes];
    let inflated = libdeflater::Decompressor::new().zlib_decompress(&joined_stream(file)?, bytes);
    inflated.ok().filter(|&len| len == filtered_bytes)?;
    unfilter(bytes, shape.row_bytes(), shape.pixel_bytes())?;
    if shape.depth == Depth::U16 {
        convert::swap_big_endian(&mut bytes[..shape.bytes()]);
    }
    samples.truncate(shape.samples());
    Some(samples)
}

/// The pixels' zlib stream, if the file is sound from there to its end marker.
fn joined_stream(file: &[u8]) -> Option<Vec<u8>> {
    let mut rest = chunks(file)
        .skip_while(|chunk| chunk.name != b"IDAT")
        .take_while(|chunk| chunk.is_intact())
        .peekable();
    let mut stream = memory::reserved(file.len()).ok()?;
    while let Some(chunk) = rest.next_if(|chunk| chunk.name == b"IDAT") {
        stream.extend_from_slice(chunk.data);
    }
    rest.find(|chunk| !NOTES.contains(&chunk.name)).filter(|chunk| chunk.name == b"IEND").map(|_| stream)
}
