//! Chooses the device, starts it, and falls back from it.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};

use super::delegate::Delegate;
use crate::budget::Budget;
use crate::device::Backend;
use crate::device::cuda::{self, Gpu, Stream, Unavailable};
use crate::error::{Error, ErrorKind, Result};
use crate::message::{Message, message};
use crate::outcome::warning::Warning;
use crate::pool::{Pool, Taken};
use crate::simd::Isa;

/// Where the kernels run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The GPU when one is usable, and the CPU otherwise.
    #[default]
    Auto,
    /// The GPU, or an error. It never falls back.
    Gpu,
    /// The CPU. The driver is never loaded.
    Cpu,
}

/// How far a task has come.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The number that it has made.
    pub done: usize,
    /// The number that it expects to make, or 0.
    pub expected: usize,
    /// What it counts, in the plural: a sequence's frames, or the windows of a large picture.
    pub unit: &'static str,
}

/// The most files on the GPU at once. More threads than this take turns.
const STREAMS: usize = 32;

/// A started GPU, with the streams and the memory that files take turns with.
pub(crate) struct StartedGpu {
    pub shared: Arc<Gpu>,
    pub budget: Budget,
    streams: Pool<Arc<Stream>>,
}

impl StartedGpu {
    fn start(index: usize) -> std::result::Result<Self, Unavailable> {
        let gpu = Arc::new(Gpu::start(index)?);
        Ok(Self { budget: Budget::new(gpu.budget_bytes), streams: Pool::new(STREAMS), shared: gpu })
    }

    pub fn stream(&self) -> Result<Taken<'_, Arc<Stream>>> {
        self.streams.take(|| Stream::new(self.shared.clone()).map(Arc::new))
    }
}

/// Runs operations on a device. Starting CUDA takes about 0.3 s, so make one and keep it; threads
/// can share it. The driver crashes if the process exits while CUDA is starting, so before
/// [`std::process::exit`] drop an engine that has done no work yet.
///
/// ```
/// use gpublur::{Blur, Channels, Device, Engine, Image, Samples};
///
/// let engine = Engine::new(Device::Auto);
/// let image = Image::new(3, 1, Channels::Grey, Samples::U8(vec![0, 255, 0]))?;
/// let blurred = engine.blur(&image, &Blur::gaussian(1.0)?)?;
/// assert_eq!(blurred.samples(), &Samples::U8(vec![62, 102, 62]));
///
/// let wide = Blur::gaussian(9.0)?;
/// let on_another_thread = std::thread::scope(|scope| scope.spawn(|| engine.blur(&image, &wide)).join());
/// assert_eq!(on_another_thread.unwrap()?.width(), 3);
/// # Ok::<(), gpublur::Error>(())
/// ```
pub struct Engine {
    pub(crate) device: Device,
    gpu_index: usize,
    pub(crate) isa: Isa,
    started: Arc<OnceLock<std::result::Result<StartedGpu, Unavailable>>>,
    starter: Option<JoinHandle<()>>,
    /// Why the GPU was given up after it had started.
    fault: OnceLock<Unavailable>,
    warned: AtomicBool,
    progress: Mutex<Progress>,
    pub(crate) delegate: Option<Box<dyn Delegate>>,
    /// The name of the delegate's GPU, once it has run a task there.
    pub(crate) delegates_gpu: OnceLock<String>,
}

impl Engine {
    /// An engine on the CPU or the first GPU. It returns at once: CUDA starts in the background,
    /// and the first operation waits for it.
    pub fn new(device: Device) -> Self {
        Self::with_gpu_index(device, 0)
    }

    /// Like [`Engine::new`], on another GPU.
    pub fn with_gpu_index(device: Device, gpu_index: usize) -> Self {
        let mut engine = Self::unstarted(device, gpu_index);
        let cell = Arc::clone(&engine.started);
        let start = move || _ = cell.get_or_init(|| StartedGpu::start(gpu_index));
        if device != Device::Cpu {
            // If no thread can be spawned, the first operation starts CUDA itself.
            engine.starter = thread::Builder::new().spawn(start).ok();
        }
        engine
    }

    /// Returns an engine that starts CUDA only for work that the delegate leaves to it.
    pub fn with_delegate(device: Device, gpu_index: usize, delegate: Box<dyn Delegate>) -> Self {
        let mut engine = Self::unstarted(device, gpu_index);
        engine.delegate = Some(delegate);
        engine
    }

    fn unstarted(device: Device, gpu_index: usize) -> Self {
        Self {
            device,
            gpu_index,
            isa: Isa::best(),
            started: Arc::default(),
            starter: None,
            delegate: None,
            delegates_gpu: OnceLock::new(),
            progress: Default::default(),
            fault: OnceLock::new(),
            warned: AtomicBool::new(false),
        }
    }

