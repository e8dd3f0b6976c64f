//! An input file: opened at once, and read when its bytes are first needed.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::common::boxes::has_sequence_brand;
use super::common::parts::Parts;
use super::file_options::FileOptions;
use super::format::Format;
use super::interface::{Decoded, Landmarks, Open, Reader};
use super::sniff::{PACKETS_BYTES, SIGNATURE_BYTES, sniff};
use crate::error::{Error, Result};
use crate::image::Image;
use crate::memory;

/// A file this large is read a part at a time, if its format allows that.
const LARGE_BYTES: u64 = 1 << 20;

pub struct InputFile {
    /// Its name in messages.
    pub name: PathBuf,
    /// `None` once it is closed, and for a pipe, which is read whole when it is opened.
    pub file: Option<File>,
    /// `None` for a mesh.
    pub format: Option<Format>,
    pub len: u64,
    contents: OnceLock<Vec<u8>>,
    landmarks: Landmarks,
}

/// `-` stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Returns an input's name for messages.
pub fn name(path: &Path) -> &Path {
    if is_standard_stream(path) { Path::new("standard input") } else { path }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn cannot_read(error: io::Error) -> Error {
    Error::io("read", &error)
}

fn read_head(reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(SIGNATURE_BYTES);
    reader.take(SIGNATURE_BYTES as u64).read_to_end(&mut head).map_err(cannot_read)?;
    // A pipe may have nothing more to give yet, so more is read only if it must be.
    if sniff(&head, None).is_err() {
        reader.take(PACKETS_BYTES as u64).read_to_end(&mut head).map_err(cannot_read)?;
    }
    Ok(head)
}

pub fn sniff_file(path: &Path) -> Result<Format> {
    sniff(&read_head(&mut File::open(path).map_err(cannot_read)?)?, Format::of_path(path))
}

/// A file or a pipe of which only the first bytes have been read.
pub struct Opening<'a> {
    pub path: &'a Path,
    head: Vec<u8>,
    /// `None` for standard input.
    file: Option<File>,
    pub is_pipe: bool,
}

impl<'a> Opening<'a> {
    pub fn of(path: &'a Path) -> Result<Self> {
        if is_standard_stream(path) {
            if io::stdin().is_terminal() {
                return Err(Error::usage("it is a terminal; pipe a file in, or name one"));
            }
            return Ok(Self { path, head: read_head(&mut io::stdin())?, file: None, is_pipe: true });
        }
        let mut file = File::open(path).map_err(cannot_read)?;
        let is_pipe = !file.metadata().is_ok_and(|file| file.is_file());
        Ok(Self { path, head: read_head(&mut file)?, file: Some(file), is_pipe })
    }

    /// Reads all of a pipe into a file that has no name.
    pub fn spooled(self) -> Result<File> {
        let keep = || {
            let mut spool = tempfile::tempfile()?;
            io::copy(&mut self.into_reader(), &mut spool).map(|_| spool)
        };
        keep().map_err(|error| Error::io("keep it in a temporary file", &error))
    }

    /// Reads such a file from its start, as if it were still the pipe.
    pub fn of_spool(path: &'a Path, spool: &File) -> Result<Self> {
        let mut file = spool.try_clone().map_err(cannot_read)?;
        file.rewind().map_err(cannot_read)?;
        Ok(Self { path, head: read_head(&mut file)?, file: Some(file), is_pipe: true })
    }

    /// A pipe has no name, so only the format that was `asked` for can suggest one that has no signature.
    pub fn format(&self, asked: Option<Format>) -> Result<Format> {
        sniff(&self.head, if is_standard_stream(self.path) { asked } else { Format::of_path(self.path) })
    }

    /// Whether it is an AVIF or a HEIC that holds an animation, which is coded as a video is.
    pub fn is_image_sequence(&self) -> bool {
        !self.is_pipe && has_sequence_brand(&self.head)
    }

    /// Returns a reader of all its bytes.
    pub fn into_reader(self) -> impl Read + Send + use<> {
        let rest: Box<dyn Read + Send> = match self.file {
            Some(file) => Box::new(file),
            None => Box::new(io::stdin()),
        };
        io::Cursor::new(self.head).chain(rest)
    }

