//! One thread's way onto the card: a stream, and the launches and small buffers on it.

use std::sync::Arc;

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DeviceRepr, LaunchConfig, PushKernelArg};

use super::device::Gpu;
use super::modules::Kernel;
use super::transfer::Staging;
use crate::abi::{self, BLOCK_THREADS};
use crate::error::{Error, ErrorKind, Result};
use crate::image::Depth;

macro_rules! shared_with_kernels {
    ($($name:ident),*) => {$(
        // SAFETY: it is `repr(C)` plain data, and the kernels' header is generated from it.
        unsafe impl DeviceRepr for abi::$name {}
    )*};
}
shared_with_kernels!(TileArgs, MmaArgs, ResampleArgs, PassArgs, FiniteArgs, MaskArgs, ReduceArgs, MergeArgs);
shared_with_kernels!(VolumeTap, VolumeArgs, Particle, ParticleArgs, VoxelArgs);
shared_with_kernels!(OutlineArgs, CoverArgs, SpreadArgs, RegionArgs);
shared_with_kernels!(PlanesArgs, ScanArgs, ScanPiece, ScanWalk, ScanRun, IdctArgs, Moments, Contrast);

pub struct Lane {
    pub(super) gpu: Arc<Gpu>,
    pub(super) stream: Arc<CudaStream>,
    pub(super) staging: Staging,
}

impl Lane {
    pub fn new(gpu: Arc<Gpu>) -> Result<Self> {
        Ok(Self { stream: gpu.context.new_stream()?, staging: Staging::default(), gpu })
    }

    pub(super) fn kernel(&self, file: &'static str, depth: Depth, name: &str) -> Result<Arc<Kernel>> {
        self.gpu.modules.kernel(file, depth, name)
    }

    /// How many blocks of this kernel the whole card runs at once.
    pub(super) fn wave(&self, kernel: &Kernel) -> usize {
        (kernel.resident_blocks * self.gpu.multiprocessors).max(1)
    }

    /// Memory for a kernel to fill.
    pub(super) fn allocate<T: DeviceRepr>(&self, len: usize) -> Result<CudaSlice<T>> {
        // SAFETY: the memory is unset, but every `T` here is plain numbers, valid for any bits.
        Ok(unsafe { self.stream.alloc(len) }?)
    }

    pub(super) fn address<T>(&self, memory: &CudaSlice<T>) -> u64 {
        memory.device_ptr(&self.stream).0
    }

    pub(super) fn address_or_null<T>(&self, memory: Option<&CudaSlice<T>>) -> u64 {
        memory.map_or(0, |memory| self.address(memory))
    }

    /// `None` for an empty one, which the driver has no address for.
    pub(super) fn upload_table<T: DeviceRepr>(&self, table: &[T]) -> Result<Option<CudaSlice<T>>> {
        Ok((!table.is_empty()).then(|| self.stream.clone_htod(table)).transpose()?)
    }

    /// Queues a kernel on a flat grid.
    ///
    /// # Safety
    /// `A` must be the kernel's one parameter. Its addresses must be of memory that is live on this
    /// stream, and as large as the kernel expects for these arguments and this many blocks.
    pub(super) unsafe fn launch<A: DeviceRepr>(
        &self,
        kernel: &Kernel,
        blocks: usize,
        args: &A,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch_shaped(kernel, blocks, [BLOCK_THREADS, 1, 1], args) }
    }

    /// # Safety
    /// As for [`Lane::launch`], and the kernel must expect blocks of this shape.
    pub(super) unsafe fn launch_shaped<A: DeviceRepr>(
        &self,
        kernel: &Kernel,
        blocks: usize,
        block: [usize; 3],
        args: &A,
    ) -> Result<()> {
        let too_large =
            |_| Error::new(ErrorKind::GpuMemory, "the image is too large for the card; use --cpu");
        let config = LaunchConfig {
            grid_dim: (i32::try_from(blocks).map_err(too_large)? as u32, 1, 1),
            block_dim: block.map(|threads| threads as u32).into(),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.stream.launch_builder(&kernel.function).arg(args).launch(config) }?;
        Ok(())
    }

    /// For a long wait: the stream's own would spin on a core that has other work.
    pub(super) fn sleep_until_done(&self) -> Result<()> {
        Ok(self.stream.record_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC))?.synchronize()?)
    }

    /// The time that the card spends on what `work` queues, in seconds.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        let timed = Some(CUevent_flags::CU_EVENT_DEFAULT);
        let start = self.stream.record_event(timed)?;
        work()?;
        Ok(f64::from(start.elapsed_ms(&self.stream.record_event(timed)?)?) / 1e3)
    }
}
