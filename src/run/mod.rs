//! The one way through the program: a source, the plan, the steps and a sink, on either device.

pub mod across_frames;
pub mod engine;
mod executor;
mod in_memory;
pub mod outcome;
mod regions;
pub mod session;
pub mod sink;
pub mod source;
pub mod steps;
pub mod task;
