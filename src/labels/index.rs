//! Finds an image's entry by its path, and never takes another image's in silence.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, ErrorKind, Result};
use crate::ops::region::Subject;

#[derive(Debug)]
struct Named<T> {
    /// The folders and the name, which may lack its extension.
    parts: Vec<String>,
    is_absolute: bool,
    value: T,
}

#[derive(Debug)]
pub struct Index<T> {
    origin: PathBuf,
    /// By the last part, in lower case.
    named: HashMap<String, Vec<Named<T>>>,
    /// For every image, whatever its name.
    common: Option<T>,
    /// The names were written by another program, from a folder that may not be ours.
    is_list: bool,
}

fn parts(path: &str) -> Vec<String> {
    path.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part)).map(str::to_owned).collect()
}

impl<T> Index<T> {
    pub fn list(origin: &Path) -> Self {
        Self { origin: origin.to_owned(), named: HashMap::new(), common: None, is_list: true }
    }

    pub fn common(origin: &Path, value: T) -> Self {
        Self { common: Some(value), ..Self::list(origin) }
    }

    /// Of the files under `folder` that `read` makes something of, each without its extension.
    pub fn folder(folder: &Path, mut read: impl FnMut(&Path) -> Option<T>) -> Result<Self> {
        let mut index = Self { is_list: false, ..Self::list(folder) };
        let is_shown = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_shown)
        {
            let entry = entry.map_err(|error| Error::io("list", &error.into()))?;
            if let Some(value) = Some(entry.path()).filter(|path| path.is_file()).and_then(&mut read) {
                let relative = entry.path().strip_prefix(folder).unwrap_or(entry.path()).with_extension("");
                index.add(&relative.to_string_lossy(), value);
            }
        }
        Ok(index)
    }

    fn add(&mut self, name: &str, value: T) -> &mut T {
        let (parts, is_absolute) = (parts(name), name.starts_with(['/', '\\']) || name.contains(':'));
        let namesakes =
            self.named.entry(parts.last().map(|name| name.to_lowercase()).unwrap_or_default()).or_default();
        namesakes.push(Named { parts, is_absolute, value });
        &mut namesakes.last_mut().expect("one was just added").value
    }

    /// The entry of this name, however its separators are spelled.
    pub fn entry(&mut self, name: &str, new: impl FnOnce() -> T) -> &mut T {
        let parts = parts(name);
        let key = parts.last().map(|name| name.to_lowercase()).unwrap_or_default();
        // Rows of one image tend to follow each other.
        match self
            .named
            .get(&key)
            .and_then(|namesakes| namesakes.iter().rposition(|named| named.parts == parts))
        {
            Some(place) => &mut self.named.entry(key).or_default()[place].value,
            None => self.add(name, new()),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.named.values().flatten().map(|named| &named.value).chain(&self.common)
    }

    /// The entry that has the most of the file's path, and at least its path under the input folder.
    pub fn find(&self, subject: Subject, warnings: &mut Vec<String>) -> Result<&T> {
        if let Some(common) = &self.common {
            return Ok(common);
        }
        let absolute = std::path::absolute(subject.path).unwrap_or_else(|_| subject.path.to_owned());
        let (own, depth) = (parts(&absolute.to_string_lossy()), subject.relative.components().count());
        let names = [absolute.file_name(), absolute.file_stem()]
            .map(|name| name.unwrap_or_default().to_string_lossy());
        let spellings = &names[..if names[0] == names[1] { 1 } else { 2 }];
        let namesakes = || spellings.iter().filter_map(|name| self.named.get(&name.to_lowercase())).flatten();

        let shared = |named: &Named<T>| {
            1 + named.parts.iter().rev().zip(own.iter().rev()).skip(1).take_while(|(a, b)| a == b).count()
        };
        // One that goes on with other folders may be this file, seen from elsewhere, unless it
        // names another file under the input folder.
        let root = absolute.ancestors().nth(depth).unwrap_or(&absolute);
        let is_another = |named: &Named<T>| {
            let folders = &named.parts[..named.parts.len() - 1];
            let longer =
                (shared(named)..=folders.len()).map(|count| folders[folders.len() - count..].join("/"));
            longer.map(|folder| root.join(folder).join(&*names[0])).any(|other| other.exists())
        };
        let rank = |named: &Named<T>| {
            let is_whole = shared(named) == named.parts.len();
            let fits = shared(named) >= depth && (is_whole || self.is_list && !is_another(named));
            fits.then(|| {
                (
                    is_whole,
                    shared(named),
                    spellings
                        .iter()
                        .rev()
                        .position(|name| named.parts.last().is_some_and(|last| last == name)),
                )
            })
        };
        let best = namesakes().filter_map(rank).max();
        let (origin, name) = (self.origin.display(), |named: &Named<T>| named.parts.join("/"));
        match namesakes().filter(|named| best.is_some() && rank(named) == best).collect::<Vec<_>>()[..] {
            [named] => {
                if shared(named) < named.parts.len() && !named.is_absolute {
                    warnings.push(format!(
                        "taken to be {} in {origin}, though its folder has another name",
                        name(named)
                    ));
                }
                Ok(&named.value)
            }
            [first, second, ..] => Err(Error::unsupported(format!(
                "{origin} has more than one entry that it could be: {} and {}",
                name(first),
                name(second)
            ))),
            [] => {
                let near =
                    namesakes().next().map(|named| format!(" (it has {})", name(named))).unwrap_or_default();
                let relative = subject.relative.display();
                let message = format!(
                    "{origin} has no entry for {relative}{near}; --unlabelled copy lets such a file through"
                );
                Err(Error::new(ErrorKind::Unlabelled, message))
            }
        }
    }
}
