//! Copies between the host and the card.

use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::{CUDA_MEMCPY2D, CUmemorytype};

use super::buffer::{Buffer, View};
use super::driver;
use super::stream::Stream;
use crate::backend::Buffers;
use crate::error::Result;
use crate::image::{Image, Shape};

impl Buffers for Stream {
    type Buffer = Buffer;

    fn shape(buffer: &Buffer) -> Shape {
        buffer.shape
    }

    fn upload(&self, image: &Image) -> Result<Buffer> {
        let (buffer, row_bytes) = (Buffer::new(self, image.shape())?, image.shape().row_bytes());
        self.gpu.uploads.fetch_add(1, Relaxed);
        self.send(&[image.view()], row_bytes, |first_byte, bytes| {
            let rows = buffer.view().rows(first_byte / row_bytes, bytes.len() / row_bytes);
            let copy = CUDA_MEMCPY2D {
                srcMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
                srcHost: bytes.as_ptr().cast(),
                srcPitch: row_bytes,
                ..within_device(rows)
            };
            // SAFETY: both sides hold these rows at the pitch given, and `send` keeps the bytes for the copy.
            Ok(unsafe { driver::cuMemcpy2DAsync_v2(&copy, self.queue.handle()?) }?)
        })?;
        Ok(buffer)
    }

    fn download(&self, buffer: &Buffer) -> Result<Image> {
        let row_bytes = buffer.shape.row_bytes();
        self.gpu.downloads.fetch_add(1, Relaxed);
        Image::filled(buffer.shape, |bytes| {
            self.receive(bytes, row_bytes, |first_byte, bytes| {
                let rows = buffer.view().rows(first_byte / row_bytes, bytes.len() / row_bytes);
                let copy = CUDA_MEMCPY2D {
                    dstMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
                    dstHost: bytes.as_mut_ptr().cast(),
                    dstPitch: row_bytes,
                    ..within_device(rows)
                };
                // SAFETY: both sides hold these rows at the pitch given, and `receive` waits for the copy.
                Ok(unsafe { driver::cuMemcpy2DAsync_v2(&copy, self.queue.handle()?) }?)
            })
        })
    }

    fn copy_rows(&self, source: &Buffer, first: usize, count: usize) -> Result<Buffer> {
        source.copy_rows(self, first, count)
    }

    fn finish(&self) -> Result<()> {
        self.wait()
    }
}

impl Stream {
    /// Sends the parts as one run of bytes. It calls `queue_copy` with the offset and the bytes of each
    /// piece, which is a multiple of `unit` long. The last copy is not waited for.
    fn send(
        &self,
        parts: &[&[u8]],
        unit: usize,
        queue_copy: impl Fn(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut staging = self.staging.borrow_mut();
        if std::mem::take(&mut staging.is_in_use) {
            self.wait()?;
        }
        self.queue.handle()?;
        let total = parts.iter().map(|part| part.len()).sum();
        let Some(pinned) = staging.for_copy(total).filter(|pinned| pinned.len() >= unit) else {
            // The driver copies from pageable memory before it returns.
            return if let [whole] = parts { queue_copy(0, whole) } else { queue_copy(0, &parts.concat()) };
        };
        let (room, mut sent, mut filled) = (pinned.len() / unit * unit, 0, 0);
        for mut part in parts.iter().copied() {
            while !part.is_empty() {
                if filled == room {
                    queue_copy(sent, &pinned[..filled])?;
                    self.wait()?;
                    (sent, filled) = (sent + filled, 0);
                }
                let piece;
                (piece, part) = part.split_at(part.len().min(room - filled));
                pinned[filled..][..piece.len()].copy_from_slice(piece);
                filled += piece.len();
            }
        }
        let queued = queue_copy(sent, &pinned[..filled]);
        staging.is_in_use = true;
        queued
    }

    /// Fills `bytes`, with `queue_copy` called as in [`Stream::send`], and waits for it.
    fn receive(
        &self,
        bytes: &mut [u8],
        unit: usize,
        queue_copy: impl Fn(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let mut staging = self.staging.borrow_mut();
        if std::mem::take(&mut staging.is_in_use) {
            self.wait()?;
        }
        self.queue.handle()?;
        let Some(pinned) = staging.for_copy(bytes.len()).filter(|pinned| pinned.len() >= unit) else {
            return queue_copy(0, bytes).and(self.wait());
        };
        let room = pinned.len() / unit * unit;
        for (index, piece) in bytes.chunks_mut(room).enumerate() {
            queue_copy(index * room, &mut pinned[..piece.len()]).and(self.wait())?;
            piece.copy_from_slice(&pinned[..piece.len()]);
        }
        Ok(())
    }
}

/// Describes a copy from these rows to themselves, for the caller to replace one side of.
fn within_device(rows: View) -> CUDA_MEMCPY2D {
    let plane = rows.plane();
    CUDA_MEMCPY2D {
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
