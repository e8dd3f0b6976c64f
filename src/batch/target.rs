//! An output's path, as the destination of one file or of a file for each frame.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::atomic::{self, Placing};
use super::claim;
use super::journal::Journal;
use super::protection::{Protected, identity, keep_copy, share_a_folder};
use super::receipt::{self, Recipe};
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::{folder_of, is_standard_stream};
use crate::codec::numbering::{existing_numbers, numbered};
use crate::error::{Error, Result};
use crate::image::reframing::Reframing;
use crate::outcome::warning::Warning;
use crate::region::lookup::SourceFile;
use crate::run::sink::{Destination, NumberedFiles, Sink};

#[derive(Clone)]
pub struct Target<'a> {
    pub path: Cow<'a, Path>,
    /// `None` takes the source's.
    pub format: Option<Format>,
    /// The file that is read, if there is one.
    pub input: Option<Cow<'a, Path>>,
    pub no_clobber: bool,
    /// Whether the folders above it are made, once there is something to write.
    pub makes_folders: bool,
    /// Whether its name has a place for each frame's number.
    pub is_pattern: bool,
    /// The files that numbered outputs must not replace.
    pub protected: Option<&'a Protected<'a>>,
    pub journal: Option<&'a Journal<'a>>,
    /// What the journal is to say of its geometry, if labels or a mask will follow it.
    pub reframing: Option<Reframing>,
    /// Whether the file in its place is kept under another name, and that name once it is.
    pub keeps_replaced: bool,
    pub kept_as: OnceCell<PathBuf>,
    /// What its receipt is to say.
    pub recipe: Recipe,
    /// The input that it replaces, as that was before it was read.
    pub original: Option<SourceFile>,
}

impl<'a> Target<'a> {
    /// Makes the target for one file of a batch.
    pub fn in_folder(path: &'a Path, options: &FileOptions) -> Self {
        Self {
            path: path.into(),
            format: options.format,
            input: None,
            no_clobber: options.no_clobber,
            makes_folders: true,
            is_pattern: false,
            protected: None,
            journal: None,
            reframing: None,
            keeps_replaced: false,
            kept_as: OnceCell::new(),
            recipe: Recipe::UNKNOWN,
            original: None,
        }
    }

    /// Makes the target for a path that the user named, and refuses what can be refused before any work.
    pub fn named(path: &'a Path, options: &FileOptions) -> Result<Self> {
        let is_pattern = options.numbers_frames && numbered(path, 0).is_some();
        let mut target = Self { makes_folders: false, is_pattern, ..Self::in_folder(path, options) };
        if let (None, Some(extension)) = (options.format, path.extension()) {
            target.format = Some(extension.to_string_lossy().parse().map_err(|error| target.blame(error))?);
        }
        atomic::check(path, options.no_clobber).map_err(|error| target.blame(error))?;
        Ok(target)
    }

