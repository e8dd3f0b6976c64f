//! Launches `kernels/blur/pattern_mma.cu`.

use half::f16;

use crate::convolution::abi::MMA_SIDE;
use crate::device::abi::{BLOCK_THREADS, Plane};
use crate::device::cuda::stream::WARP_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::{Channels, Depth, Shape};
use crate::ops::blur::abi::{
    Highlights, PATTERN_EXTEND, PATTERN_MOST_AHEAD, PATTERN_RUN, PATTERN_SUM, PATTERN_WIDTH, PatternArgs,
    PatternSlab,
};
use crate::ops::blur::pattern::Pattern;
use crate::ops::blur::sampling::Sampling;

/// The products grow with a disc's area, and the taps of running sums only with its rim.
const MOST_REACH: usize = 128;
/// A band takes no more memory than one of `gather.cu`, whose samples are twice as large.
const BAND_ROWS: usize = 512;

pub fn takes(stream: &Stream, shape: Shape, pattern: &Pattern) -> bool {
    shape.depth == Depth::U8
        && !pattern.weights.is_empty()
        && pattern.reach <= MOST_REACH
        && stream.gpu.modules.has(PATTERN_SUM.file, "u8")
}

/// A pattern as the kernel reads it.
struct Table {
    /// Each row has a slab of zeros on either side, and a row of zeros follows the last.
    weights: Vec<u16>,
    pitch: usize,
    slabs: Vec<PatternSlab>,
    total: f64,
}

impl Table {
    fn new(pattern: &Pattern) -> Self {
        let side = 2 * pattern.reach + 1;
        let slab_count = (side + MMA_SIDE - 1).div_ceil(MMA_SIDE);
        let pitch = (slab_count + 1) * MMA_SIDE;
        let mut weights = vec![0; (side + 1) * pitch];
        let mut rows = vec![side..0; slab_count];
        let mut total = 0.0;
        // Dividing by the largest weight makes the inside of a disc exactly 1, which f16 holds without rounding.
        let largest = pattern.weights.iter().map(|&(_, weight)| weight).fold(0.0, f64::max);
        for &(offset, weight) in &pattern.weights {
            let [x, y] = offset.map(|own| pattern.reach.wrapping_add_signed(own));
            let rounded = f16::from_f32((weight / largest) as f32);
            weights[y * pitch + MMA_SIDE + x] = rounded.to_bits();
            total += rounded.to_f64();
            for own in &mut rows[x / MMA_SIDE..=x.div_ceil(MMA_SIDE)] {
                *own = own.start.min(y)..own.end.max(y + 1);
            }
        }
        let slab = |own: std::ops::Range<usize>| PatternSlab {
            first_row: own.start.min(own.end) as i32,
            rows: own.len() as i32,
        };
        Self { weights, pitch, slabs: rows.into_iter().map(slab).collect(), total }
    }
}

pub fn run(
    stream: &Stream,
    source: &GpuBuffer,
    pattern: &Pattern,
    highlights: Highlights,
    how: &Sampling,
) -> Result<GpuBuffer> {
    let shape = source.shape;
    let channels = shape.channels.count();
    let table = Table::new(pattern);
    let weights = stream.upload_table(&table.weights)?;
    let slabs = stream.upload_table(&table.slabs)?;
    let target = GpuBuffer::new(stream, shape)?;
    // A warp reads for its whole run and some rows ahead, wherever the band ends.
    let extended_rows = |rows: usize| {
        (rows.next_multiple_of(PATTERN_RUN) + 2 * pattern.reach + PATTERN_MOST_AHEAD) * channels
    };
    let extended = Shape {
        width: shape.width.next_multiple_of(PATTERN_WIDTH) + (slabs.len() - 1) * MMA_SIDE,
        height: extended_rows(BAND_ROWS.min(shape.height)),
        channels: Channels::Grey,
        depth: Depth::F16,
    };
    let extended = GpuBuffer::new(stream, extended)?;
    let extend = stream.kernel(&PATTERN_EXTEND, Depth::U8, [channels])?;
    let sum = stream.kernel(&PATTERN_SUM, Depth::U8, [channels])?;
    for top in (0..shape.height).step_by(BAND_ROWS) {
        let rows = BAND_ROWS.min(shape.height - top);
        let extended = extended.view().rows(0, extended_rows(rows));
        let args = PatternArgs {
            source: source.plane(),
            target: target.view().rows(top, rows).plane(),
            extended: extended.plane(),
            weights: Plane {
                address: weights.address(),
                pitch: (table.pitch * size_of::<f16>()) as _,
                ..extended.plane()
            },
            slabs: slabs.address(),
            highlights,
            coding: how.coding.into(),
            scale: table.total.recip() as f32,
            slab_count: slabs.len() as i32,
            top: top as i32,
            reach: pattern.reach as i32,
            edge: how.border as i32,
        };
        let blocks_down = rows.div_ceil(BLOCK_THREADS / WARP_THREADS * PATTERN_RUN);
        // SAFETY: the first kernel brings every pixel inside the source, and no slab reaches beyond what it has made.
        unsafe {
            extend.launch((extended.shape.pixels() / channels / 4).div_ceil(BLOCK_THREADS), &args)?;
            sum.launch(shape.width.div_ceil(PATTERN_WIDTH) * blocks_down, &args)?;
        }
    }
    Ok(target)
}
