//! An NVIDIA GPU as a device. The driver is loaded at run time, so the same binary starts without one.

pub mod buffer;
pub mod context;
mod driver;
pub mod embedded;
mod gpu;
mod inspect;
mod lane_copies;
mod lanes;
mod launch;
mod lending;
mod modules;
pub mod queue;
mod recording;
mod staging;
pub mod stream;
mod transfer;

pub use buffer::GpuBuffer;
pub use context::{Unavailable, is_shareable};
pub use driver::is_installed;
pub use gpu::Gpu;
pub use inspect::{GpuDescription, KernelResources, gpus};
pub use stream::Stream;
