//! Starts the driver and a GPU's context, or says why that cannot be done.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;

use cudarc::driver::sys::{
    CUcontext, CUdevice, CUdevice_attribute as Attribute, CUmemAllocationType, CUmemLocationType,
    CUmemPool_attribute, CUmemPoolProps, CUmemoryPool,
};

use super::driver::{self, DriverError, DriverResult};
use super::embedded::{EMBEDDED, NVCC_MAJOR};
use crate::message::{Message, Setting, message};

/// The compute capability of the oldest GPU that gpublur runs on, times ten.
const OLDEST_GPU: u32 = 75;

/// Why no GPU can be used, with the remedy.
#[derive(Clone, Debug)]
pub struct Unavailable {
    pub reason: Message,
    /// A machine with no driver is an ordinary one; with a driver, the user expects the GPU.
    pub has_driver: bool,
}

impl Unavailable {
    pub fn with_driver(reason: impl Into<Message>) -> Self {
        Self { reason: reason.into(), has_driver: true }
    }
}

impl From<DriverError> for Unavailable {
    fn from(error: DriverError) -> Self {
        Self::with_driver(error.message())
    }
}

/// Loads the driver and returns its GPUs, of which there is at least one.
pub fn start_driver() -> Result<Vec<CudaDevice>, Unavailable> {
    if !driver::is_installed() {
        let reason = "no NVIDIA driver was found (libcuda); install one, or in a container pass the GPU in";
        return Err(Unavailable { reason: reason.into(), has_driver: false });
    }
    if EMBEDDED.is_empty() {
        return Err(Unavailable::with_driver(
            "built without kernels; run scripts/install-nvcc and build again",
        ));
    }
    let mut version = 0;
    let mut count = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { driver::cuDriverGetVersion(&mut version) }?;
    let major = version as u32 / 1000;
    let minor = version % 1000 / 10;
    if major < NVCC_MAJOR {
        return Err(Unavailable::with_driver(format!(
            "the NVIDIA driver is too old: it runs CUDA {major}.{minor} and the kernels need {NVCC_MAJOR}; \
             update it, or run scripts/install-nvcc and build again"
        )));
    }
    // SAFETY: the flags must be 0, and the pointer is to a live integer.
    unsafe { driver::cuInit(0).and_then(|()| driver::cuDeviceGetCount(&mut count)) }?;
    if count == 0 {
        return Err(DriverError::NO_DEVICE.into());
    }
    let gpu = |index| {
        let mut device = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { driver::cuDeviceGet(&mut device, index) }.map(|()| CudaDevice(device))
    };
    Ok((0..count).map(gpu).collect::<DriverResult<_>>()?)
}

/// Whether the GPU exists, and other programs could still use it while this one did. Asking starts no context.
pub fn is_shareable(index: usize) -> bool {
    start_driver().is_ok_and(|gpus| gpus.get(index).is_some_and(|gpu| gpu.is_shareable()))
}

/// A GPU that the driver has listed. Asking about it starts nothing.
#[derive(Clone, Copy)]
pub struct CudaDevice(CUdevice);

impl CudaDevice {
    pub fn attribute(self, attribute: Attribute) -> DriverResult<usize> {
        let mut value = 0;
        // SAFETY: the driver gave this device, and the pointer is to a live integer.
        unsafe { driver::cuDeviceGetAttribute(&mut value, attribute, self.0) }.map(|()| value as usize)
    }

    /// Whether it is in the default compute mode, and not an exclusive one.
    pub fn is_shareable(self) -> bool {
        self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == Ok(0)
    }

    pub fn name(self) -> DriverResult<String> {
        let mut name = [0_u8; 256];
        // SAFETY: the driver writes at most as many bytes as it is told that there are.
        unsafe { driver::cuDeviceGetName(name.as_mut_ptr().cast::<c_char>(), name.len() as i32, self.0) }?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    /// Returns the compute capability times ten, such as 75.
    pub fn arch(self) -> DriverResult<u32> {
        let major = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok((10 * major + self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32)
    }

    pub fn total_bytes(self) -> DriverResult<usize> {
        let mut bytes = 0;
        // SAFETY: the driver gave this device, and the pointer is to a live integer.
        unsafe { driver::cuDeviceTotalMem_v2(&mut bytes, self.0) }.map(|()| bytes)
    }
}

/// A GPU's primary context. Whatever is made in it holds an `Arc` of it.
pub struct Context {
    raw: CUcontext,
    pub device: CudaDevice,
    /// The stream-ordered allocator, if the GPU has one. The GPU's default pool may be another library's.
    pub pool: Option<CUmemoryPool>,
    /// How many lists have been launched in it.
    pub launches: AtomicU64,
}

// SAFETY: the driver lets any thread use a context.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn start(index: usize) -> Result<Self, Unavailable> {
        let gpus = start_driver()?;
        let Some(&gpu) = gpus.get(index) else {
            let reason = message![
                format!("there is no GPU {index}; "),
                Setting::GpuIndex,
                format!(" can be 0 to {} here", gpus.len() - 1)
            ];
            return Err(Unavailable::with_driver(reason));
        };
        let arch = gpu.arch()?;
        if arch < OLDEST_GPU {
            let name = gpu.name()?;
            let major = arch / 10;
            let minor = arch % 10;
            let reason =
                format!("{name} has compute capability {major}.{minor}, and 7.5 (Turing) is the least");
            return Err(Unavailable::with_driver(reason));
        }
        let has_pool = gpu.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
        let mut raw = null_mut();
        // SAFETY: the driver gave this device, and the pointer is to a live handle.
        unsafe { driver::cuDevicePrimaryCtxRetain(&mut raw, gpu.0) }?;
        let mut context = Self { raw, device: gpu, pool: None, launches: AtomicU64::new(0) };
        if has_pool {
            context.pool = Some(context.new_pool()?);
        }
        Ok(context)
    }

