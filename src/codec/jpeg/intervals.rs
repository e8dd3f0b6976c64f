//! A scan's coded data without its stuffing, cut at its restart markers.

use std::ops::Range;

use super::huffman::BitReader;
use super::layout::{DAMAGED, ScanSegment};
use super::markers::RST0;
use crate::codec::common::abi::CODED_SLACK;
use crate::codec::failure::{Attempt, Declined};
use crate::memory;

/// Bit positions are 32-bit numbers on the GPU.
const MAX_BYTES: usize = 1 << 28;

pub struct Intervals {
    /// It has `CODED_SLACK` zeros after it.
    pub coded: Vec<u8>,
    /// The byte at which each interval starts, and then the one at which the last ends.
    pub starts: Vec<usize>,
    /// The MCUs in each but the last, and in all.
    pub mcus_each: usize,
    mcus: usize,
    /// Whether the last may have more data than its MCUs take.
    may_run_on: bool,
}

impl Intervals {
    /// Declines a scan of so many MCUs unless its restart markers are all in their places.
    pub fn new(scan: &ScanSegment, mcus: usize, may_run_on: bool) -> Attempt<Self> {
        let too_large = Declined("it is too large");
        let room = Some(scan.data.len() + CODED_SLACK).filter(|&room| room < MAX_BYTES).ok_or(too_large)?;
        let mut coded = memory::reserved(room).map_err(|_| too_large)?;
        let mut starts = vec![0];
        let mut from = 0;
        for at in memchr::memchr_iter(0xff, scan.data) {
            let next = scan.data.get(at + 1).copied().unwrap_or(0xff);
            coded.extend_from_slice(&scan.data[from..at + usize::from(next == 0)]);
            // Any marker may have more 0xff bytes before it.
            from = at + if next == 0xff { 1 } else { 2 };
            match next {
                0 | 0xff => {}
                _ if next == RST0 + ((starts.len() - 1) % 8) as u8 => starts.push(coded.len()),
                _ => return Err(DAMAGED),
            }
        }
        coded.extend_from_slice(&scan.data[from..]);
        starts.push(coded.len());
        coded.extend([0; CODED_SLACK]);
        let mcus_each = if scan.restart_interval == 0 { mcus } else { scan.restart_interval };
        if may_run_on {
            starts.truncate(mcus.div_ceil(mcus_each) + 1);
        }
        if starts.len() - 1 != mcus.div_ceil(mcus_each) || starts.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(DAMAGED);
        }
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
