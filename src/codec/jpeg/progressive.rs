//! A JPEG of several scans, each of which brings some of the components, coefficients or bits.

use std::ops::Range;

use super::huffman::{BitReader, Class, END_OF_BLOCK, HuffmanTable};
use super::intervals::Intervals;
use super::layout::{DAMAGED, Layout, ROW_ORDER, ScanSegment, TOO_LARGE};
use super::sequential::read_block;
use crate::codec::failure::Attempt;
use crate::memory;
use crate::simd::{Isa, vectorized};

/// This many scans let every coefficient of every component have two of its own.
pub const MAX_SCANS: usize = 512;

/// Where a reading of the scans puts what it finds. Blocks are numbered in the order of their MCUs.
pub trait Findings {
    /// Is told of each scan before it is read.
    fn begin(&mut self, _: &ScanSegment, _: Kind, _: &Intervals, _: &Tables) -> Attempt<()> {
        Ok(())
    }

    fn dc(&mut self, block: usize) -> &mut i16;

    /// Is told where a block's symbols start, or that an earlier symbol has ended it.
    /// Returns its coefficients, if those are wanted.
    fn enter(&mut self, block: usize, reader: &BitReader, is_ended: bool) -> Option<&mut [i16; 64]>;
}

/// The blocks, each in rows.
pub struct Coefficients(pub Vec<[i16; 64]>);

impl Findings for Coefficients {
    #[inline(always)]
    fn dc(&mut self, block: usize) -> &mut i16 {
        &mut self.0[block][0]
    }

    #[inline(always)]
    fn enter(&mut self, block: usize, _: &BitReader, _: bool) -> Option<&mut [i16; 64]> {
        Some(&mut self.0[block])
    }
}

impl Coefficients {
    pub fn decode(layout: &Layout, scans: &[ScanSegment], is_progressive: bool) -> Attempt<Self> {
        let mut all = Self(memory::zeroed(layout.block_count()).map_err(|_| TOO_LARGE)?);
        read_scans(layout, scans, is_progressive, &mut all)?;
        Ok(all)
    }
}

/// Declines the file unless every scan is sound.
pub fn read_scans(
    layout: &Layout,
    scans: &[ScanSegment],
    is_progressive: bool,
    findings: &mut impl Findings,
) -> Attempt<()> {
    if scans.len() > MAX_SCANS {
        return Err(DAMAGED);
    }
    // A bit for each place in a block's zigzag that is not zero, so that a refinement can skip the rest.
    let mut used = memory::zeroed(layout.block_count()).map_err(|_| TOO_LARGE)?;
    let isa = Isa::best();
    for scan in scans {
        let order = BlockOrder::new(layout, scan);
        let intervals = Intervals::new(scan, order.units, false)?;
        let kind = Kind::of(scan, is_progressive)?;
        let tables = kind.tables(scan)?;
        findings.begin(scan, kind, &intervals, &tables)?;
        let mut decoder = ScanDecoder { isa, scan, kind, tables: &tables, findings, used: &mut used };
        vectorized!(
            isa,
            intervals.decode_each(
                #[inline(always)]
                |units, reader| decoder.interval(&order, units, reader)
            )
        )?;
    }
    Ok(())
}

/// The order in which a scan visits blocks. Its unit is an MCU, or a block if it has only one component.
struct BlockOrder {
    units: usize,
    /// The index of the first block of each row of units, and of each unit within its row.
    rows: Vec<usize>,
    columns: Vec<usize>,
    /// Each block of a unit: the index of its component in the scan, and its offset from the unit's first block.
    parts: Vec<(usize, usize)>,
}

impl BlockOrder {
    fn new(layout: &Layout, scan: &ScanSegment) -> Self {
        let mcu_blocks = layout.mcus.blocks as usize;
        let mcus_across = layout.mcus.across as usize;
        let mut size = [mcus_across, layout.mcus.count as usize / mcus_across];
        let mut sampling = [1, 1];
        let mut parts = Vec::new();
        for (index, &(component, _)) in scan.components.iter().enumerate() {
            let mut blocks = layout.sampling(component).iter().product();
            if scan.components.len() == 1 {
                let plane = layout.plane(component);
                size = [plane.width.div_ceil(8), plane.height.div_ceil(8)];
                sampling = layout.sampling(component);
                blocks = 1;
            }
            parts.extend((0..blocks).map(|block| (index, layout.first_block(component) + block)));
        }
        let [across, down] = sampling;
        Self {
            units: size[0] * size[1],
            rows: (0..size[1]).map(|y| y / down * mcus_across * mcu_blocks + y % down * across).collect(),
            columns: (0..size[0]).map(|x| x / across * mcu_blocks + x % across).collect(),
            parts,
        }
    }

