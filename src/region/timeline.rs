//! Which of a region's marks apply to each frame of a sequence.

use std::ops::{Range, RangeInclusive};

use super::marks::{Counting, Figure, Marks};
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

    /// Returns the marks on this frame of a sequence, or on a still.
    pub(crate) fn marks_on(&self, frame: Option<usize>) -> impl Iterator<Item = &Marks> {
        let (always, timed) = self.marks.split_at(self.marks.partition_point(|marks| marks.frame.is_none()));
        let (first, last) = frame.map_or(0..=usize::MAX, |frame| self.held_frames(frame)).into_inner();
        let start = timed.partition_point(|marks| marks.frame < Some(first));
        always.iter().chain(timed[start..].iter().take_while(move |marks| marks.frame <= Some(last)))
    }

    /// Returns the shapes that these marks have on a frame. If the region `hides` them, they are grown to
    /// allow for what the labels leave open.
    pub(crate) fn figures_on<'a>(
        &self,
        marks: &'a Marks,
        frame: Option<usize>,
        hides: bool,
    ) -> Vec<PlacedFigure<'a>> {
        let counting = if hides { marks.counting } else { Counting::Exact };
        let mut figures = Vec::new();
        for (figure, origin) in &marks.figures {
            figures.push(PlacedFigure {
                figure: figure.under_every_reading(counting),
                origin: origin.as_deref(),
                is_moving: marks.frame.is_some() && frame.is_some(),
            });
        }
        for (glide, frame) in
            frame.map(|frame| marks.glides.during(self.held_frames(frame))).unwrap_or_default()
        {
            let figure = Figure::of_sides(glide.sides_on(frame, hides), glide.is_in_shares);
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
        let labels = self.marks.iter().filter(|marks| marks.coordinates.is_some());
        if labels.clone().next().is_none() {
            return Vec::new();
        }
        let mut labelled: Vec<Range<usize>> = Vec::new();
        for marks in labels {
            labelled.extend(marks.glides.all().iter().map(|glide| glide.frames.clone()));
            if !marks.figures.is_empty() {
                labelled.push(marks.frame.map_or(0..usize::MAX, |frame| frame..frame.saturating_add(1)));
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

    /// Refuses labels for a frame that a source of so many does not have, since they are another film's.
    pub(crate) fn check_length(&self, frames: usize) -> Result<()> {
        if let Some(file) =
            self.marks.iter().find_map(|marks| marks.empty_file.as_ref()).filter(|_| frames > 1)
        {
            return Err(Error::new(ErrorKind::Corrupt, format!("{file} is empty; did the tracker fail?")));
        }
        let Some(Marks { frame: Some(frame), figures, names_file, .. }) = self.marks.last() else {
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
