//! Starts the engine: in this process, or by way of the helper that keeps CUDA warm.

use std::time::Duration;

use anyhow::Result;
use gpublur::{Device, Engine};

use crate::arguments::run_options::{DeviceOptions, RunOptions};

/// Starts an engine of this process's own. It lasts until the process ends, which is the quickest way to stop CUDA.
pub fn cold(options: &DeviceOptions) -> Result<&'static Engine> {
    Ok(Box::leak(Box::new(Engine::with_gpu_index(options.device()?, options.gpu_index))))
}

/// Starts an engine for a few files, which hands them to a helper if one is asked for.
pub fn warm(run: &RunOptions) -> Result<&'static Engine> {
    if let Some(idle) = run.device.keep_warm.filter(|idle| !idle.is_zero()) {
        match helped_engine(run.device.device()?, run.device.gpu_index, idle) {
            Ok(engine) => return Ok(Box::leak(Box::new(engine))),
            Err(error) => run.verbosity.say(format_args!("warning: --keep-warm: {error}")),
        }
    }
    cold(&run.device)
}

/// The hidden option with which a call starts its helper; a card's number may follow.
#[cfg(target_os = "linux")]
const SERVE: &str = "--be-the-helper";

#[cfg(target_os = "linux")]
fn helped_engine(device: Device, gpu_index: usize, idle: Duration) -> Result<Engine> {
    let arguments =
        |card: Option<usize>| [SERVE.into()].into_iter().chain(card.map(|card| card.to_string())).collect();
    Ok(gpublur::warm::engine(device, gpu_index, idle, arguments)?)
}

/// If this process was started as a helper, it is one until this returns.
#[cfg(target_os = "linux")]
pub fn serve() -> Option<Result<()>> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == SERVE)?;
    let card = words.next().and_then(|card| card.to_str()?.parse().ok());
    Some(close_inherited().and_then(|()| gpublur::warm::serve(card)).map_err(Into::into))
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
pub use gpublur::warm::list as list_helpers;

#[cfg(not(target_os = "linux"))]
fn helped_engine(_: Device, _: usize, _: Duration) -> Result<Engine> {
    anyhow::bail!("it needs Linux")
}

#[cfg(not(target_os = "linux"))]
pub fn serve() -> Option<Result<()>> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn list_helpers(_: bool) -> Vec<String> {
    Vec::new()
}
