//! The CUDA driver's entry points, as cudarc declares them.
//!
//! cudarc's own wrappers return the status as an enum, for which a code that it does not list is
//! undefined behaviour. These take the same arguments, and read the status as a plain integer.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use cudarc::driver::sys::{
    self, CUDA_MEMCPY2D, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction,
    CUfunction_attribute, CUmemPool_attribute, CUmemPoolProps, CUmemoryPool, CUmodule, CUstream,
};
use libloading::Library;

use crate::error::{Error, ErrorKind};
use crate::message::{Message, Setting, message};

/// A status other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DriverError(pub u32);

pub type DriverResult<T = ()> = Result<T, DriverError>;

impl DriverError {
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NO_DEVICE: Self = Self(100);
    pub const NO_BINARY_FOR_GPU: Self = Self(209);
    pub const NOT_READY: Self = Self(600);
    const NOT_FOUND: Self = Self(500);

    /// Whether the driver will not load a module's code, though it may load other code.
    pub fn refuses_code(self) -> bool {
        // INVALID_IMAGE, NO_BINARY_FOR_GPU, INVALID_PTX, UNSUPPORTED_PTX_VERSION and INVALID_SOURCE.
        matches!(self.0, 200 | 209 | 218 | 222 | 300)
    }

    fn meaning(self) -> Message {
        match self.0 {
            2 => message!["the GPU is out of memory; free some, or use ", Setting::Cpu],
            3 => "CUDA is not started, and cannot be after a fork; start processes with spawn".into(),
            34 => "libcuda is the toolkit's stub, not a driver; check LD_LIBRARY_PATH".into(),
            46 => message!["the GPU is busy: it is in exclusive mode, and another program has it; wait, or use ", Setting::Cpu],
            100 => "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES".into(),
            803 => "libcuda and the kernel's NVIDIA module differ in version; reboot".into(),
            _ if self.refuses_code() => {
                "the NVIDIA driver refuses gpublur's kernels; update it, or run scripts/install-nvcc and build again".into()
            }
            _ => message!["CUDA failed; check nvidia-smi, or use ", Setting::Cpu],
        }
    }

    pub fn message(self) -> Message {
        let mut name = std::ptr::null();
        // SAFETY: the pointer is to a live variable, which the driver sets to a static C string or to null.
        let lookup = unsafe { cuGetErrorName(self.0, &mut name) };
        let name = if lookup.is_ok() && !name.is_null() {
            // SAFETY: the driver has pointed it at a static C string.
            unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned()
        } else {
            format!("CUDA error {}", self.0)
        };
        message![self.meaning(), format!(" ({name})")]
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let kind = if error == DriverError::OUT_OF_MEMORY { ErrorKind::GpuMemory } else { ErrorKind::Gpu };
        Self::new(kind, error.message())
    }
}

/// Returns the driver, which stays loaded for good.
fn library() -> Option<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    // SAFETY: this only loads NVIDIA's library, whose initialisers are sound to run at any time.
    let load = |name| unsafe { Library::new(name) }.ok();
    // The name with no version can be the toolkit's stub.
    LIBRARY.get_or_init(|| ["libcuda.so.1", "libcuda.so", "nvcuda.dll"].into_iter().find_map(load)).as_ref()
}

pub fn is_installed() -> bool {
    library().is_some()
}

type Symbol = OnceLock<Option<unsafe extern "C" fn()>>;

fn look_up(symbol: &Symbol, name: &str) -> DriverResult<unsafe extern "C" fn()> {
    // SAFETY: it is called only once it has its true signature, and the library stays loaded for good.
    let load = || unsafe { library()?.get(name).ok().map(|function| *function) };
    symbol.get_or_init(load).ok_or(DriverError::NOT_FOUND)
}

macro_rules! entry_points {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// # Safety
        /// The arguments must be what NVIDIA documents for the function of this name.
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "it is the driver's own signature")]
        pub unsafe fn $name($($argument: $type),*) -> DriverResult {
            type Function = unsafe extern "C" fn($($type),*) -> u32;
            static SYMBOL: Symbol = OnceLock::new();
            let symbol = look_up(&SYMBOL, stringify!($name))?;
            // SAFETY: the symbol has this signature, and the caller vouches for the arguments.
            match unsafe { std::mem::transmute::<unsafe extern "C" fn(), Function>(symbol)($($argument),*) } {
                0 => Ok(()),
                code => Err(DriverError(code)),
            }
        }
    )*};
}

/// Also has the compiler check each signature against cudarc's.
macro_rules! checked_entry_points {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        entry_points!($($name($($argument: $type),*);)*);
        $(const _: unsafe fn($($type),*) -> sys::CUresult = sys::$name;)*
    };
}

entry_points!(cuGetErrorName(code: u32, name: *mut *const c_char););

checked_entry_points! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, index: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxGetCurrent(context: *mut CUcontext);
    cuCtxSynchronize();

    cuModuleLoadData(module: *mut CUmodule, code: *const c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: CUfunction, threads: c_int, shared: usize);
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared: c_uint, stream: CUstream, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );

    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *mut c_void);
    cuMemPoolGetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *mut c_void);
    cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
    cuMemPoolDestroy(pool: CUmemoryPool);
    cuMemPoolTrimTo(pool: CUmemoryPool, bytes: usize);
    cuMemAllocFromPoolAsync(address: *mut CUdeviceptr, bytes: usize, pool: CUmemoryPool, stream: CUstream);
    cuMemFreeAsync(address: CUdeviceptr, stream: CUstream);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemHostAlloc(memory: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemFreeHost(memory: *mut c_void);
    cuMemsetD8Async(address: CUdeviceptr, value: u8, bytes: usize, stream: CUstream);
    cuMemcpyHtoDAsync_v2(target: CUdeviceptr, source: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(target: *mut c_void, source: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpyDtoDAsync_v2(target: CUdeviceptr, source: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: CUstream);

    cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamQuery(stream: CUstream);
    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventSynchronize(event: CUevent);
    cuEventDestroy_v2(event: CUevent);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
}
