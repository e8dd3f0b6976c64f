//! Runs small stills as one batch, in which each launch and each wait serves them all.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::engine::Engine;
use super::sink::Sink;
use super::task::{Task, peak_bytes};
use crate::codec::interface::Header;
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::step::plan::Plan;

/// A task that takes more of the GPU's memory than this has enough work for launches of its own.
const MOST_LANE_BYTES: u64 = 40 << 20;
/// The most tasks that a thread takes at once, and the GPU memory at which it takes no more.
pub const MOST_LANES: usize = 16;
pub const ENOUGH_LANE_BYTES: u64 = 96 << 20;

/// Returns the GPU memory that a task takes as a lane, if it is small enough to be one.
pub fn lane_bytes(header: Header, plan: &Plan) -> Option<u64> {
    // A lane cannot reuse its memory at once.
    let bytes = peak_bytes(header, plan, true) / 2 * 3;
    (header.frames == Some(1) && plan.frames == Some(1) && bytes <= MOST_LANE_BYTES).then_some(bytes)
}

/// Turns a panic into an error, so that a bug costs only the file that shows it.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let bug = |_| Err(Error::unsupported("gpublur failed on this file, which is a bug in gpublur"));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)
}

impl Engine {
    /// Runs tasks that take so many [`lane_bytes`] in all. Each result is what the task gives alone.
    pub(crate) fn execute_together(&self, tasks: &[(&Task, Sink)], bytes: u64) -> Vec<Result<Outcome>> {
        let results: Vec<OnceCell<Result<Outcome>>> = tasks.iter().map(|_| OnceCell::new()).collect();
        if tasks.len() > 1
            && let Ok(Some(gpu)) = self.gpu()
        {
            let _lease = gpu.budget.admit(bytes);
            if let Ok(stream) = gpu.stream() {
                // A lane that has its result has waited for it, and any other is run again below.
                _ = stream.run_lanes(tasks.len(), &|lane| {
                    let (task, sink) = tasks[lane];
                    _ = results[lane].set(contain_panic(|| self.execute_here(task, sink, Some(&stream))));
                });
            }
        }
        // A still is written only once the GPU has finished with it, so one that the GPU failed can start again.
        let mut outcomes = Vec::new();
        for (result, &(task, sink)) in results.into_iter().zip(tasks) {
            let result = match result.into_inner() {
                Some(Ok(outcome)) => Ok(outcome),
                Some(Err(error)) if !error.is_gpu_failure() => Err(error),
                _ => contain_panic(|| self.execute(task, sink)),
            };
            outcomes.push(result.map_err(|error| task.blame(error)));
        }
        outcomes
    }
}
