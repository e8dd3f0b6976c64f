//! Finds the picture that a label file or a class mask is for, among all those of a set.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::labels::index::{Index, parts};

/// Where a set keeps its pictures, beside the folder of their labels.
pub const PICTURE_FOLDERS: [&str; 2] = ["images", "JPEGImages"];

pub struct Pictures {
    /// Each one's place in `paths`, by its path without the extension.
    index: Index<usize>,
    paths: Vec<PathBuf>,
}

impl fmt::Debug for Pictures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.paths).finish()
    }
}

impl Pictures {
    pub fn new(paths: Vec<PathBuf>) -> Result<Self> {
        let mut index = Index::new(Path::new(""), false);
        for (place, path) in paths.iter().enumerate() {
            index.add(Some(&path.with_extension("").to_string_lossy()), place)?;
        }
        index.sort();
        Ok(Self { index, paths })
    }

    /// Returns the pictures that best fit a name in this file, or its own stem. There is more than one if it is unclear.
    pub fn find(&self, file: &Path, name: &str) -> Vec<usize> {
        let mut stated: Vec<&str> = parts(name).collect();
        let Some(name) = stated.pop() else { return Vec::new() };
        let own = file.with_extension("");
        let own = own.to_string_lossy();
        let own: Vec<&str> = parts(&own).collect();
        let Some((own_stem, own_folders)) = own.split_last() else { return Vec::new() };
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        // A stem may have dots of its own, and `a.jpg.json` is for `a.jpg`.
        let mut namesakes = [name, stem].into_iter().map(|stem| self.narrowed(stem, &stated, own_folders));
        let places = namesakes.find(|places| !places.is_empty()).unwrap_or_default();

        let fit = |&picture: &usize| {
            let path = self.paths[picture].to_string_lossy();
            let mut folders: Vec<&str> = parts(&path).collect();
            let has_name = folders.pop() == Some(name);
            let as_stated = folders.iter().rev().zip(stated.iter().rev()).take_while(|(a, b)| a == b).count();
            // COCO names its files for their folders, as in `instances_val2017.json`.
            let is_shared = |folder: &&&str| own_folders.contains(folder) || own_stem.contains(**folder);
            let shared = folders.iter().filter(is_shared).count();
            (as_stated, shared, has_name, Reverse(folders.len() - shared))
        };
        let pictures = places.map(|place| *self.index.value(place));
        let best = pictures.clone().map(|picture| fit(&picture)).max();
        pictures.filter(|picture| Some(fit(picture)) == best).collect()
    }

    /// Returns the places of those with this stem that lie in the most of these folders. A set of videos has the same
    /// stems in each of thousands of folders, too many to compare.
    fn narrowed(&self, stem: &str, stated: &[&str], own_folders: &[&str]) -> Range<usize> {
        let mut prefix = stem.to_lowercase() + "\0";
        let mut places = self.index.starting_with(&prefix);
        for &folder in stated.iter().rev().chain(own_folders.iter().rev()) {
            if places.len() <= 16 {
                break;
            }
            let mut longer =
                [folder].into_iter().chain(PICTURE_FOLDERS).map(|name| format!("{prefix}{name}\0"));
            let Some(found) = longer.find(|longer| !self.index.starting_with(longer).is_empty()) else {
                break;
            };
            places = self.index.starting_with(&found);
            prefix = found;
        }
        places
    }

    pub fn path(&self, picture: usize) -> &Path {
        &self.paths[picture]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_layouts_lead_to_their_own_split() {
        let cases = [
            ("s/images/SPLIT/a.jpg", "s/labels/SPLIT/a.txt", "a"),
            ("s/SPLIT/images/a.jpg", "s/SPLIT/labels/a.txt", "a"),
            ("s/SPLIT/a.b.jpg", "s/SPLIT/a.b.xml", "a.b"),
            ("s/SPLIT/a.jpg", "s/annotations/instances_SPLIT.json", "a.jpg"),
            ("s/SPLIT/images/a.jpg", "s/SPLIT/coco.json", "A.JPG"),
            ("s/SPLIT/a.jpg", "s/all.csv", "D:\\work\\SPLIT\\a.jpg"),
        ];
        for (picture, file, name) in cases {
            let in_split = |path: &str, split: usize| path.replace("SPLIT", &format!("part{split:02}"));
            let pictures =
                Pictures::new((0..40).map(|split| in_split(picture, split).into()).collect()).unwrap();
            assert_eq!(pictures.find(Path::new(&in_split(file, 7)), &in_split(name, 7)), [7], "{file}");
        }
    }
}
