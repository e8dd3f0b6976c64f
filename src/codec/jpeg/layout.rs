//! The ordinary JPEG that cameras write, which gpublur decodes itself so that both devices agree to the bit.

use super::abi::McuLayout;
use super::header::{Component, JpegHeader, quantisation_table};
use super::huffman::{Class, HuffmanTable};
use super::markers::{self, APP14, DHT, DQT, DRI, SOS};
use crate::codec::failure::{Attempt, Declined};
use crate::image::orientation::Orientation;
use crate::image::{Channels, Shape};

pub const DAMAGED: Declined = Declined("it looks damaged");
pub const TOO_LARGE: Declined = Declined("it is too large");
pub const UNUSUAL_SAMPLING: Declined = Declined("its chroma sampling is unusual");

/// For each place in the zigzag, the index of its coefficient in a block's rows.
pub const ROW_ORDER: [u8; 64] = {
    let mut order = [0; 64];
    let mut index = 0;
    while index < 64 {
        let row = index / 8;
        let column = index % 8;
        let diagonal = row + column;
        let along = if diagonal % 2 == 1 { row } else { column };
        let place = if diagonal < 8 {
            diagonal * (diagonal + 1) / 2 + along
        } else {
            64 - (15 - diagonal) * (16 - diagonal) / 2 + along - (diagonal - 7)
        };
        order[place] = index as u8;
        index += 1;
    }
    order
};

/// Grey, or YCbCr with one block of each chroma in an MCU, with Huffman coding.
#[derive(Clone)]
pub struct Layout {
    /// The shape as it is stored.
    pub shape: Shape,
    pub mcus: McuLayout,
    /// Each component's quantisation table, in rows.
    pub quantisation: Vec<[u16; 64]>,
    pub orientation: Orientation,
}

/// One scan, as the file holds it.
#[derive(Clone)]
pub struct ScanSegment<'a> {
    /// Each component that it has, with that one's DC and AC tables where they are defined.
    pub components: Vec<(usize, [Option<TableSource<'a>>; 2])>,
    /// The first and last place in the zigzag that it brings.
    pub band: [usize; 2],
    /// The lowest bit that earlier scans brought, or 0 for none, and the lowest that this one brings.
    pub bits: [u8; 2],
    /// The MCUs between restart markers, or 0 if it has none.
    pub restart_interval: usize,
    pub data: &'a [u8],
}

/// A Huffman table's count of codes for each length, and then their symbols.
#[derive(Clone, Copy, PartialEq)]
pub struct TableSource<'a>(pub &'a [u8]);

impl TableSource<'_> {
    pub fn build(self, class: Class) -> Attempt<Box<HuffmanTable>> {
        HuffmanTable::new(class, self.0).ok_or(Declined("its Huffman codes are unusual"))
    }
}

pub fn mcu_layout(shape: Shape, [across, down]: [usize; 2]) -> McuLayout {
    let columns = shape.width.div_ceil(8 * across);
    let rows = shape.height.div_ceil(8 * down);
    McuLayout {
        luma_across: across as u32,
        luma_down: down as u32,
        blocks: (across * down + shape.channels.count() - 1) as u32,
        across: columns as u32,
        count: (columns * rows) as u32,
    }
}

/// Calls `found` with the name and the contents of each table in a DHT segment.
pub fn huffman_tables<'a>(mut data: &'a [u8], mut found: impl FnMut(u8, TableSource<'a>)) -> Option<()> {
    while let Some((&name, rest)) = data.split_first() {
        let symbols: usize = rest.first_chunk::<16>()?.iter().copied().map(usize::from).sum();
        let table;
        (table, data) = rest.split_at_checked(16 + symbols)?;
        found(name, TableSource(table));
    }
    Some(())
}

