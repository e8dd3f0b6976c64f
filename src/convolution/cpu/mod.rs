//! The passes on the CPU.

#[cfg(target_arch = "x86_64")]
mod bytes;
#[cfg(target_arch = "x86_64")]
mod margins;
pub mod passes;
mod shrink_bytes;
mod tile;
mod weighted_sum;
