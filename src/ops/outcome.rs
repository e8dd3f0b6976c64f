use std::time::Duration;

use super::reduce::Statistics;
use crate::image::Image;

/// What running a pipeline gave.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The result; `None` if it was only measured, or went to a file.
    pub image: Option<Image>,
    /// One entry for each [`Reduce`](crate::Reduce) step and frame, in the order of the frames.
    pub statistics: Vec<Statistics>,
    /// What a user should be told: samples left out, a loss that a format forced, a GPU that failed.
    pub warnings: Vec<String>,
    /// Whether the steps ran on the GPU.
    pub on_gpu: bool,
    /// Whether [`Region::copy_unlabelled`](crate::Region::copy_unlabelled) let the file through.
    pub unlabelled: bool,
    pub(crate) timings: Vec<(&'static str, Duration)>,
}

impl Outcome {
    /// The time of each stage, in order. The names are for people, and may change.
    pub fn timings(&self) -> impl Iterator<Item = (&str, Duration)> {
        self.timings.iter().copied()
    }

    /// Takes in what one more frame gave.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.statistics.extend(other.statistics);
        other.warnings.into_iter().for_each(|warning| self.warn(warning));
        for (stage, time) in other.timings {
            match self.timings.iter_mut().find(|(own, _)| *own == stage) {
                Some((_, total)) => *total += time,
                None => self.timings.push((stage, time)),
            }
        }
    }

    /// Once for all the frames, even if its numbers differ.
    pub(crate) fn warn(&mut self, warning: String) {
        let words = |text: &str| text.replace(|letter: char| letter.is_ascii_digit(), "");
        if !self.warnings.iter().any(|known| words(known) == words(&warning)) {
            self.warnings.push(warning);
        }
    }
}
