//! Memory that is lent to other libraries, or borrowed from them.

use std::sync::{Arc, Mutex, OnceLock};

use super::context::{CallersContext, Context};
use super::driver::DriverResult;
use super::queue::{DeviceSlice, Queue};

/// A borrower gives memory back while its kernels, on any of its streams, may still be reading it. So that memory
/// is freed only after a wait for the whole GPU, which is made once for this much of it.
const MOST_RETURNED_BYTES: usize = 128 << 20;
const MOST_RETURNED_BLOCKS: usize = 64;

pub struct Lender {
    context: Arc<Context>,
    process: u32,
    queue: OnceLock<DriverResult<Arc<Queue>>>,
    returned: Mutex<Vec<DeviceSlice<u8>>>,
}

impl Lender {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, process: std::process::id(), queue: OnceLock::new(), returned: Mutex::default() }
    }

    /// Returns the stream that other libraries make wait for what they lend.
    pub fn queue(&self) -> DriverResult<&Arc<Queue>> {
        self.queue.get_or_init(|| Queue::new(self.context.clone())).as_ref().map_err(|error| *error)
    }

    pub fn take_back(&self, memory: DeviceSlice<u8>) {
        // A forked child must not call the driver.
        if std::process::id() != self.process {
            return std::mem::forget(memory);
        }
        let mut returned = self.returned.lock().unwrap();
        returned.push(memory);
        let bytes: usize = returned.iter().map(DeviceSlice::len).sum();
        if returned.len() < MOST_RETURNED_BLOCKS && bytes < MOST_RETURNED_BYTES {
            return;
        }
        let _callers = CallersContext::save();
        // The wait fails only after a fatal error in the context, and then no kernel is running.
        _ = self.context.wait_for_all();
        returned.clear();
    }
}
