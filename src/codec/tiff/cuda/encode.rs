//! Predicts and deflates all of a page's strips or tiles at once.

use super::{MOST_CHUNK_BYTES, stored_as};
use crate::codec::common::abi::MAX_GPU_BYTES;
use crate::codec::failure::{Attempt, Declined};
use crate::codec::tiff::abi::{ChunkFormat, PredictArgs, TIFF_PREDICT};
use crate::codec::tiff::storage::{Coded, Deflated, Storage};
use crate::codec::zlib::cuda::Deflation;
use crate::device::abi::BLOCK_THREADS;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::Result;
use crate::image::Depth;
use crate::image::metadata::raster::Raster;

/// The planes are the picture and then its bands, and the storage must be for them.
pub fn code(
    stream: &Stream,
    planes: &[&GpuBuffer],
    storage: Storage,
    raster: &Raster,
) -> Result<Attempt<Coded>> {
    let grid = storage.grid;
    let chunk_bytes = storage.row_bytes() * grid.chunk[1];
    let has_scaled_alpha = storage.integers.is_some() && storage.channels.has_alpha();
    if raster.has_mask || raster.distinct.is_some() || storage.sample_bytes() > 4 || has_scaled_alpha {
        return Ok(Err(Declined("its samples must be converted first")));
    } else if chunk_bytes > MOST_CHUNK_BYTES || grid.len() * chunk_bytes > 2 * MAX_GPU_BYTES {
        return Ok(Err(Declined("it is too large")));
    }
    let last_bytes = storage.row_bytes() * grid.stored_rows(grid.len() - 1);
    let mut deflation = Deflation::new(stream, grid.len(), chunk_bytes, last_bytes)?;
    if storage.needs_matches() {
        deflation = deflation.with_matches(stream)?;
    }
    let [across, down] = grid.counts();
    let height = if grid.is_tiled { down * grid.chunk[1] } else { grid.size[1] };
    let format = ChunkFormat {
        width: grid.chunk[0] as u32,
        height: grid.chunk[1] as u32,
        samples: storage.samples() as u32,
        sample_bytes: storage.sample_bytes() as u32,
        predictor: storage.predictor() as u32,
        stored_as: stored_as(storage.integers),
        is_big_endian: 0,
    };
    let mut first_sample = 0;
    for plane in planes {
        assert_eq!(([plane.shape.width, plane.shape.height], plane.shape.depth), (grid.size, storage.depth));
        let args = PredictArgs {
            source: plane.view().typed(),
            format,
            rows: deflation.args(0).data,
            stride: deflation.stride() as u64,
            across: across as u32,
            height: height as u32,
            first_sample: first_sample as u32,
        };
        first_sample += plane.shape.channels.count();
        assert!(first_sample <= storage.samples());
        let blocks = (across * grid.chunk[0] * height).div_ceil(BLOCK_THREADS);
        // SAFETY: each chunk has room for its rows, and a thread writes only this plane's samples of one pixel.
        unsafe { stream.kernel(&TIFF_PREDICT, Depth::U8, [])?.launch(blocks, &args) }?;
    }
    deflation.queue(stream, false)?;
    let coded = |(bytes, spans)| Coded {
        storage,
        pixels: Deflated::of_spans(bytes, spans),
        mask: Deflated::default(),
    };
    Ok(deflation.download(stream)?.map(coded))
}