    /// Calls `visit` with each block of these units, and with its component's index in the scan, until that fails.
    #[inline(always)]
    fn for_each(&self, units: Range<usize>, mut visit: impl FnMut(usize, usize) -> Option<()>) -> Option<()> {
        let across = self.columns.len();
        for y in units.start / across..units.end.div_ceil(across) {
            let row = self.rows[y];
            let first = y * across;
            for column in &self.columns[units.start.saturating_sub(first)..across.min(units.end - first)] {
                for &(component, offset) in &self.parts {
                    visit(row + column + offset, component)?;
                }
            }
        }
        Some(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Whole,
    FirstDc,
    RefineDc,
    FirstAc,
    RefineAc,
}

/// Each component's DC and AC tables, where the scan uses them.
pub type Tables = Vec<[Option<Box<HuffmanTable>>; 2]>;

impl Kind {
    fn of(scan: &ScanSegment, is_progressive: bool) -> Attempt<Self> {
        let [earlier, lowest] = scan.bits;
        Ok(match scan.band {
            [0, 63] if !is_progressive && scan.bits == [0, 0] => Self::Whole,
            _ if !is_progressive || lowest > 13 || (earlier != 0 && earlier != lowest + 1) => {
                return Err(DAMAGED);
            }
            [0, 0] if earlier == 0 => Self::FirstDc,
            [0, 0] => Self::RefineDc,
            [first, _] if first == 0 || scan.components.len() > 1 => return Err(DAMAGED),
            _ if earlier == 0 => Self::FirstAc,
            _ => Self::RefineAc,
        })
    }

    fn tables(self, scan: &ScanSegment) -> Attempt<Tables> {
        let classes = match self {
            Self::Whole => [Some(Class::Dc), Some(Class::Ac)],
            Self::FirstDc => [Some(Class::Dc), None],
            Self::RefineDc => [None, None],
            Self::FirstAc | Self::RefineAc => [None, Some(Class::ProgressiveAc)],
        };
        let mut tables = Vec::new();
        for (_, sources) in &scan.components {
            let build = |index: usize| {
                classes[index].map(|class| sources[index].ok_or(DAMAGED)?.build(class)).transpose()
            };
            tables.push([build(0)?, build(1)?]);
        }
        Ok(tables)
    }
}

struct ScanDecoder<'a, F> {
    isa: Isa,
    scan: &'a ScanSegment<'a>,
    kind: Kind,
    tables: &'a Tables,
    findings: &'a mut F,
    used: &'a mut [u64],
}

impl<F: Findings> ScanDecoder<'_, F> {
    #[inline(always)]
    fn interval(
        &mut self,
        order: &BlockOrder,
        units: Range<usize>,
        shared_reader: &mut BitReader,
    ) -> Option<()> {
        // A copy stays in registers.
        let mut reader = *shared_reader;
        let mut dcs = [0_i16; 3];
        let mut band = Band {
            isa: self.isa,
            first: self.scan.band[0],
            last: self.scan.band[1],
            lowest: self.scan.bits[1],
            ended_blocks: 0,
        };
        let Self { kind, tables, findings, used, .. } = self;
        match (*kind, &tables[0][1]) {
            (Kind::FirstAc, Some(table)) => order.for_each(
                units,
                #[inline(always)]
                |index, _| {
                    if band.ended_blocks > 0 {
                        band.ended_blocks -= 1;
                        return Some(());
                    }
                    let block = findings.enter(index, &reader, false);
                    band.read(&mut reader, table, block, &mut used[index])
                },
            ),
            (Kind::RefineAc, Some(table)) => order.for_each(
                units,
                #[inline(always)]
                |index, _| {
                    let block = findings.enter(index, &reader, band.ended_blocks > 0);
                    band.refine(&mut reader, table, block, &mut used[index])
                },
            ),
            (Kind::RefineDc, _) => order.for_each(
                units,
                #[inline(always)]
                |index, _| {
                    reader.refill();
                    *findings.dc(index) |= (reader.take(1) as i16) << band.lowest;
                    Some(())
                },
            ),
            _ => order.for_each(
                units,
                #[inline(always)]
                |index, component| {
                    let [dc_table, ac_table] = &tables[component];
                    let dc = &mut dcs[component];
                    if let Some(ac_table) = ac_table {
                        let block = findings.enter(index, &reader, false)?;
                        return read_block(&mut reader, [dc_table.as_ref()?, ac_table], dc, block).map(drop);
                    }
                    reader.refill();
                    let symbol =
                        Some(reader.symbol(dc_table.as_ref()?)).filter(|symbol| symbol.advance == 1)?;
                    *dc = dc.wrapping_add(symbol.value());
                    *findings.dc(index) = *dc << band.lowest;
                    Some(())
                },
            ),
        }?;
        *shared_reader = reader;
        Some(())
    }
}

