//! Chooses the device, starts it, and falls back from it.

pub mod frames;
mod image;
#[cfg(target_os = "linux")]
pub mod remote;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Instant;

pub(crate) use image::Start;

use crate::backend::cpu::Cpu;
use crate::backend::cuda::{Gpu, Stream, Unavailable};
use crate::error::{Error, ErrorKind, Result};
use crate::ops::outcome::Outcome;
use crate::pool::Pool;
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

/// Images on the card at once. More threads than this take turns.
const STREAMS: usize = 16;

type Started = std::result::Result<Arc<Gpu>, Unavailable>;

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
    pub(crate) cpu: Cpu,
    started: Arc<OnceLock<Started>>,
    starter: Option<JoinHandle<()>>,
    streams: Pool<Stream>,
    /// Why the card was given up after it had started.
    fault: OnceLock<Unavailable>,
    warned: AtomicBool,
    #[cfg(target_os = "linux")]
    helper: Option<remote::Remote>,
}

impl Engine {
    /// An engine on the CPU or the first card. It returns at once: CUDA starts in the background,
    /// and the first operation waits for it.
    pub fn new(device: Device) -> Self {
        Self::with_gpu_index(device, 0)
    }

    /// Like [`Engine::new`], on another card.
    pub fn with_gpu_index(device: Device, gpu_index: usize) -> Self {
        let mut engine = Self::unstarted(device, gpu_index);
        let cell = Arc::clone(&engine.started);
        let start = move || _ = cell.get_or_init(|| Gpu::start(gpu_index).map(Arc::new));
        // With no thread to spare, the first operation starts CUDA itself.
        engine.starter = (device != Device::Cpu).then(|| thread::Builder::new().spawn(start).ok()).flatten();
        engine
    }

    /// It starts CUDA only for work that the helper leaves to it.
    #[cfg(target_os = "linux")]
    pub(crate) fn with_helper(device: Device, gpu_index: usize, helper: remote::Remote) -> Self {
        let mut engine = Self::unstarted(device, gpu_index);
        engine.helper = Some(helper);
        engine
    }

    fn unstarted(device: Device, gpu_index: usize) -> Self {
        Self {
            device,
            gpu_index,
            cpu: Cpu { isa: Isa::best() },
            started: Arc::default(),
            starter: None,
            #[cfg(target_os = "linux")]
            helper: None,
            streams: Pool::new(STREAMS),
            fault: OnceLock::new(),
            warned: AtomicBool::new(false),
        }
    }

    /// Waits for the device, and says which it is and why, for people to read.
    ///
    /// # Errors
    /// [`ErrorKind::NoGpu`], with the cause, if [`Device::Gpu`] was asked for and none is usable.
    pub fn describe(&self) -> Result<String> {
        let cpu = format!("CPU ({})", self.cpu);
        Ok(match (self.device, self.card_name()?) {
            (Device::Auto, Some(card)) => format!("{card}, because it is usable"),
            (_, Some(card)) => format!("{card}, as asked"),
            (Device::Cpu, None) => format!("{cpu}, as asked"),
            (_, None) => format!("{cpu}, because {}", self.unavailable().map_or("", |why| &why.reason)),
        })
    }

    /// The same work for either device.
    fn on_either(
        &self,
        on_gpu: impl FnOnce(&Stream, &mut Outcome) -> Result<()>,
        on_cpu: impl FnOnce(&Cpu, &mut Outcome) -> Result<()>,
    ) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        match self.on_gpu(&mut outcome.warnings, on_gpu)? {
            Some(on_gpu) => outcome = on_gpu,
            None => on_cpu(&self.cpu, &mut outcome)?,
        }
        Ok(outcome)
    }

    /// Runs `work` on a stream of the card. `None` leaves it to the CPU, with any cause in `warnings`.
    fn on_gpu(
        &self,
        warnings: &mut Vec<String>,
        work: impl FnOnce(&Stream, &mut Outcome) -> Result<()>,
    ) -> Result<Option<Outcome>> {
        let waiting = Instant::now();
        let mut cause = None;
        if let Some(gpu) = self.gpu()? {
            let mut outcome = Outcome { on_gpu: true, ..Outcome::default() };
            outcome.timings.push(("wait for CUDA", waiting.elapsed()));
            let result =
                self.streams.take(|| Stream::new(gpu.clone())).and_then(|stream| work(&stream, &mut outcome));
            match (result, self.device) {
                (Ok(()), _) => return Ok(Some(outcome)),
                (Err(error), Device::Auto) if error.kind() == ErrorKind::GpuMemory => {
                    cause = Some(error.to_string())
                }
                // A fault spoils the context for good.
                (Err(error), _) if error.kind() == ErrorKind::Gpu => {
                    _ = self.fault.set(Unavailable::with_driver(error.to_string()));
                    self.check_fault()?;
                }
                (Err(error), _) => return Err(error),
            }
        }
        let cause =
            cause.or_else(|| self.unavailable().filter(|why| why.has_driver).map(|why| why.reason.clone()));
        if let Some(cause) = cause.filter(|_| !self.warned.swap(true, Relaxed)) {
            warnings.push(format!("using the CPU: {cause}"));
        }
        Ok(None)
    }

    /// The card, once it has started; `None` if the CPU is to do the work.
    pub(crate) fn gpu(&self) -> Result<Option<&Arc<Gpu>>> {
        self.check_fault()?;
        if self.device == Device::Cpu || self.fault.get().is_some() {
            return Ok(None);
        }
        match self.started.get_or_init(|| Gpu::start(self.gpu_index).map(Arc::new)) {
            Ok(gpu) => Ok(Some(gpu)),
            Err(_) if self.device == Device::Auto => Ok(None),
            Err(why) => Err(Error::new(ErrorKind::NoGpu, format!("no usable GPU: {}", why.reason))),
        }
    }

    /// Fails, without waiting, if the card is required and has failed.
    pub(crate) fn check_fault(&self) -> Result<()> {
        match (self.device, self.fault.get()) {
            (Device::Gpu, Some(fault)) => Err(Error::new(ErrorKind::Gpu, &fault.reason)),
            _ => Ok(()),
        }
    }

    fn card_name(&self) -> Result<Option<&String>> {
        #[cfg(target_os = "linux")]
        if let Some(card) = self.helper.as_ref().and_then(|helper| helper.card.get()) {
            return Ok(Some(card));
        }
        Ok(self.gpu()?.map(|gpu| &gpu.name))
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
