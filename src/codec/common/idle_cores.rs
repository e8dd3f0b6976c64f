//! Tells a decoder whether spreading one file over the cores is worth what that costs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const LEAST_THREADS: usize = 4;
static DECODING: AtomicUsize = AtomicUsize::new(0);

/// Calls `decode` with whether there are several cores, and no other file is being decoded.
pub fn with_idle_cores<T>(decode: impl FnOnce(bool) -> T) -> T {
    let is_alone = DECODING.fetch_add(1, Relaxed) == 0;
    let result = decode(is_alone && rayon::current_num_threads() >= LEAST_THREADS);
    DECODING.fetch_sub(1, Relaxed);
    result
}
