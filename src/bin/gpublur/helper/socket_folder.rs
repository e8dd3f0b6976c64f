//! Where helpers' sockets are, and which is the one for this call.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

/// These decide which GPU a process sees, and what it runs there.
const SETTINGS: [&str; 5] =
    ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES", "SLURM_JOB_ID", "GPUBLUR_PTX"];

pub fn folder_path() -> PathBuf {
    match std::env::var_os("XDG_RUNTIME_DIR")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute() && path.is_dir())
    {
        Some(runtime) => runtime.join("gpublur"),
        None => std::env::temp_dir().join(format!("gpublur-{}", rustix::process::geteuid().as_raw())),
    }
}

/// Returns the folder, made if need be, once it is known to be this user's alone.
pub fn folder() -> io::Result<PathBuf> {
    let folder = folder_path();
    let made = DirBuilder::new().mode(0o700).create(&folder);
    let found = fs::symlink_metadata(&folder).map_err(|error| made.err().unwrap_or(error))?;
    if found.is_dir() && found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0 {
        return Ok(folder);
    }
    Err(io::Error::other("it is not a folder that only you own and can enter"))
}

/// Returns a hash of the executable, the host and the chosen GPU, which names the helper's socket.
pub fn identity(gpu: Option<usize>) -> io::Result<u64> {
    let program = fs::metadata("/proc/self/exe")?;
    let mut hasher = DefaultHasher::new();
    (program.dev(), program.ino(), program.len(), program.modified()?).hash(&mut hasher);
    let machine = fs::read("/proc/sys/kernel/hostname").ok();
    (env!("CARGO_PKG_VERSION"), machine, gpu, SETTINGS.map(std::env::var_os)).hash(&mut hasher);
    Ok(hasher.finish())
}
