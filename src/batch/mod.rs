//! From files to files: one, or a whole tree.

mod atomic;
mod callers_pool;
mod find;
mod job;
pub mod one_file;
mod selection;
mod target;
#[cfg(target_os = "linux")]
mod unnamed;
mod worklist;

pub use atomic::abandon_outputs;
pub use selection::Batch;
pub use worklist::{FileReport, Status, Worklist};
