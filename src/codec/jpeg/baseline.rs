//! The ordinary JPEG that cameras write, which is the only kind that is left to the card.

use std::collections::HashMap;

use super::header::{self, Component, Header};
use super::markers::{self, APP14, DHT, DQT, DRI, SOS};
use super::scan::{self, Scan};
use crate::codec::orientation::Orientation;
use crate::image::Shape;
use crate::metadata::Lossy;

/// Grey, or YCbCr with chroma at most halved, in one Huffman scan.
pub struct Baseline {
    /// Up to and with the end marker.
    pub bytes: Vec<u8>,
    /// As stored.
    pub shape: Shape,
    /// Luma samples to a chroma sample, along x and y.
    pub subsampling: [usize; 2],
    /// Each component's quantisation table.
    pub steps: Vec<[f32; 64]>,
    pub orientation: Orientation,
    pub lossy: Option<Lossy>,
}

impl Baseline {
    /// `None` for any other file, sound or not: the CPU's decoder has the last word on those.
    pub fn new(mut bytes: Vec<u8>, header: Header) -> Option<(Self, Scan)> {
        let Header { shape, metadata, orientation, is_simple, end, components, .. } = header;
        bytes.truncate(end.filter(|_| is_simple)?);
        let subsampling = match components[..] {
            [Component { sampling: [1, 1], .. }] => [1, 1],
            [Component { id: b'R', .. }, ..] => return None,
            [luma @ Component { sampling: [1 | 2, 1 | 2], .. }, blue, red]
                if blue.sampling == [1, 1] && red.sampling == [1, 1] =>
            {
                luma.sampling.map(usize::from)
            }
            _ => return None,
        };
        let steps_of = |component: &Component| {
            let before_scan = markers::segments(&bytes).take_while(|segment| segment.marker != SOS);
            let tables = before_scan.filter(|segment| segment.marker == DQT);
            tables
                .filter_map(|segment| header::steps(segment.data, component.table))
                .last()
                .map(|steps| steps.map(f32::from))
        };
        let steps = components.iter().map(steps_of).collect::<Option<_>>()?;
        let jpeg = Self { bytes, shape, subsampling, steps, orientation, lossy: metadata.lossy };
        let scan = read_scan(&jpeg.bytes, &components, jpeg.mcus().iter().product())?;
        Some((jpeg, scan))
    }

    /// Across and down.
    pub fn mcus(&self) -> [usize; 2] {
        [
            self.shape.width.div_ceil(8 * self.subsampling[0]),
            self.shape.height.div_ceil(8 * self.subsampling[1]),
        ]
    }
}

fn read_scan(bytes: &[u8], components: &[Component], mcus: usize) -> Option<Scan> {
    const AC: u8 = 0x10;
    const ADOBE_YCBCR: u8 = 1;
    let (mut tables, mut restart_interval) = (HashMap::new(), 0);
    let mut segments = markers::segments(bytes);
    let header = loop {
        let segment = segments.next()?;
        match (segment.marker, segment.data) {
            (SOS, _) => break segment,
            (DRI, &[high, low]) => restart_interval = u16::from_be_bytes([high, low]).into(),
            (APP14, [b'A', b'd', b'o', b'b', b'e', .., transform])
                if components.len() > 1 && *transform != ADOBE_YCBCR =>
            {
                return None;
            }
            (DHT, mut data) => {
                while let Some((&name, rest)) = data.split_first() {
                    let (counts, rest) = rest.split_first_chunk::<16>()?;
                    let symbols;
                    (symbols, data) = rest.split_at_checked(counts.iter().copied().map(usize::from).sum())?;
                    tables.insert(name, (counts, symbols));
                }
            }
            _ => {}
        }
    };
    let [count, selectors @ .., 0, 63, 0] = header.data else { return None };
    let (selectors, []) = selectors.as_chunks::<2>() else { return None };
    if usize::from(*count) != selectors.len()
        || !selectors.iter().map(|[id, _]| id).eq(components.iter().map(|component| &component.id))
    {
        return None;
    }
    let names = selectors.iter().flat_map(|[_, names]| [names >> 4, AC | names & 15]);
    let tables = names
        .map(|name| tables.get(&name).and_then(|(counts, symbols)| scan::table(name >= AC, counts, symbols)));
    let luma_blocks = components[0].sampling.map(u32::from).iter().product();
    Scan::new(
        bytes.get(header.end..bytes.len() - 2)?,
        tables.collect::<Option<_>>()?,
        luma_blocks,
        mcus,
        restart_interval,
    )
}
