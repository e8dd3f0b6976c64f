//! The command line's words, parsed and checked. Nothing here runs or prints anything.

pub mod blur_options;
pub mod common_options;
pub mod compose_options;
pub mod filter_options;
pub mod flags;
pub mod grammar;
mod habits;
pub mod help;
pub mod mask_options;
pub mod paths;
pub mod reduce_options;
mod region_options;
pub mod resize_options;
pub mod run_options;
pub mod statistic;
pub mod step_options;
pub mod tool_options;
pub mod usage;
pub mod values;
