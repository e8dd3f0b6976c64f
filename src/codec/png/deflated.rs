//! The common kind of PNG: one picture, not interlaced. The GPU decodes it, and so does the CPU if it has no palette.
//!
//! Anything else, and anything amiss, is left to the png crate, which then says what is wrong.

use bytemuck::Pod;
use png::{ColorType, Info};

use super::chunk::chunks;
use super::unfilter::unfilter;
use crate::codec::zlib::cuda::is_sound_header;
use crate::image::{Depth, Image, Samples, Shape, convert};
use crate::memory;

/// The chunks after the pixels that have no bearing on them.
const NOTES: [&[u8; 4]; 5] = [b"tEXt", b"zTXt", b"iTXt", b"tIME", b"eXIf"];

/// The zlib stream of a PNG whose chunks are sound from there to its end marker.
pub struct Deflated<'a> {
    pub shape: Shape,
    /// The stream, as the file's chunks cut it.
    pub parts: Vec<&'a [u8]>,
}

/// Returns what stops a PNG with this header from being one run of whole rows, if anything does.
pub fn uncommon_feature(info: &Info) -> Option<&'static str> {
    if info.animation_control.is_some() {
        Some("it is animated")
    } else if info.interlaced {
        Some("it is interlaced")
    } else {
        None
    }
}

/// Whether its samples are stored as they are.
pub fn is_direct(info: &Info) -> bool {
    info.color_type != ColorType::Indexed && info.bit_depth as u8 >= 8 && info.trns.is_none()
}

impl<'a> Deflated<'a> {
    pub fn find(file: &'a [u8], shape: Shape) -> Option<Self> {
        let from_pixels = chunks(file).skip_while(|chunk| chunk.name != b"IDAT");
        let mut rest = from_pixels.take_while(|chunk| chunk.is_intact()).peekable();
        let mut parts = Vec::new();
        while let Some(chunk) = rest.next_if(|chunk| chunk.name == b"IDAT") {
            parts.push(chunk.data);
        }
        let last = rest.find(|chunk| !NOTES.contains(&chunk.name))?;
        (last.name == b"IEND").then_some(Self { shape, parts })
    }

    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| part.len()).sum()
    }

    /// Returns the bytes that it inflates to, in which each row comes with its filter's number.
    pub fn filtered_bytes(&self) -> usize {
        self.shape.bytes() + self.shape.height
    }

    /// Returns the Adler-32 at its end, if it starts with a sound zlib header.
    pub fn checksum(&self) -> Option<u32> {
        let mut bytes = self.parts.iter().copied().flatten().copied();
        let is_sound = is_sound_header([bytes.next()?, bytes.next()?]);
        let mut last = || bytes.next_back();
        Some(u32::from_le_bytes([last()?, last()?, last()?, last()?])).filter(|_| is_sound)
    }

    /// Decodes it on the CPU.
    pub fn decode(&self) -> Option<Image> {
        let samples = match self.shape.depth {
            Depth::U16 => Samples::U16(self.samples()?),
            _ => Samples::U8(self.samples()?),
        };
        Image::new(self.shape.width, self.shape.height, self.shape.channels, samples).ok()
    }

    fn samples<T: Pod>(&self) -> Option<Vec<T>> {
        let shape = self.shape;
        let mut stream = memory::reserved(self.len()).ok()?;
        self.parts.iter().for_each(|part| stream.extend_from_slice(part));
        let mut samples: Vec<T> = memory::zeroed(self.filtered_bytes().div_ceil(size_of::<T>())).ok()?;
        let bytes = &mut bytemuck::cast_slice_mut(&mut samples)[..self.filtered_bytes()];
        let inflated = libdeflater::Decompressor::new().zlib_decompress(&stream, bytes);
        inflated.ok().filter(|&len| len == self.filtered_bytes())?;
        unfilter(bytes, shape.row_bytes(), shape.pixel_bytes())?;
        if shape.depth == Depth::U16 {
            convert::swap_big_endian(&mut bytes[..shape.bytes()]);
        }
        samples.truncate(shape.samples());
        Some(samples)
    }
}
