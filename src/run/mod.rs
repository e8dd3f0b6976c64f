//! The one way through the program: a source, the plan, the steps and a sink, on either device.

pub mod engine;
pub mod executor;
pub mod holes;
pub mod in_memory;
pub mod regions;
pub mod resizing;
pub mod role;
pub mod session;
pub mod sink;
pub mod source;
pub mod steps;
pub mod streaming;
pub mod task;
