//! A lane's copies. They are launches of `kernels/device/copy.cu`, and so are merged as any others are.

use super::buffer::{GpuView, pitch};
use super::launch::{Entry, Launch};
use super::stream::Stream;
use crate::device::abi::{BLOCK_THREADS, COPY_ROWS, CopyArgs, Plane, ROW_ALIGNMENT};
use crate::error::Result;
use crate::image::Depth;

/// Writes the bytes that new memory is to hold.
type Fill<'a> = &'a mut dyn FnMut(&mut [u8]);

/// Describes a run of bytes for the kernel. A lane's arrays are far below its limit of 2 GB.
fn run_at(address: u64, bytes: usize) -> Plane {
    Plane { address, pitch: 0, width: i32::try_from(bytes).expect("a lane's arrays are small"), height: 1 }
}

fn rows_of(view: GpuView) -> Plane {
    Plane { width: view.shape.row_bytes() as i32, ..view.plane() }
}

impl Stream {
    /// Returns the launch that copies the source's rows to the target.
    ///
    /// # Safety
    /// Both planes must be live, and as large as the target says, until the launch has run.
    unsafe fn copying(&self, source: Plane, target: Plane) -> Result<Launch> {
        let function = self.gpu.modules.function(&COPY_ROWS, Depth::U8, [])?.raw;
        let threads = (target.width as usize).div_ceil(ROW_ALIGNMENT) * target.height as usize;
        let blocks = threads.div_ceil(BLOCK_THREADS).max(1) as u32;
        let entry = Entry { function, block: [BLOCK_THREADS as u32, 1, 1] };
        // SAFETY: the kernel takes these arguments, and the caller vouches for the memory.
        Ok(unsafe { Launch::new(entry, blocks, &CopyArgs { source, target }) })
    }

    pub(super) fn record_copy(&self, source: GpuView, target: GpuView) -> Result<()> {
        assert_eq!(source.shape, target.shape);
        // SAFETY: both views are live, and memory that is freed meanwhile is kept until the recording is queued.
        self.submit(unsafe { self.copying(rows_of(source), rows_of(target)) }?)
    }

    /// Fills memory with zeros, or with what `fill` writes.
    ///
    /// # Safety
    /// The memory must be that long, and new: no launch that has been recorded may use it.
    pub(super) unsafe fn record_fill(&self, address: u64, bytes: usize, fill: Option<Fill>) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let mut source = 0;
        if let Some(fill) = fill {
            self.queue.context.bind()?;
            let room = self.recording.lock().unwrap().outbox.reserve(bytes)?;
            // SAFETY: the room is that long and set, and nothing else has it until the round has run.
            fill(unsafe { std::slice::from_raw_parts_mut(room, bytes) });
            source = room as u64;
        }
        // SAFETY: the GPU sees pinned memory at the host's address, and the caller vouches for the target.
        let launch = unsafe { self.copying(run_at(source, bytes), run_at(address, bytes)) }?;
        self.recording.lock().unwrap().first.push(launch);
        Ok(())
    }

    /// Waits for the round, and fills `bytes` with the view's rows.
    pub(super) fn fetch_rows(&self, source: GpuView, bytes: &mut [u8]) -> Result<()> {
        let row_bytes = source.shape.row_bytes();
        let pitch = pitch(source.shape);
        let mut take = |fetched: &[u8]| {
            for (row, padded) in bytes.chunks_mut(row_bytes).zip(fetched.chunks(pitch)) {
                row.copy_from_slice(&padded[..row_bytes]);
            }
        };
        // SAFETY: the view is live.
        unsafe { self.fetch(rows_of(source), pitch, &mut take) }
    }

    /// Waits for the round, and fills `bytes` from this address.
    ///
    /// # Safety
    /// The memory must be that long, and lie in a live array that starts at a multiple of `ROW_ALIGNMENT`.
    pub(super) unsafe fn fetch_bytes(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // Only aligned copies are fast.
        let skipped = address as usize % ROW_ALIGNMENT;
        let len = skipped + bytes.len();
        let mut take = |fetched: &[u8]| bytes.copy_from_slice(&fetched[skipped..]);
        // SAFETY: the bytes before the address belong to the same array.
        unsafe { self.fetch(run_at(address - skipped as u64, len), len, &mut take) }
    }

    /// Waits for the round, and calls `take` with the source's rows, which are then `pitch` apart.
    ///
    /// # Safety
    /// The source must be live, and its rows no longer than `pitch`.
    unsafe fn fetch(&self, source: Plane, pitch: usize, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        let bytes = pitch * source.height as usize;
        self.queue.context.bind()?;
        let room = self.recording.lock().unwrap().inbox.reserve(bytes)?;
        let target = Plane { address: room as u64, pitch: pitch as u32, ..source };
        // SAFETY: the room holds those rows, and the GPU sees it at the host's address.
        let launch = unsafe { self.copying(source, target) }?;
        self.recording.lock().unwrap().last.push(launch);
        self.wait()?;
        // SAFETY: the copy has finished, and the next that could write here is queued only once every lane waits again.
        take(unsafe { std::slice::from_raw_parts(room, bytes) });
        Ok(())
    }
}
