//! Finds an image's entries by its path, and never takes another image's in silence.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;

use super::frame_files;
use super::index::{Index, Indexed, lower_case_name, parts};
use super::lookalikes::Lookalikes;
use crate::codec::format::Format;
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Setting, message};
use crate::outcome::warning::Warning;
use crate::region::lookup::Subject;

/// With an entry found, more doubtful namesakes than this are not looked into.
const MAX_DOUBTFUL: usize = 16;

/// Which entries the images of a whole run could take.
pub struct Survey {
    /// There is one for each entry.
    claims: Vec<Claim>,
    /// The images that have entries and are not in the run.
    pub unmatched: Vec<String>,
    /// These are worked out when some image first turns out to have no entry.
    lookalikes: OnceLock<Lookalikes>,
}

/// Which images could take an entry.
#[derive(Clone, Copy, Default)]
struct Claim {
    /// Whether some image has it by its whole path, or some video for a frame.
    is_taken: bool,
    /// How many images have no better entry, and have a path that ends as this one does.
    partial_matches: u8,
}

impl Claim {
    fn is_unused(self) -> bool {
        !self.is_taken && self.partial_matches == 0
    }
}

/// The places of the entries that an image could take.
#[derive(Default)]
struct Candidates {
    /// These have at least the image's path under the input folder.
    whole: Vec<usize>,
    /// These go on with folders that the image is not in, as they may on another machine.
    loose: Vec<usize>,
    /// These lack some of its folders, as the flat labels of `yolo predict` do.
    short: Vec<usize>,
}

impl<T: Indexed> Index<T> {
    pub fn survey(&self, subjects: &[Subject]) -> Survey {
        let mut claims = vec![Claim::default(); self.len()];
        let all: Vec<Candidates> =
            subjects.par_iter().map(|&subject| self.candidates(&File::new(subject))).collect();
        for Candidates { whole, loose, short } in all {
            for &place in whole.iter().chain(&loose) {
                claims[place].is_taken = true;
            }
            if whole.is_empty() && loose.is_empty() {
                for place in short {
                    claims[place].partial_matches = claims[place].partial_matches.saturating_add(1);
                }
            }
        }
        for &subject in subjects {
            for file in frame_files::of_video(self, subject, 1).unwrap_or_default() {
                claims[file.place].is_taken = true;
            }
        }
        let unused =
            (0..self.len()).filter(|&place| claims[place].is_unused() && self.value(place).has_labels());
        let unmatched = self.distinct(unused).into_iter().map(|place| self.shown(place)).collect();
        Survey { claims, unmatched, lookalikes: OnceLock::new() }
    }

    /// Refuses to take an image that has no entry for one with nothing to hide, if an unused entry may be its own.
    pub fn check_lookalikes(&self, subject: Subject, survey: Option<&Survey>) -> Result<()> {
        let Some(survey) = survey else { return Lookalikes::new(self, 0..self.len()).check(self, subject) };
        let unused = (0..self.len()).filter(|&place| survey.claims[place].is_unused());
        survey.lookalikes.get_or_init(|| Lookalikes::new(self, unused)).check(self, subject)
    }

