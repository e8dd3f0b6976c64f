//! Starts the engine: in this process, or by way of the helper that keeps CUDA warm.

use std::ops::Deref;

use anyhow::Result;
use gpublur::Engine;

use crate::arguments::run_options::{DeviceOptions, RunOptions};
#[cfg(target_os = "linux")]
use crate::helper::{self, HelperRole, LastCall, Start};
use crate::process;

/// A call's engine. It lasts until the process ends, which is the quickest way to stop CUDA.
pub struct Started {
    engine: &'static Engine,
    #[cfg(target_os = "linux")]
    record: Option<LastCall>,
}

impl Started {
    fn new(engine: Engine) -> Self {
        Self {
            engine: Box::leak(Box::new(engine)),
            #[cfg(target_os = "linux")]
            record: None,
        }
    }
}

impl Deref for Started {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        self.engine
    }
}

#[cfg(target_os = "linux")]
impl Drop for Started {
    fn drop(&mut self) {
        // A call may end before CUDA has started, and then knows nothing of the GPU.
        let Some(is_shareable) = self.engine.has_shareable_gpu() else { return };
        process::HAS_SHARED_GPU.store(is_shareable, std::sync::atomic::Ordering::SeqCst);
        if let Some(record) = &self.record {
            record.record(is_shareable);
        }
    }
}

/// Starts an engine of this process's own.
pub fn cold(options: &DeviceOptions) -> Result<Started> {
    let started = Started::new(Engine::with_gpu_index(options.device()?, options.gpu_index));
    process::start_pool(options.threads).map(|()| started)
}

/// Starts an engine for a few files, which hands them to a helper in a loop or if that is asked for.
#[cfg(target_os = "linux")]
pub fn warm(run: &RunOptions) -> Result<Started> {
    let record = match helper::start(run.device.device()?, run.device.gpu_index, run.device.keep_warm) {
        Ok(Start::Warm(engine)) => return Ok(Started::new(engine)),
        Ok(Start::Cold(record)) => record,
        Err(error) => {
            run.verbosity.say(format_args!("warning: --keep-warm: {error:#}"));
            None
        }
    };
    let mut started = cold(&run.device)?;
    started.record = record;
    Ok(started)
}

/// If this process was started as a helper, it is one until this returns.
#[cfg(target_os = "linux")]
pub fn serve() -> Option<Result<()>> {
    let role = HelperRole::of_this_process()?;
    Some(close_inherited().and_then(|()| helper::serve(role)).map_err(Into::into))
}

/// Or a pipe or a lock of the caller's would stay open for as long as the helper lives.
#[cfg(target_os = "linux")]
fn close_inherited() -> std::io::Result<()> {
    let names = std::fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: this runs first, when nothing in the process owns a descriptor but the standard three.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

#[cfg(target_os = "linux")]
pub use crate::helper::list as list_helpers;

#[cfg(not(target_os = "linux"))]
pub fn warm(run: &RunOptions) -> Result<Started> {
    if run.device.keep_warm.is_some_and(|idle| !idle.is_zero()) {
        run.verbosity.say("warning: --keep-warm: it needs Linux");
    }
    cold(&run.device)
}

#[cfg(not(target_os = "linux"))]
pub fn serve() -> Option<Result<()>> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn list_helpers(_: bool) -> Vec<String> {
    Vec::new()
}
