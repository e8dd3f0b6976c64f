//! Finds an input's own labels, and makes them into a region's annotations.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::detections::Labels;
use super::index::{Indexed, parts};
use super::label::{EVERY_FRAME, Entry, Geometry, Label, Presence};
use super::runs::Runs;
use super::tracks::{self, Sighting};
use super::{frame_files, lookalikes};
use crate::codec::format::Format;
use crate::error::{Error, ErrorKind, Result};
use crate::image::{Channels, Depth, Image, Shape};
use crate::outcome::warning::Warning;
use crate::region::annotations::Annotations;
use crate::region::lookup::{Lookup, SourceFile, Subject};
use crate::region::parameters::Region;

/// One of an input's entries.
struct OwnEntry<'a> {
    entry: &'a Entry,
    /// The frame that its file is for, if that is only one.
    frame: Option<usize>,
}

impl Labels {
    fn entries(&self, subject: Subject, warnings: &mut Vec<Warning>) -> Result<Vec<OwnEntry<'_>>> {
        let index = &self.set.entries;
        if let Some(owner) = &self.owner
            && !index.common.is_empty()
            && *owner != subject.stem()
        {
            let origin = index.origin.display();
            return Err(Error::unsupported(format!(
                "{origin} is named for the image {owner}; give the folder of labels, or rename it to use it for every image"
            )));
        }
        let mut frame_files = frame_files::of_video(index, subject, self.frame_step)?;
        let named = match index.find(subject, self.survey.as_deref(), warnings) {
            Ok(named) => {
                // Beside `a.txt` for `a.gif`, `a_1.txt` may be for `a_1.gif`.
                frame_files.retain(|file| {
                    !parts(index.name(file.place)).next_back().is_some_and(|own| subject.has_sibling(own))
                });
                named
            }
            Err(_) if !frame_files.is_empty() => Vec::new(),
            Err(error) => self.renamed_entries(subject, warnings).ok_or(error)?,
        };
        let named = named.into_iter().map(|entry| OwnEntry { entry, frame: None });
        let framed = frame_files
            .iter()
            .map(|file| OwnEntry { entry: index.value(file.place), frame: Some(file.frame) });
        Ok(named.chain(framed).collect())
    }

    /// Returns all that a file for one input holds, if this is that input under another name.
    fn renamed_entries(&self, subject: Subject, warnings: &mut Vec<Warning>) -> Option<Vec<&Entry>> {
        let index = &self.set.entries;
        if !self.set.is_for_one_input || index.len() == 0 {
            return None;
        }
        let stated_name = index.name(0);
        if stem(&index.origin) != subject.stem() {
            // A copy of a video has the same tracks, but a loop over photos gives the file to all the others too.
            let is_anothers = subject.has_sibling(stated_name) && !self.has_timed_labels();
            if self.is_for_many_inputs || is_anothers {
                return None;
            }
            if !crate::codec::input::is_standard_stream(subject.path) {
                warnings.push(Warning::LabelsNameAnother {
                    labels: index.origin.clone(),
                    name: stated_name.to_string(),
                });
            }
        }
        Some((0..index.len()).map(|place| index.value(place)).collect())
    }

    fn has_timed_labels(&self) -> bool {
        self.set.labels.iter().any(|label| label.frame != EVERY_FRAME && label.frame > 0)
    }

    fn labels_of(&self, own: &OwnEntry) -> impl Iterator<Item = &Label> {
        let is_frame = own.frame.is_some();
        let labels = &self.set.labels[own.entry.labels.start as usize..own.entry.labels.end as usize];
        labels.iter().filter(move |label| !(is_frame && label.presence == Presence::OnStills))
    }

    /// Returns the frame of the input that a label is on, unless it is on all.
    fn frame_of(&self, label: &Label, own: &OwnEntry) -> Option<usize> {
        let step = if own.entry.frame_step > 1 { 1 } else { self.frame_step };
        if own.frame.is_some() || label.frame == EVERY_FRAME {
            return own.frame;
        }
        Some((label.frame as usize).saturating_mul(step))
    }

    fn blank_annotations(&self, entry: &Entry, frame: Option<usize>) -> Annotations {
        let source = self.set.sources[entry.source as usize].path.display();
        Annotations {
            size: (entry.size != [0; 2])
                .then(|| (entry.size.map(|side| side as usize), format!("its entry in {source}"))),
            coordinates: Some(self.coordinates),
            counting: entry.counting,
            frame,
            names_file: self.set.entries.common.is_empty(),
            empty_file: (entry.is_blank_file && self.set.entries.is_list).then(|| source.to_string()),
            ..Annotations::default()
        }
    }

    /// Returns an entry's annotations for each frame that it has labels on.
    fn annotations(&self, own: &OwnEntry, subject: Subject, max_pixels: u64) -> Result<Vec<Annotations>> {
        if let Some(error) = &own.entry.error {
            let kind = if error.kind() == ErrorKind::Usage { ErrorKind::Corrupt } else { error.kind() };
            return Err(Error::new(kind, error.message()));
        }
        let source = self.set.sources[own.entry.source as usize].path.display();
        if own.entry.is_blank_file && own.frame.is_none() && subject.is_stream {
            return Err(Error::new(ErrorKind::Corrupt, format!("{source} is empty; did the tracker fail?")));
        }
        let mut frames = BTreeMap::from([(own.frame, self.blank_annotations(own.entry, own.frame))]);
        for label in self.labels_of(own) {
            if !self.keeps(label) || label.presence == Presence::Exit {
                continue;
            }
            let place = format!("{source}, line {}", label.line);
            let frame = self.frame_of(label, own);
            let annotations = frames.entry(frame).or_insert_with(|| self.blank_annotations(own.entry, frame));
            if let Geometry::Runs(runs, size) = &label.geometry {
                paint(annotations, runs, size.map(|side| side as usize), place, max_pixels)?;
                continue;
            }
            let figure = label.figure().map_err(|kind| {
                Error::unsupported(format!(
                    "{place}: this label is {kind}, which marks no area that gpublur knows; draw it as a box or a polygon"
                ))
            })?;
            annotations.figures.push((figure, Some(place)));
        }
        Ok(frames.into_values().collect())
    }

    /// Returns the annotations for the frames between these entries' labels, if any labels are on a frame.
    fn annotations_between(&self, entries: &[OwnEntry]) -> Option<Annotations> {
        let mut sightings = Vec::new();
        // A label that a filter drops still shows that the detector looked at its frame.
        let mut seen_frames: BTreeSet<usize> = entries.iter().filter_map(|own| own.frame).collect();
        for own in entries {
            for label in self.labels_of(own) {
                let Some(frame) = self.frame_of(label, own) else { continue };
                seen_frames.insert(frame);
                if self.keeps(label)
                    && let Some(sides) = label.geometry.bounds()
                {
                    sightings.push(Sighting {
                        frame,
                        track: label.track,
                        sides,
                        is_normalised: label.is_normalised,
                        is_exit: label.presence == Presence::Exit,
                    });
                }
            }
        }
        if sightings.is_empty() {
            return None;
        }
        let first = entries.first()?.entry;
        let step = match (first.frame_step as usize, self.frame_step) {
            (1, 1) => tracks::regular_step(&seen_frames),
            (1, given) => given,
            (stated, _) => stated,
        };
        Some(Annotations { glides: tracks::glides(sightings, step), ..self.blank_annotations(first, None) })
    }

    /// Refuses a file that names no input, and that cannot be meant for all of these.
    fn check_shared(&self, subjects: &[Subject]) -> Result<()> {
        let index = &self.set.entries;
        let cause = if !index.common.iter().any(Entry::has_labels) {
            "it holds no labels, so every file would pass as it is; did the program that wrote it fail?"
                .into()
        } else if !self.has_timed_labels() {
            return Ok(());
        } else if let Some(pattern) = sequence_pattern(subjects[0].path) {
            format!(
                "it follows the frames of one sequence; name these files as one, as in {}",
                pattern.display()
            )
        } else {
            "it follows the frames of one video; name that video alone, or give a folder with a file for each"
                .into()
        };
        Err(Error::usage(cause).about(&index.origin))
    }
}

