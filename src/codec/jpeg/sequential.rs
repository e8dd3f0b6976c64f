//! A JPEG whose one scan brings every block whole. The CPU's decoder here is the twin of
//! `kernels/codec/jpeg/scan.cu`, and accepts the same data.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::abi::HUFFMAN_TABLES;
use super::huffman::{BitReader, Class, END_OF_BLOCK, HuffmanTable};
use super::intervals::Intervals;
use super::layout::{DAMAGED, Layout, ROW_ORDER, ScanSegment};
use super::marks::{self, Mark, Walker};
use super::planes::{Band, Place, Planes};
use crate::codec::failure::{Attempt, Declined};
use crate::error::Result;
use crate::image::Image;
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
        Ok(Self {
            intervals: Intervals::new(scan, layout.mcus.count as usize, may_run_on)?,
            layout,
            tables,
            table_indices,
        })
    }

    /// Returns the image as it is stored, or `None` if the scan is damaged.
    pub fn decode(&self, isa: Isa) -> Result<Option<Image>> {
        /// Finding where bands start costs half as much again, which pays only while cores are idle.
        const LEAST_THREADS: usize = 4;
        static DECODING: AtomicUsize = AtomicUsize::new(0);
        let threads = rayon::current_num_threads();
        let is_alone = DECODING.fetch_add(1, Relaxed) == 0;
        let bands = (3 * threads).min(self.intervals.coded.len().div_ceil(marks::PIECE_BYTES));
        let result = if is_alone && threads >= LEAST_THREADS && bands > 1 {
            self.decode_in_bands(isa, bands)
        } else {
            self.decode_in_order(isa)
        };
        DECODING.fetch_sub(1, Relaxed);
        result
    }

    fn decode_in_order(&self, isa: Isa) -> Result<Option<Image>> {
        let walker = self.walker();
        let mut mark = Mark::default();
        Planes::stream(&self.layout, isa, |places, band| {
            mark = self.decode_band(isa, &walker, mark, places, band)?;
            Some(())
        })
    }

    fn decode_in_bands(&self, isa: Isa, bands: usize) -> Result<Option<Image>> {
        let walker = self.walker();
        let mut planes = Planes::new(&self.layout)?;
        let marks = walker.marks(isa, &self.intervals);
        let places = planes.places();
        let decode = |mut band: Band| {
            let mark = marks[marks.partition_point(|mark| mark.mcu <= band.mcus.start) - 1];
            self.decode_band(isa, &walker, mark, &places, &mut band).map(drop)
        };
        let bands = planes.bands(self.layout.mcu_rows().div_ceil(bands));
        bands.into_par_iter().try_for_each(decode).map(|()| planes.into_image(isa)).transpose()
    }

    fn walker(&self) -> Walker<'_> {
        let blocks_of = |component: usize| {
            let [across, down] = self.layout.sampling(component);
            std::iter::repeat_n((component, self.tables_of(component)), across * down)
        };
        Walker {
            coded: &self.intervals.coded,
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
        walker: &Walker,
        mark: Mark,
        places: &[Place],
        band: &mut Band,
    ) -> Option<Mark> {
        let intervals = &self.intervals;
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
