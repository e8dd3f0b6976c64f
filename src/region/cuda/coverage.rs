//! Launches `kernels/region/coverage.cu`.

use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::{Depth, Shape};
use crate::region::abi::{COVER, CoverArgs, OutlineArgs, SPREAD_COLUMNS, SPREAD_ROWS, SpreadArgs};
use crate::region::patch::{Patch, Spread};

pub fn cover(stream: &Stream, patch: &Patch, mask: Option<GpuBuffer>) -> Result<GpuBuffer> {
    let has_mask = mask.is_some();
    let shape = patch.window.coverage_shape();
    let coverage = mask.map_or_else(|| GpuBuffer::new(stream, shape), Ok)?;
    assert_eq!(coverage.shape, shape);
    let mut outlines = Vec::new();
    let mut sides = Vec::new();
    for outline in &patch.outlines {
        let [left, top] = outline.min;
        let [right, bottom] = outline.max;
        outlines.push(OutlineArgs {
            left,
            top,
            right,
            bottom,
            pad: outline.pad,
            kind: outline.kind as u32,
            first_side: sides.len() as u32,
            sides: outline.sides.len() as u32,
        });
        sides.extend(&outline.sides);
    }
    let none = OutlineArgs {
        left: 0.0,
        top: 0.0,
        right: 0.0,
        bottom: 0.0,
        pad: 0.0,
        kind: 0,
        first_side: 0,
        sides: 0,
    };
    let (&first, others) = outlines.split_first().unwrap_or((&none, &[]));
    let outlines = stream.upload_table(others)?;
    let sides = stream.upload_table(sides.as_flattened().as_flattened())?;
    let args = CoverArgs {
        coverage: coverage.plane(),
        first,
        outlines: outlines.address(),
        sides: sides.address(),
        count: patch.outlines.len() as i32,
        left: patch.window.start[0] as i32,
        top: patch.window.start[1] as i32,
        has_mask: has_mask.into(),
        invert: patch.invert.into(),
        is_hard: patch.is_hard.into(),
    };
    // SAFETY: each thread writes its own pixel, and the outlines index the sides that follow them.
    unsafe { stream.kernel(&COVER, Depth::U16, [])?.launch(shape.pixels().div_ceil(BLOCK_THREADS), &args) }?;
    Ok(coverage)
}

pub fn spread(stream: &Stream, coverage: &GpuBuffer, Spread { least, solid, fade }: Spread) -> Result<()> {
    let shape = coverage.shape;
    assert_eq!(shape.pixel_bytes(), 2);
    let distances = GpuBuffer::new(stream, Shape { depth: Depth::F32, ..shape })?;
    let args = SpreadArgs {
        coverage: coverage.plane(),
        distances: distances.plane(),
        least: least.into(),
        solid,
        fade,
    };
    for (kernel, threads) in [(SPREAD_COLUMNS, shape.width), (SPREAD_ROWS, shape.pixels())] {
        // SAFETY: the planes are grey of one size, with 16 and 32 bits, and the kernels stay inside it.
        unsafe { stream.kernel(&kernel, Depth::U16, [])?.launch(threads.div_ceil(BLOCK_THREADS), &args) }?;
    }
    Ok(())
}