/// Adds run lengths, which are for a picture of this size, to the annotations' mask.
fn paint(
    annotations: &mut Annotations,
    runs: &Runs,
    size: [usize; 2],
    place: String,
    max_pixels: u64,
) -> Result<()> {
    let (known_size, _) = annotations.size.get_or_insert((size, place.clone()));
    if *known_size != size {
        return Err(Error::new(
            ErrorKind::Corrupt,
            format!("{place}: these run lengths are for another size of picture"),
        ));
    }
    let mask = match annotations.mask.take() {
        Some(mask) => mask,
        None => Image::zeroed(Shape::new(size[0], size[1], Channels::Grey, Depth::U8)?.within(max_pixels)?)?,
    };
    let pixels = annotations.mask.insert(mask).data_mut::<u8>()?;
    for [left, top, right, bottom] in runs.boxes().map(|sides| sides.map(|side| side as usize)) {
        for y in top..bottom {
            pixels[y * size[0]..][left..right].fill(u8::MAX);
        }
    }
    Ok(())
}

fn stem(path: &Path) -> String {
    Subject::named(path).stem()
}

/// Returns the name that stands for a numbered still and those that follow it, such as `img1/%06d.jpg`.
fn sequence_pattern(first: &Path) -> Option<PathBuf> {
    if Format::of_path(first)?.is_video() {
        return None;
    }
    let stem = first.file_stem()?.to_str()?;
    let prefix = stem.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let number = match stem.len() - prefix.len() {
        0 => return None,
        1 => "%d".into(),
        digits => format!("%0{digits}d"),
    };
    Some(first.with_file_name(format!("{prefix}{number}.{}", first.extension()?.to_str()?)))
}

