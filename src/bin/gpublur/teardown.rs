//! Lets the process end without waiting for the driver, which takes 0.1 s to take a CUDA context down.
//!
//! That work falls to the last holder of the process's memory and of the driver's files. So a child that
//! shares them outlives the process by a moment, and does nothing else.

use std::ffi::{c_int, c_void};
use std::fs;

/// By then the parent has ended, which is all that the child waits for.
const OUTLIVES_NANOSECONDS: libc::c_long = 20_000_000;
const STACK_BYTES: usize = 64 << 10;

/// The process must end at once after this.
pub fn leave_to_a_child() {
    let Some(descriptors) = fs::read_dir("/proc/self/fd").ok().filter(|_| are_orphans_reaped()) else {
        return;
    };
    let is_drivers = |entry: &fs::DirEntry| {
        fs::read_link(entry.path()).is_ok_and(|file| file.to_string_lossy().starts_with("/dev/nvidia"))
    };
    let others = descriptors.flatten().filter(|entry| !is_drivers(entry));
    let others: Vec<c_int> = others.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    let others = Box::into_raw(Box::new(others));
    let stack = vec![0_u128; STACK_BYTES / 16].leak();
    // SAFETY: the stack and the list are never freed, and the child only reads the list and makes system calls.
    unsafe {
        libc::clone(child, stack.as_mut_ptr_range().end.cast(), libc::CLONE_VM | libc::SIGCHLD, others.cast())
    };
}

/// Lets go of the caller's pipes, locks and folder, and then sleeps.
extern "C" fn child(others: *mut c_void) -> c_int {
    let time = libc::timespec { tv_sec: 0, tv_nsec: OUTLIVES_NANOSECONDS };
    // SAFETY: the argument is the list that `leave_to_a_child` leaked. The descriptors are the child's own copies.
    unsafe {
        for &descriptor in &*others.cast::<Vec<c_int>>() {
            libc::syscall(libc::SYS_close, descriptor);
        }
        libc::syscall(libc::SYS_chdir, c"/".as_ptr());
        libc::syscall(libc::SYS_nanosleep, &time, 0);
    }
    0
}

/// In a container whose first process pays no heed to SIGCHLD, such as `sleep`, the child would stay as a zombie.
fn are_orphans_reaped() -> bool {
    let heeds_children = |line: &str| match line.split_once(":\t") {
        Some(("SigBlk" | "SigIgn" | "SigCgt", mask)) => {
            u64::from_str_radix(mask, 16).is_ok_and(|mask| mask >> (libc::SIGCHLD - 1) & 1 == 1)
        }
        _ => false,
    };
    fs::read_to_string("/proc/1/status").is_ok_and(|status| status.lines().any(heeds_children))
}
