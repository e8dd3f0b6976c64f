//! An output's name with places for its input's folder, stem and extension, and for its own size.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::codec::format::Format;
use crate::error::{Error, Result};

const PLACES: [&str; 5] = ["{dir}", "{stem}", "{ext}", "{width}", "{height}"];

/// Whether a name has `{dir}`, `{stem}`, `{ext}`, `{width}` or `{height}` in it.
pub fn is_pattern(name: &Path) -> bool {
    name.to_str().is_some_and(|text| PLACES.iter().any(|place| text.contains(place)))
}

#[derive(Clone, Debug)]
pub struct Pattern(String);

impl Pattern {
    pub fn new(name: &Path) -> Result<Self> {
        let wrong = |cause: String| Error::usage(cause).about(name);
        let text = name.to_str().ok_or_else(|| wrong("a pattern must be UTF-8".into()))?;
        let without_places = PLACES.iter().fold(text.to_owned(), |rest, place| rest.replace(place, ""));
        if without_places.contains(['{', '}']) {
            return Err(wrong(format!("a pattern's placeholders are {}", PLACES.join(", "))));
        }
        let has_extension = text.ends_with("{ext}") || Format::of_path(name).is_some();
        if text.ends_with('/') || !has_extension {
            return Err(wrong("a pattern must end in .{ext}, or in an extension such as .png".into()));
        }
        Ok(Self(text.into()))
    }

    /// Returns the format that its extension names.
    pub fn format(&self) -> Option<Format> {
        Format::of_path(Path::new(&self.0))
    }

    pub fn needs_size(&self) -> bool {
        self.0.contains("{width}") || self.0.contains("{height}")
    }

    /// Returns the folder that all its files lie under.
    pub fn root(&self) -> &Path {
        let fixed = self.0.split('{').next().unwrap_or_default();
        Path::new(fixed.rfind('/').map_or(".", |slash| &fixed[..=slash]))
    }

    /// `relative` is the file's place under the output folder, as that would be with no pattern.
    pub fn filled(&self, relative: &Path, [width, height]: [usize; 2]) -> PathBuf {
        let folder = relative.parent().unwrap_or(Path::new("")).as_os_str();
        let mut name = OsString::new();
        for (index, piece) in self.0.split(['{', '}']).enumerate() {
            match piece {
                _ if index % 2 == 0 => name.push(piece),
                // An empty folder at the start would make the slash after it stand for the root.
                "dir" if folder.is_empty() && name.is_empty() && self.0.starts_with("{dir}/") => {
                    name.push(".")
                }
                "dir" => name.push(folder),
                "stem" => name.push(relative.file_stem().unwrap_or_default()),
                "ext" => name.push(relative.extension().unwrap_or(OsStr::new("png"))),
                "width" => name.push(width.to_string()),
                _ => name.push(height.to_string()),
            }
        }
        Path::new(&name).components().collect()
    }
}
