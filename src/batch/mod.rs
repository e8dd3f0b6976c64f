//! From files to files: one, or a whole tree.

mod budget;
mod file;
mod find;
mod frames;
mod input;
mod job;
mod output;
mod plan;
mod route;
mod run;
mod target;

pub use output::abandon_outputs;
pub use plan::Batch;
pub use run::{FileReport, Status, Worklist};

use std::path::Path;

/// `-` stands for standard input or output.
fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}
