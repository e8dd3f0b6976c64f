//! A JPEG whose one scan brings every block whole. The CPU's decoder here is the twin of
//! `kernels/codec/jpeg/scan.cu`, and accepts the same data.

use rayon::prelude::*;

use super::abi::HUFFMAN_TABLES;
use super::huffman::{BitReader, Class, END_OF_BLOCK, HuffmanTable};
use super::intervals::Intervals;
use super::layout::{DAMAGED, Layout, ROW_ORDER, ScanSegment};
use super::marks::{self, Mark, Walker};
use super::planes::{Band, Place, Planes};
use crate::codec::common::idle_cores::with_idle_cores;
use crate::codec::failure::{Attempt, Declined};
use crate::error::Result;
use crate::image::Image;
use crate::simd::{Isa, vectorized};

pub struct Scan<'a> {
    pub layout: Layout,
    pub segment: ScanSegment<'a>,
    pub tables: Vec<Box<HuffmanTable>>,
    /// The index in `tables` of each component's DC table and of its AC table.
    pub table_indices: Vec<[usize; 2]>,
}

impl<'a> Scan<'a> {
    pub fn new(layout: Layout, scan: &ScanSegment<'a>) -> Attempt<Self> {
        let has_all_components = scan.components.len() == layout.shape.channels.count();
        if !has_all_components || scan.band != [0, 63] || scan.bits != [0, 0] {
            return Err(DAMAGED);
        }
        let mut sources = Vec::new();
        let mut table_indices = Vec::new();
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
        Ok(Self { segment: scan.clone(), layout, tables, table_indices })
    }

    /// Returns the image as it is stored, or `None` if the scan is damaged. It `may_run_on` after its last row.
    pub fn decode(&self, isa: Isa, may_run_on: bool) -> Result<Option<Image>> {
        let Ok(intervals) = Intervals::new(&self.segment, self.layout.mcus.count as usize, may_run_on) else {
            return Ok(None);
        };
        let bands =
            (3 * rayon::current_num_threads()).min(intervals.coded.len().div_ceil(marks::PIECE_BYTES));
        // Finding where bands start costs half as much again.
        with_idle_cores(|are_idle| {
            if are_idle && bands > 1 {
                self.decode_in_bands(isa, &intervals, bands)
            } else {
                self.decode_in_order(isa, &intervals)
            }
        })
    }

    fn decode_in_order(&self, isa: Isa, intervals: &Intervals) -> Result<Option<Image>> {
        let walker = self.walker(intervals);
        let mut mark = Mark::default();
        Planes::stream(&self.layout, isa, |places, band| {
            mark = self.decode_band(isa, intervals, &walker, mark, places, band)?;
            Some(())
        })
    }

    fn decode_in_bands(&self, isa: Isa, intervals: &Intervals, bands: usize) -> Result<Option<Image>> {
        let walker = self.walker(intervals);
        let mut planes = Planes::new(&self.layout)?;
        let marks = walker.marks(isa, intervals);
        let places = planes.places();
        let decode = |mut band: Band| {
            let mark = marks[marks.partition_point(|mark| mark.mcu <= band.mcus.start) - 1];
            self.decode_band(isa, intervals, &walker, mark, &places, &mut band).map(drop)
        };
        let bands = planes.bands(self.layout.mcu_rows().div_ceil(bands));
        if bands.into_par_iter().try_for_each(decode).is_none() {
            return Ok(None);
        }
        planes.into_image(isa).map(Some)
    }

    fn walker<'w>(&'w self, intervals: &'w Intervals) -> Walker<'w> {
        let blocks_of = |component: usize| {
            let [across, down] = self.layout.sampling(component);
            std::iter::repeat_n((component, self.tables_of(component)), across * down)
        };
        Walker {
            coded: &intervals.coded,
            blocks: (0..self.table_indices.len()).flat_map(blocks_of).collect(),
        }
    }

    fn tables_of(&self, component: usize) -> [&HuffmanTable; 2] {
        self.table_indices[component].map(|index| &*self.tables[index])
    }

    /// Reads on from the mark, which lies in the interval of the band's first MCU, and transforms each block
    /// while it is in the cache. Returns the mark after the band.
    fn decode_band(
        &self,
        isa: Isa,
        intervals: &Intervals,
        walker: &Walker,
        mark: Mark,
        places: &[Place],
        band: &mut Band,
    ) -> Option<Mark> {
        let count = self.layout.mcus.count as usize;
        vectorized!(isa, {
            let mut reader = BitReader::at(&intervals.coded, mark.position);
            let mut dcs = mark.dcs;
            for _ in mark.mcu..band.mcus.start {
                walker.skip_mcu(&mut reader, &mut dcs);
            }
            let mut interval = mark.mcu / intervals.mcus_each;
            for mcu in band.mcus.clone() {
                let corner = band.corner_of(mcu);
                for (&place, &(component, tables)) in places.iter().zip(&walker.blocks) {
                    let mut block = [0; 64];
                    let has_detail = read_block(&mut reader, tables, &mut dcs[component], &mut block)?;
                    band.put(isa, corner, place, &block, has_detail);
                }
                if mcu + 1 == count.min((interval + 1) * intervals.mcus_each) {
                    intervals.check_end(interval, reader)?;
                    interval += 1;
                    reader = BitReader::new(&intervals.coded, intervals.starts[interval]);
                    dcs = [0; 3];
                }
            }
            Some(Mark { mcu: band.mcus.end, position: reader.position(), dcs })
        })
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
        // A refill is enough for two symbols. The refill before the DC also serves the first AC.
        for refills in [true, false] {
            let symbol = reader.symbol(ac_table);
            if refills {
                reader.refill();
            }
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
}
