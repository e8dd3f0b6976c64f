//! Images in device memory.

use std::marker::PhantomData;

use cudarc::driver::CudaSlice;

use super::lane::Lane;
use crate::abi::{BLOCK_THREADS, Plane, ROW_ALIGNMENT};
use crate::backend::Covered;
use crate::error::Result;
use crate::image::Shape;
use crate::ops::patch::Window;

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

    pub(super) fn zeroed(lane: &Lane, shape: Shape) -> Result<Self> {
        let mut buffer = Self::new(lane, shape)?;
        lane.stream.memset_zeros(&mut buffer.memory)?;
        Ok(buffer)
    }

    pub(super) fn view(&self) -> View<'_> {
        View { address: self.address, shape: self.shape, buffer: PhantomData }
    }

    /// The same memory as another image, if that fits.
    pub(super) fn reuse_as(&self, shape: Shape) -> Option<View<'_>> {
        (pitch(shape) * shape.height <= self.memory.len()).then_some(View { shape, ..self.view() })
    }

    /// The part's window of this image, whose rows are not aligned, and its coverage.
    pub(super) fn covered_planes(&self, part: &Covered<Self>) -> [Plane; 2] {
        let (Window { start: [left, top], end }, coverage) = (part.window, part.coverage.view().plane());
        assert!(end[0] <= self.shape.width && part.coverage.shape == part.window.coverage_shape());
        let rows = self.view().rows(top, end[1] - top).plane();
        let address = rows.address + (left * self.shape.pixel_bytes()) as u64;
        [Plane { address, width: coverage.width, ..rows }, coverage]
    }

    pub(super) fn copy_rows(&self, lane: &Lane, first: usize, count: usize) -> Result<Self> {
        let (mut copy, pitch) = (Self::new(lane, Shape { height: count, ..self.shape })?, pitch(self.shape));
        lane.stream
            .memcpy_dtod(&self.memory.slice(first * pitch..(first + count) * pitch), &mut copy.memory)?;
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
