//! Gathers the pictures of `reduce --duplicates`, and sorts them into groups.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gpublur::{Fingerprint, Statistics};

struct Picture {
    path: PathBuf,
    pixels: usize,
    fingerprint: Fingerprint,
}

#[derive(Default)]
pub struct Duplicates(Vec<Picture>);

impl Duplicates {
    /// Blank pictures are left out. So are sequences, since one frame does not stand for the rest.
    pub fn add(&mut self, path: &Path, statistics: Statistics) {
        if let Some(fingerprint) = statistics.fingerprint.filter(|_| statistics.frame.is_none()) {
            self.0.push(Picture {
                path: path.into(),
                pixels: statistics.width * statistics.height,
                fingerprint,
            });
        }
    }

    /// Each group has its largest picture first, and among equals its largest file.
    pub fn groups(&mut self) -> Vec<Vec<&Path>> {
        self.0.sort_by_key(|picture| Reverse(picture.pixels));
        let fingerprints: Vec<_> = self.0.iter().map(|picture| &picture.fingerprint).collect();
        let mut groups = Vec::new();
        for mut group in Fingerprint::groups(&fingerprints) {
            group.sort_by_cached_key(|&index| {
                let Picture { path, pixels, .. } = &self.0[index];
                // A link must not outrank the file that it leads to.
                Reverse((*pixels, path.symlink_metadata().map_or(0, |file| file.len())))
            });
            let mut paths: Vec<&Path> = group.into_iter().map(|index| &*self.0[index].path).collect();
            // One file that was named twice is no copy of itself.
            let mut seen = HashSet::new();
            paths.retain(|path| seen.insert(path.canonicalize().unwrap_or(path.into())));
            if paths.len() > 1 {
                groups.push(paths);
            }
        }
        groups.sort();
        groups
    }
}
