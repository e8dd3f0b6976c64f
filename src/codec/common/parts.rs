//! A file's bytes, for a reader that takes them a part at a time.
//!
//! The parts are read and never mapped, since a mapped file that another program cuts short kills the process.

use std::borrow::Cow;
use std::fs::File;
use std::io;

use crate::error::{Error, Result};
use crate::memory;

#[derive(Clone, Copy)]
pub enum Parts<'a> {
    Memory(&'a [u8]),
    /// An open file, and its length when it was opened.
    File(&'a File, u64),
}

impl<'a> Parts<'a> {
    pub fn len(self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File(_, len) => len,
        }
    }

    /// Returns so many bytes from this offset, or `None` if the file ends before them.
    pub fn get(self, offset: u64, len: u64) -> Result<Option<Cow<'a, [u8]>>> {
        if offset.checked_add(len).is_none_or(|end| end > self.len()) {
            return Ok(None);
        }
        match self {
            Self::Memory(bytes) => Ok(Some(bytes[offset as usize..][..len as usize].into())),
            Self::File(..) => {
                let mut bytes = memory::zeroed(len as usize)?;
                Ok(self.read(offset, &mut bytes)?.then(|| bytes.into()))
            }
        }
    }

    /// Fills `bytes` from this offset. Returns false if the file ends before that.
    pub fn read(self, offset: u64, bytes: &mut [u8]) -> Result<bool> {
        let Self::File(file, _) = self else {
            let Some(own) = self.get(offset, bytes.len() as u64)? else { return Ok(false) };
            bytes.copy_from_slice(&own);
            return Ok(true);
        };
        match read_at(file, bytes, offset) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
            Err(error) => Err(Error::io("read", &error)),
        }
    }
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    let count = std::os::windows::fs::FileExt::seek_read(file, bytes, offset)?;
    if count == bytes.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Returns bytes without the zeros, spaces and fill that programs leave after their data.
pub fn without_padding(bytes: &[u8]) -> &[u8] {
    let is_padding = |byte: &u8| matches!(byte, 0 | 0xff) || byte.is_ascii_whitespace();
    &bytes[..bytes.iter().rposition(|byte| !is_padding(byte)).map_or(0, |last| last + 1)]
}
