//! What Rust shares with the codecs' kernels.

/// The kernels index a picture's bytes in 31 bits, and PNG's decoder takes five more for each.
pub const MAX_GPU_BYTES: usize = 400 << 20;
/// The zero bytes after a coded stream, which let its readers look ahead without a check.
pub const CODED_SLACK: usize = 64;
/// An encoder's result starts with its length, or with 0 if it had no room. Its bytes start here.
pub const CODED_START: usize = 16;
