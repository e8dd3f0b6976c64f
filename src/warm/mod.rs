//! The helper process that keeps CUDA started between calls, and the client that hands work to it.
//!
//! Not part of the library's stable interface: anything here may change in any release.

mod channel;
mod client;
mod helper;
mod last_call;
mod messages;
mod socket_folder;

pub use client::{Start, list, start};
pub use helper::{HelperRole, serve};
pub use last_call::{LastCall, has_shareable_card};
