//! Entries by the names of their images, sorted so that those which end alike lie together.

use std::ops::Range;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::memory;

struct Named<T> {
    /// Where its key starts in the index's text. Its name as it was written follows that.
    start: usize,
    key_len: u32,
    name_len: u32,
    value: T,
}

/// What an index holds for an image.
pub trait Indexed: Sync {
    fn has_labels(&self) -> bool;

    /// Returns the name that a label file gives its image, where the index goes by the file's own.
    fn stated_name(&self) -> Option<&str> {
        None
    }
}

pub struct Index<T> {
    pub origin: PathBuf,
    text: Vec<u8>,
    named: Vec<Named<T>>,
    /// These are for every image, whatever its name.
    pub common: Vec<T>,
    /// The names were written by another program, from a folder that may not be ours.
    pub is_list: bool,
    is_last_common: bool,
}

/// Returns a path's folders and name, however its separators are spelled.
pub fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part))
}

/// Returns a path's last part, in lower case.
pub fn lower_case_name(path: &str) -> String {
    parts(path).next_back().unwrap_or_default().to_lowercase()
}

/// Returns the files under a folder in order, but for hidden ones. Links are followed.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_shown = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_shown) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().filter(|path| path.is_symlink()) {
                // A link to nothing is to fail its own image, and not to leave it unlabelled.
                Some(broken) => files.push(broken.to_owned()),
                None => return Err(Error::io("list", &error.into())),
            },
        }
    }
    Ok(files)
}

/// Returns the name of the image that a file under this folder is for: its own, without the extension.
pub fn name_under(folder: &Path, file: &Path) -> String {
    file.strip_prefix(folder).unwrap_or(file).with_extension("").to_string_lossy().into_owned()
}

impl<T> Index<T> {
    pub fn new(origin: &Path, is_list: bool) -> Self {
        Self {
            origin: origin.into(),
            text: Vec::new(),
            named: Vec::new(),
            common: Vec::new(),
            is_list,
            is_last_common: false,
        }
    }

    /// Adds an entry. With no name, it is every image's.
    pub fn add(&mut self, name: Option<&str>, value: T) -> Result<()> {
        self.is_last_common = name.is_none();
        let Some(name) = name else { return memory::push(&mut self.common, value) };
        // The key is the file's name in lower case and then its folders upwards, each ended by a NUL.
        let mut upwards = parts(name).rev();
        let mut key = upwards.next().unwrap_or_default().to_lowercase() + "\0";
        key.extend(upwards.flat_map(|folder| [folder, "\0"]));
        let start = self.text.len();
        let len = key.len() + name.len();
        self.text.try_reserve(len).map_err(|_| Error::out_of_memory(2 * start))?;
        self.text.extend(key.bytes().chain(name.bytes()));
        memory::push(
            &mut self.named,
            Named { start, key_len: key.len() as u32, name_len: name.len() as u32, value },
        )
    }

    /// Returns the entry that was added last, if it has this name.
    pub fn last_named(&self, name: Option<&str>) -> Option<&T> {
        match name {
            None => self.common.last().filter(|_| self.is_last_common),
            Some(name) => {
                let last = self.named.last().filter(|_| !self.is_last_common)?;
                (self.name(self.named.len() - 1) == name).then_some(&last.value)
            }
        }
    }

    pub fn last_mut(&mut self) -> &mut T {
        let last = if self.is_last_common {
            self.common.last_mut()
        } else {
            self.named.last_mut().map(|own| &mut own.value)
        };
        last.expect("an image has been started")
    }

    /// Sorts the entries, which must be done after the last `add` and before any search.
    pub fn sort(&mut self) {
        let key = |named: &Named<T>| (&self.text[named.start..][..named.key_len as usize], named.start);
        self.named.sort_unstable_by(|a, b| key(a).cmp(&key(b)));
    }

    pub fn len(&self) -> usize {
        self.named.len()
    }

    pub fn key(&self, place: usize) -> &[u8] {
        &self.text[self.named[place].start..][..self.named[place].key_len as usize]
    }

    /// Returns an entry's name as it was written.
    pub fn name(&self, place: usize) -> &str {
        let Named { start, key_len, name_len, .. } = self.named[place];
        str::from_utf8(&self.text[start + key_len as usize..][..name_len as usize])
            .expect("it was added as text")
    }

    pub fn value(&self, place: usize) -> &T {
        &self.named[place].value
    }

    /// Returns the places of the entries whose keys start this way.
    pub fn starting_with(&self, prefix: &str) -> Range<usize> {
        let start_of =
            |named: &Named<T>| &self.text[named.start..][..prefix.len().min(named.key_len as usize)];
        let first = self.named.partition_point(|named| start_of(named) < prefix.as_bytes());
        let end = self.named.partition_point(|named| start_of(named) <= prefix.as_bytes());
        first..end
    }
}
