//! Copies between the host and the GPU.

use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::{CUDA_MEMCPY2D, CUmemorytype};

use super::buffer::{GpuBuffer, GpuView};
use super::driver;
use super::queue::DeviceSlice;
use super::stream::Stream;
use crate::device::abi::Plane;
use crate::device::declare::Plain;
use crate::error::Result;
use crate::image::Image;
use crate::image::window::Window;

/// Writes the piece of an upload that starts at this offset.
type Fill<'a> = &'a mut dyn FnMut(usize, &mut [u8]) -> Result<()>;

impl Stream {
    pub fn zeroed<T: Plain>(&self, len: usize) -> Result<DeviceSlice<T>> {
        let memory = self.allocate(len)?;
        let bytes = len * size_of::<T>();
        if self.is_recording() {
            // SAFETY: the memory is new, and that long.
            unsafe { self.record_fill(memory.address(), bytes, None) }?;
            return Ok(memory);
        }
        // SAFETY: the memory is this stream's, and that long.
        unsafe { driver::cuMemsetD8Async(memory.address(), 0, bytes, self.queue.handle()?) }?;
        Ok(memory)
    }

    /// Copies a small array to the GPU, without waiting.
    pub fn upload_table<T: Plain>(&self, table: &[T]) -> Result<DeviceSlice<T>> {
        let memory = self.allocate(table.len())?;
        let bytes = size_of_val(table);
        if self.is_recording() {
            // SAFETY: both sides are that long. A struct's padding stays bytes that only the GPU reads.
            let mut fill =
                |room: &mut [u8]| unsafe { room.as_mut_ptr().copy_from(table.as_ptr().cast(), room.len()) };
            // SAFETY: the memory is new, and that long.
            unsafe { self.record_fill(memory.address(), bytes, Some(&mut fill)) }?;
            return Ok(memory);
        }
        let stream = self.queue.handle()?;
        if !table.is_empty() {
            // SAFETY: both sides are that long. The driver copies from pageable memory before it returns.
            unsafe { driver::cuMemcpyHtoDAsync_v2(memory.address(), table.as_ptr().cast(), bytes, stream) }?;
        }
        Ok(memory)
    }

