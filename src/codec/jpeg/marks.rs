//! Finds places in a sequential scan from which threads can decode it. Huffman codes can only be read in
//! order, but a reader that starts anywhere soon synchronises.

use rayon::prelude::*;

use super::huffman::{BitReader, HuffmanTable};
use super::intervals::Intervals;
use crate::simd::{Isa, vectorized};

pub const PIECE_BYTES: usize = 16 << 10;
/// How far before its piece a reader starts.
const RUN_UP_BYTES: usize = 2 << 10;

/// Where an MCU starts, in bits, and the DC of each component before it.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub mcu: usize,
    pub position: usize,
    pub dcs: [i16; 3],
}

pub struct Walker<'a> {
    pub coded: &'a [u8],
    /// The component of each block of an MCU, and its DC and AC tables.
    pub blocks: Vec<(usize, [&'a HuffmanTable; 2])>,
}

impl Walker<'_> {
    /// Returns marks in order, the first at the start.
    pub fn marks(&self, isa: Isa, intervals: &Intervals) -> Vec<Mark> {
        if let [starts @ .., _] = &intervals.starts[..]
            && starts.len() > 1
        {
            let mark =
                |(index, byte)| Mark { mcu: index * intervals.mcus_each, position: 8 * byte, dcs: [0; 3] };
            return starts.iter().enumerate().map(mark).collect();
        }
        let walk = |position, piece: usize| vectorized!(isa, self.walk(position, 8 * piece * PIECE_BYTES));
        let guess = |piece: usize| {
            let start = walk(8 * (piece * PIECE_BYTES).saturating_sub(RUN_UP_BYTES), piece).position;
            (start, walk(start, piece + 1))
        };
        let guesses: Vec<_> = (0..self.coded.len() / PIECE_BYTES).into_par_iter().map(guess).collect();
        let mut marks = vec![Mark::default()];
        for (piece, (start, guess)) in guesses.into_iter().enumerate() {
            let last = marks[piece];
            let walked = if start == last.position { guess } else { walk(last.position, piece + 1) };
            let dcs =
                std::array::from_fn(|component| last.dcs[component].wrapping_add(walked.dcs[component]));
            marks.push(Mark { mcu: last.mcu + walked.mcu, position: walked.position, dcs });
        }
        marks
    }

    /// Reads whole MCUs from one bit until it has reached another. The mark counts from the first.
    #[inline(always)]
    fn walk(&self, from: usize, until: usize) -> Mark {
        let mut reader = BitReader::at(self.coded, from);
        let mut mcu = 0;
        let mut dcs = [0; 3];
        while reader.position() < until {
            self.skip_mcu(&mut reader, &mut dcs);
            mcu += 1;
        }
        Mark { mcu, position: reader.position(), dcs }
    }

    /// Bad codes are let pass, as they must be for a reader to synchronise. Decoding refuses them.
    #[inline(always)]
    pub fn skip_mcu(&self, reader: &mut BitReader, dcs: &mut [i16; 3]) {
        for &(component, [dc_table, ac_table]) in &self.blocks {
            reader.refill();
            dcs[component] = dcs[component].wrapping_add(reader.symbol(dc_table).value());
            let mut place = 0;
            while place < 63 {
                place += reader.symbol(ac_table).advance;
                reader.refill();
            }
        }
    }
}
