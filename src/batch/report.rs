//! What a batch says of each file.

use std::path::PathBuf;

use super::data_set::Part;
use super::receipt::Recipe;
use crate::error::Error;
use crate::outcome::Outcome;
use crate::region::lookup::SourceFile;

/// Where one file of a batch stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "programs match on it, and most files end as the large one")]
pub enum Status {
    /// It is still to be done.
    Pending,
    /// It was done.
    Done(Outcome),
    /// The batch resumes and has made its output before, or an interrupted run has replaced it already.
    UpToDate,
    /// Its output exists, and the batch does not clobber.
    Kept,
    /// It could not be done. The others are not affected.
    Failed(Error),
}

/// One file of a batch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileReport {
    /// The file that is read.
    pub input: PathBuf,
    /// The file that is written, unless the batch only measures.
    pub output: Option<PathBuf>,
    /// Where it stands.
    pub status: Status,
    pub(super) relative: PathBuf,
    pub(super) part: Part,
    /// A checksum of the steps, the options and the input's real path.
    pub(super) settings: Recipe,
    /// The input as it was when the batch was planned, if it is to be replaced.
    pub(super) original: Option<SourceFile>,
}
