//! Which of a region's annotations apply to each frame of a sequence.

use std::ops::{Range, RangeInclusive};

use super::annotations::{Annotations, Counting, Figure};
use super::parameters::Region;
use crate::error::{Error, ErrorKind, Result};

/// One of a region's shapes on a frame.
pub(crate) struct PlacedFigure<'a> {
    pub figure: Figure,
    /// The place in a label file that it came from, if any.
    pub origin: Option<&'a str>,
    /// Whether it follows an object through a sequence, and so may have left the picture.
    pub is_moving: bool,
}

impl Region {
    /// Returns the frames whose labels apply to this one.
    fn held_frames(&self, frame: usize) -> RangeInclusive<usize> {
        let hold = self.hold.unwrap_or(0);
        frame.saturating_sub(hold)..=frame.saturating_add(hold)
    }

    /// Returns the annotations on this frame of a sequence, or on a still.
    pub(crate) fn annotations_on(&self, frame: Option<usize>) -> impl Iterator<Item = &Annotations> {
        let first_timed = self.annotations.partition_point(|annotations| annotations.frame.is_none());
        let (always, timed) = self.annotations.split_at(first_timed);
        let (first, last) = frame.map_or(0..=usize::MAX, |frame| self.held_frames(frame)).into_inner();
        let start = timed.partition_point(|annotations| annotations.frame < Some(first));
        let held = timed[start..].iter().take_while(move |annotations| annotations.frame <= Some(last));
        // A stack of masks misses no frame, so none of them is held.
        let held =
            held.filter(move |annotations| annotations.stack_length.is_none() || annotations.frame == frame);
        always.iter().chain(held)
    }

    /// Returns the shapes that these annotations have on a frame. If the region `hides` them, they are grown to
    /// allow for what the labels leave open.
    pub(crate) fn figures_on<'a>(
        &self,
        annotations: &'a Annotations,
        frame: Option<usize>,
        hides: bool,
    ) -> Vec<PlacedFigure<'a>> {
        let counting = if hides { annotations.counting } else { Counting::Exact };
        let mut figures = Vec::new();
        for (figure, origin) in &annotations.figures {
            figures.push(PlacedFigure {
                figure: figure.under_every_reading(counting),
                origin: origin.as_deref(),
                is_moving: annotations.frame.is_some() && frame.is_some(),
            });
        }
        let Some(frame) = frame else { return figures };
        for (glide, frame) in annotations.glides.during(self.held_frames(frame)) {
            let figure = Figure::of_sides(glide.sides_on(frame, hides), glide.is_normalised);
            figures.push(PlacedFigure {
                figure: figure.under_every_reading(counting),
                origin: None,
                is_moving: true,
            });
        }
        figures
    }

    /// Returns the stretches of these frames that its labels say nothing of, but for those that `hold` covers.
    pub(crate) fn unlabelled_frames(&self, frames: Range<usize>) -> Vec<Range<usize>> {
        let labels = self.annotations.iter().filter(|annotations| annotations.coordinates.is_some());
        if labels.clone().next().is_none() {
            return Vec::new();
        }
        let mut labelled: Vec<Range<usize>> = Vec::new();
        for annotations in labels {
            labelled.extend(annotations.glides.all().iter().map(|glide| glide.frames.clone()));
            if !annotations.figures.is_empty() {
                labelled
                    .push(annotations.frame.map_or(0..usize::MAX, |frame| frame..frame.saturating_add(1)));
            }
        }
        labelled.sort_by_key(|stretch| stretch.start);
        labelled.push(usize::MAX..usize::MAX);

        let hold = self.hold.unwrap_or(0);
        let mut unlabelled = Vec::new();
        let mut labelled_until = 0;
        for next in labelled {
            let stretch = labelled_until.max(frames.start)..next.start.min(frames.end);
            let held_until = if labelled_until > 0 { labelled_until.saturating_add(hold) } else { 0 };
            let held_from = if next.is_empty() { usize::MAX } else { next.start.saturating_sub(hold) };
            if stretch.start.max(held_until) < stretch.end.min(held_from) {
                unlabelled.push(stretch);
            }
            labelled_until = labelled_until.max(next.end);
        }
        unlabelled
    }

    /// Refuses labels for a frame that a source of so many does not have, since they are another video's.
    pub(crate) fn check_length(&self, frames: usize) -> Result<()> {
        if frames > 1
            && let Some(file) =
                self.annotations.iter().find_map(|annotations| annotations.empty_file.as_ref())
        {
            return Err(Error::new(ErrorKind::Corrupt, format!("{file} is empty; did the tracker fail?")));
        }
        for Annotations { stack_length, size, .. } in &self.annotations {
            if let Some(masks) = *stack_length
                && masks != frames
                && let Some((_, name)) = size
            {
                return Err(Error::unsupported(format!("{name} has {masks} frames, and this has {frames}")));
            }
        }
        let Some(Annotations { frame: Some(frame), figures, names_file, .. }) = self.annotations.last()
        else {
            return Ok(());
        };
        if *frame < frames || (frames == 1 && *names_file) {
            return Ok(());
        }
        let place = figures.first().and_then(|(_, place)| place.as_deref()).unwrap_or("a label file");
        Err(Error::unsupported(format!(
            "{place} is for frame {frame}, and counting from 0 the last is {}",
            frames - 1
        )))
    }
}
