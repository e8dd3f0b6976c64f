//! What Rust and CUDA must agree on. `build.rs` includes this module, compiles the files that it
//! lists, and writes `abi.h` from its constants and structs.

pub mod codecs;
pub mod declare;
pub mod filters;
pub mod operations;

pub use codecs::*;
pub use declare::{Entry, Kernel, KernelFile, Layout, OLDEST_CARD, Plain};
pub use filters::*;
pub use operations::*;

#[allow(dead_code, reason = "build.rs calls it")]
pub fn shared_constants() -> Vec<(&'static str, usize)> {
    [operations::CONSTANTS, filters::CONSTANTS, codecs::CONSTANTS].concat()
}

#[allow(dead_code, reason = "build.rs calls it")]
pub fn shared_structs() -> Vec<Layout> {
    [operations::STRUCTS, filters::STRUCTS, codecs::STRUCTS].concat()
}

/// Every kernel file, with the entry points that it must have.
pub fn kernel_files() -> Vec<(KernelFile, Vec<Entry>)> {
    [filters::files(), operations::files(), codecs::files()].into_iter().flatten().collect()
}