    fn new_pool(&self) -> DriverResult<CUmemoryPool> {
        let mut pool = null_mut();
        self.bind()?;
        // SAFETY: zero is a valid value of every field, and the pointers are to live variables.
        unsafe {
            let mut properties: CUmemPoolProps = std::mem::zeroed();
            properties.allocType = CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = self.device.0;
            driver::cuMemPoolCreate(&mut pool, &properties)?;
        }
        Ok(pool)
    }

    /// Gives back the freed memory beyond so many bytes.
    pub fn trim(&self, bytes: u64) -> DriverResult {
        let Some(pool) = self.pool else { return Ok(()) };
        // SAFETY: the pool lives as long as `self`.
        unsafe { driver::cuMemPoolTrimTo(pool, bytes as usize) }
    }

    /// Waits for all the work on this GPU in this process, whichever library queued it.
    pub fn wait_for_all(&self) -> DriverResult {
        self.bind()?;
        // SAFETY: the context is current.
        unsafe { driver::cuCtxSynchronize() }
    }

    /// Makes this the calling thread's context. That only sets a thread-local variable.
    pub fn bind(&self) -> DriverResult {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { driver::cuCtxSetCurrent(self.raw) }
    }

    pub fn free_bytes(&self) -> DriverResult<usize> {
        let mut free = 0;
        let mut total = 0;
        self.bind()?;
        // SAFETY: the context is current, and the pointers are to live integers.
        unsafe { driver::cuMemGetInfo_v2(&mut free, &mut total) }.map(|()| free)
    }

    /// Sets how much freed memory the allocator keeps. By default it gives all of it back at every
    /// wait, and mapping it again takes longer than the kernels.
    pub fn keep_freed_memory(&self, bytes: u64) -> DriverResult {
        self.replace_pool_attribute(CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, bytes).map(drop)
    }

    /// Returns the most memory that buffers have held at once since the last call, if the GPU tells.
    pub fn take_peak_bytes(&self) -> DriverResult<Option<u64>> {
        self.replace_pool_attribute(CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_HIGH, 0)
    }

    fn replace_pool_attribute(
        &self,
        attribute: CUmemPool_attribute,
        mut new: u64,
    ) -> DriverResult<Option<u64>> {
        let Some(pool) = self.pool else { return Ok(None) };
        let mut old = 0_u64;
        // SAFETY: the pool is live, and both attributes that are passed here are 64-bit integers.
        unsafe {
            driver::cuMemPoolGetAttribute(pool, attribute, (&raw mut old).cast())?;
            driver::cuMemPoolSetAttribute(pool, attribute, (&raw mut new).cast())?;
        }
        Ok(Some(old))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(pool) = self.pool {
            // SAFETY: the pool is not used again, and the driver frees it once its last block is.
            _ = unsafe { driver::cuMemPoolDestroy(pool) };
        }
        // SAFETY: this balances the retain in `start`, and nothing that was made in the context is left.
        _ = unsafe { driver::cuDevicePrimaryCtxRelease_v2(self.device.0) };
    }
}

/// Puts a thread's context back when it is dropped. To other libraries, that context is the current device.
pub struct CallersContext(CUcontext);

impl CallersContext {
    pub fn save() -> Self {
        let mut context = null_mut();
        // SAFETY: the pointer is to a live handle, which stays null if CUDA has not started.
        _ = unsafe { driver::cuCtxGetCurrent(&mut context) };
        Self(context)
    }
}

impl Drop for CallersContext {
    fn drop(&mut self) {
        // SAFETY: the context was current on this thread, or is null for none.
        _ = unsafe { driver::cuCtxSetCurrent(self.0) };
    }
}
