//! Cuts a baseline scan into pieces for the card, and finds where each truly starts.
//!
//! A walk through Huffman codes that starts anywhere soon falls into step with the true one. The
//! card uses that to walk every piece at once. Here its walks are chained, and any that began out
//! of step is done again, so nothing rests on a guess.
//!
//! That also shows whether every block is there. nvJPEG reports success for a scan that stops
//! short, and its hardware decoder then leaves the pixels of an earlier photo in the rest.

use super::markers::RST0;
use crate::abi::{SCAN_LONG_CODES, SCAN_SHORT_BITS, SCAN_TABLE, ScanPiece, ScanPlace, ScanRun, ScanWalk};

const BLOCK: u32 = 64;
/// A walk takes a run-up of two pieces, which is nearly always enough to fall into step.
const MCUS_A_PIECE: usize = 16;
/// Bit positions are 32-bit numbers.
const MAX_BYTES: usize = 1 << 28;

/// Its bits with its value's, its value's alone, the coefficients that it covers or 0 if it ends
/// the block, and a spare byte.
type Symbol = [u8; 4];
const NO_SUCH_CODE: Symbol = [1, 0, u8::MAX, 0];
/// The card reads this far beyond the last symbol.
const SLACK: usize = 20;

/// By the next 16 bits, as `table_index` folds them.
pub type Table = [Symbol; SCAN_TABLE];

/// Codes grow longer towards the top of their range, and only there do the last bits matter.
fn table_index(window: usize) -> usize {
    match window.checked_sub(SCAN_LONG_CODES) {
        Some(long) => SCAN_TABLE / 2 + long,
        None => window >> (16 - SCAN_SHORT_BITS),
    }
}

/// From a DHT segment's count of codes for each length, and their symbols.
pub fn table(is_ac: bool, counts: &[u8; 16], symbols: &[u8]) -> Option<Table> {
    let lengths = (1..=16).zip(counts).flat_map(|(length, &count)| std::iter::repeat_n(length, count.into()));
    let (mut table, mut start) = ([NO_SUCH_CODE; SCAN_TABLE], 0);
    for (length, &symbol) in lengths.zip(symbols) {
        let end = start + (1 << (16 - length));
        if end >= 1 << 16 || (usize::from(length) > SCAN_SHORT_BITS && start < SCAN_LONG_CODES) {
            return None;
        }
        table[table_index(start)..table_index(end)].fill(match (is_ac, symbol >> 4, symbol & 15) {
            (true, 0, 0) => [length, 0, 0, 0],
            (true, zeros @ 15, size @ 0)
            | (true, zeros, size @ 1..=10)
            | (false, zeros @ 0, size @ 0..=11) => [length + size, size, zeros + 1, 0],
            _ => NO_SUCH_CODE,
        });
        start = end;
    }
    Some(table)
}

/// The coded data between two restart markers.
struct Interval {
    pieces: usize,
    end_bit: u32,
    blocks: u32,
}

pub struct Scan {
    /// Without stuffing and markers, and with a few zeros after it.
    pub coded: Vec<u8>,
    /// DC and AC for each component in turn.
    pub tables: Vec<Table>,
    pub luma_blocks: u32,
    pub mcu_blocks: u32,
    pub pieces: Vec<ScanPiece>,
    intervals: Vec<Interval>,
}

