//! The device that a task runs on, and what both do alike with their buffers.

use std::sync::Arc;

use super::buffer::Buffer;
use super::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::simd::Isa;

/// Work on the GPU is queued, and only a method that returns a result to the host waits for it.
#[derive(Clone)]
pub enum Backend {
    Cpu(Isa),
    Cuda(Arc<Stream>),
}

impl Backend {
    pub fn is_gpu(&self) -> bool {
        matches!(self, Self::Cuda(_))
    }

    /// Puts an image's picture on the device, without its bands.
    pub fn upload(&self, image: &Image) -> Result<Buffer> {
        match self {
            Self::Cpu(_) => Ok(image.clone().into()),
            Self::Cuda(stream) => stream.upload(image).map(Buffer::from),
        }
    }

    pub fn download(&self, buffer: &Buffer) -> Result<Image> {
        match self {
            Self::Cpu(_) => buffer.cpu().packed(),
            Self::Cuda(stream) => stream.download(buffer.gpu()),
        }
    }

    pub fn zeroed(&self, shape: Shape) -> Result<Buffer> {
        match self {
            Self::Cpu(_) => Image::zeroed(shape).map(Buffer::from),
            Self::Cuda(stream) => GpuBuffer::zeroed(stream, shape).map(Buffer::from),
        }
    }

    pub fn copy(&self, source: &Buffer) -> Result<Buffer> {
        match self {
            Self::Cpu(_) => Image::of_view(source.cpu_view()).map(Buffer::from),
            Self::Cuda(stream) => stream.copy(source.gpu().view()).map(Buffer::from),
        }
    }

    /// Returns a window of the source. It is copied only where the kernels' wide loads would be out of line.
    pub fn crop(&self, source: &Buffer, window: Window) -> Result<Buffer> {
        match self {
            Self::Cpu(_) => Ok(Buffer::Cpu(source.cpu().window(window))),
            Self::Cuda(stream) => stream.crop(source.gpu(), window).map(Buffer::from),
        }
    }

    /// Copies the source into a larger image of the same pixel type, with its top left at this pixel.
    pub fn paste(&self, source: &Buffer, target: &mut Buffer, corner: [usize; 2]) -> Result<()> {
        match self {
            Self::Cpu(_) => target.cpu_mut().paste(source.cpu_view(), corner),
            Self::Cuda(stream) => {
                let window = Window::whole(source.shape()).shifted(corner);
                stream.copy_into(source.gpu().view(), target.gpu_mut(stream)?.view().window(window))
            }
        }
    }

    /// Waits for the work that was queued.
    pub fn finish(&self) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            Self::Cuda(stream) => stream.wait(),
        }
    }
}
