//! The command line's side of `--keep-warm`.

use std::time::Duration;

use anyhow::Result;
use gpublur::{Device, Engine};

/// The hidden option with which a call starts its helper; a card's number may follow.
#[cfg(target_os = "linux")]
const SERVE: &str = "--be-the-helper";

#[cfg(target_os = "linux")]
pub fn engine(device: Device, gpu_index: usize, idle: Duration) -> Result<Engine> {
    let arguments =
        |card: Option<usize>| [SERVE.into()].into_iter().chain(card.map(|card| card.to_string())).collect();
    Ok(gpublur::helper::engine(device, gpu_index, idle, arguments)?)
}

/// If this process was started as a helper, it is one until this returns.
#[cfg(target_os = "linux")]
pub fn serve() -> Option<Result<()>> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == SERVE)?;
    let card = words.next().and_then(|card| card.to_str()?.parse().ok());
    Some(close_inherited().and_then(|()| gpublur::helper::serve(card)).map_err(Into::into))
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
pub use gpublur::helper::list;

#[cfg(not(target_os = "linux"))]
pub fn engine(_: Device, _: usize, _: Duration) -> Result<Engine> {
    anyhow::bail!("it needs Linux")
}

#[cfg(not(target_os = "linux"))]
pub fn serve() -> Option<Result<()>> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn list(_: bool) -> Vec<String> {
    Vec::new()
}
