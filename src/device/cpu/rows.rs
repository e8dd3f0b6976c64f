//! Reads rows beyond an image's border, and prefetches those that come next.

use std::ops::Range;

use bytemuck::Pod;

use crate::device::edge::Border;
use crate::image::sample::Sample;
use crate::image::view::ImageView;

const CACHE_LINE: usize = 64;

/// Prefetching runs this many rows ahead of the current one.
pub const ROWS_AHEAD: usize = 2;

/// Returns `columns` of row `y`, extended by the border rule. `spare` holds them if they cross an edge.
pub fn source_row<'a, T: Sample>(
    source: ImageView<'a>,
    border: Border,
    y: usize,
    columns: Range<isize>,
    spare: &'a mut Vec<T>,
) -> &'a [T] {
    let width = source.width();
    let channels = source.channels().count();
    let inside = columns.start.clamp(0, width as isize)..columns.end.clamp(0, width as isize);
    let span = inside.start as usize * channels..inside.end as usize * channels;
    if y + ROWS_AHEAD < source.height() {
        prefetch(&source.row::<T>(y + ROWS_AHEAD)[span.clone()]);
    }
    let row = source.row::<T>(y);
    if inside == columns {
        return &row[span];
    }
    let extend = |extended: &mut Vec<T>, outside: Range<isize>| {
        for x in outside.map(|x| border.resolve(x, width)) {
            extended.extend((0..channels).map(|c| x.map_or(T::zeroed(), |x| row[x * channels + c])));
        }
    };
    spare.clear();
    spare.reserve(columns.len() * channels);
    extend(spare, columns.start..columns.end.min(0));
    spare.extend_from_slice(&row[span]);
    extend(spare, columns.start.max(width as isize)..columns.end);
    spare
}

/// Asks the cache for the samples. A tile's rows are too short, and too far apart, for the hardware's prefetcher.
#[cfg(target_arch = "x86_64")]
pub fn prefetch<T: Pod>(samples: &[T]) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    for line in bytemuck::cast_slice::<T, i8>(samples).chunks(CACHE_LINE) {
        // SAFETY: every x86-64 has SSE, and the address is inside `samples`.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr()) };
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn prefetch<T: Pod>(_: &[T]) {}

/// Zeros that start on a cache line, where no vector load is split between two.
pub struct Aligned<T>(Vec<T>);

impl<T: Pod> Aligned<T> {
    pub const LINE: usize = CACHE_LINE / size_of::<T>();

    pub fn new(len: usize) -> Self {
        Self(vec![T::zeroed(); len + Self::LINE])
    }

    pub fn get(&mut self) -> &mut [T] {
        let len = self.0.len() - Self::LINE;
        let start = self.0.as_ptr().align_offset(CACHE_LINE);
        &mut self.0[start..][..len]
    }
}
