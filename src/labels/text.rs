//! A label file's text, however it was saved.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{Error, ErrorKind, Result};

const MAX_BYTES: u64 = 2 << 30;

pub fn read(path: &Path) -> Result<String> {
    let cannot_read = |error| Error::io("read", &error);
    let too_large = || Error::new(ErrorKind::TooLarge, "a label file can be 2 GiB at most; split it");
    let file = File::open(path).map_err(cannot_read)?;
    let len = Some(file.metadata().map_or(0, |file| file.len()))
        .filter(|&len| len <= MAX_BYTES)
        .ok_or_else(too_large)?;
    let mut bytes = crate::memory::reserved(len as usize)?;
    // A pipe tells no length.
    let len = file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(cannot_read)?;
    if len as u64 > MAX_BYTES { Err(too_large()) } else { Ok(decode(bytes)) }
}

/// With every line ended by a line feed alone.
pub fn decode(bytes: Vec<u8>) -> String {
    let unmarked = match bytes[..] {
        [0, 1..=127, ..] => Some(UTF_16BE),
        [1..=127, 0, ..] => Some(UTF_16LE),
        _ => None,
    };
    let text = match Encoding::for_bom(&bytes).map(|(encoding, _)| encoding).or(unmarked) {
        Some(encoding) => encoding.decode(&bytes).0.into_owned(),
        None => String::from_utf8(bytes)
            .unwrap_or_else(|error| WINDOWS_1252.decode(error.as_bytes()).0.into_owned()),
    };
    if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    }
}

/// Tells the line of each of a rising series of offsets.
pub struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    pub fn at(&mut self, offset: usize) -> usize {
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.offset..offset]).count();
        self.offset = offset;
        self.line
    }
}
