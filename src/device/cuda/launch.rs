//! A launch as data, so that those of one kernel can go to the GPU as one list.

use std::cmp::Reverse;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::CUfunction;

use super::driver::{self, DriverResult};
use super::queue::Queue;
use crate::device::abi::LIST_BYTES;
use crate::device::declare::{Item, Plain};

/// Each item's row of the grid is as long as the longest one's, and the rest of its blocks leave at once.
/// So beyond this many blocks, items share a grid only with those of a like size.
const FEW_BLOCKS: u32 = 512;
const MOST_SIZE_RATIO: u32 = 8;

/// A kernel, with the shape of its blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub function: CUfunction,
    pub block: [u32; 3],
}

pub struct Launch {
    pub entry: Entry,
    blocks: u32,
    /// The bytes of its `Item`, padding included.
    item: Box<[MaybeUninit<u8>]>,
}

impl Launch {
    /// # Safety
    /// The kernel must take `Args`. What they point to must be as it expects, from when the launch is queued until
    /// it has run.
    pub unsafe fn new<Args: Plain>(entry: Entry, blocks: u32, args: &Args) -> Self {
        let item = Item { args: *args, blocks };
        // SAFETY: the item is live and that long, and any byte is a valid `MaybeUninit`.
        let bytes = unsafe { std::slice::from_raw_parts((&raw const item).cast(), size_of_val(&item)) };
        Self { entry, blocks, item: bytes.into() }
    }
}

/// Queues independent launches of one kernel, in as few lists as hold them.
pub fn queue_all(queue: &Queue, launches: &mut [Launch]) -> DriverResult {
    launches.sort_unstable_by_key(|launch| Reverse(launch.blocks));
    let mut rest = &*launches;
    while let Some(first) = rest.first() {
        let is_alike =
            |own: &&Launch| first.blocks <= FEW_BLOCKS || own.blocks >= first.blocks / MOST_SIZE_RATIO;
        let count = rest.iter().take(LIST_BYTES / first.item.len()).take_while(is_alike).count();
        queue_list(queue, &rest[..count])?;
        rest = &rest[count..];
    }
    Ok(())
}

/// The first launch must have the most blocks.
fn queue_list(queue: &Queue, launches: &[Launch]) -> DriverResult {
    let Launch { entry, blocks, item } = &launches[0];
    let mut list = [MaybeUninit::new(0_u8); LIST_BYTES];
    for (place, launch) in list.chunks_exact_mut(item.len()).zip(launches) {
        assert!(launch.entry == *entry);
        place.copy_from_slice(&launch.item);
    }
    let mut parameters = [list.as_mut_ptr().cast()];
    let rows = launches.len() as u32;
    let [x, y, z] = entry.block;
    let stream = queue.handle()?;
    queue.context.launches.fetch_add(1, Relaxed);
    // SAFETY: the list is the kernel's one parameter, which the driver copies before it returns. Whoever made
    // each launch has vouched for what it holds.
    unsafe {
        driver::cuLaunchKernel(
            entry.function,
            *blocks,
            rows,
            1,
            x,
            y,
            z,
            0,
            stream,
            parameters.as_mut_ptr(),
            null_mut(),
        )
    }
}
