//! A JPEG whose one scan brings every block whole. The CPU's decoder here is the twin of
//! `kernels/codec/jpeg_scan.cu`, and accepts the same data.

use super::huffman::{BitReader, Class, END_OF_BLOCK, HuffmanTable};
use super::intervals::Intervals;
use super::layout::{DAMAGED, Layout, ROW_ORDER, ScanSegment};
use super::planes::Planes;
use crate::abi::HUFFMAN_TABLES;
use crate::codec::failure::{Attempt, Declined};
use crate::simd::{Isa, vectorized};

pub struct Scan {
    pub layout: Layout,
    pub intervals: Intervals,
    pub tables: Vec<Box<HuffmanTable>>,
    /// The index in `tables` of each component's DC table and of its AC table.
    pub table_indices: Vec<[usize; 2]>,
}

impl Scan {
    /// Only the CPU decodes a scan that `may_run_on` after its last row.
    pub fn new(layout: Layout, scan: &ScanSegment, may_run_on: bool) -> Attempt<Self> {
        if scan.components.len() != layout.shape.channels.count()
            || (scan.band, scan.bits) != ([0, 63], [0, 0])
        {
            return Err(DAMAGED);
        }
        let (mut sources, mut table_indices) = (Vec::new(), Vec::new());
        for (_, [dc, ac]) in &scan.components {
            let own = [(dc.ok_or(DAMAGED)?, Class::Dc), (ac.ok_or(DAMAGED)?, Class::Ac)];
            table_indices.push(own.map(|source| {
                sources.iter().position(|known| *known == source).unwrap_or_else(|| {
                    sources.push(source);
                    sources.len() - 1
                })
            }));
        }
        if sources.len() > HUFFMAN_TABLES {
            return Err(Declined("it has more than four Huffman tables"));
        }
        let tables =
            sources.into_iter().map(|(source, class)| source.build(class)).collect::<Attempt<_>>()?;
        Ok(Self {
            intervals: Intervals::new(scan, layout.mcus.count as usize, may_run_on)?,
            layout,
            tables,
            table_indices,
        })
    }

    /// Decodes each block, and transforms it while it is still in the cache.
    pub fn decode(&self, isa: Isa, planes: &mut Planes) -> Attempt<()> {
        let places = planes.places();
        vectorized!(
            isa,
            self.intervals.decode_each(
                #[inline(always)]
                |mcus, shared_reader| {
                    // A copy stays in registers.
                    let (mut reader, mut dcs) = (*shared_reader, [0_i16; 3]);
                    for mcu in mcus {
                        let corner = planes.corner_of(mcu);
                        for &place in &places {
                            let ([dc, ac], mut block) = (self.table_indices[place.component], [0; 64]);
                            let tables = [&*self.tables[dc], &*self.tables[ac]];
                            let has_detail =
                                read_block(&mut reader, tables, &mut dcs[place.component], &mut block)?;
                            planes.put(isa, corner, place, &block, has_detail);
                        }
                    }
                    *shared_reader = reader;
                    Some(())
                }
            )
        )
    }
}

/// Fills a zeroed block. Returns whether it may have more than its DC, or `None` at a bad code.
#[inline(always)]
pub fn read_block(
    reader: &mut BitReader,
    [dc_table, ac_table]: [&HuffmanTable; 2],
    dc: &mut i16,
    block: &mut [i16; 64],
) -> Option<bool> {
    reader.refill();
    let first = Some(reader.symbol(dc_table)).filter(|symbol| symbol.advance == 1)?;
    *dc = dc.wrapping_add(first.value());
    block[0] = *dc;
    let mut place = 0;
    loop {
        let symbol = reader.symbol(ac_table);
        reader.refill();
        if place + symbol.advance > 63 {
            return (symbol.advance == END_OF_BLOCK).then_some(place > 0);
        }
        place += symbol.advance;
        block[usize::from(ROW_ORDER[place]) % 64] = symbol.value();
        if place == 63 {
            return Some(true);
        }
    }
}
