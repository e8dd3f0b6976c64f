//! What Rust shares with `kernels/voxelize/`.

use crate::device::abi::{BLOCK_THREADS, Plane};
use crate::device::declare::{ONE, kernels, shared_structs};

/// The side of a bin in voxels, and the shape of the block that takes it. Most triangles of a
/// fine mesh lie over a few columns only.
pub const VOXEL_BIN: usize = 16;
pub const VOXEL_SIDE: usize = 2;
pub const VOXEL_LAYERS: usize = BLOCK_THREADS / (VOXEL_SIDE * VOXEL_SIDE);

shared_structs! {
    /// Where a bin's list of triangles lies.
    struct Bin {
        start: u64,
        count: u32,
    }

    struct VoxelArgs {
        triangles: u64,
        bins: u64,
        /// The length of all the lists, and the lists; those are at address 0 until it is known.
        total: u64,
        lists: u64,
        /// The slices one below another.
        slab: Plane,
        /// Each column's crossings below the slab.
        counts: Plane,
        count: u32,
        size: [i32; 3],
        first_slice: i32,
        /// A voxel is 2 to this power of the corners' steps.
        unit_bits: i32,
        surface: i32,
        counted_bits: u32,
    }
}

kernels! {
    "voxelize/voxelize" => {
        VOXEL_COUNT_OR_LIST("voxel_bin", VoxelArgs, ONE);
        VOXEL_PLACE("voxel_place", VoxelArgs, ONE);
        VOXEL_CROSS("voxel_cross", VoxelArgs, ONE);
        VOXEL_TOUCH("voxel_touch", VoxelArgs, ONE);
        VOXEL_FILL("voxel_fill", VoxelArgs, ONE);
    }
}
