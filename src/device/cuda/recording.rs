//! The launches of a batch's lanes, kept until all of them wait, and then merged kernel by kernel.
//!
//! Each lane's launches keep their order, but lanes overtake each other. So no memory is used twice before the
//! recording is queued, and for that same reason uploads can all go first.

use std::collections::VecDeque;
use std::sync::Arc;

use super::driver::{DriverError, DriverResult};
use super::launch::{self, Entry, Launch};
use super::queue::{DeviceSlice, Queue, shares_blocks};
use super::staging::Mailbox;
use crate::device::declare::Plain;

/// Small arrays are cut from blocks of this size, so that a batch asks the driver for memory only a few times.
const ARENA_BYTES: usize = 16 << 20;
const MOST_PART_BYTES: usize = ARENA_BYTES / 4;
/// The driver aligns its own allocations so.
const PART_ALIGNMENT: usize = 256;
/// Once this much freed memory is waiting, the recording is queued early.
const MOST_RETIRED_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Recording {
    pub lanes: Vec<VecDeque<Launch>>,
    /// The copies that fill new memory, which come before all the lanes.
    pub first: Vec<Launch>,
    /// The copies to the host that lanes are waiting for.
    pub last: Vec<Launch>,
    pub outbox: Mailbox,
    pub inbox: Mailbox,
    /// The block that arrays are being cut from, and the bytes of it that are taken.
    arena: Option<(Arc<DeviceSlice<u8>>, usize)>,
    /// Once a launch has been refused, no lane can trust its results.
    failure: Option<DriverError>,
}

// SAFETY: the driver lets any thread use a kernel's handle.
unsafe impl Send for Recording {}

impl Recording {
    pub fn start(&mut self, queue: &Queue, lanes: usize) -> DriverResult {
        if !self.outbox.is_empty() {
            queue.wait()?;
            self.outbox.empty();
        }
        self.failure = None;
        self.lanes.resize_with(lanes, VecDeque::new);
        queue.release_retired(true);
        Ok(())
    }

    /// Queues what is left, without waiting for it.
    pub fn end(&mut self, queue: &Queue) -> DriverResult {
        let result = self.queue_all(queue, Vec::new());
        self.lanes.clear();
        self.arena = None;
        queue.release_retired(false);
        result
    }

    pub fn allocate<T: Plain>(&mut self, queue: &Arc<Queue>, len: usize) -> DriverResult<DeviceSlice<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let is_part = bytes <= MOST_PART_BYTES && shares_blocks();
        let fits_arena =
            is_part && self.arena.as_ref().is_some_and(|(_, taken)| taken + bytes <= ARENA_BYTES);
        if !fits_arena {
            if queue.retired_bytes() > MOST_RETIRED_BYTES {
                // The copies to the host must wait, since later lanes have yet to read the last round's.
                self.queue_all(queue, Vec::new())?;
            }
            if !is_part {
                return queue.allocate(len);
            }
            self.arena = Some((Arc::new(queue.allocate(ARENA_BYTES)?), 0));
        }
        let (arena, taken) = self.arena.as_mut().expect("it was just made");
        let part = arena.part(*taken, len);
        *taken += bytes.next_multiple_of(PART_ALIGNMENT);
        Ok(part)
    }

    /// Runs what has been recorded. The inbox keeps its contents until the next round.
    pub fn run_round(&mut self, queue: &Queue) -> DriverResult {
        let last = std::mem::take(&mut self.last);
        let queued = self.queue_all(queue, last);
        let waited = queue.wait_asleep();
        self.outbox.empty();
        self.inbox.empty();
        queued.and(waited)
    }

    fn queue_all(&mut self, queue: &Queue, last: Vec<Launch>) -> DriverResult {
        let mut lists = vec![std::mem::take(&mut self.first)];
        while let Some(entry) = next_entry(&self.lanes) {
            let mut list = Vec::new();
            for lane in &mut self.lanes {
                if lane.front().is_some_and(|launch| launch.entry == entry) {
                    list.extend(lane.pop_front());
                }
            }
            lists.push(list);
        }
        lists.push(last);
        if self.failure.is_none() {
            self.failure = lists.iter_mut().try_for_each(|list| launch::queue_all(queue, list)).err();
        }
        queue.release_retired(true);
        self.failure.map_or(Ok(()), Err)
    }
}

/// Of the kernels that are next in some lane, picks the one that the fewest other lanes are about to reach.
fn next_entry(lanes: &[VecDeque<Launch>]) -> Option<Entry> {
    const LOOK_AHEAD: usize = 16;
    let mut candidates: Vec<Entry> = Vec::new();
    for launch in lanes.iter().filter_map(VecDeque::front) {
        if !candidates.contains(&launch.entry) {
            candidates.push(launch.entry);
        }
    }
    let stragglers = |entry: &Entry| {
        let place =
            |lane: &VecDeque<Launch>| lane.iter().take(LOOK_AHEAD).position(|own| own.entry == *entry);
        lanes.iter().filter_map(place).filter(|&place| place > 0).count()
    };
    candidates.into_iter().min_by_key(stragglers)
}
