//! Images in device memory.

use std::marker::PhantomData;
use std::sync::Arc;

use super::driver;
use super::queue::DeviceSlice;
use super::stream::Stream;
use crate::backend::Covered;
use crate::device::abi::{BLOCK_THREADS, Plane, ROW_ALIGNMENT};
use crate::error::Result;
use crate::image::Shape;
use crate::image::window::Window;

/// Rows padded to `ROW_ALIGNMENT`. Dropping it frees it in stream order, after the work that uses it.
pub struct Buffer {
    /// Other buffers may hold other parts of the allocation.
    memory: Arc<DeviceSlice<u8>>,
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

pub fn bytes(shape: Shape) -> usize {
    pitch(shape) * shape.height
}

/// The kernels know a missing plane by its address of 0.
pub fn plane_or_none(buffer: Option<&Buffer>) -> Plane {
    buffer.map_or(Plane { address: 0, pitch: 0, width: 0, height: 0 }, |buffer| buffer.view().plane())
}

impl Buffer {
    pub fn new(stream: &Stream, shape: Shape) -> Result<Self> {
        Ok(Self::of(stream.allocate(bytes(shape))?, shape))
    }

    pub fn zeroed(stream: &Stream, shape: Shape) -> Result<Self> {
        Ok(Self::of(stream.zeroed(bytes(shape))?, shape))
    }

    /// Makes buffers from one allocation: for a small frame, asking the driver takes as long as the kernels.
    pub fn several(stream: &Stream, shape: Shape, count: usize) -> Result<Vec<Self>> {
        let Self { memory, address, .. } = Self::of(stream.allocate(count * bytes(shape))?, shape);
        let part = |index: usize| Self {
            memory: memory.clone(),
            address: address + (index * bytes(shape)) as u64,
            shape,
        };
        Ok((0..count).map(part).collect())
    }

    fn of(memory: DeviceSlice<u8>, shape: Shape) -> Self {
        Self { address: memory.address(), memory: Arc::new(memory), shape }
    }

    pub fn view(&self) -> View<'_> {
        View { address: self.address, shape: self.shape, buffer: PhantomData }
    }

    /// Views the same memory as an image of another shape, if that fits.
    pub fn reuse_as(&self, shape: Shape) -> Option<View<'_>> {
        (bytes(shape) <= bytes(self.shape)).then_some(View { shape, ..self.view() })
    }

    /// The part's window of this image, whose rows are not aligned, and its coverage.
    pub fn covered_planes(&self, part: &Covered<Self>) -> [Plane; 2] {
        let (Window { start: [left, top], end }, coverage) = (part.window, part.coverage.view().plane());
        assert!(end[0] <= self.shape.width && part.coverage.shape == part.window.coverage_shape());
        let rows = self.view().rows(top, end[1] - top).plane();
        let address = rows.address + (left * self.shape.pixel_bytes()) as u64;
        [Plane { address, width: coverage.width, ..rows }, coverage]
    }

    pub fn copy_rows(&self, stream: &Stream, first: usize, count: usize) -> Result<Self> {
        let rows = self.view().rows(first, count);
        let copy = Self::new(stream, rows.shape)?;
        // SAFETY: both are live and hold these rows, and both are freed in this stream's order.
        unsafe {
            driver::cuMemcpyDtoDAsync_v2(
                copy.address,
                rows.address,
                bytes(rows.shape),
                stream.queue.handle()?,
            )
        }?;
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
