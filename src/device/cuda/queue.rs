//! A CUDA stream's handle, and the device memory that is allocated and freed in its order.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream, CUstream_flags};

use super::context::Context;
use super::driver::{self, DriverError, DriverResult};
use crate::device::declare::Plain;

/// Blocks up to this size are kept for the stream's next frame. For a small one, asking the driver
/// for memory would take as long as the launches, and every thread shares the driver's lock.
const MAX_SPARE_BLOCK: usize = 1 << 20;
const MAX_SPARE_BYTES: usize = 8 << 20;
/// A wait polls for this long and then sleeps, since the delay of waking is small beside a longer wait.
const WAIT_AWAKE: Duration = Duration::from_millis(2);

struct Block {
    address: u64,
    bytes: usize,
}

pub struct Queue {
    raw: CUstream,
    /// An event that wakes the thread that waits for it.
    alarm: CUevent,
    pub context: Arc<Context>,
    /// Freed blocks, the oldest first. Work that is queued later may use them at once.
    spare: Mutex<Vec<Block>>,
    /// While launches are being recorded, the blocks that were freed and that those may still use.
    retired: Mutex<Option<Vec<Block>>>,
}

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Queue {
    pub fn new(context: Arc<Context>) -> DriverResult<Arc<Self>> {
        let mut raw = null_mut();
        context.bind()?;
        // SAFETY: the context is current, and the pointer is to a live handle.
        unsafe { driver::cuStreamCreate(&mut raw, CUstream_flags::CU_STREAM_NON_BLOCKING as u32) }?;
        let mut queue =
            Self { raw, alarm: null_mut(), context, spare: Mutex::default(), retired: Mutex::default() };
        let flags =
            CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32 | CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: as above.
        unsafe { driver::cuEventCreate(&mut queue.alarm, flags) }?;
        Ok(Arc::new(queue))
    }

    /// Returns the handle, having made its context the calling thread's.
    pub fn handle(&self) -> DriverResult<CUstream> {
        self.context.bind().map(|()| self.raw)
    }

    /// Waits for all the work that has been queued. The driver's own wait spins, which takes the core
    /// from a thread that has a file to read or write.
    pub fn wait(&self) -> DriverResult {
        let stream = self.handle()?;
        let start = Instant::now();
        while start.elapsed() < WAIT_AWAKE {
            // SAFETY: the stream is live.
            match unsafe { driver::cuStreamQuery(stream) } {
                Err(DriverError::NOT_READY) => std::thread::yield_now(),
                result => return result,
            }
        }
        self.wait_asleep()
    }

    pub fn wait_asleep(&self) -> DriverResult {
        let stream = self.handle()?;
        // SAFETY: the stream and the event are live.
        unsafe {
            driver::cuEventRecord(self.alarm, stream).and_then(|()| driver::cuEventSynchronize(self.alarm))
        }
    }

    /// Returns memory for `len` items, which holds whatever was there before.
    pub fn allocate<T: Plain>(self: &Arc<Self>, len: usize) -> DriverResult<DeviceSlice<T>> {
        let wanted = len.checked_mul(size_of::<T>()).ok_or(DriverError::OUT_OF_MEMORY)?.max(1);
        // Rounding up lets files of about one size share blocks.
        let bytes =
            if wanted <= MAX_SPARE_BLOCK && shares_blocks() { wanted.next_power_of_two() } else { wanted };
        let mut spare = self.spare.lock().unwrap();
        let block = match spare.iter().rposition(|block| block.bytes == bytes) {
            Some(index) => spare.remove(index),
            None => self.allocate_block(bytes)?,
        };
        Ok(DeviceSlice { block, len, owner: Owner::Queue(self.clone()), items: PhantomData })
    }

    fn allocate_block(&self, bytes: usize) -> DriverResult<Block> {
        let mut address = 0;
        let stream = self.handle()?;
        // SAFETY: the context is current, and the pointer is to a live integer.
        unsafe {
            if let Some(pool) = self.context.pool {
                driver::cuMemAllocFromPoolAsync(&mut address, bytes, pool, stream)?;
            } else {
                driver::cuMemAlloc_v2(&mut address, bytes)?;
            }
        }
        Ok(Block { address, bytes })
    }

    /// Lets the retired blocks be used again, once every launch so far has been queued. While `is_recording`, blocks
    /// that are freed later are retired in turn.
    pub fn release_retired(&self, is_recording: bool) {
        let next = if is_recording { Some(Vec::new()) } else { None };
        let retired = std::mem::replace(&mut *self.retired.lock().unwrap(), next);
        for block in retired.into_iter().flatten() {
            self.recycle(block);
        }
    }

    pub fn retired_bytes(&self) -> usize {
        self.retired.lock().unwrap().iter().flatten().map(|block| block.bytes).sum()
    }

    fn release(&self, block: Block) {
        if let Some(retired) = &mut *self.retired.lock().unwrap() {
            return retired.push(block);
        }
        self.recycle(block);
    }

    fn recycle(&self, block: Block) {
        if block.bytes > MAX_SPARE_BLOCK || !shares_blocks() {
            return self.free(&block);
        }
        let mut spare = self.spare.lock().unwrap();
        spare.push(block);
        while spare.iter().map(|block| block.bytes).sum::<usize>() > MAX_SPARE_BYTES {
            self.free(&spare.remove(0));
        }
    }

    fn free(&self, block: &Block) {
        let Ok(stream) = self.handle() else { return };
        // SAFETY: the block came from `allocate_block`, and only this stream has used it. It is freed
        // in the stream's order, or after waiting for the stream.
        _ = unsafe {
            if self.context.pool.is_some() {
                driver::cuMemFreeAsync(block.address, stream)
            } else {
                self.wait().and_then(|()| driver::cuMemFree_v2(block.address))
            }
        };
    }
}

