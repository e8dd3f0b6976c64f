//! The arguments and the grid of the kernels that order two integers with each instruction.

use super::abi::{PAIR_TILE, PairArgs};
use crate::device::cuda::GpuBuffer;
use crate::device::edge::{Border, Edge};

impl PairArgs {
    pub fn new(source: &GpuBuffer, target: &GpuBuffer, edge: Edge) -> Self {
        assert_eq!(source.shape, target.shape);
        Self {
            source: source.plane(),
            target: target.plane(),
            channels: source.shape.channels.count() as i32,
            edge: Border::from(edge) as i32,
        }
    }

    pub fn blocks(&self) -> usize {
        let tiles = |side: i32| (side as usize).div_ceil(PAIR_TILE);
        tiles(self.source.width) * tiles(self.source.height) * self.channels as usize
    }
}
