//! What a call asks of its helper, and the answer. Both ends are the same build, so the layout is free to change.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::image::Shape;
use crate::ops::mask::Mask;
use crate::ops::voxelize::Voxelize;
use crate::outcome::Outcome;
use crate::run::pipeline::Pipeline;

/// A task. Its input and its output, where it has them, are attached as open files in that order.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub identity: [u8; 8],
    /// How long the helper is to wait for the next call.
    pub idle: Duration,
    pub pipeline: Pipeline,
    pub source: SourceKind,
    pub options: FileOptions,
    pub output: Option<OutputKind>,
    /// Whether the user chose `idle`. If not, it never cuts short a wait that another call chose.
    pub is_asked: bool,
}

#[derive(Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "a call has only one")]
pub enum SourceKind {
    File(Format),
    Drawing(Mask, Shape),
    Mesh(Voxelize),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OutputKind {
    pub format: Format,
    pub replaces_input: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    /// The name of the helper's card, or `None` if it works on the CPU.
    pub card: Option<String>,
    pub outcome: Outcome,
}