impl Scan {
    /// `data` is all that lies between the scan's header and the end marker. `None` if its restart
    /// markers, due every `restart_interval` MCUs or with 0 never, are not all in their places.
    pub fn new(
        data: &[u8],
        tables: Vec<Table>,
        luma_blocks: u32,
        mcus: usize,
        restart_interval: usize,
    ) -> Option<Self> {
        let mut coded = Vec::with_capacity(Some(data.len() + SLACK).filter(|&len| len < MAX_BYTES)?);
        let (mut ends, mut from) = (Vec::new(), 0);
        for at in memchr::memchr_iter(0xff, data) {
            let next = *data.get(at + 1)?;
            coded.extend_from_slice(&data[from..at + usize::from(next == 0)]);
            from = at + 2;
            if next != 0 {
                (next == RST0 + (ends.len() % 8) as u8).then(|| ends.push(coded.len()))?;
            }
        }
        coded.extend_from_slice(&data[from..]);
        ends.push(coded.len());
        coded.extend([0; SLACK]);
        let interval = if restart_interval == 0 { mcus } else { restart_interval };
        if ends.len() != mcus.div_ceil(interval) {
            return None;
        }

        let mcu_blocks = luma_blocks + tables.len() as u32 / 2 - 1;
        let piece_bits = 8 * (MCUS_A_PIECE * data.len() / mcus).clamp(256, 8192) as u32;
        let (mut pieces, mut intervals, mut first) = (Vec::new(), Vec::new(), 0);
        for (index, end) in ends.into_iter().enumerate() {
            // The last seven bits may be padding.
            let (end_bit, before) = (8 * end as u32, pieces.len());
            let last = end_bit.checked_sub(7).filter(|&last| last > first)?;
            pieces.extend((first..last).step_by(piece_bits as usize).map(|start| ScanPiece {
                run_up: start.saturating_sub(2 * piece_bits).max(first),
                start,
                end: last.min(start + piece_bits),
            }));
            let blocks = interval.min(mcus - index * interval) as u32 * mcu_blocks;
            intervals.push(Interval { pieces: pieces.len() - before, end_bit, blocks });
            first = end_bit;
        }
        Some(Self { coded, tables, luma_blocks, mcu_blocks, pieces, intervals })
    }

    /// Each piece from its true start; `None` unless the data is exactly its blocks. `walks` has the
    /// card's walk of each piece, or is empty.
    pub fn runs(&self, walks: &[ScanWalk]) -> Option<Vec<ScanRun>> {
        let mut runs: Vec<ScanRun> = Vec::with_capacity(self.pieces.len());
        let mut place = ScanPlace { bit: 0, coefficient: 0, block: 0, dc: [0; 3] };
        for interval in &self.intervals {
            let end_block = place.block + interval.blocks;
            for (index, piece) in self.pieces.iter().enumerate().skip(runs.len()).take(interval.pieces) {
                let start = place;
                let in_step = |walk: &&ScanWalk| {
                    (walk.first_bit, walk.first_coefficient, walk.is_sound)
                        == (start.bit, start.coefficient, 1)
                };
                if let Some(&ScanWalk { end, .. }) = walks.get(index).filter(in_step) {
                    let dc = [0, 1, 2].map(|component| start.dc[component].wrapping_add(end.dc[component]));
                    place = ScanPlace { block: start.block + end.block, dc, ..end };
                }
                while place.bit < piece.end {
                    self.step(&mut place)?;
                }
                runs.push(ScanRun { start, end: place.bit });
            }
            while place.block < end_block && place.bit < interval.end_bit {
                self.step(&mut place)?;
            }
            if place.block != end_block || place.coefficient != 0 || place.bit > interval.end_bit {
                return None;
            }
            runs.last_mut()?.end = place.bit;
            (place.bit, place.dc) = (interval.end_bit, [0; 3]);
        }
        Some(runs)
    }

    /// Passes one symbol. The twin of `kernels/jpeg_scan.cu`.
    #[inline(always)]
    fn step(&self, place: &mut ScanPlace) -> Option<()> {
        let (block, within) = (place.coefficient / BLOCK, place.coefficient % BLOCK);
        let component = (block + 1).saturating_sub(self.luma_blocks) as usize;
        let ahead =
            u64::from_be_bytes(*self.coded[place.bit as usize / 8..].first_chunk()?) << (place.bit % 8);
        let [bits, size, covered, _] =
            self.tables[2 * component + usize::from(within > 0)][table_index((ahead >> 48) as usize)];
        if within == 0 {
            // Value bits that start with a zero stand for a negative number.
            let all = (1 << size) - 1;
            let raw = (ahead >> (64 - bits)) as i32 & all;
            place.dc[component] =
                place.dc[component].wrapping_add(if 2 * raw > all { raw } else { raw - all });
        }
        let next = if covered == 0 { BLOCK } else { within + u32::from(covered) };
        place.bit += u32::from(bits);
        place.block += next / BLOCK;
        place.coefficient =
            if next == BLOCK && block + 1 == self.mcu_blocks { 0 } else { block * BLOCK + next };
        (next <= BLOCK).then_some(())
    }
}
