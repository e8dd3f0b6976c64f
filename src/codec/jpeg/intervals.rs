//! A scan's coded data without its stuffing, cut at its restart markers.

use std::ops::Range;

use super::huffman::BitReader;
use super::layout::{DAMAGED, ScanSegment, TOO_LARGE};
use super::markers::RST0;
use super::stuffing::unstuff;
use crate::codec::common::abi::CODED_SLACK;
use crate::codec::failure::Attempt;
use crate::memory;
use crate::simd::Isa;

/// Bit positions are 32-bit numbers on the GPU.
pub const MAX_BYTES: usize = 1 << 28;

/// Copies a scan's data without its stuffing, a piece at a time, and notes where its intervals start.
pub struct Unstuffing<'a> {
    rest: &'a [u8],
    restart_interval: usize,
    made: usize,
    starts: Vec<usize>,
}

impl<'a> Unstuffing<'a> {
    pub fn new(scan: &ScanSegment<'a>) -> Attempt<Self> {
        let own = Self { rest: scan.data, restart_interval: scan.restart_interval, made: 0, starts: vec![0] };
        if own.room() < MAX_BYTES { Ok(own) } else { Err(TOO_LARGE) }
    }

    /// Returns the bytes that are sure to hold the rest, with `CODED_SLACK` zeros after it.
    pub fn room(&self) -> usize {
        self.rest.len() + CODED_SLACK
    }

    /// Fills the piece. Once the data has ended, or has a marker that is out of place, it gives zeros.
    pub fn fill(&mut self, mut piece: &mut [u8]) {
        let isa = Isa::best();
        while !piece.is_empty() {
            let [read, made] = unstuff(isa, self.rest, piece);
            self.rest = &self.rest[read..];
            self.made += made;
            piece = &mut piece[made..];
            match self.rest {
                // Any marker may have more 0xff bytes before it.
                [0xff] | [0xff, 0xff, ..] => self.rest = &self.rest[1..],
                [0xff, marker, after @ ..] if *marker == RST0 + ((self.starts.len() - 1) % 8) as u8 => {
                    self.starts.push(self.made);
                    self.rest = after;
                }
                _ => return piece.fill(0),
            }
        }
    }

    /// Returns where the intervals lie, or declines a scan of so many MCUs unless its restart markers were all in
    /// their places.
    pub fn finish(self, mcus: usize, may_run_on: bool) -> Attempt<Boundaries> {
        let mut starts = self.starts;
        starts.push(self.made);
        let mcus_each = if self.restart_interval == 0 { mcus } else { self.restart_interval };
        if may_run_on {
            starts.truncate(mcus.div_ceil(mcus_each) + 1);
        }
        let has_empty = starts.windows(2).any(|pair| pair[0] == pair[1]);
        if !self.rest.is_empty() || starts.len() - 1 != mcus.div_ceil(mcus_each) || has_empty {
            return Err(DAMAGED);
        }
        Ok(Boundaries { starts, mcus_each })
    }
}

/// Where a scan's restart intervals lie in its unstuffed data.
pub struct Boundaries {
    /// The byte at which each interval starts, and then the one at which the last ends.
    pub starts: Vec<usize>,
    /// The MCUs in each interval but the last.
    pub mcus_each: usize,
}

/// A scan's unstuffed data in the host's memory, with its [`Boundaries`].
pub struct Intervals {
    /// The data, with `CODED_SLACK` zeros or more after it.
    pub coded: Vec<u8>,
    pub starts: Vec<usize>,
    pub mcus_each: usize,
    /// The MCUs in the whole scan.
    mcus: usize,
    /// Whether the last interval may have more data than its MCUs take.
    may_run_on: bool,
}

impl Intervals {
    pub fn new(scan: &ScanSegment, mcus: usize, may_run_on: bool) -> Attempt<Self> {
        let mut unstuffing = Unstuffing::new(scan)?;
        let mut coded = memory::zeroed(unstuffing.room()).map_err(|_| TOO_LARGE)?;
        unstuffing.fill(&mut coded);
        let Boundaries { starts, mcus_each } = unstuffing.finish(mcus, may_run_on)?;
        Ok(Self { coded, starts, mcus_each, mcus, may_run_on })
    }

    /// Calls `decode` with each interval's MCUs and its reader, which it must take to the interval's last byte.
    #[inline(always)]
    pub fn decode_each(
        &self,
        mut decode: impl FnMut(Range<usize>, &mut BitReader) -> Option<()>,
    ) -> Attempt<()> {
        for (index, bytes) in self.starts.windows(2).enumerate() {
            let first = index * self.mcus_each;
            let mut reader = BitReader::new(&self.coded, bytes[0]);
            decode(first..self.mcus.min(first + self.mcus_each), &mut reader).ok_or(DAMAGED)?;
            self.check_end(index, reader).ok_or(DAMAGED)?;
        }
        Ok(())
    }

    /// Returns `None` unless the reader has come to the last byte of this interval.
    pub fn check_end(&self, index: usize, reader: BitReader) -> Option<()> {
        let end = reader.position().div_ceil(8);
        let last = self.starts[index + 1];
        (end == last || (end < last && self.may_run_on && index + 2 == self.starts.len())).then_some(())
    }
}
