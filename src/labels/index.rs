//! Finds an image's entry by its path, and never takes another image's in silence.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, ErrorKind, Result};
use crate::ops::region::Subject;

#[derive(Debug)]
struct Named<T> {
    /// The folders and the name, which may lack its extension.
    parts: Vec<String>,
    /// As it was written, if it starts from a root.
    absolute: Option<PathBuf>,
    value: T,
}

impl<T> Named<T> {
    /// For messages.
    fn name(&self) -> String {
        self.parts.join("/")
    }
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
        let (parts, absolute) =
            (parts(name), (name.starts_with(['/', '\\']) || name.contains(':')).then(|| name.into()));
        let namesakes =
            self.named.entry(parts.last().map(|name| name.to_lowercase()).unwrap_or_default()).or_default();
        namesakes.push(Named { parts, absolute, value });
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

    /// Every entry that names this file; there is at least one. Each has at least the file's path
    /// under the input folder, and names no other file that exists.
    pub fn find(&self, subject: Subject, warnings: &mut Vec<String>) -> Result<Vec<&T>> {
        if let Some(common) = &self.common {
            return Ok(vec![common]);
        }
        let file = File::new(subject);
        let namesakes: Vec<&Named<T>> =
            file.keys().iter().filter_map(|key| self.named.get(key)).flatten().collect();
        let fitting = namesakes
            .iter()
            .copied()
            .filter(|named| file.shared(named) >= file.depth && !file.is_another(named));
        // A loose one goes on with folders that the file is not in, as it may on another machine.
        let (mut found, mut loose): (Vec<_>, Vec<_>) =
            fitting.partition(|named| file.shared(named) == named.parts.len());
        self.settle_lengths(&file, &mut found, warnings)?;
        let nearest = loose.iter().map(|named| file.shared(named)).max();
        loose.retain(|named| {
            self.is_list
                && Some(file.shared(named)) == nearest
                && (found.is_empty() || named.absolute.is_some())
        });
        let origin = self.origin.display();
        match loose[..] {
            [_, _, ..] if found.is_empty() => return Err(self.ambiguity(&loose[..2])),
            [named] => {
                let warning = || {
                    format!("taken to be {} in {origin}, though its folder has another name", named.name())
                };
                warnings.extend(named.absolute.is_none().then(warning));
                found.push(named);
            }
            _ => {}
        }
        if found.is_empty() {
            let near =
                namesakes.first().map(|named| format!(" (it has {})", named.name())).unwrap_or_default();
            let relative = subject.relative.display();
            let message = format!(
                "{origin} has no entry for {relative}{near}; --unlabelled copy lets such a file through"
            );
            return Err(Error::new(ErrorKind::Unlabelled, message));
        }
        Ok(found.into_iter().map(|named| &named.value).collect())
    }

    /// Entries such as `a` and `sub/a` can both fit. Each implies a folder that the labels start
    /// from, and from there the other may be some other file's.
    fn settle_lengths(
        &self,
        file: &File,
        found: &mut Vec<&Named<T>>,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let lengths = |found: &[&Named<T>]| {
            let each = found.iter().map(|named| named.parts.len());
            [each.clone().min(), each.max()].map(Option::unwrap_or_default)
        };
        let [shortest, longest] = lengths(found);
        if shortest == longest {
            return Ok(());
        }
        if self.is_list {
            // A list may also spell one image in two ways, and to hide too much is the lesser harm.
            let is_doubtful =
                |named: &&&Named<T>| [shortest, longest].iter().any(|&up| file.is_another_from(up, named));
            warnings.extend(found.iter().filter(is_doubtful).map(|named| {
                let (name, origin) = (named.name(), self.origin.display());
                format!("also given the labels of {name} in {origin}, which may be another file's")
            }));
            return Ok(());
        }
        found.retain(|named| !file.is_another_from(shortest, named));
        let [_, longest] = lengths(found);
        found.retain(|named| !file.is_another_from(longest, named));
        if lengths(found)[0] < longest { Err(self.ambiguity(found)) } else { Ok(()) }
    }

    fn ambiguity(&self, entries: &[&Named<T>]) -> Error {
        let names: Vec<String> = entries.iter().map(|named| named.name()).collect();
        let (origin, names) = (self.origin.display(), names.join(" and "));
        Error::unsupported(format!("{origin} has more than one entry that it could be: {names}"))
    }
}

/// An input, to hold entries against.
struct File {
    path: PathBuf,
    parts: Vec<String>,
    /// How many of those lie under the input folder.
    depth: usize,
}

impl File {
    fn new(subject: Subject) -> Self {
        let mut path = std::path::absolute(subject.path).unwrap_or_else(|_| subject.path.to_owned());
        // Only as far as the last `..`, so that links after it keep the names that labels know them by.
        if let Some(start) = path.ancestors().find(|start| start.ends_with(".."))
            && let (Ok(real), Ok(rest)) = (start.canonicalize(), path.strip_prefix(start))
        {
            path = real.join(rest);
        }
        Self { parts: parts(&path.to_string_lossy()), path, depth: subject.relative.components().count() }
    }

    /// Its name, with and without the extension.
    fn keys(&self) -> Vec<String> {
        let names = [self.path.file_name(), self.path.file_stem()].into_iter().flatten();
        let mut keys: Vec<String> = names.map(|name| name.to_string_lossy().to_lowercase()).collect();
        keys.dedup();
        keys
    }

    /// How many of a namesake's last parts are this file's too.
    fn shared<T>(&self, named: &Named<T>) -> usize {
        1 + named.parts.iter().rev().zip(self.parts.iter().rev()).skip(1).take_while(|(a, b)| a == b).count()
    }

    /// Whether a namesake is some other file's: by its absolute path, by more of its folders under
    /// the input folder, or by its letter case.
    fn is_another<T>(&self, named: &Named<T>) -> bool {
        let Some((name, folders)) = self.name_and_folders(named) else { return false };
        let root = self.path.ancestors().nth(self.depth).unwrap_or(&self.path);
        let deeper = (self.shared(named)..=folders.len())
            .map(|count| root.join(folders[folders.len() - count..].join("/")).join(&name));
        let mut others = deeper.chain(named.absolute.clone()).chain([self.path.with_file_name(&name)]);
        others.any(|other| self.differs_from(&other))
    }

    /// Whether a namesake is some other file's, if it starts from the folder this many parts up.
    fn is_another_from<T>(&self, parts: usize, named: &Named<T>) -> bool {
        let (root, own) = (self.path.ancestors().nth(parts), self.name_and_folders(named));
        root.zip(own).is_some_and(|(root, (name, folders))| {
            self.differs_from(&root.join(folders.join("/")).join(name))
        })
    }

    /// The name gets this file's extension if it has none.
    fn name_and_folders<'a, T>(&self, named: &'a Named<T>) -> Option<(OsString, &'a [String])> {
        let (name, folders) = named.parts.split_last()?;
        let mut name = OsString::from(name);
        if let Some(extension) =
            self.path.extension().filter(|_| self.path.file_name().is_some_and(|own| own.len() != name.len()))
        {
            name.extend([".".as_ref(), extension]);
        }
        Some((name, folders))
    }

    /// False for a path where there is no file.
    fn differs_from(&self, other: &Path) -> bool {
        other != self.path
            && other.canonicalize().is_ok_and(|other| self.path.canonicalize().ok() != Some(other))
    }
}
