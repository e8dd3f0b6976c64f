//! The command line's words, parsed and checked. Nothing here runs or prints anything.

pub mod grammar;
pub mod paths;
mod region_options;
pub mod run_options;
pub mod step_options;
pub mod tool_options;
pub mod usage;
pub mod values;
