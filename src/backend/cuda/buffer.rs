//! Images in device memory, and their way there and back.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::CudaSlice;
use cudarc::driver::sys::{self, CUmemorytype};

use super::lane::Lane;
use crate::abi::{BLOCK_THREADS, Plane, ROW_ALIGNMENT};
use crate::error::Result;
use crate::image::{Image, Shape};

/// Rows padded to `ROW_ALIGNMENT`. Dropping it frees it in stream order, after the work that uses it.
pub struct Buffer {
    memory: CudaSlice<u8>,
    address: u64,
    pub shape: Shape,
}

/// An image inside a live buffer.
#[derive(Clone, Copy)]
pub struct View<'a> {
    address: u64,
    pub shape: Shape,
    buffer: PhantomData<&'a Buffer>,
}

pub fn pitch(shape: Shape) -> usize {
    shape.row_bytes().next_multiple_of(ROW_ALIGNMENT)
}

impl Buffer {
    pub(super) fn new(lane: &Lane, shape: Shape) -> Result<Self> {
        let memory = lane.allocate(pitch(shape) * shape.height)?;
        Ok(Self { address: lane.address(&memory), memory, shape })
    }

    pub(super) fn view(&self) -> View<'_> {
        View { address: self.address, shape: self.shape, buffer: PhantomData }
    }

    /// The same memory as another image, if that fits.
    pub(super) fn reuse_as(&self, shape: Shape) -> Option<View<'_>> {
        (pitch(shape) * shape.height <= self.memory.len()).then_some(View { shape, ..self.view() })
    }

    /// A device-to-device copy: the floor under any kernel that reads and writes an image.
    pub fn duplicate(&self, lane: &Lane) -> Result<Self> {
        let mut copy = Self::new(lane, self.shape)?;
        lane.stream.memcpy_dtod(&self.memory, &mut copy.memory)?;
        Ok(copy)
    }
}

impl View<'_> {
    pub fn plane(self) -> Plane {
        let Shape { width, height, .. } = self.shape;
        Plane {
            address: self.address,
            pitch: pitch(self.shape) as u32,
            width: width as i32,
            height: height as i32,
        }
    }

    pub fn rows(self, first: usize, count: usize) -> Self {
        assert!(first + count <= self.shape.height);
        let address = self.address + (first * pitch(self.shape)) as u64;
        Self { address, shape: Shape { height: count, ..self.shape }, ..self }
    }

    /// The blocks of a kernel that has a thread for every four samples.
    pub fn quad_blocks(self) -> usize {
        (self.shape.row_samples().div_ceil(4) * self.shape.height).div_ceil(BLOCK_THREADS)
    }
}

pub fn upload(lane: &Lane, image: &Image) -> Result<Buffer> {
    let buffer = Buffer::new(lane, image.shape())?;
    let copy = sys::CUDA_MEMCPY2D {
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
        srcHost: image.view::<u8>().as_ptr().cast(),
        srcPitch: buffer.shape.row_bytes(),
        ..within_device(&buffer)
    };
    // SAFETY: both sides hold an image of this shape at the pitch given, and the wait below ends
    // the copy before `image` is released.
    unsafe { sys::cuMemcpy2DAsync_v2(&copy, lane.stream.cu_stream()) }.result()?;
    lane.stream.synchronize()?;
    lane.gpu.uploads.fetch_add(1, Relaxed);
    Ok(buffer)
}

pub fn download(lane: &Lane, buffer: &Buffer) -> Result<Image> {
    lane.gpu.context.bind_to_thread()?;
    lane.gpu.downloads.fetch_add(1, Relaxed);
    Image::filled(buffer.shape, |bytes: &mut [u8]| {
        let copy = sys::CUDA_MEMCPY2D {
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            dstHost: bytes.as_mut_ptr().cast(),
            dstPitch: buffer.shape.row_bytes(),
            ..within_device(buffer)
        };
        // SAFETY: as in `upload`.
        unsafe { sys::cuMemcpy2DAsync_v2(&copy, lane.stream.cu_stream()) }.result()?;
        Ok(lane.stream.synchronize()?)
    })
}

/// A copy from the buffer to itself, for the caller to replace one side of.
fn within_device(buffer: &Buffer) -> sys::CUDA_MEMCPY2D {
    sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        srcHost: std::ptr::null(),
        srcDevice: buffer.address,
        srcArray: std::ptr::null_mut(),
        srcPitch: pitch(buffer.shape),
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        dstHost: std::ptr::null_mut(),
        dstDevice: buffer.address,
        dstArray: std::ptr::null_mut(),
        dstPitch: pitch(buffer.shape),
        WidthInBytes: buffer.shape.row_bytes(),
        Height: buffer.shape.height,
    }
}
