//! From files to files: one, or a whole tree.

mod atomic;
mod callers_pool;
mod claim;
mod class_mask;
mod companions;
mod data_set;
mod dispatching;
mod find;
mod following;
mod gdal_sidecar;
mod job;
mod journal;
mod naming;
pub mod one_file;
pub mod one_image;
mod other_files;
mod outside_labels;
mod parameters;
mod pattern;
pub mod protection;
mod receipt;
mod report;
mod selection;
mod target;
#[cfg(target_os = "linux")]
mod unnamed;
mod worker;
mod worklist;
mod world_file;

pub use atomic::{abandon_outputs, is_pipe};
pub use other_files::{OtherFile, OtherStatus};
pub use parameters::Batch;
pub use pattern::is_pattern;
pub use report::{FileReport, Status};
pub use worklist::Worklist;
