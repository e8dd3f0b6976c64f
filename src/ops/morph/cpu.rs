//! Runs a shape's passes on the CPU.

use bytemuck::Pod;

use super::passes::Pass;
use crate::channel::bands::each_band;
use crate::device::Buffer;
use crate::device::edge::Edge;
use crate::error::Result;
use crate::image::Depth;
use crate::simd::{Isa, vectorized};

/// Makes each sample of a row the extreme of itself and of another row's.
type Merge = fn(Isa, &mut [u8], &[u8]);

#[inline(always)]
fn merge<T: Pod>(isa: Isa, row: &mut [u8], other: &[u8], extreme: impl Fn(T, T) -> T) {
    vectorized!(isa, {
        for (own, &other) in bytemuck::cast_slice_mut(row).iter_mut().zip(bytemuck::cast_slice(other)) {
            *own = extreme(*own, other);
        }
    })
}

fn merge_for(depth: Depth, takes_least: bool) -> Merge {
    match (depth, takes_least) {
        (Depth::U8, true) => |isa, row, other| merge(isa, row, other, u8::min),
        (Depth::U8, false) => |isa, row, other| merge(isa, row, other, u8::max),
        (Depth::U16, true) => |isa, row, other| merge(isa, row, other, u16::min),
        (Depth::U16, false) => |isa, row, other| merge(isa, row, other, u16::max),
        (_, true) => |isa, row, other| merge(isa, row, other, f32::min),
        (_, false) => |isa, row, other| merge(isa, row, other, f32::max),
    }
}

/// The source has integers, or is a plane of values.
pub fn extremes(
    isa: Isa,
    source: &Buffer,
    passes: &[Pass],
    radius: usize,
    edge: Edge,
    takes_least: bool,
) -> Result<Buffer> {
    let merge = merge_for(source.shape().depth, takes_least);
    each_band(source, radius, edge, &|mut band, result| {
        let pitch = band.pitch;
        let pixel_bytes = band.pixel_bytes;
        let mut rows = band.rows + 2 * radius;
        let mut row_bytes = pitch;
        let mut words = vec![0_u32; pitch.div_ceil(4)];
        let mut is_started = false;
        for pass in passes {
            match pass {
                &Pass::Widen([across, down]) => {
                    rows -= down;
                    row_bytes -= across * pixel_bytes;
                    let other = &mut bytemuck::cast_slice_mut(&mut words)[..row_bytes];
                    for y in 0..rows {
                        let lower = &mut band.bytes_mut()[y * pitch..];
                        let offset = down * pitch + across * pixel_bytes;
                        if down > 0 {
                            let (row, below) = lower.split_at_mut(offset);
                            merge(isa, &mut row[..row_bytes], &below[..row_bytes]);
                        } else {
                            other.copy_from_slice(&lower[offset..][..row_bytes]);
                            merge(isa, &mut lower[..row_bytes], other);
                        }
                    }
                }
                Pass::Gather(taps) => {
                    for (y, row) in result.chunks_mut(band.row_bytes).enumerate() {
                        for (index, [across, down]) in taps.iter().enumerate() {
                            let other =
                                &band.bytes()[(y + down) * pitch + across * pixel_bytes..][..row.len()];
                            if is_started || index > 0 {
                                merge(isa, row, other)
                            } else {
                                row.copy_from_slice(other)
                            }
                        }
                    }
                    is_started = true;
                }
            }
        }
        Ok(())
    })
}
