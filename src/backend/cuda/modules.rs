//! The embedded kernels. Each module is unpacked and loaded when it is first needed.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaContext, CudaFunction, CudaModule};
use cudarc::nvrtc::Ptx;

use crate::abi::BLOCK_THREADS;
use crate::error::{Error, ErrorKind, Result};
use crate::image::Depth;

/// One kernel file, compiled for one sample type and one architecture.
pub struct Embedded {
    pub file: &'static str,
    pub sample: &'static str,
    pub arch: u32,
    pub is_ptx: bool,
    zlib: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

impl Embedded {
    pub fn unpack(&self) -> Vec<u8> {
        let mut code = Vec::new();
        flate2::read::ZlibDecoder::new(self.zlib).read_to_end(&mut code).expect("build.rs wrote valid zlib");
        code
    }
}

pub struct Kernel {
    pub function: CudaFunction,
    /// How many of its blocks a multiprocessor holds at once; 0 if the card has no room for one.
    pub resident_blocks: usize,
}

pub struct Modules {
    context: Arc<CudaContext>,
    arch: u32,
    shared_memory: usize,
    /// `GPUBLUR_PTX=75` takes that PTX and nothing else, to try on this card what older ones run.
    forced_ptx: Option<u32>,
    modules: Mutex<HashMap<(&'static str, &'static str), Arc<CudaModule>>>,
    kernels: Mutex<HashMap<(String, &'static str), Arc<Kernel>>>,
}

fn sample_name(depth: Depth) -> &'static str {
    match depth {
        Depth::U8 => "u8",
        Depth::U16 => "u16",
        Depth::F16 => "f16",
        Depth::F32 => "f32",
    }
}

impl Modules {
    pub fn new(context: Arc<CudaContext>, arch: u32, shared_memory: usize) -> Self {
        let forced_ptx = std::env::var("GPUBLUR_PTX").ok().and_then(|arch| arch.parse().ok());
        Self {
            context,
            arch,
            shared_memory,
            forced_ptx,
            modules: Mutex::default(),
            kernels: Mutex::default(),
        }
    }

    /// Machine code of this card's generation if there is any, else the newest PTX that it runs.
    pub fn code(&self, file: &str, sample: &str) -> Option<&'static Embedded> {
        let usable = |code: &&Embedded| match self.forced_ptx {
            Some(arch) => code.is_ptx && code.arch == arch,
            None => code.is_ptx || code.arch / 10 == self.arch / 10,
        };
        let candidates = EMBEDDED.iter().filter(|code| (code.file, code.sample) == (file, sample));
        candidates
            .filter(|code| code.arch <= self.arch)
            .filter(usable)
            .max_by_key(|code| (!code.is_ptx, code.arch))
    }

    pub fn try_one(&self) -> Result<()> {
        self.kernel("sharpness", Depth::U8, "sharpness_merge").map(drop)
    }

    pub fn kernel(&self, file: &'static str, depth: Depth, name: &str) -> Result<Arc<Kernel>> {
        self.kernel_for(file, sample_name(depth), name)
    }

    pub fn kernel_for(&self, file: &'static str, sample: &'static str, name: &str) -> Result<Arc<Kernel>> {
        let key = (name.to_owned(), sample);
        if let Some(kernel) = self.kernels.lock().unwrap().get(&key) {
            return Ok(kernel.clone());
        }
        self.context.bind_to_thread()?;
        let function = self.module(file, sample)?.load_function(name)?;
        let resident_blocks = match function.shared_size_bytes()? as usize <= self.shared_memory {
            true => function.occupancy_max_active_blocks_per_multiprocessor(BLOCK_THREADS as u32, 0, None)?,
            false => 0,
        };
        let kernel = Arc::new(Kernel { function, resident_blocks: resident_blocks as usize });
        self.kernels.lock().unwrap().insert(key, kernel.clone());
        Ok(kernel)
    }

    fn module(&self, file: &'static str, sample: &'static str) -> Result<Arc<CudaModule>> {
        let mut modules = self.modules.lock().unwrap();
        if let Some(module) = modules.get(&(file, sample)) {
            return Ok(module.clone());
        }
        let missing = || Error::new(ErrorKind::Gpu, format!("this build has no {file} kernel for this card"));
        let mut code = self.code(file, sample).ok_or_else(missing)?.unpack();
        // PTX is read as a C string.
        code.push(0);
        let module = self.context.load_module(Ptx::from_binary(code))?;
        modules.insert((file, sample), module.clone());
        Ok(module)
    }
}
