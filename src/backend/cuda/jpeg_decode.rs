//! Launches `kernels/jpeg_scan.cu` and `kernels/jpeg_idct.cu`.

use cudarc::driver::{CudaSlice, DeviceRepr};

use super::jpeg_planes::Planes;
use super::lane::Lane;
use super::transfer;
use crate::abi::{BLOCK_THREADS, IdctArgs, SCAN_SPREAD, ScanArgs, ScanRun, ScanWalk};
use crate::codec::jpeg::{Baseline, Scan};
use crate::error::Result;
use crate::image::Depth;

/// A scan on the card that is known to be whole.
pub struct WholeScan<'a> {
    lane: &'a Lane,
    scan: &'a Scan,
    coded: CudaSlice<u8>,
    tables: CudaSlice<u8>,
    runs: Vec<ScanRun>,
}

impl<'a> WholeScan<'a> {
    /// `None` if it is not.
    pub fn check(lane: &'a Lane, scan: &'a Scan) -> Result<Option<Self>> {
        let coded = transfer::upload_bytes(lane, &scan.coded)?;
        let tables = transfer::upload_bytes(lane, scan.tables.as_flattened().as_flattened())?;
        let unchecked = Self { lane, scan, coded, tables, runs: Vec::new() };
        let walks = lane.allocate::<ScanWalk>(scan.pieces.len())?;
        // SAFETY: that kernel takes pieces, which `Scan` ends within its data, and writes a walk for each.
        unsafe { unchecked.launch("jpeg_walk", &scan.pieces, lane.address(&walks)) }?;
        lane.stream.synchronize()?;
        Ok(scan.runs(&lane.stream.clone_dtoh(&walks)?).map(|runs| Self { runs, ..unchecked }))
    }

    pub fn decode(self, jpeg: &Baseline) -> Result<Planes> {
        let (lane, planes) = (self.lane, Planes::new(self.lane, jpeg)?);
        let [mcus_across, mcus_down] = jpeg.mcus();
        let coefficients =
            lane.stream.alloc_zeros::<i16>(64 * self.scan.mcu_blocks as usize * mcus_across * mcus_down)?;
        // SAFETY: that kernel takes runs, and these were found to hold exactly the frame's blocks.
        unsafe { self.launch("jpeg_coefficients", &self.runs, lane.address(&coefficients)) }?;
        let kernel = lane.kernel("jpeg_idct", Depth::U8, "jpeg_idct")?;
        for (component, (plane, steps)) in (0..).zip(planes.0.iter().zip(&jpeg.steps)) {
            let [across, down] =
                if component == 0 { jpeg.subsampling.map(|blocks| blocks as i32) } else { [1, 1] };
            let args = IdctArgs {
                coefficients: lane.address(&coefficients),
                target: plane.view().plane(),
                across,
                down,
                first_block: if component == 0 { 0 } else { self.scan.luma_blocks as i32 + component - 1 },
                mcu_blocks: self.scan.mcu_blocks as i32,
                mcus_across: mcus_across as i32,
                steps: *steps,
            };
            let blocks = plane.shape.width.div_ceil(8) * plane.shape.height.div_ceil(8);
            // SAFETY: the MCUs cover the plane, and the kernel stores only inside its padded rows.
            unsafe { lane.launch(&kernel, blocks.div_ceil(BLOCK_THREADS), &args) }?;
        }
        // The planes go on to another stream.
        lane.stream.synchronize()?;
        Ok(planes)
    }

    /// # Safety
    /// `pieces` must be what the kernel takes, and `results` have room for all that it makes of them.
    unsafe fn launch<T: DeviceRepr>(&self, name: &str, pieces: &[T], results: u64) -> Result<()> {
        let (lane, pieces) = (self.lane, self.lane.stream.clone_htod(pieces)?);
        let args = ScanArgs {
            coded: lane.address(&self.coded),
            tables: lane.address(&self.tables),
            pieces: lane.address(&pieces),
            results,
            count: pieces.len() as u32,
            luma_blocks: self.scan.luma_blocks,
            mcu_blocks: self.scan.mcu_blocks,
        };
        let blocks = pieces.len().div_ceil(BLOCK_THREADS / SCAN_SPREAD);
        // SAFETY: the data has zeros after it for reading ahead, there are tables for each block of
        // an MCU, and the caller vouches for the rest.
        unsafe { lane.launch(&*lane.kernel("jpeg_scan", Depth::U8, name)?, blocks, &args) }
    }
}
