//! The CUDA back end. The driver is loaded at run time, so the same binary starts without one.

pub mod blur;
pub mod blur_box;
pub mod blur_enlarge;
pub mod blur_finite;
pub mod blur_mma;
pub mod blur_passes;
pub mod blur_resample;
pub mod blur_tile;
pub mod buffer;
pub mod codecs;
pub mod context;
pub mod coverage;
pub mod driver;
pub mod embedded;
pub mod gpu;
pub mod inspect;
pub mod jpeg_decode;
pub mod jpeg_encode;
pub mod modules;
pub mod png_decode;
pub mod png_encode;
pub mod queue;
pub mod region;
pub mod resize;
pub mod resize_tables;
pub mod segments;
pub mod staging;
pub mod stream;
pub mod transfer;

pub use buffer::Buffer;
pub use context::{Unavailable, is_shareable};
pub use driver::is_installed;
pub use gpu::Gpu;
pub use inspect::{CardDescription, KernelResources, cards};
pub use stream::Stream;
