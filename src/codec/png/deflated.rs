//! The common kind of PNG: one picture, not interlaced. The GPU decodes it, and so does the CPU if it has no palette.
//!
//! Anything else, and anything amiss, is left to the png crate, which then says what is wrong.

use bytemuck::Pod;
use png::{ColorType, Info};

use super::chunk::{Chunk, chunks};
use super::unfilter::unfilter;
use crate::codec::common::idle_cores::with_idle_cores;
use crate::codec::zlib::cuda::is_sound_header;
use crate::image::{Depth, Image, Samples, Shape, convert};
use crate::memory;

/// The chunks after the pixels that have no bearing on them.
const NOTES: [&[u8; 4]; 5] = [b"tEXt", b"zTXt", b"iTXt", b"tIME", b"eXIf"];

/// The zlib stream of a PNG whose chunks are in order from there to its end marker.
pub struct Deflated<'a> {
    pub shape: Shape,
    /// The IDAT chunks. `Joining` checks their checksums as it copies them.
    parts: Vec<Chunk<'a>>,
}

/// Copies the stream out of its chunks a piece at a time, and checks each while it is in the cache.
pub struct Joining<'a> {
    /// The chunks that are not yet wholly copied.
    later: &'a [Chunk<'a>],
    /// The bytes that have been copied of the first of those.
    done: usize,
    checksum: crc32fast::Hasher,
    pub is_intact: bool,
}

impl Joining<'_> {
    /// Fills the piece with the stream's next bytes, or with zeros once it has ended.
    pub fn fill(&mut self, mut piece: &mut [u8]) {
        const IN_CACHE: usize = 64 << 10;
        while let [chunk, later @ ..] = self.later
            && !piece.is_empty()
        {
            let run = &chunk.data[self.done..];
            let run = &run[..run.len().min(piece.len()).min(IN_CACHE)];
            if self.done == 0 {
                self.checksum.update(chunk.name);
            }
            self.checksum.update(run);
            piece[..run.len()].copy_from_slice(run);
            piece = &mut piece[run.len()..];
            self.done += run.len();
            if self.done == chunk.data.len() {
                self.is_intact &=
                    std::mem::take(&mut self.checksum).finalize().to_be_bytes() == *chunk.stored_checksum;
                self.later = later;
                self.done = 0;
            }
        }
        piece.fill(0);
    }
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
        let mut rest = from_pixels.take_while(|chunk| chunk.name == b"IDAT" || chunk.is_intact()).peekable();
        let mut parts = Vec::new();
        while let Some(chunk) = rest.next_if(|chunk| chunk.name == b"IDAT") {
            parts.push(chunk);
        }
        let last = rest.find(|chunk| !NOTES.contains(&chunk.name))?;
        (last.name == b"IEND").then_some(Self { shape, parts })
    }

    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| part.data.len()).sum()
    }

    /// Starts to copy the stream. The pieces must add up to more than its length, or an empty last chunk goes unchecked.
    pub fn joining(&self) -> Joining<'_> {
        Joining { later: &self.parts, done: 0, checksum: crc32fast::Hasher::new(), is_intact: true }
    }

    /// Returns the bytes that it inflates to, in which each row comes with its filter's number.
    pub fn filtered_bytes(&self) -> usize {
        self.shape.bytes() + self.shape.height
    }

    /// Returns the Adler-32 at its end, if it starts with a sound zlib header.
    pub fn checksum(&self) -> Option<u32> {
        let mut bytes = self.parts.iter().flat_map(|part| part.data).copied();
        if !is_sound_header([bytes.next()?, bytes.next()?]) {
            return None;
        }
        let mut last = || bytes.next_back();
        Some(u32::from_le_bytes([last()?, last()?, last()?, last()?]))
    }

    /// Decodes it on the CPU.
    pub fn decode(&self) -> Option<Image> {
        let samples = with_idle_cores(|are_idle| match self.shape.depth {
            Depth::U16 => self.samples(are_idle).map(Samples::U16),
            _ => self.samples(are_idle).map(Samples::U8),
        })?;
        Image::new(self.shape.width, self.shape.height, self.shape.channels, samples).ok()
    }

    fn samples<T: Pod>(&self, has_idle_cores: bool) -> Option<Vec<T>> {
        let shape = self.shape;
        let mut stream = memory::zeroed(self.len() + 1).ok()?;
        let mut samples: Vec<T> = memory::zeroed(self.filtered_bytes().div_ceil(size_of::<T>())).ok()?;
        let bytes = &mut bytemuck::cast_slice_mut(&mut samples)[..self.filtered_bytes()];
        if has_idle_cores {
            memory::touch_on_all_cores(&mut stream);
            memory::touch_on_all_cores(bytes);
        }
        let mut joining = self.joining();
        joining.fill(&mut stream);
        if !joining.is_intact {
            return None;
        }
        let inflated = libdeflater::Decompressor::new().zlib_decompress(&stream[..self.len()], bytes);
        if inflated != Ok(self.filtered_bytes()) {
            return None;
        }
        unfilter(bytes, shape.row_bytes(), shape.pixel_bytes(), has_idle_cores)?;
        if shape.depth == Depth::U16 {
            convert::swap_big_endian(&mut bytes[..shape.bytes()]);
        }
        samples.truncate(shape.samples());
        Some(samples)
    }
}