impl Layout {
    pub fn read<'a>(bytes: &'a [u8], header: &JpegHeader) -> Attempt<(Self, Vec<ScanSegment<'a>>)> {
        const NOT_YCBCR: Declined = Declined("its colours are not YCbCr");
        const ADOBE_YCBCR: u8 = 1;
        let components = &header.components;
        let sampling = match components[..] {
            _ if header.is_arithmetic => return Err(Declined("it has arithmetic coding")),
            [_] => [1, 1],
            [Component { id: b'R', .. }, _, _] | [_, _, _, _] => return Err(NOT_YCBCR),
            [luma, blue, red] if [blue.sampling, red.sampling] == [[1, 1]; 2] => {
                luma.sampling.map(usize::from)
            }
            _ => return Err(UNUSUAL_SAMPLING),
        };

        let mut quantisation = vec![None; components.len()];
        let mut tables = [[None; 4]; 2];
        let mut scans = Vec::<ScanSegment>::new();
        let mut restart_interval = 0;
        let mut open_scan = None;
        for segment in markers::segments_past(bytes, &header.scan_ends) {
            if let (Some(start), Some(scan)) = (open_scan.take(), scans.last_mut()) {
                scan.data = &bytes[start..segment.start];
            }
            match (segment.marker, segment.data) {
                (DRI, &[high, low]) => restart_interval = u16::from_be_bytes([high, low]).into(),
                (APP14, [b'A', b'd', b'o', b'b', b'e', _, _, _, _, _, _, transform, ..])
                    if components.len() > 1 && *transform != ADOBE_YCBCR =>
                {
                    return Err(NOT_YCBCR);
                }
                (DQT, _) if !scans.is_empty() => {
                    return Err(Declined("its quantisation changes between scans"));
                }
                (DQT, data) => {
                    for (own, component) in quantisation.iter_mut().zip(components) {
                        *own = quantisation_table(data, component.table).or(*own);
                    }
                }
                (DHT, data) => {
                    let define = |name: u8, table| {
                        let class = usize::from(name >> 4);
                        let number = usize::from(name & 15);
                        if class < 2 && number < 4 {
                            tables[class][number] = Some(table);
                        }
                    };
                    huffman_tables(data, define).ok_or(DAMAGED)?;
                }
                (SOS, data) => {
                    let scan = read_scan_header(data, components, &tables).ok_or(DAMAGED)?;
                    scans.push(ScanSegment { restart_interval, data: &bytes[segment.end..], ..scan });
                    open_scan = Some(segment.end);
                }
                _ => {}
            }
        }
        let in_rows = |zigzag: [u16; 64]| {
            let mut rows = [0; 64];
            for (&index, step) in ROW_ORDER.iter().zip(zigzag) {
                rows[usize::from(index)] = step;
            }
            rows
        };
        let quantisation =
            quantisation.into_iter().map(|table| table.map(in_rows)).collect::<Option<_>>().ok_or(DAMAGED)?;
        let shape = header.shape;
        let orientation = header.orientation;
        Ok((Self { shape, mcus: mcu_layout(shape, sampling), quantisation, orientation }, scans))
    }

    /// Returns a component's blocks in an MCU, across and down.
    pub fn sampling(&self, component: usize) -> [usize; 2] {
        if component == 0 { [self.mcus.luma_across as usize, self.mcus.luma_down as usize] } else { [1, 1] }
    }

    /// Returns the index in an MCU of a component's first block.
    pub fn first_block(&self, component: usize) -> usize {
        if component == 0 {
            0
        } else {
            (self.mcus.luma_across * self.mcus.luma_down) as usize + component - 1
        }
    }

    pub fn block_count(&self) -> usize {
        self.mcus.count as usize * self.mcus.blocks as usize
    }

    /// Returns the shape of a component's samples that are part of the image.
    pub fn plane(&self, component: usize) -> Shape {
        let [across, down] = if component == 0 { [1, 1] } else { self.sampling(0) };
        let Shape { width, height, .. } = self.shape;
        Shape {
            width: width.div_ceil(across),
            height: height.div_ceil(down),
            channels: Channels::Grey,
            ..self.shape
        }
    }

    pub fn mcu_rows(&self) -> usize {
        (self.mcus.count / self.mcus.across) as usize
    }

    /// Returns the shape of a component's samples in whole MCUs.
    pub fn padded_plane(&self, component: usize) -> Shape {
        let [across, down] = self.sampling(component);
        Shape {
            width: 8 * across * self.mcus.across as usize,
            height: 8 * down * self.mcu_rows(),
            ..self.plane(0)
        }
    }
}

fn read_scan_header<'a>(
    data: &[u8],
    components: &[Component],
    tables: &[[Option<TableSource<'a>>; 4]; 2],
) -> Option<ScanSegment<'a>> {
    let [count, selectors @ .., first, last, bits] = data else { return None };
    let (selectors, []) = selectors.as_chunks::<2>() else { return None };
    // Components come in the frame's order, which tells them apart even where a writer repeats an id.
    let mut rest = components.iter().enumerate();
    let own = |&[id, names]: &[u8; 2]| {
        let table = |class: usize, name: u8| *tables[class].get(usize::from(name))?;
        let (index, _) = rest.find(|(_, component)| component.id == id)?;
        Some((index, [table(0, names >> 4), table(1, names & 15)]))
    };
    let components: Vec<_> = selectors.iter().map(own).collect::<Option<_>>()?;
    let is_sound = usize::from(*count) == components.len() && *count > 0 && first <= last && *last < 64;
    let band = [*first, *last].map(usize::from);
    is_sound.then_some(ScanSegment {
        components,
        band,
        bits: [bits >> 4, bits & 15],
        restart_interval: 0,
        data: &[],
    })
}
