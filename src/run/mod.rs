//! The one way through the program: a source, the plan, the steps and a sink, on either device.

mod backlog;
mod chain;
pub mod delegate;
mod detecting;
pub mod engine;
mod executor;
mod finishing;
mod in_memory;
mod output;
mod overviews;
pub mod pipeline;
mod remote;
pub mod sink;
pub mod source;
pub mod source_frame;
pub mod task;
pub mod together;
mod turn;
mod windows;
mod writing;
