//! The rank of a small window on the CPU, by a sorting network whose wires are runs of a row.

use bytemuck::Pod;

use super::window::RankWindow;
use crate::channel::bands::each_band;
use crate::device::Buffer;
use crate::error::Result;
use crate::image::Depth;
use crate::simd::{Isa, vectorized};

pub const MAX_RADIUS: usize = 3;
/// All the wires fit the first cache.
const WIRE_BYTES: usize = 512;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Wire([u8; WIRE_BYTES]);

/// Returns the exchanges of Batcher's odd-even merge sort that this rank depends on.
fn exchanges(count: usize, rank: usize) -> Vec<[usize; 2]> {
    let mut all = Vec::new();
    for merge in 0..count.next_power_of_two().ilog2() {
        let length = 1 << merge;
        for step in 0..=merge {
            let distance = length >> step;
            let first = if step == 0 { 0 } else { distance };
            for low in first..count - distance {
                if (low - first) & distance == 0 && low / (2 * length) == (low + distance) / (2 * length) {
                    all.push([low, low + distance]);
                }
            }
        }
    }
    let mut is_needed = vec![false; count];
    is_needed[rank] = true;
    let mut kept = Vec::new();
    for [low, high] in all.into_iter().rev() {
        if is_needed[low] || is_needed[high] {
            is_needed[low] = true;
            is_needed[high] = true;
            kept.push([low, high]);
        }
    }
    kept.reverse();
    kept
}

fn sort<T: Pod + PartialOrd>(isa: Isa, wires: &mut [Wire], exchanges: &[[usize; 2]]) {
    vectorized!(isa, {
        for &pair in exchanges {
            let [low, high] = wires.get_disjoint_mut(pair).expect("an exchange joins two wires");
            let lows: &mut [T] = bytemuck::cast_slice_mut(&mut low.0);
            for (low, high) in lows.iter_mut().zip(bytemuck::cast_slice_mut::<u8, T>(&mut high.0)) {
                let least = if *high < *low { *high } else { *low };
                *high = if *high < *low { *low } else { *high };
                *low = least;
            }
        }
    })
}

/// The source has integers or 32-bit floats, and none is left out.
pub fn filter(isa: Isa, source: &Buffer, window: RankWindow) -> Result<Buffer> {
    let side = window.side();
    let rank = window.whole_rank();
    let exchanges = exchanges(side * side, rank);
    let sort = match source.shape().depth {
        Depth::U8 => sort::<u8>,
        Depth::U16 => sort::<u16>,
        _ => sort::<f32>,
    };
    each_band(source, window.radius, window.edge, &|band, result| {
        let mut wires = vec![Wire([0; WIRE_BYTES]); side * side];
        for (y, row) in result.chunks_mut(band.row_bytes).enumerate() {
            for (index, run) in row.chunks_mut(WIRE_BYTES).enumerate() {
                for (tap, wire) in wires.iter_mut().enumerate() {
                    let start =
                        (y + tap / side) * band.pitch + tap % side * band.pixel_bytes + index * WIRE_BYTES;
                    wire.0[..run.len()].copy_from_slice(&band.bytes()[start..][..run.len()]);
                }
                sort(isa, &mut wires, &exchanges);
                run.copy_from_slice(&wires[rank].0[..run.len()]);
            }
        }
        Ok(())
    })
}