/// The AC coefficients that a scan brings, and how far it has come.
struct Band {
    isa: Isa,
    first: usize,
    last: usize,
    lowest: u8,
    /// The blocks to come that an earlier symbol has ended already.
    ended_blocks: u32,
}

#[inline(always)]
fn coefficient(block: &mut [i16; 64], place: usize) -> &mut i16 {
    &mut block[usize::from(ROW_ORDER[place % 64]) % 64]
}

impl Band {
    #[inline(always)]
    fn read(
        &mut self,
        reader: &mut BitReader,
        table: &HuffmanTable,
        mut block: Option<&mut [i16; 64]>,
        used: &mut u64,
    ) -> Option<()> {
        let mut place = self.first - 1;
        let mut all_used = *used;
        while place < self.last {
            reader.refill();
            let symbol = reader.symbol(table);
            if symbol.advance == END_OF_BLOCK {
                self.ended_blocks = (1 << symbol.size) + symbol.raw as u32 - 1;
                break;
            }
            place = Some(place + symbol.advance).filter(|&place| place <= self.last)?;
            if let Some(block) = &mut block {
                *coefficient(block, place) = symbol.value() << self.lowest;
            }
            all_used |= u64::from(symbol.size > 0) << place;
        }
        *used = all_used;
        Some(())
    }

    /// A symbol places a new coefficient after so many zeros. Each older one on the way gets one more bit.
    #[inline(always)]
    fn refine(
        &mut self,
        reader: &mut BitReader,
        table: &HuffmanTable,
        mut block: Option<&mut [i16; 64]>,
        used: &mut u64,
    ) -> Option<()> {
        let band = (u64::MAX << self.first) & (u64::MAX >> (63 - self.last));
        let all_older = *used & band;
        let mut zeros = !*used & band;
        // The older ones' bits are applied together, since a loop for each symbol would be mispredicted.
        let mut older = all_older;
        let mut corrections = 0;
        while self.ended_blocks == 0 && older | zeros != 0 {
            reader.refill();
            let symbol = reader.symbol(table);
            if symbol.advance == END_OF_BLOCK {
                self.ended_blocks = (1 << symbol.size) + symbol.raw as u32;
                break;
            }
            let own = self.isa.deposit_bits(1_u64.checked_shl(symbol.advance as u32 - 1)?, zeros);
            if own == 0 || symbol.size > 1 {
                return None;
            }
            let place = own.trailing_zeros() as usize;
            let passed = own | (own - 1);
            append_bits(reader, &mut corrections, (older & passed).count_ones());
            if let Some(block) = &mut block {
                *coefficient(block, place) = symbol.value() << self.lowest;
            }
            *used |= u64::from(symbol.size) << place;
            older &= !passed;
            zeros &= !passed;
        }
        self.ended_blocks = self.ended_blocks.saturating_sub(1);
        if all_older != 0 {
            reader.refill();
            append_bits(reader, &mut corrections, older.count_ones());
            let Some(block) = block else { return Some(()) };
            let in_order = corrections.reverse_bits() >> (64 - all_older.count_ones());
            let mut places = self.isa.deposit_bits(in_order, all_older);
            while places != 0 {
                // A set bit moves its coefficient away from zero.
                let value = coefficient(block, places.trailing_zeros() as usize);
                *value = value.wrapping_add((*value >> 15 | 1) << self.lowest);
                places &= places - 1;
            }
        }
        Some(())
    }
}

/// Reads up to 63 bits into the low end of `bits`. At most one symbol has been read since the last refill.
#[inline(always)]
fn append_bits(reader: &mut BitReader, bits: &mut u64, mut count: u32) {
    const SURELY_THERE: u32 = 24;
    while count > SURELY_THERE {
        *bits = *bits << SURELY_THERE | u64::from(reader.take(SURELY_THERE));
        count -= SURELY_THERE;
        reader.refill();
    }
    *bits = *bits << count | u64::from(reader.take(count));
}
