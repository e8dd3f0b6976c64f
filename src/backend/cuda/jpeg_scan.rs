//! Launches `kernels/jpeg_scan.cu`.

use super::lane::Lane;
use super::transfer;
use crate::abi::{BLOCK_THREADS, SCAN_SPREAD, ScanArgs, ScanWalk};
use crate::codec::jpeg::Scan;
use crate::error::Result;
use crate::image::Depth;

pub fn walk(lane: &Lane, scan: &Scan) -> Result<Vec<ScanWalk>> {
    if scan.pieces.is_empty() {
        return Ok(Vec::new());
    }
    let kernel = lane.kernel("jpeg_scan", Depth::U8, "jpeg_scan")?;
    let coded = transfer::upload_bytes(lane, &scan.coded)?;
    let tables = lane.stream.clone_htod(scan.tables.as_flattened().as_flattened())?;
    let pieces = lane.stream.clone_htod(&scan.pieces)?;
    let walks = lane.allocate::<ScanWalk>(pieces.len())?;
    let args = ScanArgs {
        coded: lane.address(&coded),
        tables: lane.address(&tables),
        pieces: lane.address(&pieces),
        walks: lane.address(&walks),
        count: pieces.len() as u32,
        luma_blocks: scan.luma_blocks,
        mcu_blocks: scan.mcu_blocks,
    };
    // SAFETY: every piece ends two words before the data does, there are tables for each block of
    // an MCU, and each thread writes its own walk.
    unsafe { lane.launch(&kernel, pieces.len().div_ceil(BLOCK_THREADS / SCAN_SPREAD), &args) }?;
    Ok(lane.stream.clone_dtoh(&walks)?)
}
