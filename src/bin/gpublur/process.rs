//! The process's start and end: signals, threads and the environment.

use std::error::Error;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::{Context, Result};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Set if the process has a context on a GPU that the next program can use before that context is gone.
#[cfg(target_os = "linux")]
pub static HAS_SHARED_GPU: AtomicBool = AtomicBool::new(false);

/// Must run before any other thread exists.
pub fn prepare() {
    // Some builds of ONNX Runtime would otherwise send usage data to their maker.
    // SAFETY: there is no other thread yet to read the environment.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code. A write past the size limit then fails, like any other.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    // glibc would learn to serve images from its heap, and then zero each on one thread. Fresh
    // pages are zeroed by whichever thread first touches them, and go back when the image does.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only tune the allocator, and no other thread is using it yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
    // A decoder's panic is caught and reported as a damaged file; one of our own is a bug to report.
    let default = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !gpublur::diagnostics::is_decoding() {
            default(panic);
        }
    }));
}

/// Sets how many queues the streams share on their way to the GPU. That is 8 by default, and each lengthens CUDA's start.
/// Must run before any other thread exists.
pub fn use_cuda_connections(count: usize) {
    const NAME: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
    if std::env::var_os(NAME).is_none() {
        // SAFETY: there is no other thread yet to read the environment.
        unsafe { std::env::set_var(NAME, count.to_string()) };
    }
}

/// Hides the GPUs after this one, each of which would lengthen CUDA's start. Those before it stay, so
/// that it keeps its number. Must run before any other thread exists.
pub fn hide_later_gpus(gpu_index: usize) {
    const NAME: &str = "CUDA_VISIBLE_DEVICES";
    const MOST_GPUS: usize = 64;
    let count = gpu_index.saturating_add(1);
    let gpus: Vec<String> = match std::env::var(NAME) {
        Ok(list) => list.split(',').take(count).map(String::from).collect(),
        Err(std::env::VarError::NotPresent) if count <= MOST_GPUS => {
            (0..count).map(|gpu| gpu.to_string()).collect()
        }
        Err(_) => return,
    };
    // SAFETY: there is no other thread yet to read the environment.
    unsafe { std::env::set_var(NAME, gpus.join(",")) };
}

/// Has an interruption remove the unfinished outputs.
pub fn watch_signals() -> Result<()> {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
        // One that the parent ignores, as `nohup` does, stays ignored.
        let is_heeded = |&signal: &i32| {
            // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only reads.
            unsafe {
                let mut current: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut current) != 0
                    || current.sa_sigaction != libc::SIG_IGN
            }
        };
        let mut signals =
            signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(is_heeded))?;
        std::thread::Builder::new().spawn(move || {
            if let Some(signal) = signals.forever().next() {
                INTERRUPTED.store(true, SeqCst);
                gpublur::files::abandon_outputs();
                exit_now(128 + signal);
            }
        })?;
    }
    Ok(())
}

/// Starts rayon's threads, unless they are running already.
pub fn start_pool(count: Option<NonZeroUsize>) -> Result<()> {
    match rayon::ThreadPoolBuilder::new().num_threads(count.map_or(0, NonZeroUsize::get)).build_global() {
        // Only a thread that failed to start gives the error a source.
        Err(error) if error.source().is_some() => {
            Err(error).context("cannot start the threads; try fewer with -j")
        }
        _ => Ok(()),
    }
}

pub fn exit(status: i32) -> ! {
    _ = io::stdout().flush();
    // The status is the signal's, and its thread is still clearing up.
    while INTERRUPTED.load(SeqCst) {
        std::thread::park();
    }
    #[cfg(target_os = "linux")]
    if HAS_SHARED_GPU.load(SeqCst) {
        crate::teardown::leave_to_a_child();
    }
    exit_now(status)
}

/// Skips the exit handlers: the driver's only free what the kernel frees anyway, and would race
/// with a thread that is still starting it.
fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions, and every output has been closed or removed.
    unsafe { libc::_exit(status) }
}
