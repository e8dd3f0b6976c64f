//! Page-locked host memory, which the GPU reads and writes directly.

use std::ptr::null_mut;

use super::driver;

/// Pinning takes half a millisecond a megabyte, so larger copies go through in parts.
const MAX_BYTES: usize = 2 << 20;
const MIN_BYTES: usize = 1 << 20;
/// One file, there and back, does not repay the time that pinning takes.
const COPIES_BEFORE_PINNING: u32 = 3;

/// A stream's own pinned buffer. The driver's is slower, and is shared by every thread.
pub struct Staging {
    copies: u32,
    memory: *mut u8,
    len: usize,
    /// A queued copy may still be reading the memory.
    pub is_in_use: bool,
}

// SAFETY: it is plain memory, and the driver lets any thread free it.
unsafe impl Send for Staging {}

impl Staging {
    pub fn new() -> Self {
        Self { copies: 0, memory: null_mut(), len: 0, is_in_use: false }
    }

    pub fn would_grow(&self, bytes: usize) -> bool {
        self.len < bytes.clamp(1, MAX_BYTES)
    }

    /// Returns pinned memory for a copy of `bytes` or for a part of it, or `None` if there is none yet.
    /// The context must be current, and the memory not in use.
    pub fn for_copy(&mut self, bytes: usize) -> Option<&mut [u8]> {
        assert!(!self.is_in_use);
        self.copies = self.copies.saturating_add(1);
        if self.copies > COPIES_BEFORE_PINNING && self.would_grow(bytes) {
            let mut memory = null_mut();
            let wanted = bytes.clamp(MIN_BYTES, MAX_BYTES).next_power_of_two();
            // SAFETY: the pointer is to a live variable.
            if unsafe { driver::cuMemHostAlloc(&mut memory, wanted, 0) }.is_ok() {
                // SAFETY: the new memory is that long.
                unsafe { memory.cast::<u8>().write_bytes(0, wanted) };
                *self = Self { copies: self.copies, memory: memory.cast(), len: wanted, is_in_use: false };
            }
        }
        // SAFETY: the memory is that long and set, and the borrow of `self` keeps it to the caller.
        (self.len > 0).then(|| unsafe { std::slice::from_raw_parts_mut(self.memory, self.len) })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: it came from `cuMemHostAlloc`, and its stream has waited for every copy that used it.
            _ = unsafe { driver::cuMemFreeHost(self.memory.cast()) };
        }
    }
}
