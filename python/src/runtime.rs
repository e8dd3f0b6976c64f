//! The engines and the threads, which last as long as the process.

use std::collections::BTreeMap;
use std::sync::Mutex;

use gpublur::{Device, Engine, ErrorKind};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{Result, exception};

/// The process that made the pool. A forked child has none of its threads.
static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
/// Each with the process that made it, by its GPU's index.
static ENGINES: Mutex<BTreeMap<Option<usize>, (u32, &Engine)>> = Mutex::new(BTreeMap::new());

/// This needs the GIL, so that no fork can come while the lock is held.
pub fn pool(_: Python) -> Result<&'static ThreadPool> {
    let mut pool = POOL.lock().unwrap();
    if let Some((process, pool)) = *pool
        && process == std::process::id()
    {
        return Ok(pool);
    }
    let Ok(new) = ThreadPoolBuilder::new().thread_name(|index| format!("gpublur-{index}")).build() else {
        drop(pool);
        return Err(exception(
            ErrorKind::TooLarge,
            "cannot start the threads; set RAYON_NUM_THREADS lower".into(),
        ));
    };
    Ok(pool.insert((std::process::id(), Box::leak(Box::new(new)))).1)
}

/// Returns the engine of a GPU, or of the CPU. It needs the GIL for the same reason.
pub fn engine(_: Python, gpu: Option<usize>) -> Result<&'static Engine> {
    let mut engines = ENGINES.lock().unwrap();
    let is_forked = engines.iter().any(|(gpu, (process, _))| gpu.is_some() && *process != std::process::id());
    if gpu.is_some() && is_forked {
        drop(engines);
        let advice = "the GPU cannot be used after a fork; start processes with \"spawn\", or let workers only read bytes";
        return Err(exception(ErrorKind::NoGpu, advice.into()));
    }
    let start = || {
        let engine =
            Engine::with_gpu_index(if gpu.is_some() { Device::Gpu } else { Device::Cpu }, gpu.unwrap_or(0));
        (std::process::id(), &*Box::leak(Box::new(engine)))
    };
    Ok(engines.entry(gpu).or_insert_with(start).1)
}

#[pyfunction]
pub fn lending_stream(py: Python, gpu: usize) -> Result<u64> {
    let engine = engine(py, Some(gpu))?;
    Ok(py.detach(|| engine.lending_stream())?)
}
