//! TIFF on the GPU. Whatever it declines, the CPU does.

pub mod decode;
pub mod encode;

use super::abi::{STORED_AS_HELD, STORED_SIGNED, STORED_UNSIGNED};
use crate::image::metadata::raster::Integers;

/// One block of threads takes a whole chunk, so a longer one is quicker on the CPU.
const MOST_CHUNK_BYTES: usize = 16 << 20;

fn stored_as(integers: Option<Integers>) -> u32 {
    integers.map_or(STORED_AS_HELD, |own| if own.is_signed() { STORED_SIGNED } else { STORED_UNSIGNED })
        as u32
}
