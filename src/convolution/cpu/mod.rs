//! The passes on the CPU.

#[cfg(target_arch = "x86_64")]
mod bytes;
#[cfg(target_arch = "x86_64")]
mod margins;
pub mod passes;
pub mod shrink_bytes;
pub mod tile;
pub mod weighted_sum;
