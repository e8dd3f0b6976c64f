//! The one way through the program: a source, the plan, the steps and a sink, on either device.

pub mod backlog;
pub mod chain;
pub mod delegate;
mod detecting;
pub mod engine;
pub mod executor;
pub mod finishing;
pub mod in_memory;
pub mod output;
mod overviews;
pub mod pipeline;
pub mod remote;
pub mod sink;
pub mod source;
pub mod source_frame;
pub mod task;
pub mod together;
pub mod turn;
mod windows;
pub mod writing;
