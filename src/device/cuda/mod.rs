//! An NVIDIA GPU as a device. The driver is loaded at run time, so the same binary starts without one.

pub mod buffer;
pub mod context;
pub mod driver;
pub mod embedded;
pub mod gpu;
pub mod inspect;
pub mod lane_copies;
pub mod lanes;
pub mod launch;
pub mod lending;
pub mod modules;
pub mod queue;
pub mod recording;
pub mod staging;
pub mod stream;
pub mod transfer;

pub use buffer::GpuBuffer;
pub use context::{Unavailable, is_shareable};
pub use driver::is_installed;
pub use gpu::Gpu;
pub use inspect::{GpuDescription, KernelResources, gpus};
pub use stream::Stream;
