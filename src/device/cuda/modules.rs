//! Loads each embedded module, and each kernel in it, when it is first needed.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use cudarc::driver::sys::{CUdevice_attribute, CUfunction, CUfunction_attribute, CUmodule};

use super::context::Context;
use super::driver::{self, DriverError, DriverResult};
use super::embedded::{EMBEDDED, Embedded};
use crate::device::abi::BLOCK_THREADS;
use crate::device::declare::KernelHandle;
use crate::image::Depth;

/// A loaded kernel. It is valid for as long as the [`Modules`] that gave it.
#[derive(Clone, Copy)]
pub struct Function {
    pub raw: CUfunction,
    /// How many of its blocks a multiprocessor holds at once; 0 if the GPU has no room for one.
    pub resident_blocks: usize,
    pub code: &'static Embedded,
}

impl Function {
    pub fn attribute(self, attribute: CUfunction_attribute) -> DriverResult<usize> {
        let mut value = 0;
        // SAFETY: the function is loaded, and the pointer is to a live integer.
        unsafe { driver::cuFuncGetAttribute(&mut value, attribute, self.raw) }.map(|()| value as usize)
    }
}

type Module = (CUmodule, &'static Embedded);
/// A kernel file, and its sample type.
type ModuleKey = (&'static str, &'static str);
/// A kernel's name pattern, the index of its variant, and its sample type.
type FunctionKey = (&'static str, usize, &'static str);

pub struct Modules {
    context: Arc<Context>,
    arch: u32,
    shared_memory: usize,
    /// `GPUBLUR_PTX=75` takes only PTX that a GPU of that generation runs, to try on this GPU what older ones run.
    forced_ptx: Option<u32>,
    /// Each has a lock of its own, so that threads can load different modules at once.
    modules: Mutex<HashMap<ModuleKey, Arc<Mutex<Option<Module>>>>>,
    functions: RwLock<HashMap<FunctionKey, Function>>,
    /// Set once the driver has refused machine code, so that no more of it is tried.
    needs_ptx: OnceLock<()>,
}

// SAFETY: the driver lets any thread use modules and functions.
unsafe impl Send for Modules {}
// SAFETY: as above.
unsafe impl Sync for Modules {}

fn sample_name(depth: Depth) -> &'static str {
    match depth {
        Depth::U8 => "u8",
        Depth::U16 => "u16",
        Depth::F16 => "f16",
        Depth::F32 => "f32",
    }
}

impl Modules {
    pub fn new(context: Arc<Context>) -> DriverResult<Self> {
        Ok(Self {
            arch: context.device.arch()?,
            shared_memory: context
                .device
                .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
            forced_ptx: std::env::var("GPUBLUR_PTX").ok().and_then(|arch| arch.parse().ok()),
            context,
            modules: Mutex::default(),
            functions: RwLock::default(),
            needs_ptx: OnceLock::new(),
        })
    }

    /// Whether this build has code of the file for this GPU.
    pub fn has(&self, file: &str, sample: &str) -> bool {
        self.best_code(file, sample, true).is_some()
    }

    /// Returns the PTX of every module that this GPU runs.
    pub fn usable_ptx(&self) -> impl Iterator<Item = &'static Embedded> {
        let is_best = |code: &&Embedded| {
            self.best_code(code.file, code.sample, true).is_some_and(|best| std::ptr::eq(best, *code))
        };
        EMBEDDED.iter().filter(is_best)
    }

    /// Whether the GPU is one for data centres. On the others, TF32 is no faster than plain floats.
    pub fn has_fast_tf32(&self) -> bool {
        matches!(self.arch, 80 | 90 | 100)
    }

    /// Returns machine code of this GPU's generation, or the newest PTX that the GPU runs.
    fn best_code(&self, file: &str, sample: &str, is_ptx: bool) -> Option<&'static Embedded> {
        let is_usable = |code: &&Embedded| match self.forced_ptx {
            Some(arch) => code.is_ptx && code.arch <= arch,
            None => code.is_ptx || code.arch / 10 == self.arch / 10,
        };
        EMBEDDED
            .iter()
            .filter(|code| code.file == file && code.sample == sample && code.is_ptx == is_ptx)
            .filter(|code| code.arch <= self.arch)
            .filter(is_usable)
            .max_by_key(|code| code.arch)
    }

    pub fn function<Args, const N: usize>(
        &self,
        kernel: &KernelHandle<Args, N>,
        depth: Depth,
        variant: [usize; N],
    ) -> DriverResult<Function> {
        let index =
            kernel.variants.iter().position(|own| *own == variant).expect("the table lists the variant");
        let key = (kernel.pattern, index, sample_name(depth));
        if let Some(&function) = self.functions.read().unwrap().get(&key) {
            return Ok(function);
        }
        let function = self.load_function(kernel.file, sample_name(depth), &kernel.name(variant))?;
        self.functions.write().unwrap().insert(key, function);
        Ok(function)
    }

    pub fn load_function(
        &self,
        file: &'static str,
        sample: &'static str,
        name: &str,
    ) -> DriverResult<Function> {
        self.context.bind()?;
        let (module, code) = self.module(file, sample)?;
        let name = CString::new(name).expect("a name has no NUL");
        let mut function = Function { raw: null_mut(), resident_blocks: 0, code };
        let mut blocks = 0;
        // SAFETY: the module is loaded, the name is a C string, and the pointer is to a live handle.
        unsafe { driver::cuModuleGetFunction(&mut function.raw, module, name.as_ptr()) }?;
        let shared_bytes = function.attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        if shared_bytes <= self.shared_memory {
            let threads = BLOCK_THREADS as i32;
            // SAFETY: the function is loaded, and the pointer is to a live integer.
            unsafe {
                driver::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function.raw, threads, 0)
            }?;
        }
        Ok(Function { resident_blocks: blocks as usize, ..function })
    }

    fn module(&self, file: &'static str, sample: &'static str) -> DriverResult<Module> {
        let slot = self.modules.lock().unwrap().entry((file, sample)).or_default().clone();
        let mut slot = slot.lock().unwrap();
        if let Some(module) = *slot {
            return Ok(module);
        }
        if self.needs_ptx.get().is_none()
            && let Some(code) = self.best_code(file, sample, false)
        {
            match load(code) {
                // A Jetson Orin is of the generation of sm_80, but does not run its machine code.
                Err(error) if error.refuses_code() => _ = self.needs_ptx.set(()),
                result => return Ok(*slot.insert(result?)),
            }
        }
        let ptx = self.best_code(file, sample, true).ok_or(DriverError::NO_BINARY_FOR_GPU)?;
        Ok(*slot.insert(load(ptx)?))
    }
}

fn load(code: &'static Embedded) -> DriverResult<Module> {
    let mut module = null_mut();
    let mut bytes = code.unpack();
    // PTX is read as a C string.
    bytes.push(0);
    // SAFETY: the bytes are a whole cubin or a C string of PTX, and the pointer is to a live handle.
    unsafe { driver::cuModuleLoadData(&mut module, bytes.as_ptr().cast()) }.map(|()| (module, code))
}

impl Drop for Modules {
    fn drop(&mut self) {
        _ = self.context.bind();
        for (module, _) in self.modules.get_mut().unwrap().values().filter_map(|slot| *slot.lock().unwrap()) {
            // SAFETY: every stream that could launch its kernels held these modules, and has finished.
            _ = unsafe { driver::cuModuleUnload(module) };
        }
    }
}
