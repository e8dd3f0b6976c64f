//! How a region finds each input's own labels and masks.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::annotations::Annotations;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::outcome::detection::Detection;
use crate::outcome::warning::Warning;

/// An input, as labels and masks name it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub path: &'a Path,
    /// Its place under the input folder, or its bare name.
    pub relative: &'a Path,
    /// Whether it has turned out to be a video, or another sequence that is read a frame at a time.
    pub is_stream: bool,
}

impl<'a> Subject<'a> {
    pub fn new(path: &'a Path, relative: &'a Path) -> Self {
        Self { path, relative, is_stream: false }
    }

    /// Describes a file that was named by itself.
    pub fn named(path: &'a Path) -> Self {
        Self::new(path, path.file_name().map_or(path, Path::new))
    }

    /// Returns its name in lower case, without the extension.
    pub fn stem(self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    /// Whether another file lies beside it with this name, or with this stem and its own extension.
    pub fn has_sibling(self, name: &str) -> bool {
        let extension = self.path.extension().unwrap_or_default().to_string_lossy();
        let siblings =
            [name.to_owned(), format!("{name}.{extension}")].map(|name| self.path.with_file_name(name));
        siblings.iter().any(|sibling| sibling != self.path && sibling.is_file())
    }
}

/// A file that a run reads, as it was just before that.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    /// Its length and the time of its last change, unless it is no regular file.
    pub stamp: Option<(u64, SystemTime)>,
    /// This tells apart two files that were written in one tick of the clock.
    inode: Option<u64>,
}

impl SourceFile {
    pub fn now(path: &Path) -> Self {
        let file = path.metadata().ok().filter(|file| file.is_file());
        #[cfg(unix)]
        let inode = file.as_ref().map(std::os::unix::fs::MetadataExt::ino);
        #[cfg(not(unix))]
        let inode = None;
        Self {
            path: path.into(),
            inode,
            stamp: file.and_then(|file| Some((file.len(), file.modified().ok()?))),
        }
    }
}

/// What there is to say about looking up a file's labels and masks.
#[derive(Default)]
pub(crate) struct LookupNotes {
    pub warnings: Vec<Warning>,
    /// Whether the file has no entry, and was let through.
    pub unlabelled: bool,
}

/// Finds shapes in a frame's own pixels.
pub(crate) trait Finder: fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    fn search(&self, backend: &Backend, frame: &Buffer) -> Result<Vec<Detection>>;
}

/// Shapes or masks that differ from file to file.
pub(crate) trait Lookup: fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// Returns this file's annotations, or fails with [`crate::ErrorKind::Unlabelled`].
    fn find(
        &self,
        subject: Subject,
        is_inverted: bool,
        max_pixels: u64,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Annotations>>;
    /// Returns the files that they would come from, if it has an entry.
    fn sources(&self, subject: Subject) -> Option<Vec<SourceFile>>;
    /// Returns every file that it reads for any input.
    fn files(&self) -> Vec<&Path>;
    /// Returns a lookup that knows all of a batch's inputs, and the names of its entries that are for none of them.
    fn for_batch(&self, subjects: &[Subject]) -> Result<(Arc<dyn Lookup>, Vec<String>)>;
    /// Fails if an input that has no entry may be meant by one that goes unused.
    fn check_lookalikes(&self, _: Subject) -> Result<()> {
        Ok(())
    }
    /// Whether it holds labels. Of several such, an input needs an entry in only one.
    fn is_labels(&self) -> bool {
        false
    }
    /// Returns the real paths of the folders in which it says that its images lie.
    fn image_folders(&self) -> &[PathBuf] {
        &[]
    }
    /// Returns a warning about what its filters leave out, which holds for every input.
    fn doubt(&self) -> Option<Warning> {
        None
    }
    /// Returns one of its files that holds a copy of an input, if any does.
    fn embedding_file(&self) -> Option<&Path> {
        None
    }
}