    /// Returns every entry that is this image's; there is at least one.
    pub fn find(
        &self,
        subject: Subject,
        survey: Option<&Survey>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<&T>> {
        if self.len() == 0 && !self.common.is_empty() {
            return Ok(self.common.iter().collect());
        }
        let file = File::new(subject);
        let Candidates { whole: mut found, loose, mut short } = self.candidates(&file);
        self.settle_lengths(&file, &mut found, warnings)?;
        match self.distinct(loose.iter().copied())[..] {
            [first, second, ..] if found.is_empty() => return Err(self.ambiguity(&[first, second])),
            [place] if is_absolute(self.name(place)) => found.extend(loose),
            [place] if found.is_empty() => {
                warnings.push(Warning::MatchedAcrossFolders {
                    labels: self.origin.clone(),
                    name: self.shown(place),
                });
                found = loose;
            }
            _ => {}
        }
        if found.is_empty()
            && let Some(survey) = survey
        {
            short.retain(|&place| !survey.claims[place].is_taken);
            if let Some(&place) = short.iter().find(|&&place| survey.claims[place].partial_matches > 1) {
                let name = self.shown(place);
                let origin = self.origin.display();
                return Err(Error::unsupported(format!(
                    "{name} in {origin} could be its labels or another image's of that name; put them in the images' folders"
                )));
            }
            found = short;
        }
        if found.is_empty() {
            return Err(self.absence(&file, subject, survey));
        }
        self.check_twin(&file)?;
        Ok(found.into_iter().map(|place| self.value(place)).collect())
    }

    fn candidates(&self, file: &File) -> Candidates {
        let mut found = Candidates::default();
        let mut diverging = Vec::new();
        let is_own = |place: &usize| !file.is_another(self.name(*place));
        for name in file.keys() {
            // Each level has the entries that share one more of the image's folders.
            let mut prefix = name + "\0";
            let mut folders = file.parts.iter().rev().skip(1);
            let mut level = self.starting_with(&prefix);
            let mut shared = 1;
            while !level.is_empty() {
                let exact = level.clone().take_while(|&place| self.key(place).len() == prefix.len()).count();
                let own = (level.start..level.start + exact).filter(is_own);
                if shared >= file.depth {
                    found.whole.extend(own)
                } else {
                    found.short.extend(own)
                }
                prefix = folders.next().map_or(String::new(), |folder| format!("{prefix}{folder}\0"));
                let next = if prefix.is_empty() { level.end..level.end } else { self.starting_with(&prefix) };
                // The rest of this level goes on with some other folder than the image's next.
                diverging.push((shared, level.start + exact..next.start));
                diverging.push((shared, next.end..level.end));
                level = next;
                shared += 1;
            }
        }
        if !self.is_list {
            return found;
        }
        for shared in (file.depth..=file.parts.len()).rev() {
            let of_level = diverging.iter().filter(|(count, _)| *count == shared);
            let ranges: Vec<Range<usize>> = of_level.map(|(_, places)| places.clone()).collect();
            if !found.whole.is_empty() && ranges.iter().map(Range::len).sum::<usize>() > MAX_DOUBTFUL {
                break;
            }
            // A second name makes it ambiguous, so the search can end there.
            for place in ranges.into_iter().flatten().filter(is_own) {
                found.loose.push(place);
                if self.key(place) != self.key(found.loose[0]) {
                    break;
                }
            }
            if !found.loose.is_empty() {
                break;
            }
        }
        found
    }

    /// Returns the error for an image with no entry. It may pass as unlabelled only if no unused entry has its stem.
    fn absence(&self, file: &File, subject: Subject, survey: Option<&Survey>) -> Error {
        let stem = file.keys().pop().unwrap_or_default();
        let has_stem = |&place: &usize| {
            let name = lower_case_name(self.name(place));
            name == stem || Path::new(&name).file_stem().is_some_and(|own| *own == *stem)
        };
        let namesakes = || ["\0", "."].into_iter().flat_map(|end| self.starting_with(&(stem.clone() + end)));
        let is_unused = |&place: &usize| survey.is_none_or(|survey| survey.claims[place].is_unused());
        let lack = format!("{} has no entry for {}", self.origin.display(), subject.relative.display());
        let mut doubtful = namesakes().filter(is_unused).filter(has_stem);
        if let Some(place) = doubtful.find(|&place| !file.is_another(self.name(place))) {
            let name = self.shown(place);
            return Error::unsupported(format!(
                "{lack} (it has {name}), which may be meant for it; make the paths agree"
            ));
        }
        let near = namesakes().find(has_stem).map(|place| format!(" (it has {})", self.shown(place)));
        let advice = match survey.map_or(0, |survey| survey.unmatched.len()) {
            0 => message![Setting::CopyUnlabelled, " lets such a file through"],
            count => format!("{count} of its entries match no image, so check how they are named").into(),
        };
        Error::new(ErrorKind::Unlabelled, message![format!("{lack}{}; ", near.unwrap_or_default()), advice])
    }

    /// For `a.jpg` and `a.png` Ultralytics writes `a.txt` and `a-2.txt`, and nothing says which is whose.
    fn check_twin(&self, file: &File) -> Result<()> {
        let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
        let second = self.starting_with(&format!("{}-2\0", stem.to_lowercase()));
        let images = |stem: &str| {
            let extensions = Format::ALL.iter().flat_map(|format| format.extensions());
            let spellings = extensions.flat_map(|own| [own.to_string(), own.to_uppercase()]);
            let names = spellings.map(|extension| file.path.with_file_name(format!("{stem}.{extension}")));
            names.filter(|other| file.differs_from(other)).count()
        };
        if second.is_empty() || images(&stem) == 0 || images(&format!("{stem}-2")) > 0 {
            return Ok(());
        }
        let origin = self.origin.display();
        Err(Error::unsupported(format!(
            "another image has its stem, and nothing says whether {stem} or {stem}-2 in {origin} is its own; rename one image"
        )))
    }

    /// Entries such as `a` and `sub/a` can both fit. Each implies a folder that the labels start
    /// from, and from there the other may be some other file's.
    fn settle_lengths(&self, file: &File, found: &mut Vec<usize>, warnings: &mut Vec<Warning>) -> Result<()> {
        let lengths = |found: &[usize]| {
            let each = found.iter().map(|&place| parts(self.name(place)).count());
            [each.clone().min(), each.max()].map(Option::unwrap_or_default)
        };
        let [shortest, longest] = lengths(found);
        if shortest == longest {
            return Ok(());
        }
        let is_another_from = |up: usize, place: usize| file.is_another_from(up, self.name(place));
        if self.is_list {
            // A list may also spell one image in two ways, and to hide too much is the lesser harm.
            let is_doubtful =
                |&place: &usize| [shortest, longest].iter().any(|&up| is_another_from(up, place));
            for place in self.distinct(found.iter().copied().filter(is_doubtful)) {
                warnings
                    .push(Warning::DoubtfulEntry { labels: self.origin.clone(), name: self.shown(place) });
            }
            return Ok(());
        }
        found.retain(|&place| !is_another_from(shortest, place));
        let [_, longest] = lengths(found);
        found.retain(|&place| !is_another_from(longest, place));
        if lengths(found)[0] < longest { Err(self.ambiguity(found)) } else { Ok(()) }
    }

    /// Returns one place for each run of entries that have the same name.
    fn distinct(&self, places: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut places: Vec<usize> = places.collect();
        places.dedup_by_key(|place| self.key(*place));
        places
    }

    fn shown(&self, place: usize) -> String {
        parts(self.name(place)).collect::<Vec<_>>().join("/")
    }

    fn ambiguity(&self, places: &[usize]) -> Error {
        let names: Vec<String> = places.iter().map(|&place| self.shown(place)).collect();
        let origin = self.origin.display();
        let names = names.join(" and ");
        Error::unsupported(format!("{origin} has more than one entry that it could be: {names}"))
    }
}

fn is_absolute(name: &str) -> bool {
    name.starts_with(['/', '\\']) || name.contains(':')
}

/// An input's absolute path, which entries are compared with.
struct File {
    path: PathBuf,
    parts: Vec<String>,
    /// How many of its parts lie under the input folder.
    depth: usize,
}

impl File {
    fn new(subject: Subject) -> Self {
        let mut path = std::path::absolute(subject.path).unwrap_or_else(|_| subject.path.to_owned());
        // Links are resolved only as far as the last `..`, so that later ones keep the names that labels know.
        if let Some(start) = path.ancestors().find(|start| start.ends_with(".."))
            && let (Ok(real), Ok(rest)) = (start.canonicalize(), path.strip_prefix(start))
        {
            path = real.join(rest);
        }
        let parts = parts(&path.to_string_lossy()).map(String::from).collect();
        Self { parts, path, depth: subject.relative.components().count() }
    }

