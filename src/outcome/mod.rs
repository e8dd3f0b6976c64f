//! What a run gives back.

pub mod detection;
pub mod fingerprint;
pub mod statistics;
pub mod warning;

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::image::Image;
use crate::image::reframing::Reframing;
use detection::Detection;
use statistics::Statistics;
use warning::Warning;

/// What running a pipeline gave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The result; `None` if it was only measured, or went to a file.
    #[serde(skip)]
    pub image: Option<Image>,
    /// One entry for each [`Reduce`](crate::Reduce) step and frame, in the order of the frames.
    pub statistics: Vec<Statistics>,
    /// What a user should be told: samples left out, a loss that a format forced, a GPU that failed.
    pub warnings: Vec<Warning>,
    /// Whether the steps ran on the GPU.
    pub on_gpu: bool,
    /// Whether [`Region::copy_unlabelled`](crate::Region::copy_unlabelled) let the file through.
    pub unlabelled: bool,
    /// The number of shapes, labels and masks that were applied to a file.
    pub shapes: usize,
    /// The stretches of a sequence's frames, counted from 0, that its labels say nothing of.
    pub unlabelled_frames: Vec<Range<usize>>,
    /// What its detectors found, if it has any.
    pub detections: Option<Vec<Detection>>,
    /// The numbers of the frames that were read, which is none for a still.
    pub(crate) frames: Range<usize>,
    pub(crate) timings: Vec<(Cow<'static, str>, Duration)>,
    /// The width and height of the result's first frame.
    pub size: [usize; 2],
    /// Where the source's points lie in that frame.
    pub(crate) reframing: Reframing,
}

impl Outcome {
    /// The time of each stage, in order. The names are for people, and may change. Steps do not wait
    /// for the GPU, so their work there counts towards the stage that next needs a result.
    pub fn timings(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.timings.iter().map(|(stage, time)| (&**stage, *time))
    }

    /// The input's width and height, as it is displayed.
    pub fn input_size(&self) -> [usize; 2] {
        self.reframing.source
    }

    /// Adds to the stage's time, which is summed over the frames.
    pub(crate) fn add_time(&mut self, stage: impl Into<Cow<'static, str>>, time: Duration) {
        let stage = stage.into();
        match self.timings.iter_mut().find(|(own, _)| *own == stage) {
            Some((_, total)) => *total += time,
            None => self.timings.push((stage, time)),
        }
    }

    pub(crate) fn note_result(&mut self, reframing: Reframing) {
        self.size = reframing.size;
        self.reframing = reframing;
    }

    /// Sorts the statistics. If a fallback made both devices measure one frame, the first measurement stays.
    pub(crate) fn put_statistics_in_order(&mut self) {
        let place = |entry: &Statistics| (entry.frame, entry.step, entry.class.map(|class| class.value));
        self.statistics.sort_by_key(place);
        self.statistics.dedup_by_key(|entry| place(entry));
    }

    /// Gives a warning once for all the frames.
    pub(crate) fn warn(&mut self, warning: Warning) {
        if !self.warnings.iter().any(|known| known.repeats(&warning)) {
            self.warnings.push(warning);
        }
    }
}
