//! One thread's CUDA stream, with the launches and small arrays on it.

use std::any::Any;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::CUevent;

use super::driver::{self, DriverResult};
use super::gpu::Gpu;
use super::lanes::Lanes;
use super::launch::{self, Entry, Launch};
use super::modules::Function;
use super::queue::{DeviceSlice, Queue};
use super::recording::Recording;
use super::staging::Staging;
use crate::device::abi::BLOCK_THREADS;
use crate::device::declare::{KernelHandle, Plain};
use crate::error::{Error, ErrorKind, Result};
use crate::image::Depth;
use crate::message::{Setting, message};

pub const WARP_THREADS: usize = 32;

pub struct Stream {
    /// Tables that the next file may need again. The frames of a video and the photos of a folder are mostly alike.
    caches: Mutex<Vec<Box<dyn Any + Send>>>,
    pub(super) recording: Mutex<Recording>,
    pub(super) lanes: Lanes,
    pub(super) staging: Mutex<Staging>,
    pub queue: Arc<Queue>,
    pub gpu: Arc<Gpu>,
}

/// A loaded kernel that takes an `Args`, ready to launch on its stream.
pub struct Launcher<'a, Args> {
    stream: &'a Stream,
    function: Function,
    arguments: PhantomData<Args>,
}

impl Stream {
    pub fn new(gpu: Arc<Gpu>) -> Result<Self> {
        Ok(Self {
            caches: Mutex::default(),
            recording: Mutex::default(),
            lanes: Lanes::default(),
            staging: Mutex::default(),
            queue: Queue::new(gpu.context.clone())?,
            gpu,
        })
    }

    /// Calls `work` with each index below `count`, in step, as [`Lanes::run`] describes. Their last launches are
    /// queued and not waited for.
    pub fn run_lanes(&self, count: usize, work: &dyn Fn(usize)) -> Result<()> {
        self.recording.lock().unwrap().start(&self.queue, count)?;
        self.lanes.run(count, work, &|| self.recording.lock().unwrap().run_round(&self.queue));
        let queued = self.recording.lock().unwrap().end(&self.queue);
        if queued.is_err() {
            // Their tables may never have been copied.
            self.caches.lock().unwrap().clear();
        }
        Ok(queued?)
    }

    pub fn is_recording(&self) -> bool {
        self.lanes.current().is_some()
    }

    /// Queues a launch, or records it if a lane is running.
    pub(super) fn submit(&self, launch: Launch) -> Result<()> {
        match self.lanes.current() {
            Some(lane) => self.recording.lock().unwrap().lanes[lane].push_back(launch),
            None => launch::queue_all(&self.queue, &mut [launch])?,
        }
        Ok(())
    }

    /// Calls `work` with this stream's one cache of that type. It must not wait for the GPU.
    pub fn with_cache<Cache: Default + Send + 'static, T>(&self, work: impl FnOnce(&mut Cache) -> T) -> T {
        let mut caches = self.caches.lock().unwrap();
        if !caches.iter().any(|cache| cache.is::<Cache>()) {
            caches.push(Box::new(Cache::default()));
        }
        work(caches.iter_mut().find_map(|cache| cache.downcast_mut()).expect("it was just made"))
    }

    /// Loads the kernel's variant for this sample type.
    pub fn kernel<Args, const N: usize>(
        &self,
        kernel: &KernelHandle<Args, N>,
        depth: Depth,
        variant: [usize; N],
    ) -> Result<Launcher<'_, Args>> {
        let function = self.gpu.modules.function(kernel, depth, variant)?;
        Ok(Launcher { stream: self, function, arguments: PhantomData })
    }

    /// Returns memory for a kernel to fill.
    pub fn allocate<T: Plain>(&self, len: usize) -> Result<DeviceSlice<T>> {
        if self.is_recording() {
            return Ok(self.recording.lock().unwrap().allocate(&self.queue, len)?);
        }
        Ok(self.queue.allocate(len)?)
    }

    /// Waits for all the work that has been queued.
    pub fn wait(&self) -> Result<()> {
        if self.is_recording() {
            return Ok(self.lanes.wait()?);
        }
        Ok(self.queue.wait()?)
    }

    /// Returns the seconds that the GPU spends on what `work` queues.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        let stream = self.queue.handle()?;
        let start = Event::new()?;
        let end = Event::new()?;
        // SAFETY: the event and the stream are live.
        unsafe { driver::cuEventRecord(start.0, stream) }?;
        work()?;
        // SAFETY: as above.
        unsafe { driver::cuEventRecord(end.0, stream) }?;
        self.wait()?;
        let mut milliseconds = 0.0;
        // SAFETY: both events have been recorded and waited for, and the pointer is to a live float.
        unsafe { driver::cuEventElapsedTime(&mut milliseconds, start.0, end.0) }?;
        Ok(f64::from(milliseconds) / 1e3)
    }
}

/// A CUDA event that notes the time at which its stream reaches it.
struct Event(CUevent);

impl Event {
    /// The context must be current.
    fn new() -> DriverResult<Self> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a live handle.
        unsafe { driver::cuEventCreate(&mut event, 0) }?;
        Ok(Self(event))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: it came from `cuEventCreate`, and is not used again.
        _ = unsafe { driver::cuEventDestroy_v2(self.0) };
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Queued work may still use the pinned memory and the kernels.
        _ = self.wait();
    }
}

impl<Args: Plain> Launcher<'_, Args> {
    /// Whether a multiprocessor has room for a block of this kernel.
    pub fn fits(&self) -> bool {
        self.function.resident_blocks > 0
    }

    /// Returns how many of its blocks the whole GPU runs at once.
    pub fn wave(&self) -> usize {
        (self.function.resident_blocks * self.stream.gpu.multiprocessors).max(1)
    }

    /// Returns this image's part of a wave, which the lanes of a batch share. No result may depend on it.
    pub fn own_wave(&self) -> usize {
        let lanes = self.stream.recording.lock().unwrap().lanes.len();
        self.wave().div_ceil(lanes.max(1))
    }

    /// Returns the rows that each block must take of its vertical strip, for all the blocks to run at once.
    /// A batch does not change it, since the row at which a block starts can change how its sums are rounded.
    pub fn rows_for_one_wave(&self, strips: usize, height: usize) -> usize {
        height.div_ceil((self.wave() / strips).max(1))
    }

    /// Queues the kernel on a flat grid.
    ///
    /// # Safety
    /// The addresses in `args` must be of memory that is live on this stream, and as large as the
    /// kernel expects for these arguments and this many blocks.
    pub unsafe fn launch(&self, blocks: usize, args: &Args) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch_shaped(blocks, [BLOCK_THREADS, 1, 1], args) }
    }

    /// # Safety
    /// As for [`Launcher::launch`], and the kernel must expect blocks of this shape.
    pub unsafe fn launch_shaped(&self, blocks: usize, block: [usize; 3], args: &Args) -> Result<()> {
        let too_large = |_| {
            Error::new(
                ErrorKind::GpuMemory,
                message!["the image is too large for the GPU; use ", Setting::Cpu],
            )
        };
        let blocks = i32::try_from(blocks).map_err(too_large)? as u32;
        let entry = Entry { function: self.function.raw, block: block.map(|side| side as u32) };
        // SAFETY: the handle's type says that the kernel takes `Args`, and the caller vouches for what they hold.
        let launch = unsafe { Launch::new(entry, blocks, args) };
        self.stream.submit(launch)
    }
}
