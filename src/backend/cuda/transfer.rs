//! Copies between the host and the card.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::{self, CUmemorytype};
use cudarc::driver::{CudaSlice, result};

use super::buffer::{Buffer, View};
use super::lane::Lane;
use crate::error::Result;
use crate::image::Image;

/// Small enough to stay in the cache between the processor's copy and the card's.
const STAGING_BYTES: usize = 2 << 20;

/// Page-locked host memory, which the card reads and writes directly.
struct Pinned(*mut c_void);

// SAFETY: it is plain memory, and the driver lets any thread free it.
unsafe impl Send for Pinned {}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc_host`, and every copy that used it was waited for.
        _ = unsafe { result::free_host(self.0) };
    }
}

/// A lane's own way through pinned memory, where the driver's is shared by every thread.
#[derive(Default)]
pub struct Staging {
    copies: Cell<u32>,
    memory: RefCell<Option<Pinned>>,
}

impl Staging {
    /// Calls `copy` with the offset and the bytes of each run of whole rows.
    fn send(
        &self,
        bytes: &[u8],
        row_bytes: usize,
        mut copy: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.with(row_bytes, |staging| {
            let Some(staging) = staging else { return copy(0, bytes) };
            (0..).step_by(staging.len()).zip(bytes.chunks(staging.len())).try_for_each(|(at, rows)| {
                staging[..rows.len()].copy_from_slice(rows);
                copy(at, &staging[..rows.len()])
            })
        })
    }

    /// Calls `copy` with pinned memory for some whole rows, or with none if that would not pay.
    fn with(&self, row_bytes: usize, copy: impl FnOnce(Option<&mut [u8]>) -> Result<()>) -> Result<()> {
        // One image, there and back, is not worth the time that pinning takes.
        let copies = self.copies.replace(self.copies.get().saturating_add(1));
        let mut memory = self.memory.borrow_mut();
        if copies == 2 {
            // SAFETY: the context is current, and the new memory is set before anything reads it.
            *memory = unsafe {
                result::malloc_host(STAGING_BYTES, 0)
                    .ok()
                    .inspect(|new| new.write_bytes(0, STAGING_BYTES))
                    .map(Pinned)
            };
        }
        let len = STAGING_BYTES / row_bytes * row_bytes;
        // SAFETY: it is at least that long, and the borrow of `memory` keeps it to this call.
        copy(
            memory
                .as_mut()
                .filter(|_| len > 0)
                .map(|pinned| unsafe { std::slice::from_raw_parts_mut(pinned.0.cast(), len) }),
        )
    }
}

pub fn upload(lane: &Lane, image: &Image) -> Result<Buffer> {
    let (buffer, row_bytes) = (Buffer::new(lane, image.shape())?, image.shape().row_bytes());
    lane.gpu.uploads.fetch_add(1, Relaxed);
    lane.staging.send(image.view(), row_bytes, |first_byte, bytes| {
        let rows = buffer.view().rows(first_byte / row_bytes, bytes.len() / row_bytes);
        let copy = sys::CUDA_MEMCPY2D {
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            srcHost: bytes.as_ptr().cast(),
            srcPitch: row_bytes,
            ..within_device(rows)
        };
        // SAFETY: both sides hold these rows at the pitch given.
        unsafe { copy_and_wait(lane, &copy) }
    })?;
    Ok(buffer)
}

pub fn upload_bytes(lane: &Lane, bytes: &[u8]) -> Result<CudaSlice<u8>> {
    let mut memory = lane.allocate(bytes.len())?;
    lane.staging.send(bytes, 1, |at, part| {
        lane.stream.memcpy_htod(part, &mut memory.slice_mut(at..at + part.len()))?;
        Ok(lane.stream.synchronize()?)
    })?;
    Ok(memory)
}

pub fn download(lane: &Lane, buffer: &Buffer) -> Result<Image> {
    let row_bytes = buffer.shape.row_bytes();
    let fetch = |first_byte: usize, bytes: &mut [u8]| {
        let rows = buffer.view().rows(first_byte / row_bytes, bytes.len() / row_bytes);
        let copy = sys::CUDA_MEMCPY2D {
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            dstHost: bytes.as_mut_ptr().cast(),
            dstPitch: row_bytes,
            ..within_device(rows)
        };
        // SAFETY: both sides hold these rows at the pitch given.
        unsafe { copy_and_wait(lane, &copy) }
    };
    lane.gpu.context.bind_to_thread()?;
    lane.gpu.downloads.fetch_add(1, Relaxed);
    Image::filled(buffer.shape, |bytes: &mut [u8]| {
        lane.staging.with(row_bytes, |staging| {
            let Some(staging) = staging else { return fetch(0, bytes) };
            (0..).step_by(staging.len()).zip(bytes.chunks_mut(staging.len())).try_for_each(|(at, rows)| {
                fetch(at, &mut staging[..rows.len()])?;
                rows.copy_from_slice(&staging[..rows.len()]);
                Ok(())
            })
        })
    })
}

/// # Safety
/// Both sides of the copy must be live memory of the size that it states.
unsafe fn copy_and_wait(lane: &Lane, copy: &sys::CUDA_MEMCPY2D) -> Result<()> {
    // SAFETY: the caller vouches for the memory, and the wait ends the copy before that is released.
    unsafe { sys::cuMemcpy2DAsync_v2(copy, lane.stream.cu_stream()) }.result()?;
    Ok(lane.stream.synchronize()?)
}

/// A copy from these rows to themselves, for the caller to replace one side of.
fn within_device(rows: View) -> sys::CUDA_MEMCPY2D {
    let plane = rows.plane();
    sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        srcHost: null(),
        srcDevice: plane.address,
        srcArray: null_mut(),
        srcPitch: plane.pitch as usize,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        dstHost: null_mut(),
        dstDevice: plane.address,
        dstArray: null_mut(),
        dstPitch: plane.pitch as usize,
        WidthInBytes: rows.shape.row_bytes(),
        Height: rows.shape.height,
    }
}