    pub fn sink(&self, usual_format: impl FnOnce() -> Format) -> Sink<'_> {
        let format = self.format.unwrap_or_else(usual_format);
        if self.is_pattern { Sink::Numbered(format, self) } else { Sink::File(format, self) }
    }

    /// Makes the folders if that is wanted, and then runs `write` with the hooks for the journal, the kept copy and
    /// the receipt.
    fn with_folders(&self, write: impl FnOnce(Placing) -> Result<()>) -> Result<()> {
        if self.makes_folders
            && let Some(folder) = self.path.parent()
            && !folder.is_dir()
        {
            fs::create_dir_all(folder).map_err(|error| self.blame(Error::io("make its folder", &error)))?;
        }
        // The original stays locked from the check that it is unchanged until it has been replaced.
        let held_original = Cell::new(None);
        let prepare = |contents: &File| {
            held_original.set(self.original.as_ref().map(claim::hold_unchanged).transpose()?);
            if self.keeps_replaced {
                _ = self.kept_as.set(keep_copy(&self.path)?);
            }
            self.journal.map_or(Ok(()), |journal| journal.record(&self.path, contents, self.reframing))
        };
        let before_replacing = (self.keeps_replaced || self.original.is_some()).then_some(&prepare as _);
        // A file that replaces its input is the only copy, and so stays the user's own.
        let needs_receipt = !self.replaces_input();
        let lacks_receipt = Cell::new(false);
        let attach_receipt = |file: &File| lacks_receipt.set(receipt::attach(file, self.recipe).is_err());
        let when_written = needs_receipt.then_some(&attach_receipt as _);
        write(Placing { no_clobber: self.no_clobber, before_replacing, when_written })
            .map_err(|error| self.blame(error))?;
        // With no receipt the file is only made again, or kept once too often.
        if lacks_receipt.get() && (self.recipe != Recipe::UNKNOWN || self.is_beside_input()) {
            _ = receipt::file_beside(&self.path, self.recipe);
        }
        Ok(())
    }

    fn is_beside_input(&self) -> bool {
        let Some(input) = &self.input else { return false };
        !is_standard_stream(input) && share_a_folder(input, &self.path)
    }

    /// Whether its place holds another of the user's pictures beside the input, as when `*.jpg` expands to two
    /// names and the second is taken for the output.
    pub fn is_second_input(&self) -> bool {
        let has_contents = fs::metadata(&self.path).is_ok_and(|file| file.is_file() && file.len() > 0);
        has_contents
            && !atomic::is_pipe(&self.path)
            && self.is_beside_input()
            && identity(&self.path) != self.input.as_deref().and_then(identity)
            && receipt::read(&self.path).is_none()
    }
}

impl Destination for Target<'_> {
    fn write(&self, contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.with_folders(|placing| atomic::write(&self.path, placing, contents))
    }

    fn write_file(&self, contents: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
        self.with_folders(|placing| atomic::write_file(&self.path, placing, contents))
    }

    fn write_stream(&self, contents: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
        self.with_folders(|placing| atomic::write_stream(&self.path, placing, contents))
    }

    fn scratch_file(&self) -> Result<File> {
        let own_folder =
            folder_of(&self.path).ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
        let made = if self.is_pipe() { tempfile::tempfile() } else { tempfile::tempfile_in(own_folder) };
        made.map_err(|error| Error::io("write", &error))
    }

    fn is_pipe(&self) -> bool {
        atomic::is_pipe(&self.path)
    }

    fn replaces_input(&self) -> bool {
        let Some(input) = &self.input else { return false };
        if is_standard_stream(input) || !atomic::would_clobber(&self.path) {
            return false;
        }
        let Ok(output) = self.path.canonicalize() else { return false };
        input.canonicalize().is_ok_and(|input| input == output)
    }

    fn blame(&self, error: Error) -> Error {
        error.about(atomic::name(&self.path))
    }
}

impl NumberedFiles for Target<'_> {
    fn check(&self, first: usize, count: Option<usize>) -> Result<Option<Warning>> {
        let existing = existing_numbers(&self.path);
        let end = count.map_or(usize::MAX, |count| first + count);
        let name = |number: usize| numbered(&self.path, number).unwrap_or_default();
        for path in existing.iter().filter(|number| (first..end).contains(number)).map(|&own| name(own)) {
            atomic::check(&path, self.no_clobber).map_err(|error| error.about(&path))?;
            if let Some(protected) = self.protected {
                protected.check(&path)?;
            }
            if count != Some(1) && self.input.as_ref().is_some_and(|input| identity(input) == identity(&path))
            {
                return Err(Error::usage("one frame would replace the input; use another name").about(&path));
            }
        }
        // A single frame is picked to be written among the others.
        let stale: Vec<usize> =
            existing.into_iter().filter(|&number| count != Some(1) && number >= end).collect();
        Ok(stale.first().map(|&number| Warning::StaleFrames { first: name(number), more: stale.len() - 1 }))
    }

    fn numbered(&self, number: usize) -> Box<dyn Destination + '_> {
        let path = numbered(&self.path, number).expect("the name is a pattern").into();
        let own_input =
            self.input.as_ref().filter(|input| !input.exists()).and_then(|input| numbered(input, number));
        let input = own_input.map(Cow::from).or(self.input.clone());
        // `check` has seen to `--no-clobber` for all the files at once.
        Box::new(Target {
            path,
            input,
            makes_folders: true,
            is_pattern: false,
            no_clobber: false,
            ..self.clone()
        })
    }
}
