//! What a detector found.

use serde::{Deserialize, Serialize};

/// One thing that a [`Detector`](crate::Detector) found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Detection {
    /// Its left, top, width and height in the input, as that is displayed.
    pub bounds: [f64; 4],
    /// Its class's name.
    pub class: String,
    /// From 0 to 1. It is `None` on a frame where a track only supposes it to be.
    pub score: Option<f32>,
    /// Its frame in a sequence, from 0.
    pub frame: Option<usize>,
    /// The number of the track that it belongs to, in a video or an animation.
    pub track: Option<usize>,
}
