//! Starts the driver and a card, or says why that cannot be done.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};

use super::modules::{self, Modules};
use crate::error::{Error, ErrorKind};

const OLDEST_CARD: u32 = 75;

/// Why no GPU can be used, with the remedy.
#[derive(Clone, Debug)]
pub struct Unavailable {
    pub reason: String,
    /// A machine with no driver is an ordinary one; with a driver, the user expects the GPU.
    pub has_driver: bool,
}

impl Unavailable {
    pub fn with_driver(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), has_driver: true }
    }
}

impl From<DriverError> for Unavailable {
    fn from(error: DriverError) -> Self {
        Self::with_driver(explain(error))
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let full = error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY;
        Self::new(if full { ErrorKind::GpuMemory } else { ErrorKind::Gpu }, explain(error))
    }
}

fn explain(error: DriverError) -> String {
    use CUresult::*;
    let meaning = match error.0 {
        CUDA_ERROR_NO_DEVICE => "the NVIDIA driver sees no card; check nvidia-smi and CUDA_VISIBLE_DEVICES",
        CUDA_ERROR_OUT_OF_MEMORY => "the card is out of memory; free some, or use --cpu",
        CUDA_ERROR_STUB_LIBRARY => "libcuda is the toolkit's stub, not a driver; check LD_LIBRARY_PATH",
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => {
            "libcuda and the kernel's NVIDIA module differ in version; reboot"
        }
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION | CUDA_ERROR_INVALID_IMAGE | CUDA_ERROR_NO_BINARY_FOR_GPU => {
            "the NVIDIA driver is older than the nvcc that built gpublur; update it, or rebuild with an older nvcc"
        }
        _ => "CUDA failed; check nvidia-smi, or use --cpu",
    };
    format!("{meaning} ({:?})", error.0)
}

/// Loads the driver and returns the number of cards, which is at least one.
pub fn start_driver() -> Result<usize, Unavailable> {
    if !has_driver() {
        let reason = "no NVIDIA driver was found (libcuda); install one, or in a container pass the GPU in";
        return Err(Unavailable { reason: reason.into(), has_driver: false });
    }
    if modules::EMBEDDED.is_empty() {
        return Err(Unavailable::with_driver(
            "built without kernels; run scripts/install-nvcc and build again",
        ));
    }
    // Checked first, because cudarc panics on an entry point that an old driver lacks.
    let version = driver_version()?;
    if version / 1000 < modules::NVCC_MAJOR {
        return Err(Unavailable::with_driver(format!(
            "the NVIDIA driver is too old: it runs CUDA {}.{} and the kernels need {}; update it, or rebuild with \
             an older nvcc",
            version / 1000,
            version % 1000 / 10,
            modules::NVCC_MAJOR
        )));
    }
    result::init()?;
    match result::device::get_count()? {
        0 => Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE).into()),
        count => Ok(count as usize),
    }
}

/// The newest CUDA that the driver runs, if there is a driver.
pub fn driver_major() -> Option<u32> {
    has_driver().then(driver_version)?.ok().map(|version| version / 1000)
}

pub fn has_driver() -> bool {
    // SAFETY: this only loads NVIDIA's library, whose initialisers are sound to run at any time.
    unsafe { sys::is_culib_present() }
}

fn driver_version() -> Result<u32, DriverError> {
    let mut version = 0;
    // SAFETY: the library is present, and the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    Ok(version as u32)
}

/// A started card, shared by every lane.
pub struct Gpu {
    pub(super) context: Arc<CudaContext>,
    pub(super) modules: Modules,
    pub(super) multiprocessors: usize,
    pub name: String,
    /// Images copied to the card and back.
    pub uploads: AtomicU64,
    pub downloads: AtomicU64,
}

impl Gpu {
    pub fn start(index: usize) -> Result<Self, Unavailable> {
        let count = start_driver()?;
        if index >= count {
            let reason = format!("there is no GPU {index}; --gpu-index can be 0 to {} here", count - 1);
            return Err(Unavailable::with_driver(reason));
        }
        let context = CudaContext::new(index)?;
        // SAFETY: a buffer is used only on the stream that allocated it, or handed to another after
        // that stream was waited for, so cudarc need not order streams with events.
        unsafe { context.disable_event_tracking() };
        let name = context.name()?;
        let (major, minor) = context.compute_capability()?;
        let arch = (10 * major + minor) as u32;
        if arch < OLDEST_CARD {
            let reason =
                format!("{name} has compute capability {major}.{minor}, and 7.5 (Turing) is the least");
            return Err(Unavailable::with_driver(reason));
        }
        keep_freed_memory(&context)?;
        let attribute = |attribute| context.attribute(attribute).map(|value| value as usize);
        let shared_memory = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
        let gpu = Self {
            modules: Modules::new(context.clone(), arch, shared_memory),
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            name: format!("GPU {index} ({name})"),
            uploads: AtomicU64::new(0),
            downloads: AtomicU64::new(0),
            context,
        };
        // A driver that refuses our code is found now, while the input is still being decoded.
        gpu.modules.try_one().map_err(|error| Unavailable::with_driver(error.to_string()))?;
        Ok(gpu)
    }
}

/// Turns the driver's stream-ordered allocator into a pool: by default it gives memory back at
/// every wait, and mapping it again takes longer than the kernels.
fn keep_freed_memory(context: &CudaContext) -> Result<(), DriverError> {
    if !context.has_async_alloc() {
        return Ok(());
    }
    let mut threshold = u64::MAX;
    // SAFETY: the device is the live context's, it has pools, and this attribute is a 64-bit integer.
    unsafe {
        let pool = result::device::get_mem_pool(context.cu_device())?;
        let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        sys::cuMemPoolSetAttribute(pool, attribute, (&raw mut threshold).cast()).result()
    }
}
