//! Launches `kernels/codec/zlib/deflate.cu`.

use std::ops::Range;

use super::abi::{
    DEFLATE_CODES, DEFLATE_COUNT, DEFLATE_GATHER, DEFLATE_MATCH, DEFLATE_PACK, DEFLATE_PACK_MATCHES,
    DEFLATE_STRIP_TILES, DEFLATE_TILE_BYTES, DEFLATE_TILE_ROOM, DeflateArgs, DeflateStrip, DeflateTile,
    GatherArgs,
};
use crate::codec::failure::{Attempt, Declined};
use crate::device::cuda::Stream;
use crate::device::cuda::queue::DeviceSlice;
use crate::error::Result;
use crate::image::Depth;
use crate::memory;

/// Whether a stream starts with a header that the kernels can follow.
pub fn is_sound_header([method, flags]: [u8; 2]) -> bool {
    const DEFLATE: u8 = 8;
    const HAS_DICTIONARY: u8 = 0x20;
    method & 0x8f == DEFLATE && flags & HAS_DICTIONARY == 0 && u16::from_be_bytes([method, flags]) % 31 == 0
}

/// The bytes of some streams, and where each lies in them.
type Streams = (Vec<u8>, Vec<Range<usize>>);

/// The memory for deflating some streams, all of which but the last have one length.
pub struct Deflation {
    count: usize,
    /// The bytes of each stream but the last, and those of the last.
    lengths: [usize; 2],
    data: DeviceSlice<u8>,
    matches: Option<DeviceSlice<u32>>,
    tiles: DeviceSlice<DeflateTile>,
    strips: DeviceSlice<DeflateStrip>,
    /// Each stream's room starts with its length.
    pub result: DeviceSlice<u8>,
}

impl Deflation {
    /// The last stream is no longer than the others.
    pub fn new(stream: &Stream, count: usize, bytes: usize, last_bytes: usize) -> Result<Self> {
        assert!(last_bytes <= bytes && i32::try_from(bytes).is_ok());
        let tiles = bytes.div_ceil(DEFLATE_TILE_BYTES);
        Ok(Self {
            count,
            lengths: [bytes, last_bytes],
            data: stream.allocate(count * tiles * DEFLATE_TILE_BYTES)?,
            matches: None,
            tiles: stream.allocate(count * tiles)?,
            strips: stream.allocate(count * tiles.div_ceil(DEFLATE_STRIP_TILES))?,
            result: stream.allocate(count * tiles * DEFLATE_TILE_ROOM)?,
        })
    }

    /// Also searches for repeats of whole pairs of bytes. The streams' lengths must be even.
    pub fn with_matches(self, stream: &Stream) -> Result<Self> {
        assert!(self.lengths.iter().all(|bytes| bytes % 2 == 0));
        Ok(Self { matches: Some(stream.allocate(self.data.len() / 2)?), ..self })
    }

    /// Returns the bytes from one stream's data to the next one's.
    pub fn stride(&self) -> usize {
        self.data.len() / self.count
    }

    /// Returns the arguments for the streams from this one on.
    pub fn args(&self, first: usize) -> DeflateArgs {
        let bytes = self.lengths[usize::from(first + 1 == self.count)];
        let offset = |len: usize| (first * (len / self.count)) as u64;
        DeflateArgs {
            data: self.data.address() + offset(self.data.len()),
            matches: self
                .matches
                .as_ref()
                .map_or(0, |own| own.address() + offset(size_of::<u32>() * own.len())),
            tiles: self.tiles.address() + offset(self.tiles.len() * size_of::<DeflateTile>()),
            strips: self.strips.address() + offset(self.strips.len() * size_of::<DeflateStrip>()),
            result: self.result.address() + offset(self.result.len()),
            tile_count: bytes.div_ceil(DEFLATE_TILE_BYTES) as u32,
            bytes: bytes as u32,
        }
    }

    /// Queues the deflating of its data, whose symbols the kernel that made it may have counted already.
    pub fn queue(&self, stream: &Stream, is_counted: bool) -> Result<()> {
        let alike = self.count - usize::from(self.lengths[0] != self.lengths[1]);
        for streams in [0..alike, alike..self.count].into_iter().filter(|streams| !streams.is_empty()) {
            let args = self.args(streams.start);
            let tiles = args.tile_count as usize;
            let is_searched = self.matches.is_some();
            let launches = [
                is_searched.then_some((DEFLATE_MATCH, tiles)),
                (!is_counted).then_some((DEFLATE_COUNT, tiles)),
                Some((DEFLATE_CODES, tiles.div_ceil(DEFLATE_STRIP_TILES))),
                Some((if is_searched { DEFLATE_PACK_MATCHES } else { DEFLATE_PACK }, tiles)),
            ];
            for (kernel, blocks) in launches.iter().flatten() {
                // SAFETY: each array has a part for each tile or strip, and bits are written only if they fit.
                unsafe { stream.kernel(kernel, Depth::U8, [])?.launch(streams.len() * blocks, &args) }?;
            }
        }
        Ok(())
    }

    /// Waits for the streams, and returns them.
    pub fn download(self, stream: &Stream) -> Result<Attempt<Streams>> {
        let Self { count, result, .. } = self;
        let joined = stream.allocate::<u8>(result.len())?;
        let lengths = stream.allocate::<u32>(count)?;
        let args = GatherArgs {
            results: result.address(),
            room: (result.len() / count) as u64,
            target: joined.address(),
            lengths: lengths.address(),
        };
        // SAFETY: each stream is shorter than its room, and the target has all the rooms' bytes.
        unsafe { stream.kernel(&DEFLATE_GATHER, Depth::U8, [])?.launch(count, &args) }?;
        let mut spans = Vec::new();
        let mut end = 0;
        for len in stream.download_table(&lengths)? {
            if len == 0 {
                return Ok(Err(Declined("it hardly compresses")));
            }
            spans.push(end..end + len as usize);
            end += (len as usize).next_multiple_of(4);
        }
        let mut bytes = memory::zeroed(end)?;
        stream.download_bytes(&joined, 0, &mut bytes)?;
        Ok(Ok((bytes, spans)))
    }
}