impl Region {
    /// Adds each file's own labels. They go by its name, so this needs a [`Batch`](crate::Batch) or
    /// [`Engine::run_file`](crate::Engine::run_file).
    #[must_use]
    pub fn labels(mut self, labels: Labels) -> Self {
        self.lookups.push(Arc::new(labels));
        self
    }
}

impl Lookup for Labels {
    fn find(
        &self,
        subject: Subject,
        _: bool,
        max_pixels: u64,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Annotations>> {
        let entries = self.entries(subject, warnings)?;
        let mut annotations = Vec::new();
        for own in &entries {
            annotations.extend(self.annotations(own, subject, max_pixels)?);
        }
        annotations.extend(self.annotations_between(&entries));
        Ok(annotations)
    }

    fn check_lookalikes(&self, subject: Subject) -> Result<()> {
        if self.owner.is_some() {
            return Ok(());
        }
        let index = &self.set.entries;
        let names_one_image = index.is_list && index.len() > 0 && index.key(0) == index.key(index.len() - 1);
        let is_unused = self.survey.as_ref().is_none_or(|survey| !survey.unmatched.is_empty());
        let may_be_renamed = self.set.is_for_one_input || self.survey.is_none();
        if names_one_image && is_unused && may_be_renamed && !self.set.labels.is_empty() {
            lookalikes::check_entry(index, 0, subject)?;
        }
        index.check_lookalikes(subject, self.survey.as_deref())
    }

    fn is_labels(&self) -> bool {
        true
    }

    fn image_folders(&self) -> &[PathBuf] {
        &self.set.image_folders
    }

    fn sources(&self, subject: Subject) -> Option<Vec<SourceFile>> {
        let entries = self.entries(subject, &mut Vec::new()).ok()?;
        let own = entries.iter().map(|own| &self.set.sources[own.entry.source as usize]);
        Some(own.chain(&self.set.companions).cloned().collect())
    }

    fn files(&self) -> Vec<&Path> {
        self.set.sources.iter().chain(&self.set.companions).map(|source| &*source.path).collect()
    }

    fn doubt(&self) -> Option<Warning> {
        let labels = &self.set.labels;
        let keeps_none = !labels.is_empty() && !labels.iter().any(|label| self.keeps(label));
        keeps_none.then(|| Warning::AllLabelsFiltered(self.set.entries.origin.clone()))
    }

    fn embedding_file(&self) -> Option<&Path> {
        Some(&self.set.sources[self.set.embedding_source?].path)
    }

    fn for_batch(&self, subjects: &[Subject]) -> Result<(Arc<dyn Lookup>, Vec<String>)> {
        let index = &self.set.entries;
        let is_for_many_inputs = subjects.len() > 1;
        let is_shared = !index.common.is_empty();
        let own_stem = stem(&index.origin);
        let is_owned = (is_shared || self.set.is_for_one_input)
            && subjects.iter().any(|subject| subject.stem() == own_stem);
        if is_shared && is_for_many_inputs && !is_owned {
            self.check_shared(subjects)?;
        }
        let mut survey = index.survey(subjects);
        if is_owned || self.set.is_for_one_input && !is_for_many_inputs {
            survey.unmatched.clear();
        }
        let unmatched = survey.unmatched.clone();
        let owner = is_owned.then_some(own_stem);
        let labels = Self { survey: Some(Arc::new(survey)), owner, is_for_many_inputs, ..self.clone() };
        Ok((Arc::new(labels), unmatched))
    }
}
