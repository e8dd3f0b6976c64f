//! Images in GPU memory.

use std::marker::PhantomData;
use std::sync::Arc;

use super::queue::DeviceSlice;
use super::stream::Stream;
use crate::device::abi::{BLOCK_THREADS, Plane, ROW_ALIGNMENT, TypedPlane};
use crate::error::Result;
use crate::image::Shape;
use crate::image::window::Window;

/// Each row starts at a multiple of `ROW_ALIGNMENT`, and can be read up to the next. The memory is freed in stream
/// order, after the work that uses it, once every clone and window is dropped.
#[derive(Clone)]
pub struct GpuBuffer {
    /// It is `None` for memory that is borrowed, which is never changed.
    memory: Option<Arc<DeviceSlice<u8>>>,
    address: u64,
    pitch: usize,
    pub shape: Shape,
}

/// An image inside a live buffer.
#[derive(Clone, Copy)]
pub struct GpuView<'a> {
    address: u64,
    pitch: usize,
    pub shape: Shape,
    buffer: PhantomData<&'a GpuBuffer>,
}

/// Returns the pitch of a new buffer.
pub fn pitch(shape: Shape) -> usize {
    shape.row_bytes().next_multiple_of(ROW_ALIGNMENT)
}

fn bytes(shape: Shape) -> usize {
    pitch(shape) * shape.height
}

/// The kernels know a missing plane by its address of 0.
pub fn plane_or_none(buffer: Option<&GpuBuffer>) -> Plane {
    buffer.map_or(Plane { address: 0, pitch: 0, width: 0, height: 0 }, GpuBuffer::plane)
}

impl GpuBuffer {
    pub fn new(stream: &Stream, shape: Shape) -> Result<Self> {
        Ok(Self::of(stream.allocate(bytes(shape))?, shape))
    }

    pub fn zeroed(stream: &Stream, shape: Shape) -> Result<Self> {
        Ok(Self::of(stream.zeroed(bytes(shape))?, shape))
    }

    /// Makes buffers from one allocation: for a small frame, asking the driver takes as long as the kernels.
    pub fn several(stream: &Stream, shape: Shape, count: usize) -> Result<Vec<Self>> {
        let first = Self::of(stream.allocate(count * bytes(shape))?, shape);
        let part =
            |index: usize| Self { address: first.address + (index * bytes(shape)) as u64, ..first.clone() };
        Ok((0..count).map(part).collect())
    }

    /// Returns a buffer of the caller's memory, if its rows are aligned at both ends.
    ///
    /// # Safety
    /// The memory must hold these rows, and stay as it is until the work that uses the buffer has run.
    pub unsafe fn borrowed(address: u64, pitch: usize, shape: Shape) -> Option<Self> {
        let is_aligned =
            [address as usize, pitch, shape.row_bytes()].iter().all(|own| own.is_multiple_of(ROW_ALIGNMENT));
        let fits = (shape.row_bytes()..=i32::MAX as usize).contains(&pitch);
        (is_aligned && fits).then_some(Self { memory: None, address, pitch, shape })
    }

    fn of(memory: DeviceSlice<u8>, shape: Shape) -> Self {
        Self { address: memory.address(), memory: Some(Arc::new(memory)), pitch: pitch(shape), shape }
    }

    pub fn is_shared(&self) -> bool {
        self.memory.as_ref().is_none_or(|memory| Arc::strong_count(memory) > 1)
    }

    /// Returns its memory if that holds its packed rows alone and has no other owner, and otherwise itself.
    pub fn into_packed(mut self) -> std::result::Result<DeviceSlice<u8>, Self> {
        let is_packed = |memory: &mut Arc<DeviceSlice<u8>>| {
            self.pitch == self.shape.row_bytes() && memory.len() == self.shape.bytes()
        };
        match self.memory.take_if(is_packed).map(Arc::try_unwrap) {
            Some(Ok(memory)) => Ok(memory),
            Some(Err(shared)) => Err(Self { memory: Some(shared), ..self }),
            None => Err(self),
        }
    }

    pub fn view(&self) -> GpuView<'_> {
        GpuView { address: self.address, pitch: self.pitch, shape: self.shape, buffer: PhantomData }
    }

    pub fn plane(&self) -> Plane {
        self.view().plane()
    }

    /// Views a new buffer's memory as an image of another shape, if that fits.
    pub fn reuse_as(&self, shape: Shape) -> Option<GpuView<'_>> {
        let fits = self.pitch == pitch(self.shape) && bytes(shape) <= bytes(self.shape);
        fits.then_some(GpuView { shape, pitch: pitch(shape), ..self.view() })
    }

    /// Returns a buffer that shares this one's memory, if the window's rows are aligned.
    pub fn shared_window(&self, window: Window) -> Option<Self> {
        let GpuView { address, shape, .. } = self.view().window(window);
        address.is_multiple_of(ROW_ALIGNMENT as u64).then(|| Self { address, shape, ..self.clone() })
    }
}

impl GpuView<'_> {
    pub fn plane(self) -> Plane {
        let Shape { width, height, .. } = self.shape;
        Plane { address: self.address, pitch: self.pitch as u32, width: width as i32, height: height as i32 }
    }

    pub fn typed(self) -> TypedPlane {
        TypedPlane {
            plane: self.plane(),
            channels: self.shape.channels.count() as i32,
            depth: self.shape.depth as i32,
        }
    }

    /// Returns the blocks of a kernel that has a thread for every pixel.
    pub fn pixel_blocks(self) -> usize {
        self.shape.pixels().div_ceil(BLOCK_THREADS)
    }

    /// The window's rows may not be aligned, so it suits only copies and kernels that take a pixel at a time.
    pub fn window(self, window: Window) -> Self {
        assert!(window.end[0] <= self.shape.width && window.end[1] <= self.shape.height);
        let [left, top] = window.start;
        let address = self.address + (top * self.pitch + left * self.shape.pixel_bytes()) as u64;
        Self { address, shape: window.shape(self.shape.channels, self.shape.depth), ..self }
    }

    pub fn rows(self, first: usize, count: usize) -> Self {
        self.window(Window::of_rows(self.shape, first, count))
    }

    /// Returns the blocks of a kernel that has a thread for every four samples.
    pub fn quad_blocks(self) -> usize {
        (self.shape.row_samples().div_ceil(4) * self.shape.height).div_ceil(BLOCK_THREADS)
    }
}
