//! Reads an input whole, once its first bytes have shown that it is an image.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use super::is_standard_stream;
use crate::codec::format::{Format, SIGNATURE_BYTES};
use crate::codec::options::FileOptions;
use crate::error::{Error, Result};
use crate::memory;

pub struct Input {
    pub bytes: Vec<u8>,
    pub format: Format,
}

fn cannot_read(error: io::Error) -> Error {
    Error::io("read", &error)
}

fn read_head(reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(SIGNATURE_BYTES);
    reader.take(SIGNATURE_BYTES as u64).read_to_end(&mut head).map_err(cannot_read)?;
    Ok(head)
}

pub fn sniff(path: &Path) -> Result<Format> {
    Format::sniff(&read_head(&mut File::open(path).map_err(cannot_read)?)?, Format::of_path(path))
}

/// For messages.
pub fn name(path: &Path) -> &Path {
    if is_standard_stream(path) { Path::new("standard input") } else { path }
}

impl Input {
    pub fn read(path: &Path, options: &FileOptions) -> Result<Self> {
        if !is_standard_stream(path) {
            let mut file = File::open(path).map_err(cannot_read)?;
            let len = file.metadata().map_or(0, |metadata| metadata.len());
            return Self::from_reader(&mut file, len as usize, Format::of_path(path));
        }
        if io::stdin().is_terminal() {
            return Err(Error::usage("it is a terminal; pipe an image in, or name a file"));
        }
        // A pipe has no name, so only the format that was asked for can suggest TGA.
        Self::from_reader(&mut io::stdin().lock(), 0, options.format)
    }

    fn from_reader(reader: &mut dyn Read, len: usize, named: Option<Format>) -> Result<Self> {
        let head = read_head(reader)?;
        let format = Format::sniff(&head, named)?;
        let mut bytes = memory::reserved(len)?;
        bytes.extend(head);
        reader.read_to_end(&mut bytes).map_err(cannot_read)?;
        Ok(Self { bytes, format })
    }
}
