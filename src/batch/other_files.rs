//! Writes a set's labels and sidecars along with its images.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::atomic::{self, Placing};
use super::claim;
use super::journal::Journal;
use super::protection::{identity, is_one_file};
use crate::codec::failure::write_error;
use crate::codec::input::folder_of;
use crate::error::{Error, Result};
use crate::labels::{Move, without_embedded_image};
use crate::region::lookup::SourceFile;
use crate::text;

/// A file that is not an image, and is to be copied or to follow its pictures in place.
#[derive(Clone, Debug)]
pub struct OtherFile {
    /// The file that is read.
    pub from: PathBuf,
    /// The file that is written.
    pub to: PathBuf,
    /// The end that the two paths share, under the input and the output folder.
    pub(super) relative: PathBuf,
}

/// A label file's new text.
pub struct Rewritten {
    pub text: String,
    pub dropped: usize,
    /// The inputs whose changes it has taken in.
    pub pictures: Vec<PathBuf>,
}

/// What became of such a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum OtherStatus {
    /// It needed no change. It was copied, or it stays in place.
    Same,
    /// Its labels were made to fit their pictures.
    Rewritten {
        /// The number of its shapes that lay wholly outside them.
        dropped: usize,
    },
    /// It was not copied, since it could show what a redaction hides.
    Withheld,
    /// It could not be read, rewritten or written.
    Failed(Error),
}

fn cannot_read(error: io::Error) -> Error {
    Error::io("read", &error)
}

fn is_binary(text: &str) -> bool {
    text.contains(|letter: char| letter.is_ascii_control() && !letter.is_whitespace())
}

impl OtherFile {
    /// Copies it, with this text if its labels have been rewritten. Returns false if it is withheld `past_redaction`.
    pub(super) fn copy(
        &self,
        rewritten: Option<String>,
        past_redaction: bool,
        no_clobber: bool,
    ) -> Result<bool> {
        let about_input = |error: Error| error.about(&self.from);
        let mut contents: Box<dyn Read> = if past_redaction {
            match self.scrubbed(rewritten).map_err(about_input)? {
                Some(bytes) => Box::new(io::Cursor::new(bytes)),
                None => {
                    self.remove_earlier_copy()?;
                    return Ok(false);
                }
            }
        } else if let Some(text) = rewritten {
            Box::new(io::Cursor::new(text))
        } else {
            Box::new(File::open(&self.from).map_err(cannot_read).map_err(about_input)?)
        };
        let mut write = || {
            let folder = folder_of(&self.to);
            if !folder.is_dir() {
                fs::create_dir_all(folder).map_err(|error| Error::io("make its folder", &error))?;
            }
            let placing = Placing { no_clobber, ..Placing::default() };
            atomic::write(&self.to, placing, |out| {
                io::copy(&mut contents, out).map(drop).map_err(write_error)
            })
        };
        write().map_err(|error| error.about(&self.to))?;
        Ok(true)
    }

    /// Returns what may go along with redacted images.
    fn scrubbed(&self, rewritten: Option<String>) -> Result<Option<Vec<u8>>> {
        // A binary file, such as a video, is told from its start, without reading the rest.
        let mut head = Vec::new();
        File::open(&self.from)
            .and_then(|file| file.take(4096).read_to_end(&mut head))
            .map_err(cannot_read)?;
        if is_binary(&text::decode(&head)) {
            return Ok(None);
        }
        let is_rewritten = rewritten.is_some();
        let text = match rewritten {
            Some(text) => text,
            None => text::read(&self.from)?,
        };
        let root =
            |path: &'_ Path| path.ancestors().nth(self.relative.iter().count()).map(|root| root.join("."));
        let from = root(&self.from).unwrap_or_default();
        let change = Move {
            from: [std::path::absolute(&from), from.canonicalize()].into_iter().flatten().collect(),
            to: std::path::absolute(root(&self.to).unwrap_or_default()).map_err(cannot_read)?,
            relative: self.relative.clone(),
        };
        match change.scrubbed(&text).filter(|_| !is_binary(&text)) {
            Some(same) if !is_rewritten && same.trim_start() == text.trim_start() => {
                fs::read(&self.from).map(Some).map_err(cannot_read)
            }
            changed => Ok(changed.map(String::into_bytes)),
        }
    }

    /// Replaces it by its rewritten labels, unless it is no longer the `original` that was read.
    pub(super) fn replace(
        &self,
        rewritten: &Rewritten,
        original: &SourceFile,
        journal: &Journal,
    ) -> Result<()> {
        let held = Cell::new(None);
        let prepare = |contents: &File| {
            held.set(Some(claim::hold_unchanged(original)?));
            journal.record_labels(&self.from, contents, &rewritten.pictures)
        };
        let placing = Placing { before_replacing: Some(&prepare), ..Placing::default() };
        let write = |out: &mut dyn io::Write| out.write_all(rewritten.text.as_bytes()).map_err(write_error);
        atomic::write(&self.from, placing, write).map_err(|error| error.about(&self.from))
    }

    /// Whether a file other than the input lies where this is to be written.
    fn has_earlier_output(&self) -> bool {
        identity(&self.to).is_some() && !is_one_file(&self.to, &self.from)
    }

    /// Removes what an earlier run left in the place of labels that could not be rewritten.
    pub(super) fn remove_stale(&self, error: Error) -> Error {
        if self.has_earlier_output() && fs::remove_file(&self.to).is_ok() {
            return error.followed_by(format_args!("the earlier {} was removed", self.to.display()));
        }
        error
    }

    /// Removes the copy that a run with no redaction made. Nothing is lost, since it has the input's bytes.
    fn remove_earlier_copy(&self) -> Result<()> {
        if self.has_earlier_output() && have_same_bytes(&self.from, &self.to).unwrap_or(false) {
            fs::remove_file(&self.to)
                .map_err(|error| Error::io("remove this earlier copy", &error).about(&self.to))?;
        }
        Ok(())
    }
}

/// Removes from a LabelMe file its copy of an image that has been redacted in place.
pub fn drop_embedded_image(labels: &Path) -> Result<()> {
    let rewrite = || match without_embedded_image(&text::read(labels)?) {
        Some(text) => atomic::write(labels, Placing::default(), |out| {
            out.write_all(text.as_bytes()).map_err(write_error)
        }),
        None => Ok(()),
    };
    rewrite().map_err(|error| error.about(labels))
}

fn have_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let files = [File::open(a)?, File::open(b)?];
    loop {
        let mut pieces = [Vec::new(), Vec::new()];
        for (file, piece) in files.iter().zip(&mut pieces) {
            file.take(1 << 20).read_to_end(piece)?;
        }
        if pieces[0] != pieces[1] || pieces[0].is_empty() {
            return Ok(pieces[0] == pieces[1]);
        }
    }
}