    /// Returns its name in lower case, with and then without the extension.
    fn keys(&self) -> Vec<String> {
        let names = [self.path.file_name(), self.path.file_stem()].into_iter().flatten();
        let mut keys: Vec<String> = names.map(|name| name.to_string_lossy().to_lowercase()).collect();
        keys.dedup();
        keys
    }

    /// Whether a namesake is some other file's: by its absolute path, by more of its folders under
    /// the input folder, or by its letter case or extension.
    fn is_another(&self, entry: &str) -> bool {
        let (name, folders) = self.name_and_folders(entry);
        let root = self.path.ancestors().nth(self.depth).unwrap_or(&self.path);
        let own_folders = self.parts.iter().rev().skip(1);
        let shared = 1 + folders.iter().rev().zip(own_folders).take_while(|(a, b)| a == b).count();
        let deeper = (shared..=folders.len())
            .map(|count| root.join(folders[folders.len() - count..].join("/")).join(&name));
        let absolute = is_absolute(entry).then(|| Path::new(entry).with_file_name(&name));
        deeper.chain(absolute).chain([self.path.with_file_name(&name)]).any(|other| self.differs_from(&other))
    }

    /// Whether a namesake is some other file's, if it starts from the folder this many parts up.
    fn is_another_from(&self, parts: usize, entry: &str) -> bool {
        let root = self.path.ancestors().nth(parts);
        let (name, folders) = self.name_and_folders(entry);
        root.is_some_and(|root| self.differs_from(&root.join(folders.join("/")).join(name)))
    }

    /// Splits an entry's path. The name gets this file's extension if it is only a stem.
    fn name_and_folders<'a>(&self, entry: &'a str) -> (OsString, Vec<&'a str>) {
        let mut folders: Vec<&str> = parts(entry).collect();
        let mut name = OsString::from(folders.pop().unwrap_or_default());
        let is_stem = self.path.file_stem().is_some_and(|own| own.len() == name.len());
        if is_stem && let Some(extension) = self.path.extension() {
            name.extend([".".as_ref(), extension]);
        }
        (name, folders)
    }

    /// Whether a path leads to a file, and that is not this one.
    fn differs_from(&self, other: &Path) -> bool {
        other != self.path
            && other.canonicalize().is_ok_and(|other| self.path.canonicalize().ok() != Some(other))
    }
}