    pub fn upload(&self, image: &Image) -> Result<GpuBuffer> {
        let buffer = GpuBuffer::new(self, image.shape())?;
        let row_bytes = image.shape().row_bytes();
        self.gpu.uploads.fetch_add(1, Relaxed);
        if self.is_recording() {
            let pitch = buffer.plane().pitch as usize;
            let mut fill = |room: &mut [u8]| {
                for (padded, row) in room.chunks_mut(pitch).zip(image.data().chunks(row_bytes)) {
                    padded[..row_bytes].copy_from_slice(row);
                }
            };
            // SAFETY: the buffer is new, and has so many rows of that pitch.
            unsafe { self.record_fill(buffer.plane().address, pitch * image.height(), Some(&mut fill)) }?;
            return Ok(buffer);
        }
        let fill = &mut |first: usize, room: &mut [u8]| {
            room.copy_from_slice(&image.data()[first..][..room.len()]);
            Ok(())
        };
        self.send(image.shape().bytes(), row_bytes, fill, |first_byte, bytes| {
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

    pub fn download(&self, buffer: &GpuBuffer) -> Result<Image> {
        let row_bytes = buffer.shape.row_bytes();
        self.gpu.downloads.fetch_add(1, Relaxed);
        Image::filled(buffer.shape, |bytes| {
            if self.is_recording() {
                return self.fetch_rows(buffer.view(), bytes);
            }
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

    pub fn copy(&self, source: GpuView) -> Result<GpuBuffer> {
        let target = GpuBuffer::new(self, source.shape)?;
        let from = source.plane();
        let to = target.plane();
        if from.pitch != to.pitch || self.is_recording() {
            self.copy_into(source, target.view())?;
            return Ok(target);
        }
        let bytes = (source.shape.height - 1) * from.pitch as usize + source.shape.row_bytes();
        // SAFETY: both are live and hold these rows, and both are freed in this stream's order.
        unsafe { driver::cuMemcpyDtoDAsync_v2(to.address, from.address, bytes, self.queue.handle()?) }?;
        Ok(target)
    }

    pub fn copy_into(&self, source: GpuView, target: GpuView) -> Result<()> {
        assert_eq!(source.shape, target.shape);
        if self.is_recording() {
            return self.record_copy(source, target);
        }
        let Plane { address, pitch, .. } = target.plane();
        let copy = CUDA_MEMCPY2D { dstDevice: address, dstPitch: pitch as usize, ..within_device(source) };
        // SAFETY: both views are live, and have the one shape.
        Ok(unsafe { driver::cuMemcpy2DAsync_v2(&copy, self.queue.handle()?) }?)
    }

    pub fn crop(&self, source: &GpuBuffer, window: Window) -> Result<GpuBuffer> {
        match source.shared_window(window) {
            Some(shared) => Ok(shared),
            None => self.copy(source.view().window(window)),
        }
    }

    /// Copies the parts to the GPU one after another, without waiting.
    pub fn upload_bytes(&self, parts: &[&[u8]]) -> Result<DeviceSlice<u8>> {
        let len = parts.iter().map(|part| part.len()).sum();
        let mut later = parts.iter();
        let mut part: &[u8] = &[];
        self.upload_filled(len, &mut |_, mut room| {
            while !room.is_empty() {
                if part.is_empty() {
                    part = later.next().expect("they are as long as all the pieces");
                }
                let piece = part.split_off(..part.len().min(room.len())).expect("it is that long");
                room.split_off_mut(..piece.len()).expect("it is that long").copy_from_slice(piece);
            }
            Ok(())
        })
    }

    /// Copies `len` bytes to the GPU, without waiting. `fill` writes them a piece at a time, so that a file can be read
    /// or checked on its way into pinned memory. Each piece but the last is whole words.
    pub fn upload_filled(&self, len: usize, fill: Fill) -> Result<DeviceSlice<u8>> {
        let memory = self.allocate(len)?;
        if self.is_recording() {
            let mut filled = Ok(());
            let mut fill_whole = |room: &mut [u8]| filled = fill(0, room);
            // SAFETY: the memory is new, and that long.
            unsafe { self.record_fill(memory.address(), len, Some(&mut fill_whole)) }?;
            return filled.map(|()| memory);
        }
        self.send(len, size_of::<u32>(), fill, |first_byte, bytes| {
            let target = memory.address() + first_byte as u64;
            let stream = self.queue.handle()?;
            // SAFETY: the memory has room for all the pieces, and `send` keeps the bytes for the copy.
            Ok(unsafe { driver::cuMemcpyHtoDAsync_v2(target, bytes.as_ptr().cast(), bytes.len(), stream) }?)
        })?;
        Ok(memory)
    }

    /// Waits for the stream, and fills `bytes` from this offset of the memory.
    pub fn download_bytes<T>(&self, memory: &DeviceSlice<T>, offset: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(offset + bytes.len() <= memory.len() * size_of::<T>());
        if self.is_recording() {
            // SAFETY: the bytes lie in the array, and every array is aligned.
            return unsafe { self.fetch_bytes(memory.address() + offset as u64, bytes) };
        }
        self.receive(bytes, 1, |first_byte, bytes| {
            let source = memory.address() + (offset + first_byte) as u64;
            let stream = self.queue.handle()?;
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

    /// Sends so many bytes in pieces, each a multiple of `unit` long. It calls `fill` and then `queue_copy` with the
    /// offset and the bytes of each, and fills one while the one before is on its way. The last copy is not waited for.
    fn send(
        &self,
        len: usize,
        unit: usize,
        fill: Fill,
        queue_copy: impl Fn(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut staging = self.staging.lock().unwrap();
        if std::mem::take(&mut staging.is_in_use) {
            self.wait()?;
        }
        self.queue.context.bind()?;
        let mut pageable = Vec::new();
        let [mut room, mut other] = staging.rooms(len, unit, &mut pageable);
        let piece_bytes = room.len().max(1);
        let sent = (0..len).step_by(piece_bytes).try_for_each(|first| {
            let piece = &mut room[..piece_bytes.min(len - first)];
            fill(first, piece)?;
            if first > 0 {
                self.wait()?;
            }
            queue_copy(first, piece)?;
            std::mem::swap(&mut room, &mut other);
            Ok(())
        });
        // The driver copies from pageable memory before it returns.
        staging.is_in_use = pageable.is_empty();
        sent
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
        let mut staging = self.staging.lock().unwrap();
        // This copy is queued behind any that still reads the memory, so that needs no wait.
        staging.is_in_use = false;
        self.queue.context.bind()?;
        let Some([mut room, mut other]) = staging.pinned_rooms(bytes.len(), unit) else {
            // The driver would wait inside a copy to pageable memory, and hold up other threads meanwhile.
            return self.wait().and_then(|()| queue_copy(0, bytes)).and(self.wait());
        };
        let piece_bytes = room.len();
        let mut arrived: &mut [u8] = &mut [];
        for (index, piece) in bytes.chunks_mut(piece_bytes).enumerate() {
            let queued = queue_copy(index * piece_bytes, &mut room[..piece.len()]);
            arrived.copy_from_slice(&other[..arrived.len()]);
            queued.and(self.wait())?;
            arrived = piece;
            std::mem::swap(&mut room, &mut other);
        }
        arrived.copy_from_slice(&other[..arrived.len()]);
        Ok(())
    }
}

/// Describes a copy from these rows to themselves, for the caller to replace one side of.
fn within_device(rows: GpuView) -> CUDA_MEMCPY2D {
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
