//! Launches `kernels/convolution/resize.cu`, or `kernels/convolution/resize_mma.cu` where that is faster.

use std::sync::Arc;

use super::resize_tables::{Method, ResizeTables};
use crate::convolution::abi::{RESIZE, RESIZE_MMA, ResizeArgs};
use crate::convolution::stages::Pass;
use crate::device::cuda::{GpuBuffer, Stream};
use crate::error::{Error, Result};
use crate::image::Depth;

/// A video needs one set for luma and one for chroma, and a folder one for each way up.
const KEPT_TABLES: usize = 2;

pub fn run(
    stream: &Stream,
    &Pass { x, y, read_as, target, .. }: &Pass,
    source: &GpuBuffer,
) -> Result<GpuBuffer> {
    assert_eq!(
        (source.shape.width, source.shape.height, source.shape.depth),
        (x.inputs, y.inputs, target.depth)
    );
    let channels = target.channels.count();
    let has_mma = stream.gpu.modules.has(RESIZE_MMA.file, "u8");
    let (method, kernel) = if target.depth == Depth::U8 && !read_as.linear && has_mma {
        (Method::TensorCores, RESIZE_MMA)
    } else {
        (Method::Plain, RESIZE)
    };
    let tables = stream.with_cache(|kept: &mut Vec<Arc<ResizeTables>>| {
        let known = kept.iter().position(|own| own.method == method && own.filters.each_ref() == [x, y]);
        let tables = match known {
            Some(index) => kept.remove(index),
            None => Arc::new(ResizeTables::new(x, y, method, |table| stream.upload_table(table))?),
        };
        kept.insert(0, tables.clone());
        kept.truncate(KEPT_TABLES);
        Ok::<_, Error>(tables)
    })?;
    let tile_width = method.tile_width(x, channels);
    let result = GpuBuffer::new(stream, target)?;
    let [row_weights, row_starts, column_weights, column_starts] = tables.addresses();
    let args = ResizeArgs {
        source: source.plane(),
        target: result.plane(),
        column_starts,
        column_weights,
        row_starts,
        row_weights,
        coding: read_as.into(),
        column_taps: x.taps as i32,
        row_taps: tables.row_taps as i32,
        tile_width: tile_width as i32,
    };
    let blocks = x.outputs.div_ceil(tile_width) * tables.groups;
    // SAFETY: every column's taps lie inside the source, the kernel clamps the rows, and the tables are as it reads them.
    unsafe { stream.kernel(&kernel, target.depth, [channels])?.launch(blocks, &args) }?;
    Ok(result)
}
