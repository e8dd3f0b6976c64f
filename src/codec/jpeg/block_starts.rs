//! Where each block starts in each scan of a progressive JPEG, so that the GPU can decode all blocks at once.
//!
//! How many bits a refinement takes depends on the block's earlier scans, so a reader that starts anywhere never
//! synchronises. The CPU walks the codes in order, and leaves out the coefficients, which are most of the work.

use super::abi::{BLOCK_ENDED_BIT, NO_BLOCK_START};
use super::huffman::{BitReader, HuffmanTable};
use super::intervals::{Intervals, MAX_BYTES};
use super::layout::{Layout, ScanSegment, TOO_LARGE};
use super::progressive::{Findings, Kind, Tables, read_scans};
use crate::codec::failure::{Attempt, Declined};
use crate::memory;

/// Each round takes a word for every block. Encoders need four or five.
const MOST_ROUNDS: usize = 16;

/// A scan of one component's AC coefficients.
pub struct AcScan {
    pub band: [usize; 2],
    pub lowest_bit: u8,
    pub is_refinement: bool,
    pub table: Box<HuffmanTable>,
    pub coded: Vec<u8>,
}

pub struct BlockStarts {
    pub layout: Layout,
    pub dcs: Vec<i16>,
    /// Each component's scans, in order. Those at the same place in their lists make a round.
    pub scans: [Vec<AcScan>; 3],
    /// For each round and then each block, the bit of its scan at which it starts, as `abi.rs` codes that.
    pub rounds: Vec<Vec<u32>>,
    /// The round of the scan that is being read.
    round: usize,
}

impl BlockStarts {
    pub fn find(layout: Layout, scans: &[ScanSegment]) -> Attempt<Self> {
        if scans.iter().map(|scan| scan.data.len()).sum::<usize>() >= MAX_BYTES {
            return Err(TOO_LARGE);
        }
        let mut starts = Self {
            dcs: memory::zeroed(layout.block_count()).map_err(|_| TOO_LARGE)?,
            layout: layout.clone(),
            scans: Default::default(),
            rounds: Vec::new(),
            round: 0,
        };
        read_scans(&layout, scans, true, &mut starts)?;
        Ok(starts)
    }
}

impl Findings for BlockStarts {
    fn begin(
        &mut self,
        scan: &ScanSegment,
        kind: Kind,
        intervals: &Intervals,
        tables: &Tables,
    ) -> Attempt<()> {
        let [_, Some(table)] = &tables[0] else { return Ok(()) };
        let earlier = &mut self.scans[scan.components[0].0];
        self.round = earlier.len();
        if self.round == MOST_ROUNDS {
            return Err(Declined("it has too many scans"));
        }
        if self.round == self.rounds.len() {
            const _: () = assert!(NO_BLOCK_START == 0);
            self.rounds.push(memory::zeroed(self.dcs.len()).map_err(|_| TOO_LARGE)?);
        }
        earlier.push(AcScan {
            band: scan.band,
            lowest_bit: scan.bits[1],
            is_refinement: kind == Kind::RefineAc,
            table: table.clone(),
            coded: intervals.coded.clone(),
        });
        Ok(())
    }

    #[inline(always)]
    fn dc(&mut self, block: usize) -> &mut i16 {
        &mut self.dcs[block]
    }

    #[inline(always)]
    fn enter(&mut self, block: usize, reader: &BitReader, is_ended: bool) -> Option<&mut [i16; 64]> {
        let flag = usize::from(is_ended) << BLOCK_ENDED_BIT;
        self.rounds[self.round][block] = ((reader.position() + 1) | flag) as u32;
        None
    }
}
