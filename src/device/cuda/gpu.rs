//! A started GPU.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cudarc::driver::sys::CUdevice_attribute;

use super::context::{Context, Unavailable};
use super::lending::Lender;
use super::modules::Modules;
use crate::device::abi::COPY_ROWS;
use crate::image::Depth;

/// The most memory that the files in flight take on the GPU, which leaves the rest to other programs.
const MOST_BYTES_IN_FLIGHT: u64 = 2560 << 20;

/// What every stream on a GPU shares.
pub struct Gpu {
    pub context: Arc<Context>,
    pub modules: Modules,
    pub lender: Lender,
    pub multiprocessors: usize,
    pub name: String,
    /// The memory that the files in flight may take together.
    pub budget_bytes: u64,
    /// How many images have been copied to the GPU, and how many back.
    pub uploads: AtomicU64,
    pub downloads: AtomicU64,
}

impl Gpu {
    pub fn start(index: usize) -> Result<Self, Unavailable> {
        let context = Arc::new(Context::start(index)?);
        // The rest is for the allocator's fragments, the streams' spare blocks and the kernels' code.
        let budget_bytes = MOST_BYTES_IN_FLIGHT.min(context.free_bytes()? as u64 / 2);
        context.keep_freed_memory(u64::MAX)?;
        let gpu = Self {
            lender: Lender::new(context.clone()),
            modules: Modules::new(context.clone())?,
            multiprocessors: context
                .device
                .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            name: context.device.name()?,
            budget_bytes,
            uploads: AtomicU64::new(0),
            downloads: AtomicU64::new(0),
            context,
        };
        // A driver that refuses our code is found now, so that `--gpu` fails as it does with no GPU.
        gpu.modules.function(&COPY_ROWS, Depth::U8, [])?;
        Ok(gpu)
    }
}