    /// Waits for the device, and says which it is and why, for people to read.
    ///
    /// # Errors
    /// [`ErrorKind::NoGpu`], with the cause, if [`Device::Gpu`] was asked for and none is usable.
    pub fn describe(&self) -> Result<String> {
        let cpu = format!("CPU ({})", self.isa.describe());
        let gpu = self.gpu_name()?.map(|name| format!("GPU {} ({name})", self.gpu_index));
        Ok(match (self.device, gpu) {
            (Device::Auto, Some(gpu)) => format!("{gpu}, because it is usable"),
            (_, Some(gpu)) => format!("{gpu}, as asked"),
            (Device::Cpu, None) => format!("{cpu}, as asked"),
            (_, None) => {
                let reason = self.unavailable().map(|why| why.reason.to_string()).unwrap_or_default();
                format!("{cpu}, because {reason}")
            }
        })
    }

    /// Waits for the device, and returns the name of the GPU, or `None` if the CPU is to do the work.
    ///
    /// # Errors
    /// As for [`Engine::describe`].
    pub fn gpu_name(&self) -> Result<Option<&str>> {
        match self.delegates_gpu.get() {
            Some(name) => Ok(Some(name)),
            None => Ok(self.gpu()?.map(|gpu| &*gpu.shared.name)),
        }
    }

    /// Returns how far its latest task has come.
    pub fn progress(&self) -> Progress {
        *self.progress.lock().unwrap()
    }

    pub(crate) fn note_progress(&self, done: usize, expected: usize, unit: &'static str) {
        // When many tasks run at once, any one's progress will do, so none waits for the lock.
        if let Ok(mut progress) = self.progress.try_lock() {
            *progress = Progress { done, expected, unit };
        }
    }

    /// Waits for the GPU to start. Returns `None` if the CPU is to do the work.
    pub(crate) fn gpu(&self) -> Result<Option<&StartedGpu>> {
        self.check_fault()?;
        if self.device == Device::Cpu || self.fault.get().is_some() {
            return Ok(None);
        }
        match self.started.get_or_init(|| StartedGpu::start(self.gpu_index)) {
            Ok(gpu) => Ok(Some(gpu)),
            Err(_) if self.device == Device::Auto => Ok(None),
            Err(why) => Err(Error::new(ErrorKind::NoGpu, message!["no usable GPU: ", why.reason.clone()])),
        }
    }

    /// Returns its device with a stream that is outside the pool and the budget, for timing and for tests.
    pub(crate) fn own_backend(&self) -> Result<Backend> {
        match self.gpu()? {
            Some(gpu) => Ok(Backend::Cuda(Arc::new(Stream::new(gpu.shared.clone())?))),
            None => Ok(Backend::Cpu(self.isa)),
        }
    }

    /// Says, without waiting, whether the work may yet go to a GPU.
    pub(crate) fn may_use_gpu(&self) -> bool {
        self.device != Device::Cpu && self.unavailable().is_none() && cuda::is_installed()
    }

    /// Says whether the GPU works and can be shared with other programs, or `None` while that is unknown.
    pub fn has_shareable_gpu(&self) -> Option<bool> {
        let started = self.started.get()?.as_ref();
        Some(self.fault.get().is_none() && started.is_ok_and(|gpu| gpu.shared.context.device.is_shareable()))
    }

    /// Fails, without waiting, if the GPU is required and has failed.
    ///
    /// # Errors
    /// With the cause of that failure.
    pub fn check_fault(&self) -> Result<()> {
        match (self.device, self.fault.get()) {
            (Device::Gpu, Some(fault)) => Err(Error::new(ErrorKind::Gpu, fault.reason.clone())),
            _ => Ok(()),
        }
    }

    /// Returns the cause if the CPU is to take over after this error on the GPU, and else the error.
    pub(crate) fn fall_back_from(&self, error: Error) -> Result<Message> {
        let cause = error.cause().to_owned();
        match error.kind() {
            // A CUDA context cannot be used again after a fault.
            ErrorKind::Gpu => _ = self.fault.set(Unavailable::with_driver(cause.clone())),
            ErrorKind::GpuMemory => {}
            _ => return Err(error),
        }
        if self.device == Device::Auto { Ok(cause) } else { Err(error) }
    }

    /// Returns the warning that the CPU is doing a GPU's work, the first time that there is a cause.
    pub(crate) fn fallback_warning(&self, failure: Option<Message>) -> Option<Warning> {
        let cause = match failure {
            Some(cause) => cause,
            None => self.unavailable().filter(|why| why.has_driver)?.reason.clone(),
        };
        let has_warned = self.warned.swap(true, Relaxed);
        if has_warned { None } else { Some(Warning::UsingCpu(cause)) }
    }

    fn unavailable(&self) -> Option<&Unavailable> {
        self.fault.get().or_else(|| self.started.get()?.as_ref().err())
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // The driver crashes if the process exits while another thread is starting it.
        if let Some(starter) = self.starter.take() {
            _ = starter.join();
        }
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("device", &self.device)
            .field("gpu_index", &self.gpu_index)
            .finish_non_exhaustive()
    }
}
