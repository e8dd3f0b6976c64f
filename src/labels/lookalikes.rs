//! Entries that no image takes, and that may be meant for one whose name differs a little.
//!
//! Tools rename files: Roboflow makes `a_jpg.rf.5f3c` of `a`, and Label Studio makes `5f3c-a`.

use std::collections::HashMap;
use std::path::Path;

use super::frame_files::video_and_number;
use super::index::{Index, Indexed, lower_case_name, parts};
use crate::codec::format::Format;
use crate::codec::input::folder_of;
use crate::error::{Error, Result};
use crate::region::lookup::Subject;

/// CVAT calls a video's frames `frame_000000` and so on, whatever the video's name.
const ANY_VIDEO: &str = "frame";

/// The places of unused entries in an index.
#[derive(Default)]
pub struct Lookalikes {
    by_stem: HashMap<String, usize>,
    /// By each start and end of their stems, and by the stem that they state themselves.
    by_part: HashMap<String, usize>,
    of_any_video: Option<usize>,
}

/// Returns a name in lower case, without its folders or an image's extension.
fn stem(name: &str) -> String {
    let name = lower_case_name(name);
    match name.rsplit_once('.') {
        Some((stem, extension)) if Format::of_extension(extension).is_some() => stem.into(),
        _ => name,
    }
}

/// Returns what lies before and after each punctuation mark.
fn starts_and_ends(stem: &str) -> impl Iterator<Item = &str> {
    let marks = stem.match_indices(|letter: char| !letter.is_alphanumeric());
    marks.flat_map(|(at, mark)| [&stem[..at], &stem[at + mark.len()..]])
}

impl Lookalikes {
    pub fn new<T: Indexed>(index: &Index<T>, unused: impl Iterator<Item = usize>) -> Self {
        let mut all = Self::default();
        for place in unused.filter(|&place| index.value(place).has_labels()) {
            let own = stem(index.name(place));
            let stated = index.value(place).stated_name().map(stem);
            for part in starts_and_ends(&own).map(String::from).chain(stated) {
                all.by_part.entry(part).or_insert(place);
            }
            if video_and_number(&own).is_some_and(|(video, _)| video == ANY_VIDEO) {
                all.of_any_video.get_or_insert(place);
            }
            all.by_stem.entry(own).or_insert(place);
        }
        all
    }

    /// Refuses to take an image for one with nothing to hide, if an unused entry may be its own.
    pub fn check<T>(&self, index: &Index<T>, subject: Subject) -> Result<()> {
        let own = subject.stem();
        let mut candidates: Vec<usize> = self.by_part.get(&own).copied().into_iter().collect();
        candidates.extend(starts_and_ends(&own).filter_map(|part| self.by_stem.get(part)));
        if subject.is_stream {
            candidates.extend(self.of_any_video);
        }
        candidates.into_iter().try_for_each(|place| check_entry(index, place, subject))
    }
}

/// Refuses to pass over an unused entry, unless it is another file's.
pub fn check_entry<T>(index: &Index<T>, place: usize, subject: Subject) -> Result<()> {
    if has_own_image(index, place, subject) {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "{} has no entry for {} (it has {}), which may be meant for it; make the names agree",
        index.origin.display(),
        subject.relative.display(),
        index.name(place)
    )))
}

/// Whether an entry is for a file that is there, though it is not in this run.
fn has_own_image<T>(index: &Index<T>, place: usize, subject: Subject) -> bool {
    let name = index.name(place);
    let last_part = parts(name).next_back().unwrap_or_default();
    let mut folders = subject.path.ancestors().skip(1).chain([folder_of(&index.origin), Path::new("")]);
    subject.has_sibling(last_part)
        || video_and_number(last_part).is_some_and(|(video, _)| subject.has_sibling(video))
        || folders.any(|folder| folder.join(name).is_file())
}
