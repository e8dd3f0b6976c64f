//! Blurs, resizes, masks, redacts and measures images on an NVIDIA GPU, with a fast CPU fallback.
//!
//! ```
//! use gpublur::{Blur, Channels, Device, Engine, Image, Pipeline, Reduce, Samples};
//!
//! let engine = Engine::new(Device::Auto);
//! let image = Image::new(64, 64, Channels::Grey, Samples::U8(vec![200; 64 * 64]))?;
//! let outcome = engine.run(&image, &Pipeline::new().then(Blur::gaussian(3.0)?).then(Reduce::new()))?;
//! assert_eq!(outcome.statistics[0].channels[0].mean, Some(200.0));
//! # Ok::<(), gpublur::Error>(())
//! ```
//!
//! - An [`Engine`] holds a device. Make one and keep it.
//! - [`Blur`], [`Resize`], [`Sharpen`], [`Mask`], [`Redact`] and [`Reduce`] work on an [`Image`], alone or
//!   as a [`Pipeline`], and all but a resize within a [`Region`].
//! - [`FileOptions`] reads and writes one image. [`Engine::run_file`] takes a file with all its
//!   frames through a pipeline, and a [`Batch`] whole folders, with a report of each file.
//!
//! Depend on it with `default-features = false` to leave the command line out. If nvcc is found
//! when it is built, the kernels are embedded; either way a program starts without a driver.

#![warn(missing_docs)]

pub mod arrays;
mod batch;
mod budget;
mod channel;
mod codec;
mod color;
mod convolution;
mod detect;
mod device;
pub mod diagnostics;
mod error;
pub mod files;
mod image;
mod labels;
mod memory;
mod message;
mod missing;
mod name;
mod ops;
mod outcome;
mod pool;
mod region;
mod run;
mod sequence;
mod simd;
mod step;
mod text;
mod video;
mod xml;

pub use batch::one_file::Input;
pub use batch::{Batch, FileReport, OtherFile, OtherStatus, Status, Worklist};
pub use codec::file_options::{Chroma, Codecs, Compression, FileOptions, KeepMetadata};
pub use codec::format::Format;
pub use color::rgb::Color;
pub use convolution::kernel::Kernel;
pub use convolution::resample::ResizeFilter;
pub use detect::detector::Detector;
pub use device::edge::Edge;
pub use error::{Error, ErrorKind, Result};
pub use image::metadata::loss::Loss;
pub use image::{Channels, Depth, Image, Samples};
pub use labels::Labels;
pub use message::{Message, Setting};
pub use ops::Step;
pub use ops::exports::*;
pub use ops::voxelize::Voxelize;
pub use outcome::Outcome;
pub use outcome::detection::Detection;
pub use outcome::fingerprint::Fingerprint;
pub use outcome::statistics::{ChannelStatistics, Class, Percentile, Statistics};
pub use outcome::warning::Warning;
pub use region::anchor::Anchor;
pub use region::annotations::Coordinates;
pub use region::length::Length;
pub use region::parameters::Region;
pub use run::delegate::Delegate;
pub use run::engine::{Device, Engine, Progress};
pub use run::pipeline::Pipeline;
