//! What the cards are, and what the kernels ask of them.

#![allow(missing_docs, reason = "public only through the hidden `diagnostics` module")]

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUmemPool_attribute};
use cudarc::driver::{DriverError, result};

use super::device::{Gpu, Unavailable, start_driver};
use super::modules::EMBEDDED;
use crate::abi::BLOCK_THREADS;
use crate::error::Result;

#[derive(Clone, Debug)]
pub struct Card {
    pub name: String,
    pub compute_capability: [i32; 2],
    pub multiprocessors: i32,
    pub memory_bytes: usize,
}

#[derive(Clone, Debug)]
pub struct KernelResources {
    pub name: String,
    pub sample: &'static str,
    /// `sm_90` for machine code, `compute_80` for PTX that the driver compiles.
    pub code: String,
    pub registers: i32,
    pub shared_bytes: i32,
    pub local_bytes: i32,
    /// The share of a multiprocessor's threads that its blocks fill.
    pub occupancy: f64,
}

/// Every card, without starting any.
pub fn cards() -> std::result::Result<Vec<Card>, Unavailable> {
    let describe = |index: usize| -> std::result::Result<Card, DriverError> {
        let device = result::device::get(index as i32)?;
        // SAFETY: the driver has just given this device.
        let attribute = |attribute| unsafe { result::device::get_attribute(device, attribute) };
        Ok(Card {
            name: result::device::get_name(device)?,
            compute_capability: [
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ],
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            // SAFETY: as above.
            memory_bytes: unsafe { result::device::total_mem(device) }?,
        })
    };
    (0..start_driver()?).map(|index| Ok(describe(index)?)).collect()
}

impl Gpu {
    /// Loads every kernel that this card runs.
    pub fn kernel_resources(&self) -> Result<Vec<KernelResources>> {
        let threads =
            self.context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        let mut all = Vec::new();
        // Every module has compute_80 PTX, whose text names its kernels.
        for module in EMBEDDED.iter().filter(|code| code.is_ptx && code.arch == 80) {
            let Some(code) = self.modules.code(module.file, module.sample) else { continue };
            let text = String::from_utf8_lossy(&module.unpack()).into_owned();
            for name in text.split(".entry ").skip(1).filter_map(|entry| entry.split('(').next()) {
                let kernel = self.modules.kernel_for(module.file, module.sample, name)?;
                all.push(KernelResources {
                    name: name.to_owned(),
                    sample: module.sample,
                    code: format!("{}_{}", if code.is_ptx { "compute" } else { "sm" }, code.arch),
                    registers: kernel.function.num_regs()?,
                    shared_bytes: kernel.function.shared_size_bytes()?,
                    local_bytes: kernel.function.local_size_bytes()?,
                    occupancy: (kernel.resident_blocks * BLOCK_THREADS) as f64 / f64::from(threads),
                });
            }
        }
        Ok(all)
    }

    /// The most device memory that buffers have held at once since the last call, if the card tells.
    pub fn take_peak_bytes(&self) -> Result<Option<u64>> {
        if !self.context.has_async_alloc() {
            return Ok(None);
        }
        let (mut peak, mut reset) = (0_u64, 0_u64);
        let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_HIGH;
        // SAFETY: the device is the live context's, it has pools, and this attribute is a 64-bit integer.
        unsafe {
            let pool = result::device::get_mem_pool(self.context.cu_device())?;
            sys::cuMemPoolGetAttribute(pool, attribute, (&raw mut peak).cast()).result()?;
            sys::cuMemPoolSetAttribute(pool, attribute, (&raw mut reset).cast()).result()?;
        }
        Ok(Some(peak))
    }
}
