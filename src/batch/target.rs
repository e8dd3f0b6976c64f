//! An output's path, as the destination of one file or of a file for each frame.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::atomic;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::is_standard_stream;
use crate::error::{Error, Result};
use crate::run::sink::{Destination, NumberedFiles, Sink};

#[derive(Clone)]
pub struct Target<'a> {
    pub path: Cow<'a, Path>,
    /// `None` takes the source's.
    pub format: Option<Format>,
    /// The file that is read, if there is one.
    pub input: Option<&'a Path>,
    pub no_clobber: bool,
    /// Whether the folders above it are made, once there is something to write.
    pub makes_folders: bool,
    /// Whether its name has a place for each frame's number.
    pub is_pattern: bool,
    /// Whether the numbered files have been checked. If the card fails, the CPU writes them again.
    pub is_checked: Cell<bool>,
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
            is_checked: Cell::new(false),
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

    pub fn sink(&self, usual_format: Format) -> Sink<'_> {
        let format = self.format.unwrap_or(usual_format);
        if self.is_pattern { Sink::Numbered(format, self) } else { Sink::File(format, self) }
    }

    /// Makes the folders if that is wanted, and then runs `write`.
    fn with_folders(&self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        if let Some(folder) = self.path.parent().filter(|folder| self.makes_folders && !folder.is_dir()) {
            fs::create_dir_all(folder).map_err(|error| self.blame(Error::io("make its folder", &error)))?;
        }
        write().map_err(|error| self.blame(error))
    }

    /// Returns the numbers of the files that fit the pattern and exist, in order.
    fn existing_numbers(&self) -> Vec<usize> {
        let number_of = |entry: fs::DirEntry| {
            let (name, [before, after]) = (entry.file_name().into_string().ok()?, pattern(&self.path)?.0);
            let number = name.strip_prefix(before)?.strip_suffix(after)?.parse().ok()?;
            let path = numbered(&self.path, number).filter(|path| path.ends_with(&name))?;
            atomic::would_clobber(&path).then_some(number)
        };
        let entries = fs::read_dir(atomic::folder_of(&self.path)).into_iter().flatten().flatten();
        let mut numbers: Vec<usize> = entries.filter_map(number_of).collect();
        numbers.sort_unstable();
        numbers
    }
}

impl Destination for Target<'_> {
    fn write(&self, contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.with_folders(|| atomic::write(&self.path, self.no_clobber, contents))
    }

    fn write_file(&self, contents: &mut dyn FnMut(&File) -> Result<()>) -> Result<()> {
        self.with_folders(|| atomic::write_file(&self.path, self.no_clobber, contents))
    }

    fn replaces_input(&self) -> bool {
        let real = |path: &Path| if is_standard_stream(path) { None } else { path.canonicalize().ok() };
        real(&self.path).is_some_and(|own| Some(own) == self.input.and_then(real))
    }

    fn blame(&self, error: Error) -> Error {
        error.about(atomic::name(&self.path))
    }
}

impl NumberedFiles for Target<'_> {
    fn check(&self, first: usize, count: Option<usize>) -> Result<Option<String>> {
        let (existing, end) = (self.existing_numbers(), count.map_or(usize::MAX, |count| first + count));
        let name = |number: usize| numbered(&self.path, number).unwrap_or_default();
        if !self.is_checked.replace(true)
            && let Some(&number) = existing.iter().find(|number| (first..end).contains(number))
        {
            atomic::check(&name(number), self.no_clobber).map_err(|error| error.about(&name(number)))?;
        }
        // A single frame is picked to be written among the others.
        let stale: Vec<usize> =
            existing.into_iter().filter(|&number| count != Some(1) && number >= end).collect();
        Ok(stale.first().map(|&number| {
            let (name, more) = (name(number), stale.len() - 1);
            format!("{} and {more} more after it are from an earlier run, and were left", name.display())
        }))
    }

    fn numbered(&self, number: usize) -> Box<dyn Destination + '_> {
        let path = numbered(&self.path, number).expect("the name is a pattern").into();
        // `check` has seen to `--no-clobber` for all the files at once.
        Box::new(Target { path, makes_folders: true, is_pattern: false, no_clobber: false, ..self.clone() })
    }
}

/// Returns the text on either side of a file name's `%d` or `%04d`, and the least number of digits.
/// A name with more percent signs is from a URL.
fn pattern(path: &Path) -> Option<([&str; 2], usize)> {
    let (before, after) =
        path.file_name()?.to_str()?.split_once('%').filter(|(_, after)| !after.contains('%'))?;
    match after.as_bytes() {
        [b'd', ..] => Some(([before, &after[1..]], 0)),
        [b'0', digits @ b'1'..=b'9', b'd', ..] => Some(([before, &after[3..]], usize::from(digits - b'0'))),
        _ => None,
    }
}

fn numbered(path: &Path, number: usize) -> Option<PathBuf> {
    let ([before, after], digits) = pattern(path)?;
    Some(path.with_file_name(format!("{before}{number:0digits$}{after}")))
}
