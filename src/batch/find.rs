//! Finds the images under a folder.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::journal;
use super::receipt::{self, Recipe};
use crate::codec::format::Format;
use crate::codec::input;
use crate::error::{Error, ErrorKind};
use crate::labels::following::dispatch::may_be_labels;
use crate::region::lookup::Subject;

pub struct Found {
    pub path: PathBuf,
    /// Its place under the output folder.
    pub relative: PathBuf,
    /// A checksum of the real path of the folder that `relative` starts from.
    pub root: Recipe,
    /// The error, if it is a folder that could not be listed.
    pub error: Option<Error>,
}

impl Found {
    pub fn subject(&self) -> Subject<'_> {
        Subject::new(&self.path, &self.relative)
    }
}

#[derive(Default)]
pub struct Finds {
    pub files: Vec<Found>,
    /// Hidden entries, links to folders, and files that are not images.
    pub skipped: usize,
    /// How many of them are videos.
    pub skipped_videos: usize,
    /// Those of them that are links to folders.
    pub skipped_links: Vec<PathBuf>,
    /// Those of them that are regular files and are not hidden.
    pub others: Vec<Found>,
    pub takes_videos: bool,
    /// The real path of a folder that is not entered.
    pub avoided: Option<PathBuf>,
    /// The real paths of a data set's folders of images. A link that leads to one of them is followed.
    pub image_folders: Vec<PathBuf>,
    pub roots: HashMap<PathBuf, Recipe>,
}

impl Finds {
    /// A file that was named is taken whatever it looks like.
    pub fn add(&mut self, path: &Path) {
        if path.is_dir() {
            return self.add_folder(path, path);
        }
        let relative = path.file_name().map_or(path.as_os_str(), OsStr::new).into();
        let root = self.checksum_of(input::folder_of(path));
        self.files.push(Found { path: path.to_owned(), relative, root, error: None });
    }

    /// Returns the paths of the images under a folder. If it lies outside the inputs, it is added under its own name.
    pub fn take_in(&mut self, folder: &Path) -> Vec<PathBuf> {
        let real = folder.canonicalize().unwrap_or(folder.into());
        let mut verdicts = HashMap::new();
        let mut is_under = |path: &Path| {
            let own = verdicts.entry(input::folder_of(path).to_owned());
            *own.or_insert_with_key(|own| own.canonicalize().is_ok_and(|own| own.starts_with(&real)))
        };
        if !self.files.iter().any(|found| is_under(&found.path)) {
            self.add_folder(real.parent().unwrap_or(&real), &real);
        }
        self.files.iter().map(|found| found.path.clone()).filter(|path| is_under(path)).collect()
    }

    fn checksum_of(&mut self, root: &Path) -> Recipe {
        *self.roots.entry(root.to_owned()).or_insert_with(|| Recipe::of(root.canonicalize().ok()))
    }

    /// Adds what lies under `folder`, which is the input folder `root` or a link inside it.
    fn add_folder(&mut self, root: &Path, folder: &Path) {
        let checksum = self.checksum_of(root);
        let found = |file: &Path, error| Found {
            root: checksum,
            path: file.to_owned(),
            relative: file.strip_prefix(root).unwrap_or(file).to_owned(),
            error,
        };
        let mut walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let folder = error.path().unwrap_or(folder).to_owned();
                    let cause = error.into_io_error().unwrap_or(std::io::ErrorKind::Other.into());
                    self.files.push(found(&folder, Some(Error::io("list", &cause).about(&folder))));
                    continue;
                }
            };
            let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if entry.file_type().is_dir() {
                if entry.file_name() == journal::FOLDER || entry.file_name() == receipt::FOLDER {
                    walk.skip_current_dir();
                } else if hidden || self.is_avoided(entry.path()) {
                    self.skipped += usize::from(hidden);
                    walk.skip_current_dir();
                }
            } else if hidden {
                self.skipped += 1;
            } else if entry.path_is_symlink() && self.leads_to_images(entry.path(), root, folder) {
                self.add_folder(root, entry.path());
            } else if is_image(&entry, self.takes_videos) {
                self.files.push(found(entry.path(), None));
            } else {
                self.skipped += 1;
                if Format::of_path(entry.path()).is_some_and(Format::is_video) {
                    self.skipped_videos += 1;
                }
                if entry.file_type().is_file() || entry.path().is_file() {
                    self.others.push(found(entry.path(), None));
                } else if entry.path().is_dir() {
                    self.skipped_links.push(entry.into_path());
                }
            }
        }
    }

    fn is_avoided(&self, folder: &Path) -> bool {
        self.avoided.is_some() && folder.canonicalize().ok() == self.avoided
    }

    /// Whether a link in `folder` leads to a data set's images that would not be found without it.
    fn leads_to_images(&self, link: &Path, root: &Path, folder: &Path) -> bool {
        // Links inside a link are not followed, so there can be no loop.
        if self.image_folders.is_empty() || folder != root {
            return false;
        }
        let (Ok(target), Ok(root)) = (link.canonicalize(), root.canonicalize()) else { return false };
        let is_elsewhere = !target.starts_with(&root) && !root.starts_with(&target);
        is_elsewhere && self.image_folders.iter().any(|images| images.starts_with(&target))
    }
}

/// Tells an image by its name, so that a broken one is reported, and failing that by its first bytes. Label files are
/// not looked into, since a data set has too many.
fn is_image(entry: &walkdir::DirEntry, takes_videos: bool) -> bool {
    let path = entry.path();
    let is_taken = |format: Format| takes_videos || !format.is_video();
    // TypeScript has the extensions of transport streams.
    let named =
        Format::of_path(path).filter(|format| !matches!(format, Format::MpegTs | Format::M2ts)).map(is_taken);
    let by_content =
        || input::sniff_file(path).map_or_else(|error| error.kind() == ErrorKind::Unsupported, is_taken);
    let is_regular =
        if entry.file_type().is_file() { Ok(true) } else { path.metadata().map(|target| target.is_file()) };
    match is_regular {
        Ok(true) => named.unwrap_or_else(|| !may_be_labels(path) && by_content()),
        // A pipe or a device would block the reader.
        Ok(false) => false,
        Err(_) => named == Some(true),
    }
}
