//! A directory that is to be written, in the machine's byte order.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use bytemuck::Pod;

use super::directory::{Directory, LONG, LONG_8, SHORT};
use super::tags;
use crate::error::Result;

/// The two forms of the format, which differ in the bytes of an offset.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Classic = 4,
    Big = 8,
}

#[derive(Clone)]
enum Field {
    Values {
        kind: u16,
        count: usize,
        bytes: Vec<u8>,
    },
    /// The offsets or the lengths of chunks, whose type goes by the form.
    Words(Vec<u64>),
    Children(Vec<Fields>),
}

#[derive(Clone, Default)]
pub struct Fields {
    by_tag: BTreeMap<u16, Field>,
}

impl Form {
    pub fn for_file_of(most_bytes: u64) -> Self {
        if most_bytes <= u32::MAX.into() { Self::Classic } else { Self::Big }
    }

    fn word(self, value: u64) -> io::Result<Vec<u8>> {
        match self {
            Self::Big => Ok(value.to_ne_bytes().into()),
            Self::Classic => {
                let short =
                    u32::try_from(value).map_err(|_| io::Error::other("its pages come to over 4 GB"))?;
                Ok(short.to_ne_bytes().into())
            }
        }
    }

    /// Returns the start of a file whose first directory comes after this text.
    pub fn head(self, text: &str) -> io::Result<Vec<u8>> {
        let order = if cfg!(target_endian = "big") { *b"MM" } else { *b"II" };
        let version: &[u16] = if self == Self::Big { &[43, 8, 0] } else { &[42] };
        let len = (2 * self as usize + text.len()).next_multiple_of(2);
        let mut head =
            [&order[..], bytemuck::cast_slice(version), &self.word(len as u64)?, text.as_bytes()].concat();
        head.resize(len, 0);
        Ok(head)
    }
}

impl Fields {
    /// Copies a directory that gpublur wrote, as far as its tags are wanted.
    pub fn of(directory: &Directory, is_wanted: &dyn Fn(u16) -> bool) -> Result<Self> {
        let mut fields = Self::default();
        for entry in directory.entries.iter().filter(|entry| is_wanted(entry.tag)) {
            let field = match directory.number(entry.tag)? {
                Some(offset) if [tags::EXIF, tags::GPS].contains(&entry.tag) => {
                    Field::Children(vec![Self::of(&directory.file.directory(offset)?, &|_| true)?])
                }
                _ => Field::Values {
                    kind: entry.kind,
                    count: entry.count as usize,
                    bytes: directory.bytes(entry.tag)?,
                },
            };
            fields.by_tag.insert(entry.tag, field);
        }
        Ok(fields)
    }

    /// Each value is one `T`. With none, the tag is left out.
    pub fn set<T: Pod>(&mut self, tag: u16, kind: u16, values: &[T]) {
        if !values.is_empty() {
            let bytes = bytemuck::cast_slice(values).to_vec();
            self.by_tag.insert(tag, Field::Values { kind, count: values.len(), bytes });
        }
    }

    pub fn set_short(&mut self, tag: u16, value: u16) {
        self.set(tag, SHORT, &[value]);
    }

    pub fn set_long(&mut self, tag: u16, value: usize) {
        self.set(tag, LONG, &[value as u32]);
    }

    pub fn set_children(&mut self, tag: u16, children: Vec<Self>) {
        if !children.is_empty() {
            self.by_tag.insert(tag, Field::Children(children));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_tag.is_empty()
    }

    /// Says where each strip or tile lies.
    pub fn set_chunks(&mut self, extents: &[Range<u64>]) {
        let [offsets, lengths] = if self.by_tag.contains_key(&tags::TILE_WIDTH) {
            [tags::TILE_OFFSETS, tags::TILE_LENGTHS]
        } else {
            [tags::STRIP_OFFSETS, tags::STRIP_LENGTHS]
        };
        self.by_tag.insert(offsets, Field::Words(extents.iter().map(|own| own.start).collect()));
        self.by_tag.insert(lengths, Field::Words(extents.iter().map(|own| own.end - own.start).collect()));
    }

    /// Returns the directory and its long values as they lie at this offset. `next` is given the offset of their end,
    /// and returns that of the following directory.
    fn bytes(&self, form: Form, at: u64, next: &dyn Fn(u64) -> u64) -> io::Result<Vec<u8>> {
        let word = form as usize;
        let count = self.by_tag.len();
        let mut table =
            if form == Form::Big { form.word(count as u64)? } else { (count as u16).to_ne_bytes().into() };
        let values_start = at + (table.len() + count * (4 + 2 * word) + word) as u64;
        let mut values = Vec::new();
        let words = |numbers: &[u64]| -> io::Result<_> {
            let bytes = numbers.iter().map(|&number| form.word(number)).collect::<io::Result<Vec<_>>>()?;
            Ok((if form == Form::Big { LONG_8 } else { LONG }, numbers.len(), bytes.concat()))
        };
        for (tag, field) in &self.by_tag {
            let (kind, count, mut bytes) = match field {
                Field::Values { kind, count, bytes } => (*kind, *count, bytes.clone()),
                Field::Words(numbers) => words(numbers)?,
                Field::Children(children) => {
                    let mut offsets = Vec::new();
                    for (index, child) in children.iter().enumerate() {
                        offsets.push(values_start + values.len() as u64);
                        let is_last = index + 1 == children.len();
                        values
                            .extend(child.bytes(form, offsets[index], &|end| if is_last { 0 } else { end })?);
                    }
                    words(&offsets)?
                }
            };
            if bytes.len() > word {
                let offset = values_start + values.len() as u64;
                values.append(&mut bytes);
                values.resize(values.len().next_multiple_of(2), 0);
                bytes = form.word(offset)?;
            }
            bytes.resize(word, 0);
            table.extend(
                [&tag.to_ne_bytes()[..], &kind.to_ne_bytes(), &form.word(count as u64)?, &bytes].concat(),
            );
        }
        table.extend(form.word(next(values_start + values.len() as u64))?);
        table.append(&mut values);
        Ok(table)
    }
}

/// Returns directories that follow each other from this offset on. The last points to `next`, which is 0 for none.
pub fn chained(directories: &[Fields], form: Form, at: u64, next: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (index, fields) in directories.iter().enumerate() {
        let is_last = index + 1 == directories.len();
        bytes.extend(fields.bytes(form, at + bytes.len() as u64, &|end| if is_last { next } else { end })?);
    }
    Ok(bytes)
}
