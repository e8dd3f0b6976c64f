//! Everything that the commands print or log.

pub mod console;
mod duplicates;
mod figures;
mod plot;
pub mod progress;
pub mod report_file;
pub mod saved_boxes;
pub mod statistics;
mod styles;
pub mod summary;
mod total;
