//! The helper process that keeps CUDA started between calls, and the client that hands work to it.

mod channel;
mod client;
mod last_call;
mod server;
mod socket_folder;

pub use client::{Start, list, start};
pub use last_call::LastCall;
pub use server::{HelperRole, serve};