    /// Takes it as one file, which for a pipe means reading it all.
    pub fn whole(mut self, format: Option<Format>) -> Result<InputFile> {
        let name = name(self.path).to_owned();
        if !self.is_pipe
            && let Some(file) = self.file.take()
        {
            return InputFile::of_file(name, file, format);
        }
        let mut bytes = Vec::new();
        self.into_reader().read_to_end(&mut bytes).map_err(cannot_read)?;
        Ok(InputFile::of_bytes(bytes, format).named(name))
    }
}

impl InputFile {
    pub fn named(self, name: PathBuf) -> Self {
        Self { name, ..self }
    }

    /// Opens an image, once its first bytes have shown that it is one.
    pub fn image(path: &Path, asked: Option<Format>) -> Result<Self> {
        let open = || {
            let opening = Opening::of(path)?;
            let format = opening.format(asked)?;
            opening.whole(Some(format))
        };
        open().map_err(|error| error.about(name(path)))
    }

    pub fn mesh(path: &Path) -> Result<Self> {
        Opening::of(path).and_then(|opening| opening.whole(None)).map_err(|error| error.about(name(path)))
    }

    /// Takes a regular file that is open already.
    pub fn of_file(name: PathBuf, file: File, format: Option<Format>) -> Result<Self> {
        let len = file.metadata().map_err(cannot_read)?.len();
        Ok(Self {
            name,
            file: Some(file),
            format,
            len,
            contents: OnceLock::new(),
            landmarks: Landmarks::new(),
        })
    }

    pub fn of_bytes(bytes: Vec<u8>, format: Option<Format>) -> Self {
        Self {
            name: PathBuf::new(),
            file: None,
            format,
            len: bytes.len() as u64,
            contents: bytes.into(),
            landmarks: Landmarks::new(),
        }
    }

    /// Returns the memory that its bytes will take.
    pub fn held_bytes(&self) -> u64 {
        if self.large_file().is_some() { LARGE_BYTES } else { self.len }
    }

    fn large_file(&self) -> Option<&File> {
        let has_parts = self
            .format
            .is_some_and(|format| matches!(format.codec().open, Open::InParts(_) | Open::AsStream));
        self.file.as_ref().filter(|_| has_parts && self.len >= LARGE_BYTES)
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        if self.contents.get().is_none()
            && let Some(mut file) = self.file.as_ref()
        {
            let mut bytes = memory::reserved(self.len as usize)?;
            file.rewind().map_err(cannot_read)?;
            file.read_to_end(&mut bytes).map_err(cannot_read)?;
            _ = self.contents.set(bytes);
        }
        Ok(self.contents.get().expect("a pipe is read when it is opened"))
    }

    /// Reads it whole, and lets go of its descriptor.
    pub fn close(&mut self) -> Result<()> {
        self.bytes()?;
        self.file = None;
        Ok(())
    }

    pub fn image_parts(&self) -> Result<(Format, Parts<'_>)> {
        let parts = match self.large_file() {
            Some(file) => Parts::File(file, self.len),
            None => Parts::Memory(self.bytes()?),
        };
        Ok((self.format.expect("it was opened as an image"), parts))
    }

    /// Reads the image's header.
    pub fn reader<'a>(&'a self, options: &'a FileOptions) -> Result<Reader<'a>> {
        let (format, parts) = self.image_parts()?;
        format.open_with(parts, &self.landmarks, options)
    }

    /// Decodes the one frame that the file has, or that the options pick.
    pub fn decode(&self, options: &FileOptions) -> Result<Image> {
        Ok(self.decoded(options)?.image)
    }

    /// Does the same, and also returns what was left out.
    pub fn decoded(&self, options: &FileOptions) -> Result<Decoded> {
        let decoded = self.image_parts().and_then(|(format, parts)| format.decode(parts, options));
        decoded.map_err(|error| error.about(&self.name))
    }

    /// Returns the format that the image is written in, unless another is named. That is its own if
    /// gpublur writes that, and otherwise the nearest in what it keeps.
    pub fn usual_format(&self, options: &FileOptions) -> Format {
        if let Some(own) = self.format.filter(|format| format.writer().is_ok() || format.is_video()) {
            return own.usual_for_sequence();
        }
        let needs_png = |reader: Reader| {
            !reader.is_lossy || reader.header.shape.channels.has_alpha() || reader.header.frames != Some(1)
        };
        if self.reader(options).is_ok_and(needs_png) { Format::Png } else { Format::Jpeg }
    }
}
