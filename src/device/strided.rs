//! Images in another library's arrays.

use rayon::prelude::*;

use super::abi::{BLOCK_THREADS, GATHER, SCATTER, StridedArgs};
use super::backend::Backend;
use super::buffer::Buffer;
use super::cuda::{GpuBuffer, Stream};
use super::declare::KernelHandle;
use crate::error::{Error, Result};
use crate::image::{Channels, Depth, Image, Shape};

/// A smaller copy is not worth waking another thread for.
const BYTES_A_CORE: usize = 512 << 10;

/// An image in memory that something else owns, on the host or on the GPU, with any strides.
#[derive(Clone, Copy, Debug)]
pub struct ArrayView {
    address: u64,
    pub(crate) is_on_gpu: bool,
    pub(crate) shape: Shape,
    strides: [isize; 3],
}

impl ArrayView {
    /// Describes an array whose `sides` are its height, its width and its channels, each with a stride in bytes.
    ///
    /// # Errors
    /// If a side is 0 or too long, there are more than four channels, or a sample on the GPU is out of line.
    ///
    /// # Safety
    /// Every sample must be readable, and stay as it is, for as long as this view is used. If it `is_on_gpu`, that
    /// must be the engine's, and what writes it must come before [`Engine::lending_stream`](crate::Engine::lending_stream).
    pub unsafe fn new(
        address: u64,
        is_on_gpu: bool,
        depth: Depth,
        sides: [usize; 3],
        strides: [isize; 3],
    ) -> Result<Self> {
        let [height, width, count] = sides;
        if !(1..=4).contains(&count) {
            return Err(Error::usage(format!("an image has 1 to 4 channels, not {count}; check the layout")));
        }
        let is_aligned = strides.iter().all(|stride| stride.unsigned_abs().is_multiple_of(depth.bytes()));
        if is_on_gpu && !(is_aligned && address.is_multiple_of(depth.bytes() as u64)) {
            return Err(Error::usage("its samples are not aligned"));
        }
        let shape = Shape::new(width, height, Channels::new(count > 2, count.is_multiple_of(2)), depth)?;
        Ok(Self { address, is_on_gpu, shape, strides })
    }

    fn is_interleaved(self) -> bool {
        let [_, pixel, channel] = self.strides;
        pixel == self.shape.pixel_bytes() as isize
            && (channel == self.shape.depth.bytes() as isize || self.shape.channels == Channels::Grey)
    }

    /// Returns its pixels on the device. They are not copied if the kernels can read them where they are.
    pub(crate) fn read(self, backend: &Backend) -> Result<Buffer> {
        if !self.is_on_gpu {
            let image = Image::filled(self.shape, |bytes: &mut [u8]| {
                let rows = bytes.par_chunks_mut(self.shape.row_bytes()).enumerate();
                rows.with_min_len(BYTES_A_CORE.div_ceil(self.shape.row_bytes())).for_each(|(y, row)| {
                    // SAFETY: the view is readable, and the row is as long as one of its own.
                    unsafe { self.copy_row::<true>(y, row.as_mut_ptr()) };
                });
                Ok(())
            })?;
            return backend.upload(&image);
        }
        let stream = stream_of(backend)?;
        // SAFETY: the view is readable and stays as it is. A negative pitch is refused as too large.
        let borrowed = unsafe { GpuBuffer::borrowed(self.address, self.strides[0] as usize, self.shape) };
        if let Some(buffer) = borrowed
            && self.is_interleaved()
        {
            return Ok(buffer.into());
        }
        let buffer = GpuBuffer::new(stream, self.shape)?;
        // SAFETY: this kernel only reads the view.
        unsafe { self.launch(stream, &GATHER, &buffer) }?;
        Ok(buffer.into())
    }

    /// Copies a buffer of its shape into it, and waits for that.
    ///
    /// # Safety
    /// Nothing else may be using its memory, which must be writable.
    pub(crate) unsafe fn write(self, backend: &Backend, buffer: &Buffer) -> Result<()> {
        assert_eq!(buffer.shape(), self.shape);
        if self.is_on_gpu {
            // SAFETY: the caller vouches for the memory.
            unsafe { self.launch(stream_of(backend)?, &SCATTER, buffer.gpu()) }?;
            return backend.finish();
        }
        let image = backend.download(buffer)?;
        for y in 0..self.shape.height {
            // SAFETY: the caller vouches for the view, and the row is only read.
            unsafe { self.copy_row::<false>(y, image.view().row::<u8>(y).as_ptr().cast_mut()) };
        }
        Ok(())
    }

    /// Queues the kernel that copies between the view and the buffer.
    ///
    /// # Safety
    /// The view must allow what the kernel does to it, and the buffer must have its shape.
    unsafe fn launch(
        self,
        stream: &Stream,
        kernel: &KernelHandle<StridedArgs, 1>,
        buffer: &GpuBuffer,
    ) -> Result<()> {
        let Shape { width, height, channels, depth } = self.shape;
        let args = StridedArgs {
            image: buffer.plane(),
            address: self.address,
            strides: self.strides.map(|stride| stride as u64),
        };
        // Only a sample's size matters to a copy, so half floats have no kernel of their own.
        let depth = if depth == Depth::F16 { Depth::U16 } else { depth };
        let blocks = (width.div_ceil(4) * height).div_ceil(BLOCK_THREADS);
        // SAFETY: the kernel touches each sample of both once, and the caller vouches for them.
        unsafe { stream.kernel(kernel, depth, [channels.count()])?.launch(blocks, &args) }
    }

    /// Copies one of its rows on the host to a packed one if it `GATHERS`, and otherwise from it.
    ///
    /// # Safety
    /// Both rows must allow that.
    unsafe fn copy_row<const GATHERS: bool>(self, y: usize, packed: *mut u8) {
        let [row_stride, pixel_stride, channel_stride] = self.strides;
        let row = (self.address as *mut u8).wrapping_offset(y as isize * row_stride);
        // SAFETY: it is called only with places in the two rows, which are separate memory.
        let copy = |theirs: *mut u8, own: *mut u8, bytes: usize| unsafe {
            if GATHERS {
                own.copy_from_nonoverlapping(theirs, bytes)
            } else {
                theirs.copy_from_nonoverlapping(own, bytes)
            }
        };
        if self.is_interleaved() {
            return copy(row, packed, self.shape.row_bytes());
        }
        let sample_bytes = self.shape.depth.bytes();
        let pixel_bytes = self.shape.pixel_bytes();
        for channel in 0..self.shape.channels.count() {
            for x in 0..self.shape.width {
                let theirs =
                    row.wrapping_offset(x as isize * pixel_stride + channel as isize * channel_stride);
                let own = packed.wrapping_add(x * pixel_bytes + channel * sample_bytes);
                // A length that is known here makes the copy one move.
                match sample_bytes {
                    1 => copy(theirs, own, 1),
                    2 => copy(theirs, own, 2),
                    _ => copy(theirs, own, 4),
                }
            }
        }
    }
}

fn stream_of(backend: &Backend) -> Result<&Stream> {
    match backend {
        Backend::Cuda(stream) => Ok(stream),
        Backend::Cpu(_) => Err(Error::usage("the array is on the GPU, and the work is on the CPU")),
    }
}
