//! A first look at a TIFF's directories, for what the decoder cannot be asked: which are pages,
//! whether the file is a camera's, and where a tag's value lies.

use std::collections::HashSet;

use tiff::tags::Tag;

const DNG_VERSION: u16 = 50706;
const SHORT: u64 = 3;
const REDUCED_OR_MASK: u64 = 0b101;

#[derive(Clone, Copy)]
pub struct Directory<'a> {
    bytes: &'a [u8],
    pub offset: usize,
}

impl<'a> Directory<'a> {
    /// The chain of directories, or `None` if it leaves the file. A loop ends it.
    pub fn all(bytes: &'a [u8]) -> Option<Vec<Self>> {
        let header = Self { bytes, offset: 0 };
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        let mut offset = header.number(header.word(), header.word())? as usize;
        while offset != 0 && seen.insert(offset) {
            let directory = Self { bytes, offset };
            offset = directory.number(directory.entry(directory.len()?)?, directory.word())? as usize;
            all.push(directory);
        }
        Some(all)
    }

    pub fn is_little_endian(self) -> bool {
        self.bytes[0] == b'I'
    }

    /// The bytes in an offset; the header's offset of the first directory also starts there.
    pub fn word(self) -> usize {
        if self.number(2, 2) == Some(43) { 8 } else { 4 }
    }

    fn number(self, at: usize, len: usize) -> Option<u64> {
        let digits = self.bytes.get(at..at.checked_add(len)?)?.iter().map(|&byte| u64::from(byte));
        let append = |number: u64, byte| number << 8 | byte;
        Some(if self.is_little_endian() { digits.rev().fold(0, append) } else { digits.fold(0, append) })
    }

    fn count_bytes(self) -> usize {
        if self.word() == 8 { 8 } else { 2 }
    }

    fn len(self) -> Option<usize> {
        self.number(self.offset, self.count_bytes()).map(|count| count as usize)
    }

    fn entry(self, index: usize) -> Option<usize> {
        index.checked_mul(4 + 2 * self.word())?.checked_add(self.offset + self.count_bytes())
    }

    /// Where a tag's one number lies, and its length in bytes.
    pub fn place(self, tag: u16) -> Option<(usize, usize)> {
        // Tags come in order and are fewer than this; the bound keeps a long chain quick.
        let entries = (0..self.len()?.min(512)).filter_map(|index| self.entry(index));
        let entry = entries.into_iter().find(|&entry| self.number(entry, 2) == Some(tag.into()))?;
        Some((entry + 4 + self.word(), if self.number(entry + 2, 2)? == SHORT { 2 } else { 4 }))
    }

    pub fn value(self, tag: Tag) -> Option<u64> {
        self.place(tag.to_u16()).and_then(|(at, len)| self.number(at, len))
    }

    /// As against a thumbnail, a level of a pyramid or a mask.
    pub fn is_page(self) -> bool {
        self.value(Tag::NewSubfileType).unwrap_or(0) & REDUCED_OR_MASK == 0
    }

    /// A raw file's first directory is a preview, which must not be taken for the photo.
    pub fn is_camera_raw(self) -> bool {
        const SENSOR_DATA: [u64; 2] = [32803, 34892];
        self.place(DNG_VERSION).is_some()
            || (!self.is_page() && self.value(Tag::SubIfd).is_some())
            || self.value(Tag::PhotometricInterpretation).is_some_and(|kind| SENSOR_DATA.contains(&kind))
    }
}
