//! Where an output goes, and what it may replace.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{is_standard_stream, output};
use crate::codec::SeekWrite;
use crate::codec::format::Format;
use crate::codec::options::FileOptions;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub path: &'a Path,
    /// `None` takes the input's.
    pub format: Option<Format>,
    /// Make the folders above it, once there is something to write.
    pub makes_folders: bool,
    /// Its name has a place for each frame's number.
    pub is_pattern: bool,
}

impl<'a> Target<'a> {
    pub fn named(path: &'a Path, options: &FileOptions) -> Result<Self> {
        let mut target = Self {
            path,
            format: options.format,
            makes_folders: false,
            is_pattern: options.numbers_frames && numbered(path, 0).is_some(),
        };
        if let (None, Some(extension)) = (options.format, path.extension()) {
            target.format = Some(extension.to_string_lossy().parse().map_err(|error| target.blame(error))?);
        }
        output::check(path, options.no_clobber).map_err(|error| target.blame(error))?;
        Ok(target)
    }

    pub fn blame(self, error: Error) -> Error {
        error.about(output::name(self.path))
    }

    pub fn write(
        self,
        options: &FileOptions,
        contents: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.make_folders()
            .and_then(|()| output::write(self.path, options.no_clobber, contents))
            .map_err(|error| self.blame(error))
    }

    pub fn write_seekable(
        self,
        options: &FileOptions,
        contents: impl FnOnce(&mut dyn SeekWrite) -> Result<()>,
    ) -> Result<()> {
        self.make_folders()
            .and_then(|()| output::write_seekable(self.path, options.no_clobber, contents))
            .map_err(|error| self.blame(error))
    }

    fn make_folders(self) -> Result<()> {
        let folder = self.path.parent().filter(|_| self.makes_folders);
        folder.map_or(Ok(()), std::fs::create_dir_all).map_err(|error| Error::io("make its folder", &error))
    }

    fn replaces(self, input: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok().filter(|_| !is_standard_stream(path));
        real(self.path).is_some_and(|own| Some(own) == real(input))
    }
}

/// The path with its file name's `%d` or `%04d` filled in. A name with more signs is from a URL.
pub fn numbered(path: &Path, number: usize) -> Option<PathBuf> {
    let (before, after) =
        path.file_name()?.to_str()?.split_once('%').filter(|(_, after)| !after.contains('%'))?;
    let (digits, rest) = match after.as_bytes() {
        [b'd', ..] => (0, &after[1..]),
        [b'0', digits @ b'1'..=b'9', b'd', ..] => (usize::from(digits - b'0'), &after[3..]),
        _ => return None,
    };
    Some(path.with_file_name(format!("{before}{number:0digits$}{rest}")))
}

/// What an image was read from.
pub struct Source<'a> {
    pub path: &'a Path,
    /// `None` for a mesh.
    pub format: Option<Format>,
    /// One frame was picked from several.
    pub is_cut: bool,
    /// What the file holds and the image does not.
    pub losses: Vec<String>,
}

impl Source<'_> {
    /// Refuses an output that is the input's own file and would hold less than it does.
    pub fn check_replacing(
        &self,
        target: Target,
        format: Format,
        drops_frames: bool,
        losses: &[String],
    ) -> Result<()> {
        let changed = match self.format {
            Some(own) => {
                (own.family() != format.family()).then(|| format!("this {own} would become {format}"))
            }
            None => Some(format!("this mesh would become {format}")),
        };
        let cut = (self.is_cut || drops_frames).then(|| "its other frames would be lost".to_owned());
        let lost =
            self.losses.iter().chain(losses).next().map(|loss| format!("that would lose data ({loss})"));
        match changed.or(cut).or(lost).filter(|_| target.replaces(self.path)) {
            Some(harm) => {
                Err(Error::unsupported(format!("not replacing the input: {harm}; name another output"))
                    .about(self.path))
            }
            None => Ok(()),
        }
    }
}
