//! Page-locked host memory, which the GPU reads and writes directly.

use std::ptr::null_mut;

use super::driver::{self, DriverResult};
use crate::device::abi::ROW_ALIGNMENT;

/// Pinning takes half a millisecond a megabyte, so larger copies go through in parts.
const BYTES: usize = 2 << 20;
/// One file, there and back, does not repay the time that pinning takes.
const COPIES_BEFORE_PINNING: u32 = 3;

struct Pinned {
    memory: *mut u8,
    len: usize,
}

// SAFETY: it is plain memory, and the driver lets any thread free it.
unsafe impl Send for Pinned {}

impl Pinned {
    /// The context must be current.
    fn new(len: usize) -> DriverResult<Self> {
        let mut memory = null_mut();
        // SAFETY: the pointer is to a live variable.
        unsafe { driver::cuMemHostAlloc(&mut memory, len, 0) }?;
        // SAFETY: the new memory is that long.
        unsafe { memory.cast::<u8>().write_bytes(0, len) };
        Ok(Self { memory: memory.cast(), len })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: it came from `cuMemHostAlloc`, and its stream has waited for every copy that used it.
        _ = unsafe { driver::cuMemFreeHost(self.memory.cast()) };
    }
}

/// A stream's own pinned buffer. The driver's is slower, and is shared by every thread.
#[derive(Default)]
pub struct Staging {
    copies: u32,
    pinned: Option<Pinned>,
    /// A queued copy may still be reading the memory.
    pub is_in_use: bool,
}

impl Staging {
    /// Returns two rooms that the pieces of a copy take in turn, or `None` if nothing is pinned yet. If one holds all
    /// `bytes` the other is empty, and otherwise each is a multiple of `unit`. The context must be current.
    pub fn pinned_rooms(&mut self, bytes: usize, unit: usize) -> Option<[&mut [u8]; 2]> {
        assert!(!self.is_in_use);
        self.copies = self.copies.saturating_add(1);
        if self.copies > COPIES_BEFORE_PINNING && self.pinned.is_none() {
            self.pinned = Pinned::new(BYTES).ok();
        }
        let pinned = self.pinned.as_ref().filter(|pinned| 2 * unit <= pinned.len)?;
        // SAFETY: the memory is that long and set, and the borrow of `self` keeps it to the caller.
        Some(rooms_in(unsafe { std::slice::from_raw_parts_mut(pinned.memory, pinned.len) }, bytes, unit))
    }

    /// Returns [`Staging::pinned_rooms`], or the same rooms in `pageable` if nothing is pinned yet.
    pub fn rooms<'a>(
        &'a mut self,
        bytes: usize,
        unit: usize,
        pageable: &'a mut Vec<u8>,
    ) -> [&'a mut [u8]; 2] {
        self.pinned_rooms(bytes, unit).unwrap_or_else(|| {
            pageable.resize(bytes.min(BYTES.max(2 * unit)), 0);
            rooms_in(pageable, bytes, unit)
        })
    }
}

fn rooms_in(memory: &mut [u8], bytes: usize, unit: usize) -> [&mut [u8]; 2] {
    if bytes <= memory.len() {
        return [memory, &mut []];
    }
    let (first, rest) = memory.split_at_mut(memory.len() / 2 / unit * unit);
    let len = first.len();
    [first, &mut rest[..len]]
}

/// Pinned memory for all the copies of a batch in one direction. It grows to what one round needs.
#[derive(Default)]
pub struct Mailbox {
    /// Each chunk comes with the number of its bytes that are taken.
    chunks: Vec<(Pinned, usize)>,
}

impl Mailbox {
    /// Returns room that nothing else is given until it is emptied. The context must be current.
    pub fn reserve(&mut self, bytes: usize) -> DriverResult<*mut u8> {
        let bytes = bytes.next_multiple_of(ROW_ALIGNMENT);
        let has_room = |(pinned, taken): &(Pinned, usize)| taken + bytes <= pinned.len;
        if !self.chunks.iter().any(has_room) {
            self.chunks.push((Pinned::new(bytes.next_power_of_two().max(BYTES))?, 0));
        }
        let (pinned, taken) =
            self.chunks.iter_mut().find(|chunk| has_room(chunk)).expect("one was just made");
        let room = pinned.memory.wrapping_add(*taken);
        *taken += bytes;
        Ok(room)
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.iter().all(|(_, taken)| *taken == 0)
    }

    pub fn empty(&mut self) {
        for (_, taken) in &mut self.chunks {
            *taken = 0;
        }
    }
}
