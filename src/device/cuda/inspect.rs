//! What the GPUs are, and what the kernels ask of them.

use cudarc::driver::sys::{CUdevice_attribute as Attribute, CUfunction_attribute};

use super::context::{CudaDevice, Unavailable, start_driver};
use super::gpu::Gpu;
use crate::device::abi::BLOCK_THREADS;
use crate::error::Result;

/// A GPU that the driver lists.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuDescription {
    /// Its name.
    pub name: String,
    /// The major and the minor number.
    pub compute_capability: [u32; 2],
    /// The number of streaming multiprocessors.
    pub multiprocessors: usize,
    /// All its memory.
    pub memory_bytes: usize,
}

/// What one kernel asks of the GPU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelResources {
    /// Its name.
    pub name: String,
    /// The sample type that it was compiled for.
    pub sample: &'static str,
    /// `sm_90` for machine code, `compute_80` for PTX that the driver compiles.
    pub code: String,
    /// Each thread's registers.
    pub registers: usize,
    /// Each block's shared memory.
    pub shared_bytes: usize,
    /// Each thread's local memory.
    pub local_bytes: usize,
    /// The share of a multiprocessor's threads that its blocks fill.
    pub occupancy: f64,
}

/// Describes every GPU, without starting any.
pub fn gpus() -> std::result::Result<Vec<GpuDescription>, Unavailable> {
    let describe = |gpu: CudaDevice| {
        let name = gpu.name()?;
        let arch = gpu.arch()?;
        Ok(GpuDescription {
            name,
            compute_capability: [arch / 10, arch % 10],
            multiprocessors: gpu.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            memory_bytes: gpu.total_bytes()?,
        })
    };
    start_driver()?.into_iter().map(describe).collect()
}

impl Gpu {
    /// Loads every kernel that this GPU runs.
    pub fn kernel_resources(&self) -> Result<Vec<KernelResources>> {
        use CUfunction_attribute::*;
        let threads =
            self.context.device.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        let mut all = Vec::new();
        for ptx in self.modules.usable_ptx() {
            for (name, _) in ptx.entry_points() {
                let function = self.modules.load_function(ptx.file, ptx.sample, &name)?;
                let kind = if function.code.is_ptx { "compute" } else { "sm" };
                all.push(KernelResources {
                    name,
                    sample: ptx.sample,
                    code: format!("{kind}_{}", function.code.arch),
                    registers: function.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
                    shared_bytes: function.attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
                    local_bytes: function.attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
                    occupancy: (function.resident_blocks * BLOCK_THREADS) as f64 / threads as f64,
                });
            }
        }
        Ok(all)
    }
}
