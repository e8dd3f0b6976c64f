//! The chunks that a file is made of.

use std::io::{self, Write};

pub const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// The text chunk by which gpublur knows a mask that it drew.
pub const MASK_MARK: &[u8] = b"Software\0gpublur mask";

#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub name: &'a [u8; 4],
    pub data: &'a [u8],
    pub stored_checksum: &'a [u8; 4],
}

impl Chunk<'_> {
    pub fn is_intact(self) -> bool {
        checksum(self.name, self.data) == *self.stored_checksum
    }
}

fn checksum(name: &[u8; 4], data: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(name);
    crc.update(data);
    crc.finalize().to_be_bytes()
}

/// Returns the chunks up to and with the end marker, or until one is cut short.
pub fn chunks(file: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    let mut rest = file.strip_prefix(SIGNATURE).unwrap_or_default();
    std::iter::from_fn(move || {
        let (length, after) = rest.split_first_chunk()?;
        let (name, after) = after.split_first_chunk()?;
        let (data, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        let (stored_checksum, after) = after.split_first_chunk()?;
        rest = if name == b"IEND" { &[] } else { after };
        Some(Chunk { name, data, stored_checksum })
    })
}

pub fn write_chunk(out: &mut dyn Write, name: &[u8; 4], data: &[u8]) -> io::Result<()> {
    out.write_all(&(data.len() as u32).to_be_bytes())?;
    out.write_all(name)?;
    out.write_all(data)?;
    out.write_all(&checksum(name, data))
}

/// Returns what follows the end marker, or the last whole chunk if there is none.
pub fn after_chunks(file: &[u8]) -> &[u8] {
    let len: usize = chunks(file).map(|chunk| 12 + chunk.data.len()).sum();
    file.get(SIGNATURE.len() + len..).unwrap_or_default()
}