/// Whether buffers may reuse and share blocks. compute-sanitizer can check an access only against the driver's own
/// allocations, so with `GPUBLUR_EXACT_MEMORY` set each buffer is one of those, of its exact size.
pub fn shares_blocks() -> bool {
    static SHARES: LazyLock<bool> = LazyLock::new(|| std::env::var_os("GPUBLUR_EXACT_MEMORY").is_none());
    *SHARES
}

impl Drop for Queue {
    fn drop(&mut self) {
        for block in std::mem::take(self.spare.get_mut().unwrap()) {
            self.free(&block);
        }
        if let Ok(stream) = self.handle() {
            // SAFETY: nothing else holds the stream or the event, and the driver refuses an event that is null.
            _ = unsafe { driver::cuStreamDestroy_v2(stream).and(driver::cuEventDestroy_v2(self.alarm)) };
        }
    }
}

/// An array in device memory, for use on the stream that allocated it. Dropping it frees it after
/// the work that has been queued there.
pub struct DeviceSlice<T> {
    block: Block,
    len: usize,
    owner: Owner,
    items: PhantomData<T>,
}

enum Owner {
    Queue(Arc<Queue>),
    /// It is a part of this larger array.
    Whole(#[allow(dead_code, reason = "it only keeps the memory")] Arc<DeviceSlice<u8>>),
}

impl DeviceSlice<u8> {
    /// Returns so many items from this offset on, which must suit their alignment.
    pub fn part<T>(self: &Arc<Self>, offset: usize, len: usize) -> DeviceSlice<T> {
        let block = Block { address: self.address() + offset as u64, bytes: len * size_of::<T>() };
        assert!(offset + block.bytes <= self.len);
        DeviceSlice { block, len, owner: Owner::Whole(self.clone()), items: PhantomData }
    }
}

impl<T> DeviceSlice<T> {
    pub fn address(&self) -> u64 {
        self.block.address
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl<T> Drop for DeviceSlice<T> {
    fn drop(&mut self) {
        if let Owner::Queue(queue) = &self.owner {
            queue.release(Block { ..self.block });
        }
    }
}
