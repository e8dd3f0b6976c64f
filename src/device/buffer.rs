//! An image on either device.

use super::cpu::buffer::CpuBuffer;
use super::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::view::ImageView;
use crate::image::{Image, Shape};

/// An address, a shape and a pitch. Clones and windows share their memory, which is copied before it is changed.
///
/// A back end is only ever given its own buffers, so asking for the other device's is a bug, and panics.
#[derive(Clone)]
pub enum Buffer {
    Cpu(CpuBuffer),
    Cuda(GpuBuffer),
}

impl From<Image> for Buffer {
    fn from(image: Image) -> Self {
        Self::Cpu(image.into())
    }
}

impl From<GpuBuffer> for Buffer {
    fn from(buffer: GpuBuffer) -> Self {
        Self::Cuda(buffer)
    }
}

impl Buffer {
    pub fn shape(&self) -> Shape {
        match self {
            Self::Cpu(buffer) => buffer.view().shape(),
            Self::Cuda(buffer) => buffer.shape,
        }
    }

    #[inline]
    pub fn cpu(&self) -> &CpuBuffer {
        let Self::Cpu(buffer) = self else { panic!("the buffer is on the GPU") };
        buffer
    }

    #[inline]
    pub fn cpu_view(&self) -> ImageView<'_> {
        self.cpu().view()
    }

    pub fn cpu_mut(&mut self) -> &mut CpuBuffer {
        let Self::Cpu(buffer) = self else { panic!("the buffer is on the GPU") };
        buffer
    }

    pub fn gpu(&self) -> &GpuBuffer {
        let Self::Cuda(buffer) = self else { panic!("the buffer is on the CPU") };
        buffer
    }

    /// Returns it for a kernel to change, having copied it if its memory is shared.
    pub fn gpu_mut(&mut self, stream: &Stream) -> Result<&GpuBuffer> {
        if self.gpu().is_shared() {
            *self = stream.copy(self.gpu().view())?.into();
        }
        Ok(self.gpu())
    }
}
