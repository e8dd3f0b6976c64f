//! An input file: opened at once, and read when its bytes are first needed.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memmap2::Mmap;

use super::file_options::FileOptions;
use super::format::Format;
use super::sniff::{SIGNATURE_BYTES, sniff};
use crate::error::{Error, Result};
use crate::image::Image;
use crate::memory;

/// A file this large, of a format that has frames, is mapped: it may be larger than memory.
const MAPPED_BYTES: u64 = 16 << 20;

enum Contents {
    Read(Vec<u8>),
    Mapped(Mmap),
}

pub struct Input {
    /// Its name in messages.
    pub name: PathBuf,
    /// `None` for a pipe, which is read whole when it is opened.
    pub file: Option<File>,
    /// `None` for a mesh.
    pub format: Option<Format>,
    pub len: u64,
    contents: OnceLock<Contents>,
}

/// `-` stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Returns an input's name for messages.
pub fn name(path: &Path) -> &Path {
    if is_standard_stream(path) { Path::new("standard input") } else { path }
}

fn cannot_read(error: io::Error) -> Error {
    Error::io("read", &error)
}

fn read_head(reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(SIGNATURE_BYTES);
    reader.take(SIGNATURE_BYTES as u64).read_to_end(&mut head).map_err(cannot_read)?;
    Ok(head)
}

pub fn sniff_file(path: &Path) -> Result<Format> {
    sniff(&read_head(&mut File::open(path).map_err(cannot_read)?)?, Format::of_path(path))
}

impl Input {
    /// Opens an image, once its first bytes have shown that it is one. A pipe has no name, so only
    /// the format that was `asked` for can suggest one that has no signature.
    pub fn image(path: &Path, asked: Option<Format>) -> Result<Self> {
        let named = if is_standard_stream(path) { asked } else { Format::of_path(path) };
        Self::open(path, |head| sniff(head, named).map(Some)).map_err(|error| error.about(name(path)))
    }

    pub fn mesh(path: &Path) -> Result<Self> {
        Self::open(path, |_| Ok(None)).map_err(|error| error.about(name(path)))
    }

    /// Takes a regular file that is open already.
    pub fn of_file(name: PathBuf, file: File, format: Option<Format>) -> Result<Self> {
        let len = file.metadata().map_err(cannot_read)?.len();
        Ok(Self { name, file: Some(file), format, len, contents: OnceLock::new() })
    }

    pub fn of_bytes(bytes: Vec<u8>, format: Option<Format>) -> Self {
        Self {
            name: PathBuf::new(),
            file: None,
            format,
            len: bytes.len() as u64,
            contents: Contents::Read(bytes).into(),
        }
    }

    fn open(path: &Path, format_of: impl FnOnce(&[u8]) -> Result<Option<Format>>) -> Result<Self> {
        let mut pipe: Box<dyn Read> = if !is_standard_stream(path) {
            let mut file = File::open(path).map_err(cannot_read)?;
            if let Some(len) = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len()) {
                let format = format_of(&read_head(&mut file)?)?;
                return Ok(Self {
                    name: path.into(),
                    file: Some(file),
                    format,
                    len,
                    contents: OnceLock::new(),
                });
            }
            Box::new(file)
        } else if io::stdin().is_terminal() {
            return Err(Error::usage("it is a terminal; pipe a file in, or name one"));
        } else {
            Box::new(io::stdin().lock())
        };
        let mut bytes = read_head(&mut pipe)?;
        let format = format_of(&bytes)?;
        pipe.read_to_end(&mut bytes).map_err(cannot_read)?;
        Ok(Self { name: name(path).into(), ..Self::of_bytes(bytes, format) })
    }

    /// Returns the memory that its bytes will take.
    pub fn held_bytes(&self) -> u64 {
        if self.is_mapped() { MAPPED_BYTES } else { self.len }
    }

    fn is_mapped(&self) -> bool {
        self.file.is_some() && self.len >= MAPPED_BYTES && self.format.is_some_and(Format::holds_frames)
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        if let (None, Some(file)) = (self.contents.get(), &self.file) {
            _ = self.contents.set(self.read(file)?);
        }
        Ok(match self.contents.get().expect("a pipe is read when it is opened") {
            Contents::Read(bytes) => bytes,
            Contents::Mapped(mapped) => mapped,
        })
    }

    fn read(&self, mut file: &File) -> Result<Contents> {
        // SAFETY: this holds unless another program rewrites the file while it is being read, or cuts
        // it short, which raises SIGBUS; `FileOptions::open` says so. Our own outputs replace a file,
        // and never write into it.
        if let Some(Ok(mapped)) = self.is_mapped().then(|| unsafe { Mmap::map(file) }) {
            return Ok(Contents::Mapped(mapped));
        }
        let mut bytes = memory::reserved(self.len as usize)?;
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(cannot_read)?;
        Ok(Contents::Read(bytes))
    }

    /// Decodes the one frame that the file has, or that the options pick.
    pub fn decode(&self, options: &FileOptions) -> Result<Image> {
        let format = self.format.expect("it was opened as an image");
        let decoded = self.bytes().and_then(|bytes| format.decode(bytes, options));
        Ok(decoded.map_err(|error| error.about(&self.name))?.image)
    }

    /// Lets go of the mapped pages that have been read so far.
    pub fn release(&self) {
        #[cfg(unix)]
        if let Some(Contents::Mapped(mapped)) = self.contents.get() {
            // SAFETY: the mapping is read-only, so the pages come back from the file as they were.
            _ = unsafe { mapped.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}
