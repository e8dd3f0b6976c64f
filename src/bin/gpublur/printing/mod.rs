//! Everything that the commands print or log.

pub mod console;
mod plot;
pub mod report_file;
pub mod statistics;
