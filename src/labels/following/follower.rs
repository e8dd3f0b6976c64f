//! What the rewriting of one file knows of its pictures.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::motion::Motion;
use crate::codec::format::Format;
use crate::image::reframing::Reframing;
use crate::labels::formats::ultralytics::Scheme;
use crate::labels::index::parts;
use crate::labels::label::Parsed;
use crate::region::annotations::Coordinates;

/// What a run does to a picture.
#[derive(Clone, Copy, PartialEq)]
pub struct Change<'a> {
    pub reframing: Reframing,
    /// Its output's file name, if that is not its own.
    pub new_name: Option<&'a str>,
}

/// What a run does to a set, as one of its label files sees it.
pub trait Changes: Sync {
    fn has_picture(&self, name: &str) -> bool;
    /// Returns what is done to the picture of this name, if there is one and anything is.
    fn of(&self, name: &str) -> Parsed<Option<Change<'_>>>;
    /// Whether any picture is moved or renamed, or if `turns_count` is turned upright.
    fn any(&self, turns_count: bool) -> bool;
    /// Returns what the files near it say of YOLO's numbers.
    fn scheme(&self) -> std::sync::Arc<Scheme>;
}

pub struct Follower<'a> {
    pub path: &'a Path,
    pub changes: &'a dyn Changes,
    pub coordinates: Coordinates,
    /// The shapes that lay wholly outside their pictures.
    pub dropped: AtomicUsize,
}

impl<'a> Follower<'a> {
    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// Returns the change of a file's only picture. The name that it states goes stale, so its own comes first.
    pub fn own_change(&self, stated: Option<&str>) -> Parsed<Option<Change<'a>>> {
        let stem = self.stem();
        match stated {
            Some(stated) if !self.changes.has_picture(&stem) => self.changes.of(stated),
            _ => self.changes.of(&stem),
        }
    }

    /// Returns how a picture's shapes move, unless they stay.
    pub fn motion(&self, change: Change, stated_size: [Option<f64>; 2]) -> Parsed<Option<Motion>> {
        let motion = Motion::new(change.reframing, stated_size, self.coordinates)?;
        Ok(if motion.is_still() { None } else { Some(motion) })
    }

    pub fn count_dropped(&self) {
        self.dropped.fetch_add(1, Relaxed);
    }
}

impl Change<'_> {
    /// Returns a path to the picture as it must be written now. A bare stem stays true.
    pub fn renamed(&self, path: &str) -> Option<String> {
        let old = parts(path).next_back().filter(|old| Format::of_path(Path::new(old)).is_some())?;
        Some(format!("{}{}", path.strip_suffix(old)?, self.new_name?))
    }
}
