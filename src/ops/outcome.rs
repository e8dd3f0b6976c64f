use std::time::Duration;

use super::reduce::Statistics;
use crate::image::Image;

/// What running a pipeline gave.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The result; `None` if it was only measured, or went to a file.
    pub image: Option<Image>,
    /// One entry for each [`Reduce`](crate::Reduce) step.
    pub statistics: Vec<Statistics>,
    /// What a user should be told: samples left out, a loss that a format forced, a GPU that failed.
    pub warnings: Vec<String>,
    /// Whether the steps ran on the GPU.
    pub on_gpu: bool,
    /// The time of each stage, in order. The names are for people, and may change.
    pub timings: Vec<(&'static str, Duration)>,
}
