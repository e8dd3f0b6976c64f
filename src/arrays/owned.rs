//! Packed arrays that are made for another library to use.

use std::sync::Arc;

use crate::device::cuda::Gpu;
use crate::device::cuda::queue::{DeviceSlice, Queue};
use crate::device::strided::ArrayView;
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::{Depth, Samples, Shape};

/// The order of an array's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Height, width and channels, as files and NumPy have them.
    Hwc,
    /// Channels, height and width, as PyTorch has them.
    Chw,
}

enum Memory {
    Host(#[allow(dead_code, reason = "it is reached by its address")] Samples),
    /// The slice is `None` only while the array is being dropped.
    Gpu(Option<DeviceSlice<u8>>, Arc<Gpu>),
}

/// One image or a stack of them, with no gaps, on the host or on the GPU. It is complete when it is returned, so any
/// stream may use it, and it may be dropped while kernels that use it are still queued.
pub struct Array {
    memory: Memory,
    address: u64,
    pub(super) shape: Shape,
    layout: Layout,
    /// The number of images, if it is a stack.
    count: Option<usize>,
}

impl Array {
    /// The address of its first sample, which may be read and written for as long as it lives.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Whether that address is the GPU's.
    pub fn is_on_gpu(&self) -> bool {
        matches!(self.memory, Memory::Gpu(..))
    }

    /// The type of its samples.
    pub fn depth(&self) -> Depth {
        self.shape.depth
    }

    /// The lengths of its axes in its layout's order, after the number of images if it is a stack.
    pub fn sides(&self) -> Vec<usize> {
        let Shape { width, height, channels, .. } = self.shape;
        let image = match self.layout {
            Layout::Hwc => [height, width, channels.count()],
            Layout::Chw => [channels.count(), height, width],
        };
        self.count.into_iter().chain(image).collect()
    }

    /// Returns room for a stack, which any of the GPU's streams may fill.
    pub(super) fn stack(backend: &Backend, shape: Shape, layout: Layout, count: usize) -> Result<Self> {
        let Backend::Cuda(stream) = backend else { return Self::on_host(shape, layout, Some(count)) };
        let queue = stream.gpu.lender.queue()?;
        let stack = Self::on_gpu(&stream.gpu, queue, shape, layout, Some(count))?;
        queue.wait()?;
        Ok(stack)
    }

    pub(super) fn of_buffer(backend: &Backend, mut buffer: Buffer, layout: Layout) -> Result<Self> {
        let shape = buffer.shape();
        // A lane's memory is a part of its batch's, all of which the array would keep.
        if let Backend::Cuda(stream) = backend
            && (layout == Layout::Hwc || shape.channels.count() == 1)
            && !stream.is_recording()
            && let Buffer::Cuda(own) = buffer
        {
            match own.into_packed() {
                Ok(memory) => {
                    backend.finish()?;
                    return Ok(Self::of_memory(&stream.gpu, memory, shape, layout, None));
                }
                Err(own) => buffer = own.into(),
            }
        }
        let array = match backend {
            Backend::Cpu(_) if layout == Layout::Hwc => {
                let image = buffer.cpu().packed()?;
                // With no other owner, the samples are not copied.
                drop(buffer);
                return Ok(Self::of_samples(image.into_samples(), shape, layout, None));
            }
            Backend::Cpu(_) => Self::on_host(shape, layout, None)?,
            Backend::Cuda(stream) => Self::on_gpu(&stream.gpu, &stream.queue, shape, layout, None)?,
        };
        // SAFETY: the array is new, so nothing else can be using it.
        unsafe { array.write(0, backend, &buffer) }?;
        Ok(array)
    }

    fn on_host(shape: Shape, layout: Layout, count: Option<usize>) -> Result<Self> {
        let all = Shape { height: shape.height * count.unwrap_or(1), ..shape };
        Ok(Self::of_samples(Samples::zeroed(all)?, shape, layout, count))
    }

    fn of_samples(mut samples: Samples, shape: Shape, layout: Layout, count: Option<usize>) -> Self {
        let address = samples.bytes_mut().as_mut_ptr() as u64;
        Self { memory: Memory::Host(samples), address, shape, layout, count }
    }

    fn on_gpu(
        gpu: &Arc<Gpu>,
        queue: &Arc<Queue>,
        shape: Shape,
        layout: Layout,
        count: Option<usize>,
    ) -> Result<Self> {
        let memory = queue.allocate::<u8>(shape.bytes().saturating_mul(count.unwrap_or(1)))?;
        Ok(Self::of_memory(gpu, memory, shape, layout, count))
    }

    fn of_memory(
        gpu: &Arc<Gpu>,
        memory: DeviceSlice<u8>,
        shape: Shape,
        layout: Layout,
        count: Option<usize>,
    ) -> Self {
        Self {
            address: memory.address(),
            memory: Memory::Gpu(Some(memory), gpu.clone()),
            shape,
            layout,
            count,
        }
    }

    /// Fills one of its images.
    ///
    /// # Safety
    /// Nothing else may be using that image.
    pub(super) unsafe fn write(&self, index: usize, backend: &Backend, buffer: &Buffer) -> Result<()> {
        assert!(index < self.count.unwrap_or(1));
        if backend.is_gpu() != self.is_on_gpu() {
            return Err(Error::unsupported("the GPU failed part of the way through the batch"));
        }
        let Shape { width, height, channels, depth } = self.shape;
        let strides = match self.layout {
            Layout::Hwc => [self.shape.row_samples(), channels.count(), 1],
            Layout::Chw => [width, 1, self.shape.pixels()],
        };
        let strides = strides.map(|samples| (samples * depth.bytes()) as isize);
        let address = self.address + (index * self.shape.bytes()) as u64;
        // SAFETY: the view lies inside this array's memory, and the caller has it to itself.
        unsafe {
            ArrayView::new(address, self.is_on_gpu(), depth, [height, width, channels.count()], strides)?
                .write(backend, buffer)
        }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        if let Memory::Gpu(memory, gpu) = &mut self.memory
            && let Some(memory) = memory.take()
        {
            gpu.lender.take_back(memory);
        }
    }
}
