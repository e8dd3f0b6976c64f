//! The note on an output that says that gpublur wrote it, and from what. `docs/folders.md` has the format.
//!
//! Each output carries its own, so shards share nothing, and a kill cannot part the two.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::{gdal_sidecar, world_file};
use crate::codec::file_options::FileOptions;
use crate::region::lookup::{SourceFile, Subject};
use crate::run::pipeline::Pipeline;

const VERSION: u32 = 1;
const ATTRIBUTE: &str = "user.gpublur";
/// On a file system with no extended attributes, the receipts lie in this folder beside their outputs.
pub const FOLDER: &str = ".gpublur-receipts";

/// A checksum of all that an output was made from.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Recipe(u64);

impl Recipe {
    /// For an output that no run can resume, such as one whose labels came through a pipe.
    pub const UNKNOWN: Self = Self(0);

    pub fn of(ingredients: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), ingredients).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// The files that one output is made from, as they were before they were read.
pub struct Ingredients {
    files: Vec<SourceFile>,
    /// Whether the input has all the labels and masks that it needs.
    is_complete: bool,
}

impl Ingredients {
    pub fn now(input: Subject, pipeline: &Pipeline, options: &FileOptions) -> Self {
        let labels = pipeline.sources(input);
        let is_complete = labels.is_some();
        let mut files = labels.unwrap_or_default();
        files.push(SourceFile::now(input.path));
        if options.may_have_sidecars {
            let mut sidecars = world_file::names(input.path);
            sidecars.push(gdal_sidecar::name(input.path));
            files.extend(sidecars.iter().filter(|path| path.exists()).map(|path| SourceFile::now(path)));
        }
        Self { files, is_complete }
    }

    /// Returns their checksum with `settings`, which stands for the steps, the options and the input's path.
    pub fn recipe(&self, settings: Recipe) -> Recipe {
        let stamps: Option<Vec<_>> = self.files.iter().map(|file| file.stamp).collect();
        match stamps {
            Some(stamps) if self.is_complete => Recipe::of((settings, stamps)),
            _ => Recipe::UNKNOWN,
        }
    }

    /// Returns one of them that has changed since.
    pub fn changed(&self) -> Option<&Path> {
        self.files.iter().find(|read| **read != SourceFile::now(&read.path)).map(|file| &*file.path)
    }
}

/// Returns a receipt's text. The length and the time tie it to the contents, since
/// `cp` writes into a file and leaves its attributes.
fn text(recipe: Recipe, file: &Metadata) -> io::Result<String> {
    let modified = file.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(format!("{VERSION} {:016x} {} {}", recipe.0, file.len(), modified.as_nanos()))
}

fn place_beside(output: &Path) -> PathBuf {
    output.with_file_name(FOLDER).join(output.file_name().unwrap_or_default())
}

/// Puts the receipt on a finished file, before that has its name.
pub fn attach(file: &File, recipe: Recipe) -> io::Result<()> {
    let text = text(recipe, &file.metadata()?)?;
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::fsetxattr(file, ATTRIBUTE, text.as_bytes(), rustix::fs::XattrFlags::empty())?);
    #[cfg(not(target_os = "linux"))]
    return Err(io::ErrorKind::Unsupported.into());
}

/// Writes the receipt of an output that could not carry it.
pub fn file_beside(output: &Path, recipe: Recipe) -> io::Result<()> {
    fs::create_dir_all(output.with_file_name(FOLDER))?;
    fs::write(place_beside(output), text(recipe, &fs::metadata(output)?)?)
}

fn attached(output: &Path) -> Option<String> {
    #[cfg(target_os = "linux")]
    {
        let mut bytes = [0; 128];
        let len = rustix::fs::getxattr(output, ATTRIBUTE, &mut bytes).ok()?;
        String::from_utf8(bytes[..len].into()).ok()
    }
    #[cfg(not(target_os = "linux"))]
    None
}

/// Returns what a file was made from, if gpublur wrote it and nothing has changed it since.
pub fn read(output: &Path) -> Option<Recipe> {
    let file = fs::metadata(output).ok()?;
    let stored = attached(output).or_else(|| fs::read_to_string(place_beside(output)).ok())?;
    let recipe = Recipe(u64::from_str_radix(stored.split(' ').nth(1)?, 16).ok()?);
    (text(recipe, &file).ok()? == stored).then_some(recipe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receipt_beside_its_file_holds_until_that_changes() {
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("a.png");
        fs::write(&output, "one").unwrap();
        assert_eq!(read(&output), None);
        file_beside(&output, Recipe::of(7)).unwrap();
        assert_eq!(read(&output), Some(Recipe::of(7)));
        fs::write(&output, "other").unwrap();
        assert_eq!(read(&output), None);
    }

    #[test]
    fn version_1_is_read_and_a_later_one_counts_as_none() {
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("a.png");
        fs::write(&output, "one").unwrap();
        File::open(&output).unwrap().set_modified(UNIX_EPOCH + std::time::Duration::from_secs(2)).unwrap();
        fs::create_dir(folder.path().join(FOLDER)).unwrap();
        for (version, recipe) in [(1, Some(Recipe(0xabc))), (2, None)] {
            fs::write(place_beside(&output), format!("{version} 0000000000000abc 3 2000000000")).unwrap();
            assert_eq!(read(&output), recipe);
        }
    }
}
