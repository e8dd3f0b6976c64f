//! Copies between the host and the card.

use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::{CUDA_MEMCPY2D, CUmemorytype};

use super::buffer::{Buffer, View};
use super::driver;
use super::queue::DeviceSlice;
use super::stream::Stream;
use crate::backend::Buffers;
use crate::codec::common::abi::CODED_START;
use crate::device::declare::Plain;
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::memory;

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

    fn zeroed(&self, shape: Shape) -> Result<Buffer> {
        Buffer::zeroed(self, shape)
    }

    fn crop(&self, source: &Buffer, window: Window) -> Result<Buffer> {
        let target = Buffer::new(self, window.shape(source.shape.channels, source.shape.depth))?;
        self.copy_window((source, window.start), (&target, [0; 2]), target.shape).map(|()| target)
    }

    fn paste(&self, source: &Buffer, target: &mut Buffer, corner: [usize; 2]) -> Result<()> {
        self.copy_window((source, [0; 2]), (target, corner), source.shape)
    }

    fn finish(&self) -> Result<()> {
        self.wait()
    }
}

/// Up to this much of an encoder's result is fetched before its length is known.
const MAX_GUESSED_BYTES: usize = 256 << 10;

impl Stream {
    /// Copies pixels of this shape between two buffers, each given with the pixel at which they start.
    fn copy_window(
        &self,
        from: (&Buffer, [usize; 2]),
        to: (&Buffer, [usize; 2]),
        shape: Shape,
    ) -> Result<()> {
        let [source, target] = [from, to].map(|(buffer, [left, top])| {
            assert!(
                left + shape.width <= buffer.shape.width && buffer.shape.pixel_bytes() == shape.pixel_bytes()
            );
            let rows = buffer.view().rows(top, shape.height).plane();
            (rows.address + (left * shape.pixel_bytes()) as u64, rows.pitch as usize)
        });
        let copy = CUDA_MEMCPY2D {
            srcDevice: source.0,
            srcPitch: source.1,
            dstDevice: target.0,
            dstPitch: target.1,
            WidthInBytes: shape.row_bytes(),
            Height: shape.height,
            ..within_device(from.0.view())
        };
        // SAFETY: the window has just been checked to lie inside both buffers.
        Ok(unsafe { driver::cuMemcpy2DAsync_v2(&copy, self.queue.handle()?) }?)
    }

    /// Copies the parts to the card one after another, without waiting.
    pub fn upload_bytes(&self, parts: &[&[u8]]) -> Result<DeviceSlice<u8>> {
        let memory = self.allocate(parts.iter().map(|part| part.len()).sum())?;
        self.send(parts, 1, |first_byte, bytes| {
            let (target, stream) = (memory.address() + first_byte as u64, self.queue.handle()?);
            // SAFETY: the memory has room for all the parts, and `send` keeps the bytes for the copy.
            Ok(unsafe { driver::cuMemcpyHtoDAsync_v2(target, bytes.as_ptr().cast(), bytes.len(), stream) }?)
        })?;
        Ok(memory)
    }

    /// Waits for the stream, and fills `bytes` from this offset of the memory.
    fn download_bytes<T>(&self, memory: &DeviceSlice<T>, offset: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(offset + bytes.len() <= memory.len() * size_of::<T>());
        self.receive(bytes, 1, |first_byte, bytes| {
            let (source, stream) = (memory.address() + (offset + first_byte) as u64, self.queue.handle()?);
            // SAFETY: both sides are that long, and `receive` waits for the copy.
            Ok(unsafe {
                driver::cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr().cast(), source, bytes.len(), stream)
            }?)
        })
    }

    /// Waits for the stream, and returns a copy of a small array.
    pub fn download_table<T: Plain>(&self, memory: &DeviceSlice<T>) -> Result<Vec<T>> {
        self.download_items(memory, memory.len())
    }

    /// Waits for the stream, and returns what the memory starts with.
    pub fn download_first<T: Plain>(&self, memory: &DeviceSlice<u8>) -> Result<T> {
        Ok(self.download_items(memory, 1)?[0])
    }

    /// Waits for the stream, and reads the start of the memory as `count` items.
    fn download_items<T: Plain, Stored>(&self, memory: &DeviceSlice<Stored>, count: usize) -> Result<Vec<T>> {
        let mut bytes = vec![0; count * size_of::<T>()];
        self.download_bytes(memory, 0, &mut bytes)?;
        // SAFETY: each chunk is as long as a `T`, and any bits are a valid one.
        let item = |bytes: &[u8]| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() };
        Ok(bytes.chunks_exact(size_of::<T>()).map(item).collect())
    }

    /// Waits for an encoder, and returns the bytes that it made, of which about so many are `expected`.
    pub fn download_coded(&self, result: &DeviceSlice<u8>, expected: usize) -> Result<Vec<u8>> {
        let guessed = if expected <= MAX_GUESSED_BYTES { expected } else { 0 };
        let mut start = vec![0; result.len().min(CODED_START + guessed)];
        self.download_bytes(result, 0, &mut start)?;
        let len = u32::from_ne_bytes(*start.first_chunk().expect("it starts with its length")) as usize;
        let (mut bytes, fetched) = (memory::zeroed(len)?, len.min(start.len() - CODED_START));
        bytes[..fetched].copy_from_slice(&start[CODED_START..][..fetched]);
        if fetched < len {
            self.download_bytes(result, CODED_START + fetched, &mut bytes[fetched..])?;
        }
        Ok(bytes)
    }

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
        if bytes.is_empty() {
            return self.wait();
        }
        let mut staging = self.staging.borrow_mut();
        // This copy is queued behind any that still reads the memory, so only replacing it needs a wait.
        if std::mem::take(&mut staging.is_in_use) && staging.would_grow(bytes.len()) {
            self.wait()?;
        }
        self.queue.handle()?;
        let Some(pinned) = staging.for_copy(bytes.len()).filter(|pinned| pinned.len() >= unit) else {
            // The driver would wait inside a copy to pageable memory, and hold up other threads meanwhile.
            return self.wait().and_then(|()| queue_copy(0, bytes)).and(self.wait());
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
