//! Reads an input, once its first bytes have shown that it is an image.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use memmap2::Mmap;

use super::is_standard_stream;
use crate::codec;
use crate::codec::format::{Format, SIGNATURE_BYTES};
use crate::codec::options::FileOptions;
use crate::error::{Error, Result};
use crate::memory;
use crate::ops::region::Subject;

/// A file this large, of a format that has frames, is mapped: it may be larger than memory.
const MAPPED_BYTES: u64 = 16 << 20;

enum Contents {
    Read(Vec<u8>),
    Mapped(Mmap),
}

pub struct Input {
    contents: Contents,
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

fn read_rest(head: Vec<u8>, reader: &mut dyn Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = memory::reserved(len as usize)?;
    bytes.extend(head);
    reader.read_to_end(&mut bytes).map_err(cannot_read)?;
    Ok(bytes)
}

fn standard_input() -> Result<io::StdinLock<'static>> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("it is a terminal; pipe a file in, or name one"));
    }
    Ok(io::stdin().lock())
}

pub fn sniff(path: &Path) -> Result<Format> {
    Format::sniff(&read_head(&mut File::open(path).map_err(cannot_read)?)?, Format::of_path(path))
}

/// For messages.
pub fn name(path: &Path) -> &Path {
    if is_standard_stream(path) { Path::new("standard input") } else { path }
}

/// A file that was named by itself.
pub fn subject(path: &Path) -> Subject<'_> {
    Subject { path, relative: path.file_name().map_or(path, Path::new) }
}

/// Whatever it holds.
pub fn read_any(path: &Path) -> Result<Vec<u8>> {
    if is_standard_stream(path) {
        read_rest(Vec::new(), &mut standard_input()?, 0)
    } else {
        std::fs::read(path).map_err(cannot_read)
    }
}

impl Input {
    pub fn read(path: &Path, options: &FileOptions) -> Result<Self> {
        if is_standard_stream(path) {
            let mut pipe = standard_input()?;
            let head = read_head(&mut pipe)?;
            // A pipe has no name, so only the format that was asked for can suggest TGA.
            let format = Format::sniff(&head, options.format)?;
            return Ok(Self { contents: Contents::Read(read_rest(head, &mut pipe, 0)?), format });
        }
        let mut file = File::open(path).map_err(cannot_read)?;
        let (head, len) = (read_head(&mut file)?, file.metadata().map_or(0, |metadata| metadata.len()));
        let format = Format::sniff(&head, Format::of_path(path))?;
        let maps = len >= MAPPED_BYTES && codec::sequence_encoder(format).is_some();
        // SAFETY: this holds unless another program rewrites the file while it is being read, or cuts
        // it short, which raises SIGBUS; `FileOptions::open` says so. Our own outputs replace a file,
        // and never write into it.
        let contents = match maps.then(|| unsafe { Mmap::map(&file) }) {
            Some(Ok(mapped)) => Contents::Mapped(mapped),
            _ => Contents::Read(read_rest(head, &mut file, len)?),
        };
        Ok(Self { contents, format })
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Read(bytes) => bytes,
            Contents::Mapped(mapped) => mapped,
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        match self.contents {
            Contents::Read(bytes) => bytes,
            Contents::Mapped(mapped) => mapped.to_vec(),
        }
    }

    /// Lets go of the pages that have been read so far.
    pub fn release(&self) {
        #[cfg(unix)]
        if let Contents::Mapped(mapped) = &self.contents {
            // SAFETY: the mapping is read-only, so the pages come back from the file as they were.
            _ = unsafe { mapped.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}
