//! The way to another process that has CUDA started already.

use std::fs::File;

/// Carries tasks to an engine of the same build in another process, which answers with
/// [`Engine::serve`](crate::Engine::serve).
pub trait Delegate: Send + Sync {
    /// Passes on a request with its open files, and returns the reply. With `None`, the caller does the task itself,
    /// and so finds any error that it has.
    fn run(&self, request: &[u8], files: &[&File]) -> Option<Vec<u8>>;
}
