//! Linear filters along x and y, on which the blurs, resizing and sharpening are built.

pub mod abi;
mod cpu;
pub mod cuda;
pub mod filter;
pub mod kernel;
pub mod resample;
pub mod stages;

use crate::device::{Backend, Buffer};
use crate::error::Result;
use stages::Stages;

/// Runs the stages of a blur or a resize on a source whose samples are all finite.
pub fn run(backend: &Backend, source: &Buffer, stages: &Stages) -> Result<Buffer> {
    match backend {
        Backend::Cpu(isa) => {
            cpu::passes::run(*isa, source.cpu_view(), &stages.passes(source.shape())).map(Buffer::from)
        }
        Backend::Cuda(stream) => cuda::stages::run(stream, source.gpu(), stages).map(Buffer::from),
    }
}

/// Replaces an image by its blur, in its own memory if that is faster on this device.
pub fn run_in_place(backend: &Backend, image: &mut Buffer, stages: &Stages) -> Result<()> {
    if let Backend::Cpu(isa) = backend
        && image.cpu().is_whole()
    {
        let passes = stages.passes(image.shape());
        return cpu::passes::run_in_place(*isa, image.cpu_mut().packed_mut()?, &passes);
    }
    *image = run(backend, image, stages)?;
    Ok(())
}
