//! Launches `kernels/morph/`.

use super::abi::{MORPH, MORPH_PACKED, MORPH_PACKED_RADIUS, MORPH_TILE, MorphArgs, PackedMorphArgs};
use super::passes::{MorphShape, Pass, Tap};
use crate::channel::abi::PairArgs;
use crate::channel::values_shape;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::device::edge::Edge;
use crate::error::Result;
use crate::image::Depth;

/// The source has integers, and none is left out.
pub fn packed(
    stream: &Stream,
    source: &GpuBuffer,
    shape: MorphShape,
    radius: usize,
    edge: Edge,
    takes_least: bool,
) -> Result<GpuBuffer> {
    assert!(radius <= MORPH_PACKED_RADIUS);
    let target = GpuBuffer::new(stream, source.shape)?;
    let args = PackedMorphArgs {
        image: PairArgs::new(source, &target, edge),
        radius: radius as i32,
        takes_least: takes_least.into(),
        half_widths: std::array::from_fn(|rows| shape.half_width(radius, rows) as u8),
    };
    // SAFETY: the planes have the kernel's sample type, the edge rule keeps its reads inside, and its tile has room.
    unsafe { stream.kernel(&MORPH_PACKED, source.shape.depth, [])?.launch(args.image.blocks(), &args) }?;
    Ok(target)
}

/// The table is a plane of values with a margin of the radius.
pub fn extremes(
    stream: &Stream,
    mut table: GpuBuffer,
    passes: &[Pass],
    radius: usize,
    takes_least: bool,
) -> Result<GpuBuffer> {
    let smaller = |plane: &GpuBuffer, [across, down]: Tap| {
        GpuBuffer::new(stream, values_shape([plane.shape.width - across, plane.shape.height - down]))
    };
    let taps_of = |pass: &Pass| match pass {
        Pass::Widen(tap) => vec![[0, 0], *tap],
        Pass::Gather(taps) => taps.clone(),
    };
    // One array holds every pass's taps, since each copy to the GPU takes as long as a small kernel.
    let all_taps: Vec<u32> = passes.iter().flat_map(taps_of).flatten().map(|offset| offset as u32).collect();
    let all_taps = stream.upload_table(&all_taps)?;
    let mut taps = all_taps.address();
    let result = smaller(&table, [2 * radius; 2])?;
    let mut is_started = false;
    for pass in passes {
        let widened = if let Pass::Widen(tap) = pass { Some(smaller(&table, *tap)?) } else { None };
        let target = widened.as_ref().unwrap_or(&result);
        let count = taps_of(pass).len();
        let args = MorphArgs {
            source: table.plane(),
            target: target.plane(),
            taps,
            count: count as i32,
            takes_least: takes_least.into(),
            accumulates: (is_started && widened.is_none()).into(),
        };
        let blocks = target.shape.width.div_ceil(MORPH_TILE) * target.shape.height.div_ceil(MORPH_TILE);
        // SAFETY: no tap is further than the table is larger than the target, and the array has this pass's taps.
        unsafe { stream.kernel(&MORPH, Depth::U8, [])?.launch(blocks, &args) }?;
        taps += (count * size_of::<[u32; 2]>()) as u64;
        match widened {
            Some(widened) => table = widened,
            None => is_started = true,
        }
    }
    Ok(result)
}
