//! Lets a batch's own threads compute in the rayon pool that the batch was started from.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// The scope in which a batch's workers compute. With none, each computes on its own thread and uses the global pool.
#[derive(Clone, Copy)]
pub struct CallersPool<'a, 'scope>(Option<&'a rayon::Scope<'scope>>);

impl<'scope> CallersPool<'_, 'scope> {
    /// Calls `body` with the pool. While `body` waits for other threads, it must do so in [`receive`].
    pub fn with(workers: usize, body: impl FnOnce(CallersPool<'_, 'scope>)) {
        // A pool with fewer threads than cores is a limit, which work on other threads would break.
        let is_limit = || {
            std::thread::available_parallelism().is_ok_and(|cores| rayon::current_num_threads() < cores.get())
        };
        if rayon::current_thread_index().is_some() || (workers > 1 && is_limit()) {
            rayon::in_place_scope(|scope| body(CallersPool(Some(scope))));
        } else {
            body(CallersPool(None));
        }
    }

    /// Runs `work` in the pool, and waits for it.
    pub fn run<T: Send + 'scope>(self, work: impl FnOnce() -> T + Send + 'scope) -> T {
        let Some(scope) = self.0 else { return work() };
        let (sender, result) = mpsc::channel();
        scope.spawn(move |_| _ = sender.send(catch_unwind(AssertUnwindSafe(work))));
        result.recv().expect("the task always sends").unwrap_or_else(|panic| resume_unwind(panic))
    }
}

/// Waits for a message. A thread of rayon's goes on with its pool's work meanwhile, which may be what sends it.
pub fn receive<T>(channel: &Receiver<T>) -> Option<T> {
    loop {
        let patience = match rayon::yield_now() {
            None => return channel.recv().ok(),
            Some(rayon::Yield::Executed) => Duration::ZERO,
            Some(rayon::Yield::Idle) => Duration::from_micros(200),
        };
        match channel.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => {}
            result => return result.ok(),
        }
    }
}
