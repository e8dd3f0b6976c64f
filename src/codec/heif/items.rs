//! Reads what libheif does not tell, in every version, of a file's items: their kinds, properties and references.

use crate::codec::common::boxes::{Fields, Kind, boxes, find};
use crate::image::metadata::Mastering;

/// The contents of a file's `meta` box, which is empty if it has none.
#[derive(Clone, Copy)]
pub struct Items<'a>(&'a [u8]);

impl<'a> Items<'a> {
    pub fn of(file: &'a [u8]) -> Self {
        Self(find(file, b"meta").and_then(|meta| meta.get(4..)).unwrap_or_default())
    }

    /// Returns the kind and the contents of each of an item's properties, in the order in which they apply.
    pub fn properties(self, item: u32) -> Vec<(Kind, &'a [u8])> {
        let read = || {
            let both = find(self.0, b"iprp")?;
            let all: Vec<_> = boxes(find(both, b"ipco")?).collect();
            let mut fields = Fields(find(both, b"ipma")?);
            let id_bytes = if fields.number(1)? == 0 { 2 } else { 4 };
            let index_bytes = if fields.number(3)? & 1 == 0 { 1 } else { 2 };
            for _ in 0..fields.number(4)? {
                let id = fields.number(id_bytes)?;
                let mut own = Vec::new();
                for _ in 0..fields.number(1)? {
                    // The top bit says whether the property is essential, and the rest counts from 1.
                    let index = fields.number(index_bytes)? as usize % (1 << (8 * index_bytes - 1));
                    own.extend(index.checked_sub(1).and_then(|index| all.get(index)).copied());
                }
                if id == u64::from(item) {
                    return Some(own);
                }
            }
            None
        };
        read().unwrap_or_default()
    }

    fn property(self, item: u32, wanted: &Kind) -> Option<&'a [u8]> {
        self.properties(item).into_iter().find(|(kind, _)| kind == wanted).map(|(_, contents)| contents)
    }

    /// Returns the source and the first target of each reference of this kind.
    fn references(self, wanted: &Kind) -> Vec<[u32; 2]> {
        let Some([version, _, _, _, list @ ..]) = find(self.0, b"iref") else { return Vec::new() };
        let id_bytes = if *version == 0 { 2 } else { 4 };
        let ends = |contents| {
            let mut fields = Fields(contents);
            let from = fields.number(id_bytes)?;
            let _count = fields.number(2)?;
            let to = fields.number(id_bytes)?;
            Some([from as u32, to as u32])
        };
        boxes(list).filter(|(kind, _)| kind == wanted).filter_map(|(_, contents)| ends(contents)).collect()
    }

    pub fn alpha_of(self, item: u32) -> Option<u32> {
        let is_alpha = |&other: &u32| {
            let name = self.property(other, b"auxC").unwrap_or_default();
            [&b"auxiliary:alpha"[..], b"auxid:1\0"]
                .iter()
                .any(|mark| memchr::memmem::find(name, mark).is_some())
        };
        self.references(b"auxl")
            .into_iter()
            .filter(|&[_, to]| to == item)
            .map(|[from, _]| from)
            .find(is_alpha)
    }

    /// Whether an item, or its first tile, is coded with no chroma.
    pub fn is_grey(self, item: u32) -> bool {
        let tile =
            self.references(b"dimg").into_iter().find(|&[from, _]| from == item).map_or(item, |[_, to]| to);
        let byte_of = |kind: &Kind, index: usize| self.property(tile, kind)?.get(index).copied();
        let is_grey_av1 = byte_of(b"av1C", 2).is_some_and(|flags| flags & 0x10 != 0);
        let is_grey_hevc = byte_of(b"hvcC", 16).is_some_and(|chroma| chroma & 3 == 0);
        is_grey_av1 || is_grey_hevc
    }

    /// Whether it has the item of ISO 21496 that joins a picture and its gain map.
    pub fn has_gain_map(self) -> bool {
        find(self.0, b"iinf").is_some_and(|list| memchr::memmem::find(list, b"\0\0tmap").is_some())
    }

    pub fn mastering(self, item: u32) -> Mastering {
        let display = || {
            let mut fields = Fields(self.property(item, b"mdcv")?);
            let mut points = [0; 8];
            // The box has green, blue and red, and then white.
            for index in [2, 3, 4, 5, 0, 1, 6, 7] {
                points[index] = fields.number(2)? as u16;
            }
            Some((points, [fields.number(4)? as u32, fields.number(4)? as u32]))
        };
        let light_levels = || {
            let mut fields = Fields(self.property(item, b"clli")?);
            Some([fields.number(2)? as u32, fields.number(2)? as u32])
        };
        Mastering { display: display(), light_levels: light_levels() }
    }
}
