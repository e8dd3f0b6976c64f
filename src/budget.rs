//! Bounds the bytes of the files in flight, whatever their number.

use std::sync::{Condvar, Mutex};

pub struct Budget {
    limit: u64,
    /// The first thread in line holds this, so that small files cannot keep a large one waiting for ever.
    turn: Mutex<()>,
    in_flight: Mutex<u64>,
    freed: Condvar,
}

/// Gives its bytes back when it is dropped.
pub struct Lease<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit, turn: Mutex::default(), in_flight: Mutex::default(), freed: Condvar::new() }
    }

    /// Waits for room for a file. One that is larger than the whole budget runs alone.
    ///
    /// A thread of rayon's never waits: the files in flight may need it for their own work.
    pub fn admit(&self, bytes: u64) -> Lease<'_> {
        let bytes = bytes.min(self.limit);
        let may_wait = rayon::current_thread_index().is_none();
        let _turn = may_wait.then(|| self.turn.lock().unwrap());
        let is_full = |used: &mut u64| may_wait && *used + bytes > self.limit;
        let mut in_flight = self.freed.wait_while(self.in_flight.lock().unwrap(), is_full).unwrap();
        *in_flight += bytes;
        Lease { budget: self, bytes }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        *self.budget.in_flight.lock().unwrap() -= self.bytes;
        self.budget.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use super::*;

    #[test]
    fn the_bytes_in_flight_stay_within_the_limit_and_a_huge_file_runs_alone() {
        let budget = &Budget::new(10);
        let used = &AtomicU64::new(0);
        let peak = &AtomicU64::new(0);
        std::thread::scope(|scope| {
            for bytes in [3, 4, 5, 6, 1000] {
                scope.spawn(move || {
                    for _ in 0..200 {
                        let _lease = budget.admit(bytes);
                        peak.fetch_max(used.fetch_add(bytes.min(10), SeqCst) + bytes.min(10), SeqCst);
                        std::thread::yield_now();
                        used.fetch_sub(bytes.min(10), SeqCst);
                    }
                });
            }
        });
        assert_eq!((peak.load(SeqCst), *budget.in_flight.lock().unwrap()), (10, 0));
    }

    #[test]
    fn a_thread_of_rayon_overdraws_rather_than_wait() {
        let budget = Budget::new(10);
        let _all = budget.admit(10);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let _more = pool.install(|| budget.admit(4));
        assert_eq!(*budget.in_flight.lock().unwrap(), 14);
    }
}
