//! PNG, JPEG or Netpbm pictures that follow each other on a pipe, as `ffmpeg -f image2pipe` writes them.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::stream::FrameStream;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::InputFile;
use crate::codec::jpeg::may_have_trailer;
use crate::codec::sniff::sniff;
use crate::error::{Error, Result};
use crate::message::message;

/// A pipe that stays open this long after its first picture is taken for a stream, if frames are awaited.
const PATIENCE: Duration = Duration::from_millis(200);

pub enum Joined {
    /// One file, with whatever follows its picture.
    Still(InputFile),
    Stream(FrameStream),
}

/// Reads a stream's bytes, and keeps them.
struct Cutter<R> {
    reader: BufReader<R>,
    bytes: Vec<u8>,
}

impl<R: Read> Cutter<R> {
    fn take(&mut self, len: usize) -> io::Result<&[u8]> {
        let count = self.reader.by_ref().take(len as u64).read_to_end(&mut self.bytes)?;
        if count < len {
            Err(io::ErrorKind::UnexpectedEof.into())
        } else {
            Ok(&self.bytes[self.bytes.len() - len..])
        }
    }

    fn number(&mut self, len: usize) -> io::Result<usize> {
        Ok(self.take(len)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Reads to the end of one picture. It fails as at the end of the input if this is not one.
    fn picture(&mut self, format: Format) -> io::Result<()> {
        match (format, self.take(2)?) {
            (Format::Png, b"\x89P") => self.png(),
            (Format::Jpeg, b"\xff\xd8") => self.jpeg(),
            (Format::Pnm, &[b'P', kind @ b'4'..=b'7']) => self.netpbm(kind),
            _ => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    fn png(&mut self) -> io::Result<()> {
        self.take(6)?;
        loop {
            let len = self.number(4)?;
            if self.take(len + 8)?.starts_with(b"IEND") {
                return Ok(());
            }
        }
    }

    fn jpeg(&mut self) -> io::Result<()> {
        loop {
            self.reader.read_until(0xff, &mut self.bytes)?;
            let mut marker = 0xff;
            while marker == 0xff {
                marker = self.number(1)?;
            }
            match marker {
                0xd9 => return Ok(()),
                0 | 1 | 0xd0..=0xd8 => {}
                _ => {
                    let len = self.number(2)?;
                    self.take(len.saturating_sub(2))?;
                }
            }
        }
    }

    /// Returns the header's next word, having read the one space after it.
    fn word(&mut self) -> io::Result<String> {
        let mut word = String::new();
        loop {
            match self.number(1)? as u8 {
                b'#' => _ = self.reader.read_until(b'\n', &mut self.bytes)?,
                letter if !letter.is_ascii_whitespace() => word.push(letter.into()),
                _ if !word.is_empty() => return Ok(word),
                _ => {}
            }
        }
    }

    /// Returns the header's next word as a number.
    fn decimal(&mut self) -> io::Result<usize> {
        self.word()?.parse().map_err(|_| io::ErrorKind::UnexpectedEof.into())
    }

    fn netpbm(&mut self, kind: u8) -> io::Result<()> {
        let mut width = 0;
        let mut height = 0;
        let mut samples = if kind == b'6' { 3 } else { 1 };
        let mut largest = 1;
        if kind == b'7' {
            loop {
                match &*self.word()? {
                    "WIDTH" => width = self.decimal()?,
                    "HEIGHT" => height = self.decimal()?,
                    "DEPTH" => samples = self.decimal()?,
                    "MAXVAL" => largest = self.decimal()?,
                    "ENDHDR" => break,
                    _ => {}
                }
            }
        } else {
            width = self.decimal()?;
            height = self.decimal()?;
            if kind != b'4' {
                largest = self.decimal()?;
            }
        }
        let row_bytes = if kind == b'4' {
            width.div_ceil(8)
        } else {
            width.saturating_mul(samples).saturating_mul(1 + usize::from(largest > 255))
        };
        self.take(row_bytes.saturating_mul(height)).map(drop)
    }

    /// Returns the next picture, or all that is left if no picture can be cut from that.
    fn next(&mut self, format: Format) -> Result<Vec<u8>> {
        let cannot_read = |error| Error::io("read", &error);
        let takes_the_rest = match self.picture(format) {
            Ok(()) => format == Format::Jpeg && may_have_trailer(&self.bytes),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => true,
            Err(error) => return Err(cannot_read(error)),
        };
        if takes_the_rest {
            self.reader.read_to_end(&mut self.bytes).map_err(cannot_read)?;
        }
        Ok(std::mem::take(&mut self.bytes))
    }
}

pub fn open(
    name: &Path,
    format: Format,
    reader: impl Read + Send + 'static,
    options: &FileOptions,
) -> Result<Joined> {
    let (sender, pieces) = mpsc::sync_channel(1);
    let mut cutter = Cutter { reader: BufReader::with_capacity(1 << 16, reader), bytes: Vec::new() };
    let cut = move || {
        loop {
            let piece = cutter.next(format.family());
            let is_end = piece.as_ref().is_ok_and(Vec::is_empty);
            if is_end || sender.send(piece).is_err() {
                break;
            }
        }
    };
    std::thread::Builder::new().spawn(cut).map_err(|error| Error::io("start a thread", &error))?;
    let mut first = pieces.recv().unwrap_or(Ok(Vec::new()))?;
    let second =
        if options.is_live { pieces.recv_timeout(PATIENCE) } else { pieces.recv().map_err(Into::into) };
    let is_picture = move |piece: &[u8]| {
        sniff(piece.trim_ascii_start(), None).is_ok_and(|own| own.family() == format.family())
    };
    // An animation or a camera's file is one file, however slowly it comes.
    let is_plain = || {
        InputFile::of_bytes(first.clone(), Some(format))
            .reader(options)
            .is_ok_and(|reader| reader.header.frames == Some(1))
    };
    let second = match second {
        Err(RecvTimeoutError::Timeout) if is_plain() => None,
        Ok(Ok(second)) if is_picture(&second) && !second[0].is_ascii_whitespace() && is_plain() => {
            Some(second)
        }
        other => {
            for piece in other.into_iter().chain(pieces) {
                first.extend(piece?);
            }
            return Ok(Joined::Still(InputFile::of_bytes(first, Some(format)).named(name.into())));
        }
    };
    let options = FileOptions { frame: None, ..options.clone() };
    let mut pieces = [first].into_iter().chain(second).map(Ok).chain(pieces).enumerate();
    let next = move || {
        let Some((index, piece)) = pieces.next() else { return Ok(None) };
        let piece = piece?;
        if piece.trim_ascii().is_empty() {
            return Ok(None);
        }
        let decoded =
            sniff(&piece, None).and_then(|own| InputFile::of_bytes(piece, Some(own)).decoded(&options));
        decoded
            .map(Some)
            .map_err(|error| Error::new(error.kind(), message![format!("frame {index}: "), error.message()]))
    };
    FrameStream::spawn(name, format, || Ok(next)).map(Joined::Stream)
}
