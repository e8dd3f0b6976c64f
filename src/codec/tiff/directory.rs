//! A TIFF's directories and the values of their tags.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::codec::common::parts::Parts;
use crate::codec::failure::{corrupt, truncated};
use crate::codec::format::Format;
use crate::error::Result;

/// The types of a field's values.
pub const BYTE: u16 = 1;
pub const ASCII: u16 = 2;
pub const SHORT: u16 = 3;
pub const LONG: u16 = 4;
pub const RATIONAL: u16 = 5;
pub const UNDEFINED: u16 = 7;
pub const SIGNED_RATIONAL: u16 = 10;
const FLOAT: u16 = 11;
pub const DOUBLE: u16 = 12;
pub const LONG_8: u16 = 16;

#[derive(Clone, Copy)]
pub struct TiffFile<'a> {
    pub parts: Parts<'a>,
    pub is_little_endian: bool,
    /// The bytes in an offset, which a BigTIFF has more of.
    word: usize,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub tag: u16,
    pub kind: u16,
    pub count: u64,
    /// The values themselves if they fit a word, and otherwise their offset.
    field: [u8; 8],
}

pub struct Directory<'a> {
    pub file: TiffFile<'a>,
    pub entries: Vec<Entry>,
    next: u64,
}

impl<'a> TiffFile<'a> {
    pub fn new(parts: Parts<'a>) -> Result<Self> {
        let head = parts.get(0, 4)?.ok_or_else(|| truncated(Format::Tiff))?;
        Ok(Self { parts, is_little_endian: head[0] == b'I', word: if head.contains(&43) { 8 } else { 4 } })
    }

    pub fn bytes(self, offset: u64, len: u64) -> Result<Cow<'a, [u8]>> {
        self.parts.get(offset, len)?.ok_or_else(|| truncated(Format::Tiff))
    }

    pub fn number(self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_little_endian { bytes.iter().rev().fold(0, append) } else { bytes.iter().fold(0, append) }
    }

    pub fn directory(self, offset: u64) -> Result<Directory<'a>> {
        let word = self.word;
        let count_bytes = if self.word == 8 { 8 } else { 2 };
        let count = self.number(&self.bytes(offset, count_bytes)?);
        if count > 4096 {
            return Err(corrupt(Format::Tiff, "a directory is damaged"));
        }
        let bytes = self.bytes(offset + count_bytes, count * (4 + 2 * word as u64) + word as u64)?;
        let (entries, next) = bytes.split_at(bytes.len() - word);
        let entry = |bytes: &[u8]| Entry {
            tag: self.number(&bytes[..2]) as u16,
            kind: self.number(&bytes[2..4]) as u16,
            count: self.number(&bytes[4..][..word]),
            field: std::array::from_fn(|index| bytes.get(4 + word + index).copied().unwrap_or(0)),
        };
        Ok(Directory {
            file: self,
            entries: entries.chunks(4 + 2 * word).map(entry).collect(),
            next: self.number(next),
        })
    }

    /// Calls `visit` with the offset and the contents of each directory in the chain. A loop ends it.
    pub fn each_directory(self, mut visit: impl FnMut(u64, &Directory) -> Result<()>) -> Result<()> {
        let word = self.word as u64;
        let mut offset = self.number(&self.bytes(word, word)?);
        let mut seen = HashSet::new();
        while offset != 0 && seen.insert(offset) {
            let directory = self.directory(offset)?;
            visit(offset, &directory)?;
            offset = directory.next;
        }
        Ok(())
    }
}

impl Entry {
    /// Returns the bytes of one value, or 0 for a type that is not known.
    fn value_bytes(self) -> usize {
        const BY_TYPE: [usize; 19] = [0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8];
        BY_TYPE.get(usize::from(self.kind)).copied().unwrap_or(0)
    }

    pub fn len(self) -> u64 {
        self.count.saturating_mul(self.value_bytes() as u64)
    }
}

impl Directory<'_> {
    pub fn entry(&self, tag: u16) -> Option<Entry> {
        self.entries.iter().copied().find(|entry| entry.tag == tag && entry.len() > 0)
    }

    pub fn has(&self, tag: u16) -> bool {
        self.entry(tag).is_some()
    }

    /// Returns a tag's bytes, which are none if the directory lacks it.
    pub fn bytes(&self, tag: u16) -> Result<Vec<u8>> {
        let Some(entry) = self.entry(tag) else { return Ok(Vec::new()) };
        let word = self.file.word;
        if entry.len() <= word as u64 {
            return Ok(entry.field[..entry.len() as usize].to_vec());
        }
        Ok(self.file.bytes(self.file.number(&entry.field[..word]), entry.len())?.into_owned())
    }

    pub fn numbers(&self, tag: u16) -> Result<Vec<u64>> {
        let size = self.entry(tag).map_or(1, Entry::value_bytes);
        Ok(self.bytes(tag)?.chunks(size).map(|value| self.file.number(value)).collect())
    }

    pub fn number(&self, tag: u16) -> Result<Option<u64>> {
        Ok(self.numbers(tag)?.first().copied())
    }

    pub fn reals(&self, tag: u16) -> Result<Vec<f64>> {
        let Some(entry) = self.entry(tag) else { return Ok(Vec::new()) };
        let number = |bytes: &[u8]| self.file.number(bytes);
        let real = |value: &[u8]| match entry.kind {
            RATIONAL => number(&value[..4]) as f64 / number(&value[4..]) as f64,
            FLOAT => f32::from_bits(number(value) as u32).into(),
            DOUBLE => f64::from_bits(number(value)),
            _ => number(value) as f64,
        };
        Ok(self.bytes(tag)?.chunks(entry.value_bytes()).map(real).collect())
    }

    pub fn text(&self, tag: u16) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(tag)?).trim_end_matches('\0').to_owned())
    }
}
