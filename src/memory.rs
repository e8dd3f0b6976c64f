//! Large allocations that fail with an error rather than an abort.

use bytemuck::Zeroable;
use rayon::prelude::*;

use crate::error::{Error, Result};

pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut vec = bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::out_of_memory(len.saturating_mul(size_of::<T>())))?;
    prefer_huge_pages(&mut vec);
    check_headroom(size_of_val(&vec[..]))?;
    Ok(vec)
}

pub fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut vec = Vec::new();
    vec.try_reserve_exact(capacity)
        .map_err(|_| Error::out_of_memory(capacity.saturating_mul(size_of::<T>())))?;
    prefer_huge_pages(vec.spare_capacity_mut());
    check_headroom(capacity * size_of::<T>())?;
    Ok(vec)
}

/// Has the system hand over the pages of fresh zeros now, so that the one thread which fills them need not wait for each.
pub fn touch_on_all_cores(zeros: &mut [u8]) {
    const PAGE: usize = 4 << 10;
    zeros.par_chunks_mut(PAGE).with_min_len(512).for_each(|page| page[0] = std::hint::black_box(0));
}

pub fn push<T>(vec: &mut Vec<T>, item: T) -> Result<()> {
    if vec.len() == vec.capacity() {
        vec.try_reserve(1).map_err(|_| Error::out_of_memory(2 * size_of_val(&vec[..])))?;
        check_headroom(size_of_val(&vec[..]))?;
    }
    vec.push(item);
    Ok(())
}

/// Under a limit on memory, a large allocation of so many bytes must leave room for the small ones
/// that follow it, which abort when they fail.
fn check_headroom(bytes: usize) -> Result<()> {
    const LARGE: usize = 256 << 10;
    const BYTES_A_THREAD: usize = 8 << 20;
    if bytes < LARGE || !is_limited() {
        return Ok(());
    }
    let mut probe = Vec::<u8>::new();
    let room = BYTES_A_THREAD * (4 + rayon::current_num_threads());
    let result = probe.try_reserve_exact(room).map_err(|_| Error::out_of_memory(bytes + room));
    std::hint::black_box(probe);
    result
}

pub fn is_limited() -> bool {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, getrlimit};
        [Resource::As, Resource::Data].into_iter().any(|resource| getrlimit(resource).current.is_some())
    }
    #[cfg(not(target_os = "linux"))]
    false
}

/// Allocates so many bytes and frees them, before a call to a library that aborts when an allocation fails.
pub fn check_available(bytes: usize) -> Result<()> {
    let probe = reserved::<u8>(bytes)?;
    std::hint::black_box(probe);
    Ok(())
}

/// Asks for huge pages, since a fresh image would otherwise cost a page fault for every 4 KB.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let whole = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies inside `memory`, and this advice never changes its contents.
        unsafe { libc::madvise(start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &mut [T]) {}
